//go:build interop

package kafka

import (
	"fmt"
	"slices"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// Hosts tail files into a Kafka channel, and collectors take the topic through file channels to HDFS.
func TestHostsToCollectorsToHDFS(t *testing.T) {
	t.Parallel()
	s := newSite(t).create(6)
	hdfs := rig.Must(rig.StartHDFS(rig.HDFSOptions{}))(t)
	t.Cleanup(hdfs.Stop)
	rig.Must(hdfs.Do("dfs", "-mkdir", "/logs"))(t)
	rig.Must(hdfs.Do("dfs", "-chmod", "777", "/logs"))(t)

	hosts := []site{s.elsewhere(), s.elsewhere()}
	for _, host := range hosts {
		host.Start(host.conf("host", host.tail(fields("key")...), host.channel(), nil)...)
	}
	var want []string
	write := func() {
		for _, host := range hosts {
			var lines []string
			for range 5000 {
				lines = append(lines, fmt.Sprint(len(want)+len(lines), " 用户登录 GET /index.html 200"))
			}
			host.Append("in.log", harness.Text(lines))
			want = append(want, lines...)
		}
	}
	settle := func() {
		t.Helper()
		harness.Eventually(t, "the collectors have everything", func() bool { return s.committed() == int64(len(want)) })
	}
	collector := func(name string) (start func() *harness.Process) {
		c := s.elsewhere()
		conf := c.conf("collector", c.source("useFlumeEventFormat = true", "kafka.consumer.session.timeout.ms = 6000"), c.fileChannel(), []string{
			"type = hdfs", "hdfs.path = " + hdfs.URI + "/logs/%Y%m%d", "hdfs.filePrefix = " + name, "hdfs.fileType = DataStream",
			"hdfs.rollCount = 0", "hdfs.rollSize = 0", "hdfs.rollInterval = 1",
		})
		return func() *harness.Process { return c.Start(append(conf, "--stop-timeout", "1m")...) }
	}
	stored := func() []string {
		local := s.elsewhere().Path("copy")
		if _, err := hdfs.Do("dfs", "-get", "/logs", local); err != nil {
			return nil // a file was renamed meanwhile
		}
		return harness.Lines(t, local)
	}
	awaitAll := func() (lines []string) {
		t.Helper()
		harness.Eventually(t, "HDFS has every line", func() bool {
			lines = stored()
			return len(slices.Compact(slices.Sorted(slices.Values(lines)))) >= len(want)
		})
		return lines
	}

	startFirst := collector("first")
	first, second := startFirst(), collector("second")()
	write()
	s.awaitMembers(2)
	write()
	third := collector("third")()
	write()
	s.awaitMembers(3)
	write()
	settle()
	harness.SameLines(t, awaitAll(), want) // a rebalance repeats nothing

	committed := s.committed()
	write()
	harness.Eventually(t, "the collectors are at work", func() bool { return s.committed() > committed })
	first.Kill()
	write()
	settle()
	first = startFirst() // its channel still has events
	awaitAll()
	for _, agent := range []*harness.Process{first, second, third} {
		agent.Stop()
	}
	lines := stored()
	t.Logf("%d of %d lines were repeated", len(lines)-len(want), len(want))
	harness.SameLines(t, slices.Compact(slices.Sorted(slices.Values(lines))), want)
}
