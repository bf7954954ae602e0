//go:build interop

package elasticsearch

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// node is a server, and the settings that a sink needs to reach it.
type node struct {
	*rig.Search
	settings []string
}

// flow is an agent that tails a file into the indexes whose names start with index.
type flow struct {
	*harness.Home
	node  *node
	t     *testing.T
	index string
	lines []string
}

func (n *node) newFlow(t *testing.T, index string, sink ...string) *flow {
	f := &flow{Home: harness.NewHome(t), node: n, t: t, index: index}
	f.configure(sink...)
	return f
}

func (f *flow) configure(sink ...string) {
	f.Write("agent.conf", f.TailFlow(slices.Concat([]string{
		"a1.sources.r1.interceptors = i1", "a1.sources.r1.interceptors.i1.type = timestamp",
		"type = org.apache.flume.sink.elasticsearch.ElasticSearchSink", "indexName = " + f.index,
	}, f.node.settings, sink)...))
}

// add appends lines, of which every other is the same.
func (f *flow) add(count int) {
	from := len(f.lines)
	for i := from; i < from+count; i++ {
		f.lines = append(f.lines, fmt.Sprintf(`订单 "%d" 已支付`, i*(i%2)))
	}
	f.Append("in.log", strings.Join(f.lines[from:], "\n")+"\n")
}

func (f *flow) once() string            { return f.Once("-f", "agent.conf") }
func (f *flow) start() *harness.Process { return f.Start("-f", "agent.conf") }

func (f *flow) await() {
	f.t.Helper()
	harness.Eventually(f.t, "all documents", func() bool {
		count, _ := f.node.Count(f.index + "*")
		return count >= int64(len(f.lines))
	})
}

// verify wants each line once, at the given path of the documents.
func (f *flow) verify(path string) {
	f.t.Helper()
	var got []string
	if err := f.node.Each(f.index+"*", path, func(value string) { got = append(got, value) }); err != nil {
		f.t.Fatal(err)
	}
	harness.SameLines(f.t, got, f.lines)
}

func (f *flow) wantDeadLetters(reasons ...string) {
	f.t.Helper()
	output, _ := f.Run("deadletter", "list", "--state-dir", f.Path("state"), "--json")
	if strings.Count(output, `"reason"`) != len(reasons) {
		f.t.Errorf("want %d dead letters:\n%.2000s", len(reasons), output)
	}
	for _, reason := range reasons {
		if !strings.Contains(output, reason) {
			f.t.Errorf("no dead letter says %q:\n%.2000s", reason, output)
		}
	}
}

func (f *flow) put(path, body string) { rig.Must(f.node.Do(http.MethodPut, path, body))(f.t) }
func (f *flow) post(path string)      { rig.Must(f.node.Do(http.MethodPost, path, ""))(f.t) }
