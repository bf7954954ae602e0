//go:build interop

// Package hive tests the binary against real metastores, and reads the rows back with Hive.
package hive

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

var (
	servers = map[string]func() (*rig.Hive, error){}
	running sync.Map
	tables  atomic.Int32
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HADOOP_") || strings.HasPrefix(name, "HIVE_") || strings.HasPrefix(name, "KRB5") {
			_ = os.Unsetenv(name)
		}
	}
	for _, version := range []string{rig.Hive1, rig.Hive2, rig.Hive3} {
		servers[version] = sync.OnceValues(func() (*rig.Hive, error) {
			// In UTC, a time that is shifted between zones would pass for right.
			server, err := rig.StartHive(version, "-Duser.timezone=Asia/Shanghai")
			if err == nil {
				running.Store(server, nil)
			}
			return server, err
		})
	}
	if flag.Parse(); flag.Lookup("test.run").Value.String() == "" {
		go func() { _, _ = servers[rig.Hive2](); _, _ = servers[rig.Hive1]() }() // while the first tests use the third
	}
	status := m.Run()
	for server := range running.Range {
		server.(*rig.Hive).Stop()
	}
	os.Exit(status)
}

func inEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{rig.Hive3, rig.Hive2, rig.Hive1} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

const transactional = " STORED AS ORC TBLPROPERTIES ('transactional'='true')"

// flow is an agent that tails in.log into a table.
type flow struct {
	*harness.Home
	t     *testing.T
	hive  *rig.Hive
	table string
}

// newFlow runs statements, in which $T is the name of a new table.
func newFlow(t *testing.T, version string, statements ...string) *flow {
	f := &flow{Home: harness.NewHome(t), t: t, hive: rig.Must(servers[version]())(t), table: fmt.Sprint("t", tables.Add(1))}
	f.Env = append(f.Env, "HADOOP_USER_NAME=flume")
	for _, statement := range statements {
		f.sql(statement)
	}
	return f
}

func (f *flow) sql(statement string) []string {
	f.t.Helper()
	return rig.Must(f.hive.SQL(strings.NewReplacer("$T", f.table, "$HOME", "file://"+f.Dir).Replace(statement)))(f.t)
}

// configure takes keys of the sink, or full keys, and returns the agent's flags.
func (f *flow) configure(settings ...string) []string {
	text := f.TailFlow(append([]string{
		"type = hive", "hive.metastore = thrift://" + f.hive.Address, "hive.database = default", "hive.table = " + f.table, "callTimeout = 60000",
	}, settings...)...)
	return []string{"-n", "a1", "-f", f.Write("agent.conf", text)}
}

func (f *flow) add(lines ...string) { f.Append("in.log", strings.Join(lines, "\n")+"\n") }

func (f *flow) wantRows(query string, want ...string) {
	f.t.Helper()
	harness.SameLines(f.t, f.sql(query), want)
}

func (f *flow) wantDeadLetters(reasons ...string) {
	f.t.Helper()
	var letters []string
	for name, text := range harness.Files(f.t, f.Dir) {
		if strings.Contains(name, "dead-letters") {
			for line := range strings.Lines(text) {
				if strings.Contains(line, `"reason"`) {
					letters = append(letters, line)
				}
			}
		}
	}
	if len(letters) != len(reasons) {
		f.t.Fatalf("got the dead letters %q, want %q", letters, reasons)
	}
	for i, reason := range reasons {
		if !strings.Contains(letters[i], reason) {
			f.t.Errorf("%s lacks %q", letters[i], reason)
		}
	}
}

func numbered(count int) (lines, rows []string) {
	for i := range count {
		lines, rows = append(lines, fmt.Sprintf("%d,第%d行", i, i)), append(rows, fmt.Sprintf("%d\t第%d行", i, i))
	}
	return lines, rows
}

var idAndText = []string{"serializer = DELIMITED", "serializer.fieldnames = id,msg"}

func with(settings []string, more ...string) []string {
	return append(settings[:len(settings):len(settings)], more...)
}
