package reference

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/builtin"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestAllOfFlumeHasAStatus(t *testing.T) {
	for _, f := range flumeFamilies() {
		for _, c := range f.members {
			for _, row := range (trial{f, builtin.Registry()}).rows(c) {
				if row.verdict == unknown {
					t.Errorf("%s: %s %s: declare it, as NoEffect if need be, or refuse it by name", f.title, c.names, row.keys)
				}
			}
		}
	}
}

func TestStatusesAreToldApart(t *testing.T) {
	sinks := trial{&family{prefix: "sinks.k.", chooser: "sinks.k.type"}, builtin.Registry()}
	channels := trial{&family{prefix: "channels.c.", chooser: "channels.c.type"}, builtin.Registry()}
	named := func(name string) flumeComponent { return flumeComponent{names: []string{name}} }
	for i, c := range []struct {
		got  status
		want verdict
	}{
		{sinks.ofName("HDFS"), works},
		{sinks.ofName("irc"), refused},
		{sinks.ofName("org.apache.flume.sink.NoSuchSink"), unknown},
		{sinks.ofKey(named("hdfs"), "hdfs.round"), works},
		{sinks.ofKey(named("hdfs"), "hdfs.batchSize"), noEffect},
		{sinks.ofKey(named("hdfs"), "hdfs.noSuchKey"), unknown},
		{channels.ofKey(named("file"), "encryption.activeKey"), refused},
	} {
		if c.got.verdict != c.want {
			t.Errorf("case %d: got %v, want %s", i, c.got, c.want)
		}
	}
}

// The survey of Flume's source lies beside the repository, if anywhere.
func TestTheListOfFlumesKeysIsComplete(t *testing.T) {
	survey, err := os.ReadFile(filepath.Join(harness.Root(), "..", "shared", "flume", "keys.tsv"))
	if err != nil {
		t.Skip(err)
	}
	keysOf := map[string][]string{}
	for _, f := range flumeFamilies() {
		for _, c := range f.members {
			for _, name := range c.names {
				keysOf[name] = append(keysOf[name], c.keys...)
			}
		}
	}
	for _, line := range strings.Split(strings.TrimSpace(string(survey)), "\n")[1:] {
		field := strings.Split(line, "\t")
		kind, class, key, note := field[0], field[2], field[3], field[7]
		keys, listed := keysOf[class]
		switch {
		case class == "-": // common to a kind
		case kind == "monitoring":
			listed = strings.Contains(flumeIntroduction, "."+key+"`")
			fallthrough
		case key == "-", key == "*", strings.HasPrefix(note, "handed to"), strings.HasSuffix(note, "handed to the serializer"):
			if !listed {
				t.Errorf("flume.txt lacks %s %s", class, key)
			}
		case !slices.Contains(keys, strings.ReplaceAll(key, "*", "<key>")):
			t.Errorf("flume.txt lacks %s %s", class, key)
		}
	}
}
