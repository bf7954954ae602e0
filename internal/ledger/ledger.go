// Package ledger keeps a channel's account: which ranges of which streams it is done
// with, and what each sink's unfinished files held at that moment.
//
// Commit changes both in one atomic write. Every other change takes effect at once and
// reaches the disk with the next Commit or Flush, so it must be one whose loss in a
// crash does no harm.
package ledger

import (
	"context"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/journal"
	"github.com/millrace-dev/millrace/internal/vfs"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	fileName = "ledger"
	magic    = "MRLEDGER"
)

// Ledger is safe for concurrent use.
type Ledger struct {
	disk vfs.FS
	dir  string
	log  *slog.Logger

	// writing is held across disk writes, and taken before mu.
	writing backoff.Turn
	journal *journal.Journal
	closed  bool
	created atomic.Bool

	mu sync.Mutex
	state
	unwritten    record
	dirtyStreams map[event.StreamID]struct{}
	dirtyMark    bool
	watchers     map[wake.Signal]struct{}
}

// Open reads the ledger in dir. If there is none, it makes none until Create.
func Open(disk vfs.FS, dir string, log *slog.Logger) (*Ledger, error) {
	l := &Ledger{
		disk: disk, dir: dir, log: log, writing: backoff.NewTurn(),
		state:        newState(),
		dirtyStreams: map[event.StreamID]struct{}{},
		watchers:     map[wake.Signal]struct{}{},
	}
	if Exists(disk, dir) {
		return l, l.Create()
	}
	return l, nil
}

// Exists reports whether dir holds a ledger.
func Exists(disk vfs.FS, dir string) bool { return journal.Exists(disk, dir, fileName) }

// Dir returns the ledger's folder.
func (l *Ledger) Dir() string { return l.dir }

// Create makes sure that the ledger is on disk and locked. Until then it is kept only
// in memory, which suits a channel that has nothing to recover.
func (l *Ledger) Create() error {
	if l.created.Load() {
		return nil // without waiting for a write that may be retrying
	}
	l.writing.Lock()
	defer l.writing.Release()
	if l.journal != nil {
		return nil
	}
	opened, err := journal.Open(journal.Options{
		Disk: l.disk, Dir: l.dir, Name: fileName, Magic: magic, Log: l.log,
		Apply: l.applyLocking,
		Snapshot: func() []byte {
			l.mu.Lock()
			defer l.mu.Unlock()
			return l.snapshot()
		},
	})
	if err != nil {
		return err
	}
	l.journal = opened
	l.created.Store(true)
	if opened.Damaged() {
		l.log.Warn("the ledger is damaged; going on from its last good state, so some events may be delivered twice", "folder", l.dir)
		l.KeepAll()
	}
	return nil
}

// Outage says why the ledger cannot be written, or is nil.
func (l *Ledger) Outage() *backoff.Outage {
	if !l.created.Load() {
		return nil
	}
	return l.journal.Outage()
}

// Damaged reports that Open found records lost which were once durable.
func (l *Ledger) Damaged() bool { return l.created.Load() && l.journal.Damaged() }

func (l *Ledger) applyLocking(stored []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.apply(stored)
}

// Commit durably records that ranges are delivered, together with a sink's notes. It
// fails only when ctx ends.
func (l *Ledger) Commit(ctx context.Context, sink SinkID, ranges []event.Range, notes []component.Note) error {
	committed := record(nil).setNotes(sink, notes)
	for _, r := range ranges {
		committed = committed.addRange(r)
	}
	if len(committed) == 0 {
		return nil
	}
	if err := l.write(ctx, committed); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notify()
	return nil
}

// Flush makes all changes durable. It fails only when ctx ends.
func (l *Ledger) Flush(ctx context.Context) error { return l.write(ctx, nil) }

func (l *Ledger) write(ctx context.Context, committed record) error {
	if err := l.writing.Take(ctx); err != nil {
		return err
	}
	defer l.writing.Release()
	if l.closed {
		return fs.ErrClosed
	}
	whole := append(l.takeUnwritten(), committed...)
	if l.journal != nil && len(whole) > 0 {
		if err := l.journal.Commit(ctx, whole); err != nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			// The journal's next write is a snapshot, and this makes a Flush ask for one.
			l.dirtyMark = true
			return err
		}
	}
	return l.applyLocking(committed)
}

func (l *Ledger) takeUnwritten() record {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.unwritten
	for id := range l.dirtyStreams {
		r = r.setStream(id, l.streams[id])
	}
	// A snapshot may be newer than this record. With the mark in every record, the
	// stored mark is never ahead of the stored ranges.
	if l.dirtyMark || len(r) > 0 {
		r = r.setMark(l.mark)
	}
	l.unwritten, l.dirtyMark = nil, false
	clear(l.dirtyStreams)
	return r
}

// Watch has a signal sent whenever a range is done.
func (l *Ledger) Watch(signal wake.Signal) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers[signal] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.watchers, signal)
	}
}

func (l *Ledger) notify() {
	for signal := range l.watchers {
		signal.Send()
	}
}

// Close unlocks the ledger. It writes nothing, and every later write fails.
func (l *Ledger) Close() {
	l.writing.Lock()
	defer l.writing.Release()
	if l.journal != nil {
		l.journal.Close()
	}
	l.closed = true
}
