//go:build interop

package hdfs

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// tutorial has the settings of a tutorial's flow, which writes one text file until it stops.
var tutorial = []string{
	"a1.sources.r1.writePosInterval = 100", "a1.channels.c1.capacity = 1000", "a1.channels.c1.transactionCapacity = 100",
	"type = hdfs", "hdfs.fileType = DataStream", "hdfs.rollInterval = 3600", "hdfs.rollSize = 0", "hdfs.rollCount = 0",
}

// byFirstWord puts each line's first word in the header "part".
const byFirstWord = `a1.sources.r1.interceptors = i1
a1.sources.r1.interceptors.i1.type = regex_extractor
a1.sources.r1.interceptors.i1.regex = ^(\\w+)
a1.sources.r1.interceptors.i1.serializers = s1
a1.sources.r1.interceptors.i1.serializers.s1.name = part`

// flow is an agent that tails one file into a folder of its own, as the user flume.
type flow struct {
	cluster
	*harness.Process
	home  *harness.Home
	input *os.File

	mu    sync.Mutex
	lines []string
	bytes int64
	// stopFeeding is set by feed.
	stopFeeding func()
}

// newFlow takes whole lines of configuration, or the sink's keys from "hdfs." on, in
// which DIR stands for the folder.
func newFlow(t *testing.T, start func() (*rig.HDFS, error), settings ...string) *flow {
	t.Helper()
	f := &flow{cluster: use(t, start), home: harness.NewHome(t), stopFeeding: func() {}}
	f.home.Env = []string{"HADOOP_CONF_DIR=" + f.ConfDir, "HADOOP_USER_NAME=flume"}
	keys := append(slices.Clip(tutorial), "hdfs.path = "+f.URI+f.dir)
	for _, setting := range settings {
		keys = append(keys, strings.ReplaceAll(setting, "DIR", f.dir))
	}
	f.home.Write("agent.conf", f.home.TailFlow(keys...))
	f.input = rig.Must(os.Create(f.home.Path("in.log")))(t)
	t.Cleanup(func() { f.input.Close() })
	return f
}

// override gives the agent an hdfs-site.xml of its own, for a cluster's first namenode.
func (f *flow) override(properties map[string]string) {
	properties["dfs.namenode.rpc-address.rig"] = f.Namenodes[0]
	harness.Must(f.t, rig.WriteHadoopSite(f.home.Path("conf", "hdfs-site.xml"), properties))
}

func (f *flow) start() *flow {
	f.t.Helper()
	f.Process = f.home.Start("-n", "a1", "-f", "agent.conf", "--conf", f.home.Mkdir("conf"))
	return f
}

// add appends count numbered lines, which start with each of the words in turn.
func (f *flow) add(count int, words ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var text []byte
	for i := range count {
		line := fmt.Sprintf("%s %d 日志 %s", words[i%len(words)], len(f.lines), strings.Repeat("x", len(f.lines)%300))
		f.lines, text = append(f.lines, line), append(append(text, line...), '\n')
	}
	f.bytes += int64(len(text))
	if _, err := f.input.Write(text); err != nil {
		f.t.Error(err)
	}
}

// feed keeps lines coming, so that a fault strikes in mid-write.
func (f *flow) feed(words ...string) *flow {
	stop := make(chan struct{})
	var feeding sync.WaitGroup
	f.add(20, words...)
	feeding.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-tick:
				f.add(20, words...)
			case <-stop:
				return
			}
		}
	})
	f.stopFeeding = sync.OnceFunc(func() { close(stop); feeding.Wait() })
	f.t.Cleanup(f.stopFeeding)
	return f
}

func (f *flow) awaitFileInUse() {
	f.t.Helper()
	harness.Eventually(f.t, "a file is in use", func() bool { return strings.Contains(f.do("dfs", "-ls", f.dir), ".tmp") })
}

// catchUp waits until the lines added so far are committed, which moves the saved position.
func (f *flow) catchUp() {
	f.t.Helper()
	f.mu.Lock()
	bytes := f.bytes
	f.mu.Unlock()
	harness.Eventually(f.t, "the lines are committed", func() bool {
		var positions []struct{ Pos int64 }
		text, _ := os.ReadFile(f.home.Path("position.json"))
		return json.Unmarshal(text, &positions) == nil && len(positions) == 1 && positions[0].Pos >= bytes
	})
}

// finish lets the agent deliver the rest unaided, stops it and verifies.
func (f *flow) finish() map[string]string {
	f.t.Helper()
	f.stopFeeding()
	f.catchUp()
	f.Stop()
	return f.verify()
}

// verify checks that every line is there once, and that no file is leased or in use.
func (f *flow) verify() map[string]string {
	f.t.Helper()
	for _, file := range f.files() {
		if file.Open || file.Size == 0 || strings.HasSuffix(file.Path, ".tmp") {
			f.t.Errorf("left %+v", file)
		}
	}
	var got []string
	files := f.contents()
	for name, content := range files {
		if strings.HasSuffix(name, ".gz") {
			content = string(rig.Must(io.ReadAll(rig.Must(gzip.NewReader(strings.NewReader(content)))(f.t)))(f.t))
		}
		got = append(got, strings.Split(strings.TrimSuffix(content, "\n"), "\n")...)
	}
	harness.SameLines(f.t, got, f.lines)
	return files
}

func (f *flow) wantOutput(parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		f.WaitFor(part)
	}
}
