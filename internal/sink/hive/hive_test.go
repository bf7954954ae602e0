package hive

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
)

// with adds the required keys that lines lack.
func with(lines ...string) []string {
	for _, line := range []string{"hive.metastore = thrift://127.0.0.1", "hive.database = Logs", "hive.table = web", "serializer = JSON"} {
		if key := strings.Fields(line)[0]; !slices.ContainsFunc(lines, func(given string) bool { return strings.HasPrefix(given, key+" ") }) {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestProblems(t *testing.T) {
	const delimited, names = "serializer = DELIMITED", "serializer.fieldnames = a"
	for want, lines := range map[string][]string{
		"write thrift://host:9083":  {"hive.metastore = jdbc:hive2://host:10000"},
		"no embedded metastore":     {"hive.metastore = null"},
		"not a name in Hive":        {"hive.table = logs.web"},
		"%F is not an escape":       {"hive.partition = %F"},
		"to use the tickets":        {"hive.kerberosPrincipal = flume"},
		"fieldnames: is missing":    {delimited},
		"names a twice":             {delimited, "serializer.fieldnames = a,,A"},
		"between any two character": {delimited, names, "serializer.delimiter = ||"},
		"is empty":                  {delimited, names, `serializer.delimiter = ""`},
		"not one character":         {delimited, names, "serializer.serdeSeparator = tab"},
	} {
		if got := componenttest.Problems(Spec(), with(lines...)...); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", lines, got, want)
		}
	}
}

func TestDelimiters(t *testing.T) {
	for written, want := range map[string]string{"|": "|", `\|`: "|", `"\|\|" `: "||", `" "`: " ", `\t`: "\t", "::": "::", `\`: `\`, `\s+`: "", "[,;]": ""} {
		if got, isPlain := plainText(unquoted(written, `"`)); isPlain != (want != "") || isPlain && got != want {
			t.Errorf("%s is %q, %t", written, got, isPlain)
		}
	}
}

func TestDestination(t *testing.T) {
	s := componenttest.New(t, Spec(), with("hive.partition = %{app}, %{none}, %H:%M", "round = true", "roundValue = 10", "timeZone = Asia/Shanghai")...)
	b := componenttest.Batch(componenttest.Event{Headers: map[string]string{"app": "商城", "timestamp": "1150000"}})
	if got, want := s.(*sink).Destination(b, 0), "logs.web, partition (商城, __HIVE_DEFAULT_PARTITION__, 08:10)"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestParseFolder(t *testing.T) {
	for location, want := range map[string]folder{
		"hdfs://nn:8020/w/at=12%3A00/": {"hdfs://nn:8020", "/w/at=12%3A00"},
		"hdfs:///w":                    {"hdfs://", "/w"},
		"file:/w/a b":                  {"", "/w/a b"},
		"file:///w":                    {"", "/w"},
		"s3a://bucket/w":               {},
		"":                             {},
	} {
		if got, err := parseFolder(location); got != want || (err != nil) != (want == folder{}) {
			t.Errorf("%s: got %+v, %v", location, got, err)
		}
	}
}
