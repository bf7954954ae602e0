//go:build interop && linux && amd64

package windows

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

var tailLogs = harness.Keys("a1.sources.r.", harness.Taildir("HERE/in/app[.]log", "HERE/position.json"))

const (
	memoryChannel = "a1.channels.c.type = memory"
	fileChannel   = `a1.channels.c.type = file
a1.channels.c.checkpointDir = HERE/checkpoint
a1.channels.c.dataDirs = HERE/data`
	textFiles = `a1.sinks.k.type = hdfs
a1.sinks.k.hdfs.path = file:///HERE/out
a1.sinks.k.hdfs.fileType = DataStream
a1.sinks.k.hdfs.rollSize = 0
a1.sinks.k.hdfs.rollCount = 700`
)

// flumeHome lays out a Flume folder whose launcher has been replaced.
func (f folder) flumeHome() {
	launcher := rig.Must(os.ReadFile(filepath.Join(harness.Root(), "packaging", "flume-ng.cmd")))(f.t)
	f.Write("bin/flume-ng.cmd", string(launcher))
	if err := os.Link(onHost(program), f.Path("bin/millrace.exe")); err != nil {
		f.t.Fatal(err)
	}
}

// The tutorial's file runs unchanged: GBK from E://log, and three sinks that compete.
func TestTutorial(t *testing.T) {
	found, _ := filepath.Glob(filepath.Join(harness.Root(), "..", "shared", "tutorial-configs", "17-*.conf"))
	if len(found) == 0 {
		t.Skip("the tutorials' files are not beside the checkout")
	}
	f := newFolder(t)
	f.flumeHome()
	f.Write("conf/t.conf", string(rig.Must(os.ReadFile(found[0]))(t)))
	spool := harness.NewHome(t)
	spool.Dir = onHost("E:/log")
	want := numbered("日志", 30)
	for i, line := range want {
		spool.Write(fmt.Sprintf("第%d.log", i), rig.Must(simplifiedchinese.GBK.NewEncoder().String(line+"\r\n"))(t))
	}
	f.Write("agent.cmd", `bin\flume-ng.cmd agent -conf conf -conf-file conf\t.conf -name agent1 -property "flume.root.logger=INFO,console" --once`)
	log := f.run("cmd", "/c", "agent.cmd")

	// The hdfs sink writes SequenceFiles, in which the text stands as it is.
	elsewhere := regexp.MustCompile(`日志 第 \d+ 行`).FindAllString(fmt.Sprint(log, harness.Files(t, onHost("C:/sx"))), -1)
	harness.SameLines(t, slices.Concat(elsewhere, harness.Lines(t, onHost("D:/flume-collection"))), want)
	if done, _ := filepath.Glob(spool.Path("*.log.COMPLETED")); len(done) != len(want) {
		t.Errorf("%d files are marked as done, want %d", len(done), len(want))
	}
}

func TestLauncherFindsFlumesFolderAndPassesFlags(t *testing.T) {
	f := newFolder(t)
	f.flumeHome()
	f.Write("conf/flume-env.ps1", "$JAVA_OPTS=\"-Xmx1g -Dscript=ps1\"\r\n")
	f.configure(tailLogs, memoryChannel, textFiles, "a1.sinks.k.hdfs.filePrefix = ${sys:script}-${sys:one}-${sys:two}")
	f.Write("in/app.log", "line\r\n")
	f.Write("agent.cmd", `bin\flume-ng agent -confFile agent.conf -Name a1 -property "one=1;two=2;user.timezone=Asia/Shanghai" --once`)
	f.run("cmd", "/c", "agent.cmd")
	if files, _ := filepath.Glob(f.Path("out/ps1-1-2.*")); len(files) != 1 {
		t.Errorf("got the files %v", harness.Files(t, f.Path("out")))
	}
	f.Write("agent.cmd", `bin\flume-ng agent -confFile missing.conf`)
	if status := f.spawn("cmd", "/c", "agent.cmd").Wait(); status != 1 {
		t.Errorf("a start that failed gave status %d", status)
	}
}

// A Windows program rotates the log, since only then do the agent's open files matter.
func TestRotationWhileRunningAndKilled(t *testing.T) {
	f := newFolder(t)
	f.configure(tailLogs, memoryChannel, textFiles)
	f.Write("rotate.cmd", crlf([]string{
		`cd in`, `if exist app.log.2 ren app.log.2 expired%1`,
		// A crash rightly repeats lines if a log is deleted before it is committed.
		`if not %1==3 if exist expired%1 del expired%1`,
		`if exist app.log.1 ren app.log.1 app.log.2`, `if exist app.log.1 exit 2`,
		`echo last-%1>>app.log`, `ren app.log app.log.1`, `if exist app.log exit 3`,
		`echo first-%1>app.log`, `if not exist app.log exit 4`,
	}))
	f.Mkdir("in")
	agent := f.start()
	var want []string
	for round := range 5 {
		lines := numbered(fmt.Sprint(round), 1000)
		f.Append("in/app.log", crlf(lines))
		want = append(want, lines...)
		harness.WaitForLines(t, f.Path("out"), len(want))
		if round == 2 {
			// Three closed files show that the first log, which is about to be deleted, is committed.
			harness.Eventually(t, "three files are closed", func() bool {
				names, _ := filepath.Glob(f.Path("out/*[0-9]"))
				return len(names) >= 3
			})
		}
		if round == 3 {
			agent.Kill()
		}
		f.run("cmd", "/c", "rotate.cmd", fmt.Sprint(round))
		want = append(want, fmt.Sprint("last-", round), fmt.Sprint("first-", round))
		if round == 3 {
			agent = f.start()
		}
	}
	harness.WaitForLines(t, f.Path("out"), len(want))
	f.interrupt(agent)
	f.delivered(want)
	if kept := harness.Files(t, f.Path("in")); len(kept) != 4 {
		t.Errorf("%d logs are left, want 4", len(kept))
	}
	if log := agent.Output(); strings.Contains(log, "ERROR") || !strings.Contains(log, `AppData\Local\millrace\a1-`) {
		t.Error("the log should name the user's state folder, and no error")
	}
}

func TestFileChannelKeepsWhatItAcknowledgedAcrossAKill(t *testing.T) {
	f := newFolder(t)
	port := harness.FreePort(t)
	netcat := fmt.Sprintf("a1.sources.r.type = netcat\na1.sources.r.bind = 127.0.0.1\na1.sources.r.port = %d", port)
	f.configure(netcat, fileChannel, textFiles)
	f.Write("out", "a file in the sink's way, so that a backlog builds")
	var want []string
	for round := range 3 {
		agent := f.start()
		conn := rig.Must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)))(t)
		lines := numbered(fmt.Sprint(round), 1000)
		want = append(want, lines...)
		fmt.Fprint(conn, crlf(lines))
		answers := bufio.NewScanner(conn)
		for range lines {
			if !answers.Scan() || answers.Text() != "OK" {
				t.Fatalf("got the answer %q, %v", answers.Text(), answers.Err())
			}
		}
		if round == 0 {
			f.refuses("another agent", "agent", "-f", "agent.conf")
		}
		agent.Kill()
		conn.Close()
		if round == 0 {
			if err := os.Remove(f.Path("out")); err != nil {
				t.Fatal(err)
			}
		}
	}
	agent := f.start()
	harness.WaitForLines(t, f.Path("out"), len(want))
	f.interrupt(agent)
	f.delivered(want)
}

func TestSpellingsOfPaths(t *testing.T) {
	f := newFolder(t)
	f.Write("in/app.log", "line\r\n")
	backslashed := strings.ReplaceAll(f.path, "/", `\\`)
	paths := []string{"file:///HERE/out/0", "file:/HERE/out/1", "file://HERE/out/2", "HERE/out/3", backslashed + `\\out\\4`, `out\\5\\%Y`, "c://" + f.path[3:] + "//out/6"}
	var names, keys []string
	for i, path := range paths {
		names = append(names, fmt.Sprint("n", i))
		keys = append(keys, strings.ReplaceAll(`a1.channels.N.type = memory
a1.sinks.N.channel = N
a1.sinks.N.type = hdfs
a1.sinks.N.hdfs.fileType = DataStream
a1.sinks.N.hdfs.useLocalTimeStamp = true
a1.sinks.N.hdfs.path = `, "N", names[i])+path)
	}
	all := strings.Join(names, " ")
	f.configure(tailLogs, "a1.sources.r.filegroups.f = "+backslashed+`\\in\\.*\\.log`,
		"a1.channels = "+all, "a1.sinks = "+all, "a1.sources.r.channels = "+all, strings.Join(keys, "\n"))
	drive := harness.NewHome(t)
	drive.Dir = onHost("D:/conf")
	drive.Write("empty.conf", "")
	f.run(program, "agent", "--once", "-u", "file:///"+f.path+"/agent.conf", "-u", "file://D:/conf/empty.conf", "-u", `D:\conf\empty.conf`)
	for i, path := range paths {
		if got := harness.Lines(t, f.Path("out", fmt.Sprint(i))); !slices.Equal(got, []string{"line"}) {
			t.Errorf("%s got %q", path, got)
		}
	}
}

// Windows gives a meaning to characters, names and endings that are plain text elsewhere.
func TestHeadersStayInsideTheSinksFolder(t *testing.T) {
	f := newFolder(t)
	want := []string{`..\..\up`, `D:\far`, "a:stream", `*?"<>|`, "NUL", "con.txt", "COM1", "dot.", "space ", ".. ", "...", "Case", "case"}
	f.Write("in/app.log", crlf(want))
	f.configure(tailLogs, memoryChannel, textFiles, `a1.sinks.k.hdfs.path = file:///HERE/out/%{line}
a1.sources.r.interceptors = i
a1.sources.r.interceptors.i.type = regex_extractor
a1.sources.r.interceptors.i.regex = (.+)
a1.sources.r.interceptors.i.serializers = s
a1.sources.r.interceptors.i.serializers.s.name = line`)
	f.run(program, "agent", "--once", "-f", "agent.conf")
	f.delivered(want)
}

// A virus scanner or a viewer keeps a file from being renamed for as long as it has it open.
func TestReaderOfAnOpenFileOnlyDelaysIt(t *testing.T) {
	f := newFolder(t)
	if err := buildForWindows("./test/interop/windows/testdata/hold", f.path+"/hold.exe"); err != nil {
		t.Fatal(err)
	}
	f.configure(tailLogs, memoryChannel, textFiles)
	want := numbered("行", 2000)
	f.Write("in/app.log", crlf(want[:10]))
	agent := f.start()
	harness.WaitForLines(t, f.Path("out"), 10)
	open := rig.Must(os.ReadDir(f.Path("out")))(t)[0].Name()
	reader := f.spawn("hold.exe", "out/"+open)
	reader.WaitFor("holding")
	f.Append("in/app.log", crlf(want[10:]))
	agent.WaitFor("Sharing violation")
	reader.Kill()
	harness.Eventually(t, open+" is renamed", func() bool { _, err := os.Stat(f.Path("out", open)); return err != nil })
	harness.WaitForLines(t, f.Path("out"), len(want))
	f.interrupt(agent)
	f.delivered(want)
}

func TestExec(t *testing.T) {
	f := newFolder(t)
	f.Write("my log.txt", rig.Must(simplifiedchinese.GBK.NewEncoder().String("你好\r\n"))(t))
	f.configure(`a1.sources.r.type = exec
a1.sources.r.shell = cmd /c
a1.sources.r.command = echo "quoted text"&& type "my log.txt"
a1.sources.r.charset = GBK`, memoryChannel, textFiles)
	f.run(program, "agent", "--once", "-f", "agent.conf")
	f.delivered([]string{`"quoted text"`, "你好"})
}

// The command's child is a second agent, whose port shows whether it lives.
func TestExecsChildrenEndWithAKilledAgent(t *testing.T) {
	f := newFolder(t)
	port := harness.FreePort(t)
	f.configure(fmt.Sprintf("a1.sources.r.type = netcat\na1.sources.r.bind = 127.0.0.1\na1.sources.r.port = %d", port), memoryChannel, "a1.sinks.k.type = null")
	f.Write("child.conf", string(rig.Must(os.ReadFile(f.Path("agent.conf")))(t)))
	f.Write("child.cmd", `"`+program+`" agent -f child.conf`)
	f.configure("a1.sources.r.type = exec\na1.sources.r.command = cmd /c child.cmd", memoryChannel, textFiles)
	childListens := func() bool { return rig.Listening(fmt.Sprint("127.0.0.1:", port))(nil) == nil }
	agent := f.start()
	harness.Eventually(t, "the child listens", childListens)
	agent.Kill()
	harness.Eventually(t, "the child has ended", func() bool { return !childListens() })
}
