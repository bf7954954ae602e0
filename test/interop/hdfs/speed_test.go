//go:build interop

package hdfs

import (
	"log/slog"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/store/hdfs"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// BenchmarkWrite writes and syncs as a busy sink does.
func BenchmarkWrite(b *testing.B) {
	const writesPerSync = 48
	server := rig.Must(rig.StartHDFS(rig.HDFSOptions{JVM: []string{rig.FullSpeed}}))(b)
	defer server.Stop()
	conf := rig.Must(hadoopconf.Load(component.Process{ConfDir: server.ConfDir}))(b)
	s := rig.Must(hdfs.New(hdfs.Options{Conf: conf, Log: slog.Default()}))(b)
	defer s.Close()
	file, data := rig.Must(s.Create(b.Context(), "/file"))(b), noise(256<<10-77)
	defer file.Abort()
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for i := 1; b.Loop(); i++ {
		harness.Must(b, file.Write(b.Context(), data))
		if i%writesPerSync == 0 {
			harness.Must(b, file.Sync(b.Context()))
		}
	}
}
