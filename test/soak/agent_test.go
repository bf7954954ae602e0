//go:build linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/test/harness"
)

// commonConf is what both agents run. Lines of files go into two channels, and those of
// senders into a third.
const commonConf = `
a.sources.tail.type = TAILDIR
a.sources.tail.channels = memory forward
a.sources.tail.positionFile = positions/tail.json
a.sources.tail.filegroups = kept copied
a.sources.tail.filegroups.kept = logs/kept.log.*
a.sources.tail.filegroups.copied = logs/copied.log
a.sources.tail.interceptors = shard
a.sources.tail.interceptors.shard.type = regex_extractor
a.sources.tail.interceptors.shard.regex = ^\\S+ \\d*(\\d)
a.sources.tail.interceptors.shard.serializers = shard
a.sources.tail.interceptors.shard.serializers.shard.name = shard

a.sources.left.type = TAILDIR
a.sources.left.channels = memory forward
a.sources.left.positionFile = positions/left.json
a.sources.left.filegroups = left
a.sources.left.filegroups.left = logs/left.log

a.sources.spool.type = spooldir
a.sources.spool.channels = memory forward
a.sources.spool.spoolDir = spool
a.sources.spool.trackerDir = ${env:HOME}/positions/spool
a.sources.spool.deletePolicy = immediate

a.sources.netcat.type = netcat
a.sources.netcat.channels = pushed
a.sources.netcat.bind = 127.0.0.1
a.sources.netcat.port = ${env:NETCAT_PORT}

a.sources.http.type = http
a.sources.http.channels = pushed
a.sources.http.bind = 127.0.0.1
a.sources.http.port = ${env:HTTP_PORT}
a.sources.http.handler = lines

a.channels.memory.type = memory
a.channels.forward.type = file
a.channels.forward.checkpointDir = channels/forward
a.channels.forward.dataDirs = channels/forward/data
a.channels.pushed.type = file
a.channels.pushed.checkpointDir = channels/pushed
a.channels.pushed.dataDirs = channels/pushed/data

a.sinks.archive.type = hdfs
a.sinks.archive.channel = memory
a.sinks.archive.hdfs.path = file://${env:HOME}/out/archive/%H%M/shard=%{shard}
a.sinks.archive.hdfs.useLocalTimeStamp = true
a.sinks.archive.hdfs.fileType = CompressedStream
a.sinks.archive.hdfs.codeC = gzip
a.sinks.archive.hdfs.rollInterval = 2
a.sinks.archive.hdfs.rollCount = 0
a.sinks.archive.hdfs.rollSize = 0

a.sinks.pushed.type = file_roll
a.sinks.pushed.channel = pushed
a.sinks.pushed.sink.directory = out/pushed
a.sinks.pushed.sink.rollInterval = 2

a.sinks.forward.channel = forward
`

const commonSources = "a.sources = tail left spool netcat http"

const edgeConf = commonConf + commonSources + `
a.channels = memory forward pushed
a.sinks = archive forward pushed

a.sinks.forward.type = avro
a.sinks.forward.hostname = 127.0.0.1
a.sinks.forward.port = ${env:RELAY_PORT}
`

// collectorConf lacks its list of sources: commonSources, or relayConf.
const collectorConf = commonConf + `
a.channels = memory forward pushed relayed
a.sinks = archive forward pushed relayed

a.sinks.forward.type = http
a.sinks.forward.endpoint = ${env:RECEIVER}
a.sinks.forward.eventsPerRequest = 1000

a.channels.relayed.type = file
a.channels.relayed.checkpointDir = channels/relayed
a.channels.relayed.dataDirs = channels/relayed/data

a.sinks.relayed.type = hdfs
a.sinks.relayed.channel = relayed
a.sinks.relayed.hdfs.path = file://${env:HOME}/out/relayed/%H%M
a.sinks.relayed.hdfs.useLocalTimeStamp = true
a.sinks.relayed.hdfs.fileType = DataStream
a.sinks.relayed.hdfs.rollInterval = 1
a.sinks.relayed.hdfs.rollCount = 0
a.sinks.relayed.hdfs.rollSize = 50000
`

const relayConf = commonSources + ` relay
a.sources.relay.type = avro
a.sources.relay.channels = relayed
a.sources.relay.bind = 127.0.0.1
a.sources.relay.port = ${env:RELAY_PORT}
`

// knob is a key whose change restarts or resizes a component, and does little else.
type knob struct {
	key   string
	value int
}

// agent is one configuration, through all the lives of its process.
type agent struct {
	t           *testing.T
	name, conf  string
	home        *harness.Home
	knobs       []knob
	metricsPort int
	load        *load
	process     atomic.Pointer[harness.Process]
	lives       int
	samples     []sample
}

func newAgent(t *testing.T, name, conf string, knobs ...knob) *agent {
	a := &agent{t: t, name: name, conf: conf, knobs: knobs, home: harness.NewHome(t), metricsPort: harness.FreePort(t)}
	a.knobs = append(a.knobs,
		knob{"sources.left.writePosInterval", 1000}, knob{"sources.http.maxConnections", 100},
		knob{"channels.memory.capacity", 5000}, knob{"channels.forward.capacity", 1000000},
		knob{"sinks.archive.hdfs.maxOpenFiles", 100}, knob{"sinks.pushed.sink.pathManager.extension", 1})
	a.load = newLoad(t, a.home)
	a.writeConf()
	return a
}

func (a *agent) changeSomeComponents() {
	for i := range a.knobs {
		a.knobs[i].value += rand.N(2)
	}
}

func (a *agent) writeConf() {
	text := a.conf
	for _, k := range a.knobs {
		text += fmt.Sprintf("a.%s = %d\n", k.key, k.value)
	}
	a.home.Write("agent.conf", text)
}

func (a *agent) start() {
	a.lives++
	a.process.Store(a.home.Start("-f", "agent.conf", "--no-reload-conf", "-Dflume.monitoring.type=http",
		"-Dflume.monitoring.bind=127.0.0.1", fmt.Sprint("-Dflume.monitoring.port=", a.metricsPort)))
}

func (a *agent) reload() {
	const done = "configuration reloaded"
	process := a.process.Load()
	before := strings.Count(process.Output(), done)
	a.writeConf()
	process.Signal(syscall.SIGHUP)
	process.WaitForCount(done, before+1)
}

func (a *agent) kill() { a.end((*harness.Process).Kill) }
func (a *agent) stop() { a.end((*harness.Process).Stop) }

func (a *agent) end(how func(*harness.Process)) {
	process := a.process.Load()
	if !process.Running() {
		a.t.Fatalf("the %s has ended by itself:\n%s", a.name, process.Output())
	}
	how(process)
	a.keep(fmt.Sprintf("%s-%03d.log", a.name, a.lives), process.Output())
}

func (a *agent) keep(name, text string) {
	if err := os.WriteFile(filepath.Join(a.t.ArtifactDir(), name), []byte(text), 0o644); err != nil {
		a.t.Error(err)
	}
}

// failWrites makes every write of the process to a file fail, even for root: those of its
// sinks, channels, ledgers and positions.
func (a *agent) failWrites() (restore func()) {
	pid := a.process.Load().PID()
	limit := func(to, from *unix.Rlimit) {
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, to, from); err != nil {
			a.t.Errorf("the %s's limit of file sizes: %v", a.name, err)
		}
	}
	var usual unix.Rlimit
	limit(nil, &usual)
	limit(&unix.Rlimit{Max: usual.Max}, nil)
	return func() { limit(&usual, nil) }
}
