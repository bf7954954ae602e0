package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component"
)

// The file records what Flume 1.11 gives a sink for each text.
func TestReadsWhatFlumeReads(t *testing.T) {
	data, err := os.ReadFile("testdata/properties.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	differences := map[string]map[string]string{
		"a.sinks.k.x = 中文\n": {"x": "中文"}, // Flume reads UTF-8 as ISO-8859-1.
		"a.sinks.k.x = é\n":  {"x": "é"},
	}
	for line := range strings.Lines(string(data)) {
		var row struct {
			Text, Error, Note string
			Values, Env       map[string]string
			Properties        map[string]string `json:"system_properties"`
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		if row.Note != "" {
			continue
		}
		t.Run(row.Text, func(t *testing.T) {
			for name, value := range row.Env {
				t.Setenv(name, value)
			}
			config := loadWith(t, Options{Process: component.Process{Properties: row.Properties}}, "a.sinks.k.type = any", row.Text)
			if failed := config.Err() != nil; failed || row.Error != "" {
				equal(t, failed, row.Error != "")
				return
			}
			if ours, differs := differences[row.Text]; differs {
				row.Values = ours
			}
			got := valuesOf(config)
			maps.DeleteFunc(got, func(key, _ string) bool { return key == "type" || key == "channel" })
			equal(t, got, row.Values)
		})
	}
}

func TestHashesAndReferences(t *testing.T) {
	t.Setenv("ODD", "a # ${b}")
	for text, want := range map[string]string{
		"/x # note":                "/x",
		`${root}/\# x # note`:      "/data/# x",
		"/${env:ODD}/y # note":     "/a # ${b}/y",
		`$${root} \# ${root}`:      "${root} # /data",
		"${sys:file.separator}top": string(os.PathSeparator) + "top",
	} {
		equal(t, valuesOf(load(t, "a.sinks.k.hdfs.path = "+text, "root = /data # the disk"))["path"], want)
	}
}

func TestRunawaySubstitutionIsRefused(t *testing.T) {
	doubling := []string{"a.sinks.k.pin = ${v30}", "v0 = ha"}
	for i := range 30 {
		doubling = append(doubling, fmt.Sprintf("v%d = ${v%d}${v%[2]d}", i+1, i))
	}
	nested := []string{"a.sinks.k.pin = " + strings.Repeat("${", 1000) + strings.Repeat("}", 1000)}
	for want, text := range map[string][]string{"16 MiB": doubling, "32 deep": nested} {
		if err := load(t, text...).Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a limit of %s", err, want)
		}
	}
}

func TestEnvFilter(t *testing.T) {
	t.Setenv("WHERE", "s3cr3t")
	filter := "a.configfilters = f\na.configfilters.f.type = env"
	config := load(t, filter, `a.sinks.k.hdfs.path = /${f['WHERE']}/${f["WHERE"]}/${f[WHERE]}`)
	mustBeClean(t, config)
	equal(t, valuesOf(config)["path"], "/s3cr3t/s3cr3t/s3cr3t")

	missing := "a.sinks.k.hdfs.rollInterval = ${f['MILLRACE_UNSET']}"
	equal(t, load(t, filter, missing).Problems[0].Severity, component.Error)
	equal(t, loadWith(t, Options{Static: true}, filter, missing).Err(), nil)
}

func TestExternalFilter(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the filter is a shell script")
	}
	script := filepath.Join(t.TempDir(), "secret.sh")
	if err := os.WriteFile(script, []byte(`echo >>"$0.ran"; printf '\303\334%s\r\nmore\n' "$1"; [ "$1" = good ]`), 0o600); err != nil {
		t.Fatal(err)
	}
	filter := "a.configfilters = f\na.configfilters.f.type = external\na.configfilters.f.charset = GBK\na.configfilters.f.command = sh " + script

	mustBeClean(t, loadWith(t, Options{Static: true}, filter, "a.sinks.k.hdfs.rollInterval = ${f['good']}"))
	if _, err := os.Stat(script + ".ran"); err == nil {
		t.Fatal("a static check ran the program")
	}
	equal(t, valuesOf(load(t, filter, "a.sinks.k.pin = ${f['good']}"))["pin"], "密good")
	if err := load(t, filter, "a.sinks.k.pin = ${f['bad']}").Err(); err == nil || !strings.Contains(err.Error(), "exit status 1") {
		t.Errorf("got %v for a program that failed", err)
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	t.Setenv("PLAIN", "s3cr3t")
	t.Setenv("DB_PASSWORD", "s3cr3t")
	for _, text := range []string{
		`a.sinks.k.pin = s3cr3t\d`,
		"a.sinks.k.pin = s3cr3t\xe9",
		"a.sinks.k.pin = ${s3cr3t}",
		"a.sinks.k.unknown = s3cr3t",
		"a.sinks.k.hdfs.path = s3a://key:s3cr3t@bucket/x",
		"a.sinks.k.hdfs.path = /${env:DB_PASSWORD}",
		"a.sinks.k.hdfs.rollInterval = ${f['PLAIN']}",
		"a.sinks.k.hdfs.path = ${a.sinks.k.pin}\na.sinks.k.pin = ${f['PLAIN']}",
		"a.sources.r.command = mysql --password='x s3cr3t' db",
		"a.sinks.k.type = any\na.sinks.k.kafka.producer.sasl.jaas.config = s3cr3t",
	} {
		config := load(t, "a.configfilters = f", "a.configfilters.f.type = env", text)
		shown := fmt.Sprint(config.Problems, config.Settings)
		if strings.Contains(shown, "s3cr3t") || !strings.Contains(shown, "a.channels.c.type memory") {
			t.Errorf("%s shows %s", text, shown)
		}
	}
}

func TestHadoopFilter(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "pass.txt"), []byte("opensesame\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	read := func(store, alias, more string) *Config {
		path, _ := filepath.Abs("jceks/testdata/" + store)
		return loadWith(t, Options{Process: component.Process{ConfDir: dir}},
			"a.configfilters = f", "a.configfilters.f.type = hadoop", "a.sinks.k.hdfs.path = ${f['"+alias+"']}", more,
			"a.configfilters.f.credential.provider.path = jceks://file/"+strings.TrimPrefix(filepath.ToSlash(path), "/"))
	}
	equal(t, valuesOf(read("default.jceks", "db.password", ""))["path"], "p#ss word")
	equal(t, valuesOf(read("mixed.jceks", "token", "a.configfilters.f.credstore.java-keystore-provider.password-file = pass.txt"))["path"], "t0ken")
	if err := read("mixed.jceks", "token", "").Err(); err == nil || !strings.Contains(err.Error(), "password is wrong") {
		t.Errorf("got %v without the password", err)
	}
}
