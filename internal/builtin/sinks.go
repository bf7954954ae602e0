package builtin

import (
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/sink/avro"
	"github.com/millrace-dev/millrace/internal/sink/elasticsearch"
	"github.com/millrace-dev/millrace/internal/sink/fileroll"
	"github.com/millrace-dev/millrace/internal/sink/hbase"
	"github.com/millrace-dev/millrace/internal/sink/hdfs"
	"github.com/millrace-dev/millrace/internal/sink/hive"
	"github.com/millrace-dev/millrace/internal/sink/http"
	"github.com/millrace-dev/millrace/internal/sink/kafka"
	"github.com/millrace-dev/millrace/internal/sink/logger"
	"github.com/millrace-dev/millrace/internal/sink/null"
	"github.com/millrace-dev/millrace/internal/sink/sql"
	"github.com/millrace-dev/millrace/internal/sink/thrift"
)

func sinks() component.Specs[component.Sink] {
	return component.Specs[component.Sink]{
		avro.Spec(),
		elasticsearch.Spec(),
		fileroll.Spec(),
		hbase.Spec(),
		hdfs.Spec(),
		hive.Spec(),
		http.Spec(),
		kafka.Spec(),
		logger.Spec(),
		null.Spec(),
		sql.Spec(),
		thrift.Spec(),
	}
}
