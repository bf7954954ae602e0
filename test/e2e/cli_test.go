package e2e

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

func cliHome(t *testing.T) *harness.Home {
	t.Helper()
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("runs the binary, with Unix signals and commands")
	}
	return harness.NewHome(t)
}

func expectIn(t *testing.T, output string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(output, piece) {
			t.Errorf("the output lacks %q:\n%s", piece, output)
		}
	}
}

const cliFlow = `a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = exec
a1.sources.r1.command = echo hello
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = logger
a1.sinks.k1.channel = c1
`

func TestStartScriptRunsUnchanged(t *testing.T) {
	t.Parallel()
	home := cliHome(t)
	home.Write("conf/flume-env.sh", "export JAVA_HOME=/usr/lib/jvm/java\nexport SITE=$(echo east)\numask 027\n"+
		`export JAVA_OPTS="-Xms100m -Duser.timezone=GMT+8 -Dout=wrong"`)
	home.Write("job.conf", cliFlow)
	home.Write("site.conf", "a1.sources.r1.command = echo ${env:SITE}\na1.sinks.k1.type = hdfs\na1.sinks.k1.hdfs.fileType = DataStream\n"+
		"a1.sinks.k1.hdfs.useLocalTimeStamp = true\na1.sinks.k1.hdfs.path = file://${sys:user.dir}/${sys:out}/zone%z")
	cmd := home.Command("agent", "-Xmx1g", "--conf", "conf/", "-n", "a1", "--classpath", "lib/x.jar", "-f", "job.conf", "--conf-file", "site.conf",
		"-Dout=right", "-Dflume.root.logger==INFO,LOGFILE", "--no-reload-conf")
	cmd.Path = filepath.Join(home.Mkdir("bin"), "flume-ng")
	if err := os.Symlink(cmd.Args[0], cmd.Path); err != nil {
		t.Fatal(err)
	}
	cmd.Args[0] = cmd.Path

	agent := harness.Spawn(t, cmd)
	harness.SameLines(t, harness.WaitForLines(t, home.Path("right/zone+0800"), 1), []string{"east"})
	agent.Stop()
	if info, err := os.Stat(home.Path("right")); err != nil || info.Mode().Perm() != 0o750 {
		t.Errorf("the umask was not applied: %v, %v", info.Mode(), err)
	}
	expectIn(t, harness.Files(t, home.Path("logs"))["flume.log"], "agent started", home.Path(".local/state/millrace/a1-"), "agent stopped")
	if agent.Output() != "" {
		t.Errorf("the console got %s", agent.Output())
	}
}

func TestCheckReportsAllAndRunsNothing(t *testing.T) {
	t.Parallel()
	home := cliHome(t)
	home.Write("flume-env.sh", "touch ran")
	good := cliFlow + "a1.sources.r1.command = touch ran\na1.channels.c1.type = file\n" +
		"a1.configfilters = f\na1.configfilters.f.type = external\na1.configfilters.f.command = touch\na1.channels.c1.capacity = ${f['ran']}\n"
	home.Write("good.conf", good)
	home.Write("bad.conf", good+"a1.channels.c1.keep-alive = 3s\na1.sinks.k1.type = com.acme.\x1b[2JSink\n")

	output, status := home.Run("check", "-c", ".", "-f", "good.conf")
	expectIn(t, fmt.Sprint(output, status), "good.conf:10: warning", "agent a1 can run", "\n0")
	output, status = home.Run("check", "bad.conf")
	expectIn(t, fmt.Sprint(output, status), "bad.conf:16: error", `bad.conf:17: error: a1.sinks.k1.type: com.acme.\x1b[2JSink`, "docs/recipes.md", "2 errors", "\n1")
	if entries, _ := os.ReadDir(home.Dir); len(entries) != 3 {
		t.Errorf("check left %v", entries)
	}
}

func TestMistakesEndWithOneClearLine(t *testing.T) {
	t.Parallel()
	home := cliHome(t)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	home.Write("a.conf", cliFlow)
	home.Write("wrong.conf", "a1.channels.c1.capacity = 1,000")
	home.Write("busy.conf", fmt.Sprint("a1.sources.r1.type = netcat\na1.sources.r1.command =\na1.sources.r1.bind = 127.0.0.1\na1.sources.r1.port = ",
		busy.Addr().(*net.TCPAddr).Port))
	for args, want := range map[string]string{
		"agent":                                "no configuration is given",
		"agent -f b.conf":                      "there is no file",
		"agent -f .":                           "it is a folder",
		"agent -f a.conf -n agent":             `no agent is named "agent"; give --name one that is defined: a1`,
		"agent -f a.conf -f wrong.conf":        "wrong.conf:1: error",
		"agent -f a.conf -f busy.conf":         "busy.conf:1: source r1",
		"agent -f a.conf --onse":               "unknown flag: --onse",
		"agent -f a.conf -Duser.timezone=CET8": "not a time zone",
		"agent -f a.conf -prov com.acme.Conf":  "Java classes",
	} {
		output, status := home.Run(strings.Fields(args)...)
		if status != 1 || !strings.Contains(output, want) || strings.Count(output, "\n") != 1 {
			t.Errorf("%s exited with %d, and should say %q:\n%s", args, status, want, output)
		}
	}
}

func TestOnceFailsIfEventsAreLeft(t *testing.T) {
	t.Parallel()
	home := cliHome(t)
	home.Write("a.conf", cliFlow+fmt.Sprint("a1.sinks.k1.type = avro\na1.sinks.k1.hostname = 127.0.0.1\na1.sinks.k1.port = ", harness.FreePort(t)))
	output, status := home.Run("agent", "--once", "--stop-timeout", "1", "-f", "a.conf")
	expectIn(t, strings.Join(strings.Fields(fmt.Sprint(output, "status ", status)), " "), "source r1 exec 1 read", "sink k1 avro 0 delivered", "status 1")

	home.Write("a.conf", cliFlow)
	output, status = home.Run("agent", "--once", "-f", "a.conf")
	expectIn(t, strings.Join(strings.Fields(fmt.Sprint(output, "status ", status)), " "), "sink k1 logger 2 delivered", "status 0")
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	home := cliHome(t)
	for args, want := range map[string]string{
		"": "Available Commands", "help agent": "--state-dir", "agent -h": "--once", "version": "Millrace ",
		"completion bash": "complete -o", "__complete agent --no-r": "--no-reload-conf",
	} {
		if output, status := home.Run(strings.Fields(args)...); status != 0 || !strings.Contains(output, want) {
			t.Errorf("%q exited with %d, and should say %q:\n%s", args, status, want, output)
		}
	}
}

func TestQuickstart(t *testing.T) {
	t.Parallel()
	home := cliHome(t)
	example := harness.Files(t, filepath.Join(harness.Root(), "examples", "quickstart"))
	for name, text := range example {
		home.Write("examples/quickstart/"+name, text)
	}
	want := strings.Split(strings.TrimSpace(example["sample.log"]), "\n")
	run := func(says string) {
		t.Helper()
		output, status := home.Run("agent", "--once", "-f", "examples/quickstart/agent.conf")
		if status != 0 || strings.Contains(output, "WARN") || !strings.Contains(output, says) {
			t.Fatalf("the agent exited with %d, and should say %q:\n%s", status, says, output)
		}
		harness.SameLines(t, harness.Lines(t, home.Path("out/quickstart")), want)
	}
	run("12 delivered")
	files := harness.Files(t, home.Path("out/quickstart"))
	for name, text := range files {
		if words := strings.Fields(text); !strings.HasPrefix(name, "day="+words[0]+"/level="+words[2]+"/app.") || len(files) != 6 {
			t.Errorf("%s, of %q, holds %s", name, slices.Collect(maps.Keys(files)), text)
		}
	}
	run("nothing new")
	if err := os.RemoveAll(home.Path("out")); err != nil {
		t.Fatal(err)
	}
	run("12 delivered")
}

func TestURIWithPasswordFromFlumeOpts(t *testing.T) {
	t.Parallel()
	home := cliHome(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == "me" && password == "s3cr3t" {
			fmt.Fprint(w, cliFlow)
		}
	}))
	defer server.Close()
	home.Write("conf/flume.opts", "conf-password = s3cr3t\nname = overruled")
	home.Write("local.conf", "a1.sources.r1.command = echo local")
	output := home.Once("-c", "conf", "-n", "a1", "-u", server.URL, "-u", "file:local.conf", "-user", "me")
	if expectIn(t, output, "local }"); strings.Contains(output, "s3cr3t") {
		t.Errorf("the password was printed:\n%s", output)
	}
}
