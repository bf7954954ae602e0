//go:build linux

// Package soak runs two agents under mixed load and faults, for a few seconds by default:
//
//	go test ./test/soak -v -timeout 0 -duration 30m
//
// With -artifacts, the agents' logs and all samples are kept.
package soak

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/test/harness"
)

var duration = flag.Duration("duration", 4*time.Second, "how long the load lasts; growth is judged from "+judgedFrom.String())

// judgedFrom is the shortest run whose first third is more than a warm-up.
const judgedFrom = 3 * time.Minute

// soak is an edge that is killed again and again, and a collector that never is.
type soak struct {
	t               *testing.T
	edge, collector *agent
	receiver        *receiver
	routes          []*route
	faults          map[string]int
	// pause is the mean time between faults, and the mean length of an outage.
	pause time.Duration
}

func TestSoak(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the binary")
	}
	harness.Binary(t)
	cpuBefore := childrenCPU()
	s := newSoak(t)
	agents := []*agent{s.collector, s.edge}

	var readers, writers sync.WaitGroup
	defer readers.Wait()
	defer writers.Wait()
	reading, stopReading := context.WithCancel(t.Context())
	defer stopReading()
	writing, stopWriting := context.WithCancel(reading)
	defer stopWriting()
	readers.Go(func() { every(reading, 500*time.Millisecond, func() { s.collect(false) }) })
	for _, a := range agents {
		a.start()
		a.load.run(writing, reading, &writers)
		readers.Go(func() { every(writing, min(*duration/20, time.Second), a.sample) })
	}

	began := time.Now()
	for time.Since(began) < *duration && !t.Failed() {
		s.roundOfFaults()
	}
	stopWriting()
	s.awaitDelivery()
	stopReading()
	readers.Wait()
	writers.Wait()
	s.edge.stop()
	s.collector.stop()
	s.collect(true)

	took := time.Since(began)
	fmt.Fprintf(t.Output(), "%v; both agents took %.2f of a core\n", took.Round(time.Second), float64(childrenCPU()-cpuBefore)/float64(took))
	for _, name := range slices.Sorted(maps.Keys(s.faults)) {
		fmt.Fprintf(t.Output(), "%6d × %s\n", s.faults[name], name)
	}
	reportRoutes(t, s.routes)
	reportGrowth(t, agents, *duration >= judgedFrom)
}

func newSoak(t *testing.T) *soak {
	s := &soak{t: t, faults: map[string]int{}, pause: min(*duration/20, 4*time.Second)}
	s.edge = newAgent(t, "edge", edgeConf, knob{"sinks.forward.request-timeout", 20000},
		knob{"sources.tail.writePosInterval", 1000}, knob{"sources.spool.settleTime", 100}, knob{"sources.netcat.maxConnections", 100})
	// A restart would hide a leak within a component, so reloads spare some of the collector's.
	s.collector = newAgent(t, "collector", collectorConf+relayConf, knob{"sinks.forward.requestTimeout", 20000})
	edge, collector := s.edge.load, s.collector.load
	posted := &route{name: "collector: files, file channel, http", feeds: collector.files(), mayRepeat: true}
	s.routes = []*route{
		{name: "edge: files, memory channel, gzip", feeds: edge.files(), dir: s.edge.home.Path("out/archive")},
		{name: "edge: senders, file channel, file_roll", feeds: edge.senders(), dir: s.edge.home.Path("out/pushed"), unmarked: true},
		{name: "edge: files, file channel, avro, collector", feeds: edge.files(), dir: s.collector.home.Path("out/relayed")},
		{name: "collector: files, memory channel, gzip", feeds: collector.files(), dir: s.collector.home.Path("out/archive")},
		{name: "collector: senders, file channel, file_roll", feeds: collector.senders(), dir: s.collector.home.Path("out/pushed"), unmarked: true},
		posted,
	}
	for _, r := range s.routes {
		r.follow()
	}
	s.receiver = newReceiver(t, posted)
	relayPort := harness.FreePort(t)
	s.edge.home.Env = append(s.edge.home.Env, fmt.Sprint("RELAY_PORT=", relayPort))
	s.collector.home.Env = append(s.collector.home.Env, fmt.Sprint("RELAY_PORT=", relayPort), "RECEIVER="+s.receiver.URL)
	return s
}

// roundOfFaults makes each fault happen, in a random order.
func (s *soak) roundOfFaults() {
	faults := []func(){s.kill, s.kill, s.reloadEdge, s.reloadCollector, s.relayOutage, s.receiverOutage, s.edgeDiskOutage, s.collectorDiskOutage}
	for _, i := range rand.Perm(len(faults)) {
		s.wait()
		faults[i]()
	}
}

func (s *soak) wait() { time.Sleep(rand.N(2 * s.pause)) }

func (s *soak) kill() {
	s.faults["kill -9 of the edge"]++
	s.edge.kill()
	time.Sleep(rand.N(s.pause / 2))
	s.edge.start()
}

func (s *soak) reloadEdge()      { s.reload(s.edge) }
func (s *soak) reloadCollector() { s.reload(s.collector) }

func (s *soak) reload(a *agent) {
	s.faults["reload of the "+a.name]++
	a.changeSomeComponents()
	a.reload()
}

// relayOutage takes the collector's avro source away. The edge meets another fault meanwhile.
func (s *soak) relayOutage() {
	s.faults["outage of the avro sink's destination"]++
	s.collector.conf = collectorConf + commonSources + "\n"
	s.reloadCollector()
	s.wait()
	[]func(){s.kill, s.reloadEdge}[rand.N(2)]()
	s.collector.conf = collectorConf + relayConf
	s.reloadCollector()
}

func (s *soak) receiverOutage() {
	s.faults["outage of the http sink's destination"]++
	s.receiver.down.Store(true)
	s.wait()
	s.reloadCollector()
	s.receiver.down.Store(false)
}

// edgeDiskOutage ends with a kill half of the time.
func (s *soak) edgeDiskOutage() {
	s.faults["outage of the edge's disk"]++
	restore := s.edge.failWrites()
	s.wait()
	[]func(){s.kill, restore}[rand.N(2)]()
}

func (s *soak) collectorDiskOutage() {
	s.faults["outage of the collector's disk"]++
	defer s.collector.failWrites()()
	s.wait()
}

func (s *soak) collect(stopped bool) {
	for _, r := range s.routes {
		if err := r.collectFiles(stopped); err != nil {
			s.t.Error(err)
		}
	}
}

// awaitDelivery returns when the running agents have delivered all, or have ceased to
// deliver. The report then tells what is missing.
func (s *soak) awaitDelivery() {
	var before int
	for deadline := time.Now().Add(harness.Patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		missing := s.edge.outstanding() + s.collector.outstanding()
		for _, r := range s.routes {
			if !r.unmarked { // Its last files can be read only after the stop.
				missing += r.result().lost
			}
		}
		if missing == 0 {
			return
		}
		if missing != before {
			before, deadline = missing, time.Now().Add(harness.Patience)
		}
	}
	s.t.Errorf("the agents have delivered nothing for %v", harness.Patience)
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for tick := time.Tick(interval); ctx.Err() == nil; {
		select {
		case <-tick:
			do()
		case <-ctx.Done():
		}
	}
}

func childrenCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
