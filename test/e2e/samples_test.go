package e2e

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

// sampleFaults are the errors that the samples deserve apart from their Java classes: a part
// of each message, by the file's number.
var sampleFaults = map[string][]string{
	// Components that are refused by name.
	"004": {"Morphline Solr sink is not supported"},
	"038": {"Twitter source is not supported"},
	"040": {"Twitter source is not supported"},
	"082": {"Twitter source is not supported"},
	"094": {"Twitter source is not supported"},
	"112": {"Twitter source is not supported"},
	"095": {"Kite dataset sink is not supported"},
	"096": {"Kite dataset sink is not supported", "Morphline interceptor is not supported"},
	"097": {"Kite dataset sink is not supported"},
	// Mistakes that stop Flume too.
	"032": {`the agent lists no channel "source"`},
	"089": {`there is no channel type "disk"`, "kafka.topics: is missing"},
	"090": {"kafka.topics: is missing"},
	"091": {"kafka.topics: is missing"},
	"181": {"did you mean org.apache.flume.channel.kafka.KafkaChannel?", "has 1 for 12"},
	// A custom class without a package, which the index of the samples takes for a mistake.
	"078": {"TypeInterceptor$Builder is a Java class"},
	// Files that need something more of their host: a JAAS file, Hadoop's site files.
	"113": {"Twitter source is not supported", "SASL needs a login"},
	"120": {"the path names no namenode"},
}

// TestSamplesOfUsersFiles only ever checks them: they name other people's hosts and commands.
func TestSamplesOfUsersFiles(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(harness.Root(), "..", "shared", "flume-configs")
	index, err := os.Open(filepath.Join(dir, "index.tsv"))
	if err != nil {
		t.Skip(err)
	}
	defer index.Close()
	reader := csv.NewReader(index)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	home := harness.NewHome(t)
	home.Env = append(home.Env, "HADOOP_CONF_DIR="+home.Mkdir("hadoop"))
	classesAt := slices.Index(rows[0], "custom_classes")
	errorLine := regexp.MustCompile(`(?m)^.*: error: .*$`)
	for _, row := range rows[1:] {
		file := row[0]
		output, status := home.Run("check", "-f", filepath.Join(dir, file))
		errors := errorLine.FindAllString(output, -1)
		if (status == 0) != (len(errors) == 0) {
			t.Errorf("%s: status %d after\n%s", file, status, output)
		}
		for _, fault := range sampleFaults[strings.TrimSuffix(file, ".conf")] {
			before := len(errors)
			if errors = slices.DeleteFunc(errors, func(line string) bool { return strings.Contains(line, fault) }); len(errors) == before {
				t.Errorf("%s: no error says %q", file, fault)
			}
		}
		for _, custom := range strings.Fields(row[classesAt]) {
			kind, class, _ := strings.Cut(custom, ":")
			if class == "" || sampleClassIsUnderstood(kind, class) {
				continue
			}
			blames := func(line string) bool {
				return strings.Contains(line, class) && strings.Contains(line, "Java classes cannot be loaded")
			}
			if !slices.ContainsFunc(strings.Split(output, "\n"), blames) {
				t.Errorf("%s: nothing says that %s cannot be loaded", file, class)
			}
			errors = slices.DeleteFunc(errors, blames)
		}
		for _, line := range errors {
			t.Errorf("unexpected: %s", line)
		}
	}
}

func sampleClassIsUnderstood(kind, class string) bool {
	// A serializer goes unread with the custom interceptor that it belongs to.
	return kind == "extractor-serializer" || class == "com.cloudera.flume.source.TwitterSource" || class == "org.keedio.flume.source.SQLSource"
}
