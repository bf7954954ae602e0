package builtin

import (
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/source/avro"
	"github.com/millrace-dev/millrace/internal/source/exec"
	"github.com/millrace-dev/millrace/internal/source/http"
	"github.com/millrace-dev/millrace/internal/source/kafka"
	"github.com/millrace-dev/millrace/internal/source/netcat"
	"github.com/millrace-dev/millrace/internal/source/netcatudp"
	"github.com/millrace-dev/millrace/internal/source/scribe"
	"github.com/millrace-dev/millrace/internal/source/seq"
	"github.com/millrace-dev/millrace/internal/source/spooldir"
	"github.com/millrace-dev/millrace/internal/source/sql"
	"github.com/millrace-dev/millrace/internal/source/stress"
	"github.com/millrace-dev/millrace/internal/source/syslog"
	"github.com/millrace-dev/millrace/internal/source/taildir"
	"github.com/millrace-dev/millrace/internal/source/thrift"
	"github.com/millrace-dev/millrace/internal/source/web"
)

func sources() component.Specs[component.Source] {
	return component.Specs[component.Source]{
		avro.Spec(),
		exec.Spec(),
		http.Spec(),
		kafka.Spec(),
		netcat.Spec(),
		netcatudp.Spec(),
		scribe.Spec(),
		seq.Spec(),
		spooldir.Spec(),
		sql.Spec(),
		sql.KeedioSpec(),
		taildir.Spec(),
		stress.Spec(),
		thrift.Spec(),
		web.Spec(),
		syslog.TCP(),
		syslog.UDP(),
		syslog.Multiport(),
	}
}
