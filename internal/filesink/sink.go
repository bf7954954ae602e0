package filesink

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/store"
	"github.com/millrace-dev/millrace/internal/store/local"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// Sink is a component.Sink that writes files.
type Sink struct {
	config Config
	env    component.SinkEnv
	// places has each location that is in use. It changes only while no commit runs.
	places map[string]Place
	// stage holds staged files, in stageFolder. That is empty if files are not staged.
	stage       store.Store
	stageFolder string

	// These belong to the goroutine that calls Write.
	ctx        context.Context // of the running call, for the encoders' writes
	stems      *pathtemplate.Evaluator
	warned     bool // of an event without a time
	partitions map[string]*partition
	runs       []run
	series     series    // the one series with a Label, or else the highest number given up
	current    list.List // of the files that take events, most recently used first
	due        time.Time
	touched    []*file // since the last Prepare
	gathering  []*file // those with bytes in memory
	gathered   int     // how many bytes that is
	uncreated  int     // how many of those files do not exist yet
	closable   []*file // finished, and known to no commit

	nextWideFlush time.Time

	mu   sync.Mutex
	held map[*claim]struct{} // the files that have an open handle
}

var _ interface {
	component.Sink
	component.Flusher
	component.Resetter
	component.Scheduler
	component.Spreader
	component.Recoverer
	component.FileReporter
} = (*Sink)(nil)

// New returns a sink that is not yet open.
func New(config Config) *Sink {
	return &Sink{config: config, partitions: map[string]*partition{}, held: map[*claim]struct{}{}}
}

// Open touches no file.
func (s *Sink) Open(env component.SinkEnv) error {
	s.env = env
	s.places = map[string]Place{Local: {Store: local.New(s.config.Disk, vfs.Shared)}}
	s.stage = local.New(s.config.Disk, vfs.Private)
	if err := s.connect(s.config.Location); err != nil {
		return err
	}
	if s.places[s.config.Location].Bucket == nil && s.config.Format.Name().Converter() == nil {
		return nil
	}
	folder, err := filepath.Abs(filepath.Join(env.StateDir, "staging"))
	s.stageFolder = filepath.ToSlash(folder)
	return err
}

func (s *Sink) connect(location string) error {
	if _, connected := s.places[location]; connected {
		return nil
	}
	place, err := s.config.Connect(location, s.env.Log)
	if err == nil {
		s.places[location] = place
	}
	return err
}

// storeOf returns the store in which n.path() lies.
func (s *Sink) storeOf(n *note) store.Store {
	if n.staging != "" {
		return s.stage
	}
	return s.places[n.location].Store
}

// Write adds each event to the file of its partition.
func (s *Sink) Write(ctx context.Context, b *event.Batch) error {
	s.ctx = ctx
	if err := s.route(ctx, b); err != nil {
		return err
	}
	now := time.Now()
	for _, r := range s.runs {
		if err := s.writeRun(ctx, b, r, now); err != nil {
			return err
		}
	}
	return nil
}

// Due returns a time at or before which the next file reaches a time limit.
func (s *Sink) Due() time.Time { return s.due }

// Spread returns how many files take events.
func (s *Sink) Spread() int { return s.current.Len() }

// Reset lets go of all files, and leaves them to Recover.
func (s *Sink) Reset() {
	for _, p := range s.partitions {
		if p.file != nil {
			p.file.encoder.Discard()
		}
		s.dropPartition(p)
	}
	s.current.Init()
	s.runs, s.touched, s.gathering, s.closable = nil, nil, nil, nil
	s.gathered, s.uncreated, s.due = 0, 0, time.Time{}

	s.mu.Lock()
	held := s.held
	s.held = map[*claim]struct{}{}
	s.mu.Unlock()
	for c := range held {
		c.handle.Abort()
		s.env.Counters.ConnectionsFailed.Add(1)
	}
}

// Close lets go of files and connections.
func (s *Sink) Close() error {
	s.Reset()
	var err error
	for _, place := range s.places {
		err = errors.Join(err, place.close())
	}
	s.places = nil
	return err
}

// Files returns the files that are open.
func (s *Sink) Files() []component.FileStatus {
	s.mu.Lock()
	files := make([]component.FileStatus, 0, len(s.held))
	for c := range s.held {
		files = append(files, component.FileStatus{Path: c.address(), Done: c.committed.Load(), Size: c.written.Load()})
	}
	s.mu.Unlock()
	slices.SortFunc(files, func(a, b component.FileStatus) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// Destination returns the file that event i would go to, with * for its number. The sink
// need not be open.
func (s *Sink) Destination(b *event.Batch, i int) string {
	stem, _ := s.config.Stem.NewEvaluator().Run(b, i)
	n := s.nameFor(string(stem))
	return s.config.Location + n.folder + n.stem + "*" + n.suffix
}
