//go:build interop

// Package hdfs tests the HDFS store, and the binary on it, against real Hadoop.
package hdfs

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

const blockSize = 1 << 20

// quickTimers make a cluster notice in a second what would take it minutes. The time to
// find a datanode dead stays, since avoiding one meanwhile is the store's job.
func quickTimers() map[string]string {
	return map[string]string{
		"dfs.blocksize":                         "1m",
		"dfs.heartbeat.interval":                "1",
		"dfs.ha.tail-edits.period":              "1",
		"dfs.namenode.safemode.extension":       "0",
		"dfs.namenode.redundancy.considerLoad":  "false",
		"ipc.client.connect.retry.interval":     "100",
		"ipc.client.connect.max.retries":        "1",
		"dfs.client.failover.sleep.base.millis": "50",
		"dfs.client.failover.sleep.max.millis":  "1000",
		"dfs.client.failover.max.attempts":      "60",
		"dfs.client.retry.window.base":          "100",
		"dfs.datanode.bp-ready.timeout":         "1",
		"hadoop.security.group.mapping":         "org.apache.hadoop.security.NullGroupsMapping",
		"hadoop.proxyuser.collector.hosts":      "*",
		"hadoop.proxyuser.collector.users":      "alice",
		"dfs.datanode.scan.period.hours":        "-1",
		"dfs.datanode.directoryscan.interval":   "-1",
	}
}

// cluster is a running HDFS, as one test sees it.
type cluster struct {
	*rig.HDFS
	t *testing.T
	// dir is the test's own folder, in which anyone may write.
	dir string
}

var (
	// plain has two namenodes and three datanodes. Tests that disturb it do not run in
	// parallel, and leave it whole, with the first namenode active.
	plain = sync.OnceValues(func() (*rig.HDFS, error) {
		return stoppedAtExit(rig.StartHDFS(rig.HDFSOptions{Datanodes: 3, HighlyAvailable: true, Properties: quickTimers(), JVM: []string{"-Xmx1g"}}))
	})
	folders atomic.Int32
	atExit  []func()
	exitMu  sync.Mutex
)

func stoppedAtExit[T interface{ Stop() }](server T, err error) (T, error) {
	exitMu.Lock()
	defer exitMu.Unlock()
	if err == nil {
		atExit = append(atExit, server.Stop)
	}
	return server, err
}

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HADOOP_") || strings.HasPrefix(name, "KRB5") {
			if err := os.Unsetenv(name); err != nil {
				log.Fatal(err)
			}
		}
	}
	m.Run()
	for _, stop := range atExit {
		stop()
	}
}

func use(t *testing.T, start func() (*rig.HDFS, error)) cluster {
	t.Helper()
	c := cluster{HDFS: rig.Must(start())(t), t: t}
	c.dir = fmt.Sprint("/test", folders.Add(1))
	c.ShowLogOnFailure(t)
	c.do("dfs", "-mkdir", "-p", c.dir)
	c.do("dfs", "-chmod", "777", c.dir)
	return c
}

func (c cluster) do(words ...string) string {
	c.t.Helper()
	return rig.Must(c.Do(words...))(c.t)
}

func (c cluster) files() []rig.HDFSFile {
	c.t.Helper()
	return rig.Must(c.List(c.dir))(c.t)
}

// contents reads every file of the test's with Hadoop's own client.
func (c cluster) contents() map[string]string {
	c.t.Helper()
	local := filepath.Join(c.t.TempDir(), "copy")
	c.do("download", c.dir, local)
	return harness.Files(c.t, local)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %q, want %q in it", err, part)
		}
	}
}
