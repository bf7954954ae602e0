package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/channelspec"
	"github.com/millrace-dev/millrace/internal/config"
	"github.com/millrace-dev/millrace/internal/engine"
	"github.com/millrace-dev/millrace/internal/plan"
	"github.com/millrace-dev/millrace/internal/sink/fileroll"
	"github.com/millrace-dev/millrace/internal/sink/hdfs"
	"github.com/millrace-dev/millrace/internal/vfs/memfs"
)

// rig runs an engine on a simulated disk and clock, with sources and sinks that the
// test works by hand.
type rig struct {
	*testing.T
	*engine.Engine
	disk     *memfs.Disk
	process  *memfs.Process
	stateDir string
	once     bool
	// vanished makes sources abandon their saved streams.
	vanished bool
	// fault is that of the next process, and read replaces what sources do when they run.
	fault memfs.Fault
	read  func(context.Context, *handSource)

	mu      sync.Mutex
	log     strings.Builder
	sources map[string]*handSource
	places  map[string]*place
}

// Flows that the tests add keys to.
const (
	memoryFlow = `
sources = r1
channels = c1
sinks = k1
sources.r1.type = hand
sources.r1.channels = c1
channels.c1.type = memory
sinks.k1.type = place
sinks.k1.channel = c1
`
	fileFlow = memoryFlow + `
channels.c1.type = file
channels.c1.checkpointDir = /checkpoint
channels.c1.dataDirs = /data
channels.c1.maxFileSize = 4096
channels.c1.minimumRequiredSpace = 0
`
	secondChannel = `
channels = c1 c2
sinks = k1 k2
sources.r1.channels = c1 c2
channels.c2.type = memory
sinks.k2.type = place
sinks.k2.channel = c2
`
	toFiles = `
sinks.k1.type = hdfs
sinks.k1.hdfs.path = file:///out
sinks.k1.hdfs.fileType = DataStream
sinks.k1.hdfs.rollCount = 0
sinks.k1.hdfs.rollSize = 0
`
)

func run(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, disk: memfs.New(1), stateDir: "/state", sources: map[string]*handSource{}, places: map[string]*place{}}
		defer func() {
			if r.Engine != nil {
				r.crash()
			}
			if t.Failed() {
				t.Log(r.logged())
			}
		}()
		test(r)
	})
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) wantLog(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if !strings.Contains(r.logged(), text) {
			r.Fatalf("the log lacks %q", text)
		}
	}
}

func (r *rig) flow(text string) plan.Flow {
	r.Helper()
	var lines []string
	for line := range strings.Lines(text) {
		if line != "\n" {
			lines = append(lines, "a1."+line)
		}
	}
	store := func(*component.Settings) component.Channel {
		return component.Channel{Capacity: 100, ByteCapacity: 1 << 20, Store: &component.ChannelStore{Writer: &placeSink{rig: r}, Reader: &handSource{rig: r}}}
	}
	loaded := config.Load(r.Context(), []config.File{{Name: "test.conf", Data: []byte(strings.Join(lines, ""))}}, config.Options{
		Registry: component.Registry{
			Sources: component.Specs[component.Source]{{Type: "hand", New: func(s *component.Settings) component.Source {
				return &handSource{rig: r, positions: s.Key("positions", "").Path(), refusal: s.Key("refusal", "").Text()}
			}}, {Type: "poller", New: func(*component.Settings) component.Source { return &poller{handSource: handSource{rig: r}} }}},
			Channels: component.Specs[component.Channel]{channelspec.Memory, channelspec.File, channelspec.Spillable, {Type: "store", New: store}},
			Sinks: component.Specs[component.Sink]{
				hdfs.SpecOn(r.process), fileroll.SpecOn(slowDisk{r.process}),
				{Type: "place", New: func(*component.Settings) component.Sink { return &placeSink{rig: r} }},
			},
		},
	})
	r.must(loaded.Err())
	return loaded.Flow
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) tryStart(text string) (*engine.Engine, error) {
	r.process = r.disk.Start(r.fault)
	return engine.Start(r.flow(text), engine.Options{StateDir: r.stateDir, Once: r.once, Disk: r.process, Log: slog.New(slog.NewTextHandler(r, nil))})
}

func (r *rig) start(text string) {
	r.Helper()
	var err error
	r.Engine, err = r.tryStart(text)
	r.must(err)
	synctest.Wait()
}

// crash is kill -9. The engine is then stopped only to be rid of its goroutines.
func (r *rig) crash() {
	r.process.Kill()
	for _, p := range r.places {
		defer p.set(p.set(down))
	}
	_ = r.Stop()
}

func settle() { time.Sleep(time.Minute) }

func numbered(from, to int) (lines []string) {
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("line %04d", i))
	}
	return lines
}

func batch(from, to int) *event.Batch {
	b := event.New(0)
	for _, line := range numbered(from, to) {
		b.Add([]byte(line))
	}
	return b
}

// batchOf returns lines [from, to) as those offsets of a stream.
func batchOf(stream event.StreamID, from, to int) *event.Batch {
	b := batch(from, to)
	b.Range = event.Range{Stream: stream, From: int64(from), To: int64(to)}
	for i := range b.Len() {
		b.SetOffset(i, int64(from+i))
	}
	return b
}

func (r *rig) out() component.Emitter { return r.sources["r1"].env.Out }

// put sends lines [from, to), step at a time, and waits for each receipt.
func (r *rig) put(from, to, step int) {
	r.Helper()
	for ; from < to; from += step {
		r.must(r.out().Put(batch(from, min(from+step, to))).Wait())
	}
}

func (r *rig) want(sink string, lines ...[]string) {
	r.Helper()
	settle()
	p := r.place(sink)
	p.mu.Lock()
	defer p.mu.Unlock()
	if want := slices.Concat(lines...); !slices.Equal(p.lines, want) {
		r.Fatalf("%s has %d lines %.200q, want %d %.200q", sink, len(p.lines), fmt.Sprint(p.lines), len(want), fmt.Sprint(want))
	}
}

func (r *rig) wantFiles(lines ...[]string) {
	r.Helper()
	r.must(r.Stop())
	var got []string
	for path, content := range r.disk.Files("/out") {
		if got = append(got, strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")...); strings.HasSuffix(path, ".tmp") {
			r.Fatalf("%s is in use", path)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Concat(lines...)) {
		r.Fatalf("the files hold %q", got)
	}
}

type handSource struct {
	rig                *rig
	positions, refusal string
	env                component.SourceEnv
	table              component.Streams
}

func (s *handSource) Open(env component.SourceEnv) (err error) {
	if s.refusal != "" {
		return errors.New(s.refusal)
	}
	if s.env, s.rig.sources[env.Name] = env, s; s.positions != "" {
		s.table, err = env.OpenStreams(s.positions)
	}
	for err == nil && s.rig.vanished && len(s.table.Saved()) > 0 {
		s.table.Saved()[0].Abandon()
	}
	return err
}

func (s *handSource) Run(ctx context.Context) error {
	switch {
	case s.rig.read != nil:
		s.rig.read(ctx, s)
	case s.env.Once:
		s.env.Out.Put(batch(0, 10))
	default:
		<-ctx.Done()
	}
	return nil
}

func (*handSource) Close() error { return nil }

type condition int

const (
	up condition = iota
	down
	hanging
)

// place is a destination that outlives its sinks.
type place struct {
	mu        sync.Mutex
	condition condition
	lines     []string
	opened    int
}

func (r *rig) place(name string) *place {
	if r.places[name] == nil {
		r.places[name] = new(place)
	}
	return r.places[name]
}

func (p *place) set(c condition) (was condition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	was, p.condition = p.condition, c
	return was
}

// placeSink shows its events to the place only when they are committed.
type placeSink struct {
	rig     *rig
	place   *place
	env     component.SinkEnv
	written []string
}

func (s *placeSink) Open(env component.SinkEnv) error {
	s.env, s.place = env, s.rig.place(env.Name)
	s.place.opened++
	return nil
}

func (s *placeSink) Write(_ context.Context, b *event.Batch) error {
	for i, body := range componenttest.Bodies(componenttest.Events(b)) {
		if body == "poison" {
			s.env.DeadLetters.Add(b, i, errors.New("it is poison"))
		} else {
			s.written = append(s.written, body)
		}
	}
	return nil
}

func (s *placeSink) Prepare(ctx context.Context, _ component.Cut) (component.Commit, error) {
	s.place.mu.Lock()
	condition := s.place.condition
	if condition == up {
		s.place.lines, s.written = append(s.place.lines, s.written...), nil
	}
	s.place.mu.Unlock()
	if len(s.written) == 0 {
		return component.Commit{}, nil
	}
	if condition == hanging {
		<-ctx.Done()
	}
	return component.Commit{}, errors.New("the place is down")
}

func (s *placeSink) Reset()     { s.written = nil }
func (*placeSink) Close() error { return nil }
