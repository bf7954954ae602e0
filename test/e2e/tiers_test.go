package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/client"
	"github.com/millrace-dev/millrace/test/harness"
)

func tiersParallel(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the binary")
	}
	t.Parallel()
}

// tiersAgent is an agent that can be killed and started again.
type tiersAgent struct {
	*harness.Process
	home *harness.Home
	port int // of its avro source, if it has one
}

// newTiersAgent writes a configuration with the channel c and the source r. In the lines,
// HOME stands for the agent's folder and PORT for its port.
func newTiersAgent(t *testing.T, channel string, lines ...string) *tiersAgent {
	a := &tiersAgent{home: harness.NewHome(t), port: harness.FreePort(t)}
	lines = append(lines, "channels = c", "channels.c.type = "+channel, "sources = r", "sources.r.channels = c")
	if channel == "file" {
		lines = append(lines, "channels.c.checkpointDir = HOME/checkpoint", "channels.c.dataDirs = HOME/data")
	}
	a.home.Write("agent.conf", strings.NewReplacer("HOME", a.home.Path(), "PORT", fmt.Sprint(a.port)).Replace("a."+strings.Join(lines, "\na.")))
	return a
}

func (a *tiersAgent) start() *tiersAgent {
	a.Process = a.home.Start("-f", "agent.conf")
	return a
}

func (a *tiersAgent) crash() {
	a.Kill()
	a.start()
}

// written returns how many bytes the agent's file sink has.
func (a *tiersAgent) written() (size int64) {
	paths, _ := filepath.Glob(a.home.Path("out", "*"))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

var (
	tiersAvroSource = []string{"sources.r.type = avro", "sources.r.bind = 127.0.0.1", "sources.r.port = PORT"}
	tiersTailSource = []string{"sources.r.type = TAILDIR", "sources.r.filegroups = f", "sources.r.filegroups.f = HOME/in/app.log", "sources.r.positionFile = HOME/position.json"}
)

func newTiersCollector(t *testing.T) *tiersAgent {
	return newTiersAgent(t, "file", append(slices.Clone(tiersAvroSource),
		"sinks = k", "sinks.k.channel = c", "sinks.k.type = file_roll", "sinks.k.sink.directory = HOME/out", "sinks.k.sink.rollInterval = 0")...)
}

// tiersSinks returns the sinks k0, k1, ... for the collectors, in a group unless processor is empty.
func tiersSinks(processor string, collectors ...*tiersAgent) (lines []string) {
	var names string
	for i, collector := range collectors {
		names += fmt.Sprint(" k", i)
		for _, line := range []string{"type = avro", "channel = c", "hostname = 127.0.0.1", fmt.Sprint("port = ", collector.port)} {
			lines = append(lines, fmt.Sprintf("sinks.k%d.%s", i, line))
		}
		if processor == "failover" {
			lines = append(lines, fmt.Sprintf("sinkgroups.g.processor.priority.k%d = %d", i, 10-i))
		}
	}
	if processor != "" {
		lines = append(lines, "sinkgroups = g", "sinkgroups.g.sinks ="+names, "sinkgroups.g.processor.type = "+processor)
	}
	return append(lines, "sinks ="+names)
}

// tiersFeed makes lines that differ from all others.
type tiersFeed struct{ lines []string }

func (f *tiersFeed) next(count int) []string {
	for range count {
		f.lines = append(f.lines, fmt.Sprintf("%08d 第%[1]d行 GET /index.html 200", len(f.lines)))
	}
	return f.lines[len(f.lines)-count:]
}

// send appends to the log of an edge that tails one.
func (f *tiersFeed) send(edge *tiersAgent, count int) {
	edge.home.Append("in/app.log", strings.Join(f.next(count), "\n")+"\n")
}

func tiersOutput(t *testing.T, agents ...*tiersAgent) (lines []string) {
	for _, a := range agents {
		lines = append(lines, harness.Lines(t, a.home.Path("out"))...)
	}
	return lines
}

// await waits until the agents have written every line.
func (f *tiersFeed) await(t *testing.T, agents ...*tiersAgent) {
	t.Helper()
	size := int64(len(strings.Join(f.lines, "\n")))
	harness.Eventually(t, "every line has arrived", func() bool {
		written := int64(0)
		for _, a := range agents {
			written += a.written()
		}
		return written > size && len(slices.Compact(slices.Sorted(slices.Values(tiersOutput(t, agents...))))) >= len(f.lines)
	})
}

func tiersStop(agents ...*tiersAgent) {
	for _, a := range agents {
		a.Stop()
	}
}

// tiersWhileBusy sends lines, and acts as soon as the first of them reach the collector's files.
func tiersWhileBusy(t *testing.T, collector *tiersAgent, send, act func()) {
	t.Helper()
	before := collector.written()
	send()
	harness.Eventually(t, "the collector writes", func() bool { return collector.written() > before })
	act()
}

func TestTiersHopIsExactlyOnceThroughKills(t *testing.T) {
	tiersParallel(t)
	collector := newTiersCollector(t).start()
	edge := newTiersAgent(t, "file", slices.Concat(tiersTailSource, tiersSinks("", collector))...)
	edge.home.Mkdir("in")
	edge.start()
	var feed tiersFeed
	for _, crash := range []func(){edge.crash, collector.crash, edge.crash, func() {
		edge.Kill()
		collector.crash()
		edge.start()
	}, collector.crash} {
		tiersWhileBusy(t, collector, func() { feed.send(edge, 40_000) }, crash)
	}
	feed.await(t, collector)
	tiersStop(edge, collector)
	if got := tiersOutput(t, collector); !slices.Equal(got, feed.lines) {
		harness.SameLines(t, got, feed.lines)
		t.Error("the lines are out of order")
	}
}

// An edge whose folders are put back sends again all that it has sent since.
func TestTiersCollectorKnowsARepeatAfterItsOwnCrash(t *testing.T) {
	tiersParallel(t)
	collector := newTiersCollector(t)
	edge := newTiersAgent(t, "file", slices.Concat(tiersAvroSource, tiersSinks("", collector))...).start()
	var feed tiersFeed
	tiersCall(t, edge, feed.next(5000))
	edge.Kill()
	backup := t.TempDir()
	harness.Must(t, os.RemoveAll(edge.home.Path("state/control"))) // a socket cannot be copied
	harness.Must(t, os.CopyFS(backup, os.DirFS(edge.home.Dir)))

	collector.start()
	edge.start()
	feed.await(t, collector)
	edge.Kill()
	collector.crash()
	harness.Must(t, os.RemoveAll(edge.home.Dir))
	harness.Must(t, os.CopyFS(edge.home.Dir, os.DirFS(backup)))
	tiersCall(t, edge.start(), feed.next(10))
	feed.await(t, collector)
	tiersStop(edge, collector)
	harness.SameLines(t, tiersOutput(t, collector), feed.lines)
}

func tiersCall(t *testing.T, agent *tiersAgent, lines []string) {
	t.Helper()
	c, err := client.New(client.Config{Hosts: []string{fmt.Sprint("127.0.0.1:", agent.port)}, Timeout: harness.Patience})
	harness.Must(t, err)
	defer c.Close()
	events := make([]client.Event, len(lines))
	for i, line := range lines {
		events[i].Body = []byte(line)
	}
	harness.Must(t, c.Send(t.Context(), events...))
}

// The primary is stopped in good order while lines flow, so nothing may be repeated,
// whatever the edge reads from and keeps its events in.
func TestTiersFailoverAndBack(t *testing.T) {
	tiersParallel(t)
	for _, setup := range []string{"tail memory", "tail file", "avro memory"} {
		t.Run(setup, func(t *testing.T) {
			t.Parallel()
			primary, spare := newTiersCollector(t).start(), newTiersCollector(t).start()
			var feed tiersFeed
			source, send := tiersTailSource, feed.send
			if strings.HasPrefix(setup, "avro") {
				source, send = tiersAvroSource, func(edge *tiersAgent, count int) { tiersCall(t, edge, feed.next(count)) }
			}
			edge := newTiersAgent(t, strings.Fields(setup)[1], slices.Concat(source, tiersSinks("failover", primary, spare))...)
			edge.home.Mkdir("in")
			edge.start()
			tiersWhileBusy(t, primary, func() { send(edge, 1000) }, func() {})
			if spare.written() > 0 {
				t.Error("the spare got lines while the primary was well")
			}

			primary.Signal(os.Interrupt)
			harness.Eventually(t, "the spare takes over", func() bool {
				send(edge, 1000)
				return spare.written() > 0
			})
			primary.Wait()
			primary.start()
			feed.await(t, primary, spare)
			before := primary.written()
			harness.Eventually(t, "the primary takes over again", func() bool {
				send(edge, 100)
				return primary.written() > before
			})
			feed.await(t, primary, spare)
			tiersStop(edge, primary, spare)
			harness.SameLines(t, tiersOutput(t, primary, spare), feed.lines)
		})
	}
}

func TestTiersFailoverToLocalFiles(t *testing.T) {
	tiersParallel(t)
	collector := newTiersCollector(t)
	edge := newTiersAgent(t, "memory", slices.Concat(tiersTailSource, []string{
		"sinks = k0 k1", "sinks.k0.type = avro", "sinks.k0.channel = c", "sinks.k0.hostname = 127.0.0.1", fmt.Sprint("sinks.k0.port = ", collector.port),
		"sinks.k1.type = hdfs", "sinks.k1.channel = c", "sinks.k1.hdfs.path = file://HOME/out", "sinks.k1.hdfs.fileType = DataStream",
		"sinks.k1.hdfs.rollCount = 0", "sinks.k1.hdfs.rollSize = 0",
		"sinkgroups = g", "sinkgroups.g.sinks = k0 k1", "sinkgroups.g.processor.type = failover",
		"sinkgroups.g.processor.priority.k0 = 10", "sinkgroups.g.processor.priority.k1 = 1",
	})...)
	var feed tiersFeed
	feed.send(edge, 10_000)
	feed.await(t, edge.start())
	collector.start()
	harness.Eventually(t, "the collector takes over", func() bool {
		feed.send(edge, 100)
		return collector.written() > 0
	})
	feed.await(t, edge, collector)
	tiersStop(edge, collector)
	harness.SameLines(t, tiersOutput(t, edge, collector), feed.lines)
}

func TestTiersThreeEdgesAndTwoCollectorsKilledInTurnLoseNothing(t *testing.T) {
	tiersParallel(t)
	collectors := []*tiersAgent{newTiersCollector(t).start(), newTiersCollector(t).start()}
	var edges []*tiersAgent
	for _, setup := range [][2]string{{"file", "load_balance"}, {"memory", "load_balance"}, {"file", "failover"}} {
		edge := newTiersAgent(t, setup[0], slices.Concat(tiersTailSource, tiersSinks(setup[1], collectors...))...)
		edge.home.Mkdir("in")
		edges = append(edges, edge.start())
	}
	var feed tiersFeed
	for turn, victim := range []*tiersAgent{collectors[0], edges[0], collectors[1], edges[1], edges[2]} {
		// Each collector must get its share, also after it was killed.
		watched := collectors[turn%2]
		before := watched.written()
		harness.Eventually(t, "the collector writes", func() bool {
			for _, edge := range edges {
				feed.send(edge, 300)
			}
			return watched.written() > before
		})
		for _, edge := range edges {
			feed.send(edge, 5000)
		}
		victim.crash()
	}
	feed.await(t, collectors...)
	tiersStop(slices.Concat(edges, collectors)...)
	// A call whose answer was lost may have gone to both collectors.
	harness.SameLines(t, slices.Compact(slices.Sorted(slices.Values(tiersOutput(t, collectors...)))), feed.lines)
}

func TestTiersAvroClient(t *testing.T) {
	tiersParallel(t)
	agent := newTiersAgent(t, "memory", append(slices.Clone(tiersAvroSource), "sinks = k", "sinks.k.channel = c", "sinks.k.type = file_roll",
		"sinks.k.sink.directory = HOME/out", "sinks.k.sink.serializer = header_and_text")...)
	home, port := agent.home, fmt.Sprint(agent.port)
	home.Write("windows.log", "\ufeff第一行\r\nno end")
	home.Write("headers", "\ufeffapp = 商店\r\n")
	home.Write("rpc", fmt.Sprintf("client.type = default_failover \nhosts = down up\nhosts.down = 127.0.0.1:%d\nhosts.up = 127.0.0.1:%s\n", harness.FreePort(t), port))
	home.Write("spool/a", "spooled\n")
	home.Write("spool/bfileSuffix", "sent by Flume\n")
	home.Write("spool/.hidden", "not finished\n")
	run := func(stdin string, wantStatus int, wantOutput string, args ...string) {
		t.Helper()
		cmd := home.Command(append([]string{"avro-client"}, args...)...)
		cmd.Stdin = bytes.NewBufferString(stdin)
		process := harness.Spawn(t, cmd)
		if status := process.Wait(); status != wantStatus || !strings.Contains(process.Output(), wantOutput) {
			t.Errorf("%v: status %d and %q, want %d and %q", args, status, process.Output(), wantStatus, wantOutput)
		}
	}

	run("", 1, "after 0 acknowledged lines", "-H", "127.0.0.1", "-p", port, "--dirname", "spool")
	run("", 1, "-p PORT", "-H", "127.0.0.1")
	run("", 1, "missing", "-H", "127.0.0.1", "-p", port, "-F", "windows.log", "-R", "missing")
	agent.start()
	run("", 0, "", "--conf", ".", "-H", "127.0.0.1", "-p", port, "-F", "windows.log", "-R", "headers", "-Dflume.root.logger=INFO,console")
	run("piped\n", 0, "", "-rpcProps", "rpc")
	for range 2 {
		run("", 0, "", "-host", "127.0.0.1", "-port", port, "-dirname", "spool")
	}
	agent.Stop()
	if got, want := tiersOutput(t, agent), []string{"{app=商店} 第一行", "{app=商店} no end", "{} piped", "{} spooled"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
