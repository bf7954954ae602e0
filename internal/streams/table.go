// Package streams keeps a source's durable table of what it reads, and works out from
// the channels' ledgers where each stream is safe to resume.
//
// The ledgers have the last word. The table's own offsets serve a channel that is new
// or has lost its ledger, and let the ledgers forget.
package streams

import (
	"cmp"
	"context"
	"encoding/binary"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/journal"
	"github.com/millrace-dev/millrace/internal/wake"
)

// Table implements component.Streams.
type Table struct {
	options  Options
	life     context.Context
	advanced wake.Signal
	unwatch  []func()
	volatile bool

	// writing is held across disk writes, and taken before mu.
	writing backoff.Turn
	journal *journal.Journal
	closed  bool

	mu sync.Mutex
	header
	streams map[uint64]*stream
	added   int64
	// moving are the streams whose stored safe offset may yet rise.
	moving, changed map[*stream]struct{}
	forgotten       []uint64
	headerChanged   bool
	// mustSync holds puts back until a new stream is durable. Otherwise a crash would
	// leave events in a channel and no record of where they came from.
	mustSync bool
	// ledgersFirst means that the ledgers have changes on which the table's next record relies.
	ledgersFirst bool
}

// Saved implements component.Streams. The streams are in the order in which they were added.
func (t *Table) Saved() []component.Stream {
	t.mu.Lock()
	defer t.mu.Unlock()
	var saved []component.Stream
	byOrder := func(a, b *stream) int { return cmp.Compare(a.order, b.order) }
	for _, s := range slices.SortedFunc(maps.Values(t.streams), byOrder) {
		if s.inherited && !s.abandoned {
			saved = append(saved, s)
		}
	}
	return saved
}

// Add implements component.Streams.
func (t *Table) Add(identity []byte, start int64) component.Stream {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.added++
	// A random serial is never reused, even by a table that was restored from a backup.
	s := &stream{table: t, serial: rand.Uint64() | 1, order: t.added, identity: slices.Clone(identity), safe: start, sent: start}
	t.streams[s.serial], t.changed[s], t.mustSync = s, struct{}{}, true
	s.attach()
	return s
}

// Advanced implements component.Streams.
func (t *Table) Advanced() <-chan struct{} { return t.advanced }

// Hurry implements component.Streams.
func (t *Table) Hurry() { t.options.Hurry() }

// Sending must precede each put of a range. It reports whether the range is of this table.
func (t *Table) Sending(r event.Range) (own bool, err error) {
	t.mu.Lock()
	s := t.streams[r.Stream.Serial]
	if s == nil || r.Stream.Issuer != t.issuer {
		t.mu.Unlock()
		return false, nil
	}
	s.sent, s.put, t.moving[s] = max(s.sent, r.To), max(s.put, r.To), struct{}{}
	mustSync, hint := t.mustSync, appendProgress(make([]byte, 0, 4*binary.MaxVarintLen64), s)
	t.mu.Unlock()
	if mustSync {
		if err := t.Sync(); err != nil {
			return true, err
		}
	}
	if t.volatile {
		// Should the file be gone after a crash, this says whether a sink may hold part of it.
		if err := t.writing.Take(t.life); err != nil {
			return true, err
		}
		defer t.writing.Release()
		if !t.closed {
			t.journal.Hint(hint)
		}
	}
	return true, nil
}

// Outage says why the table cannot be written, or is nil.
func (t *Table) Outage() *backoff.Outage { return t.journal.Outage() }

// Settled reports whether all that has been put is safe.
func (t *Table) Settled() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for s := range t.moving {
		if s.currentSafe() < s.put {
			return false
		}
	}
	return true
}

// Sync implements component.Streams. It outlasts disk errors until the agent stops.
func (t *Table) Sync() error {
	if err := t.writing.Take(t.life); err != nil {
		return err
	}
	defer t.writing.Release()
	if t.closed {
		return fs.ErrClosed
	}
	t.mu.Lock()
	record, forgotten, ledgersFirst, added := t.takeChanges(), t.forgotten, t.ledgersFirst, t.added
	t.forgotten, t.ledgersFirst = nil, false
	t.mu.Unlock()

	if err := t.write(record, ledgersFirst); err != nil {
		t.closed = true // the changes are gone, so nothing later may be written
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mustSync = t.mustSync && t.added != added
	for _, serial := range forgotten {
		for _, outlet := range t.options.Outlets {
			outlet.Channel.Rewind(event.StreamID{Issuer: t.issuer, Serial: serial}, 0)
		}
	}
	return nil
}

func (t *Table) write(record []byte, ledgersFirst bool) error {
	for _, outlet := range t.options.Outlets {
		if !ledgersFirst {
			break
		}
		if err := outlet.Channel.Ledger().Flush(t.life); err != nil {
			return err
		}
	}
	if len(record) == 0 {
		return nil
	}
	return t.journal.Commit(t.life, record)
}

func (t *Table) takeChanges() (record []byte) {
	if t.headerChanged {
		record, t.headerChanged = appendHeader(record, t.header), false
	}
	wereMoving := len(t.moving)
	for s := range t.moving {
		if safe := s.currentSafe(); safe > s.safe {
			s.safe = safe
			record = appendProgress(record, s)
		}
		if s.safe >= s.put {
			if delete(t.moving, s); s.abandoned {
				s.forget()
			}
		}
	}
	record = slices.Grow(record, storedSize(maps.Keys(t.changed)))
	for s := range t.changed {
		record = appendStream(record, s)
	}
	// A map never shrinks, and going through it takes as long as when it was full.
	if len(t.changed) > 0 {
		t.changed = map[*stream]struct{}{}
	}
	if len(t.moving) < wereMoving/2 {
		t.moving = maps.Collect(maps.All(t.moving))
	}
	for _, serial := range t.forgotten {
		record = appendForget(record, serial)
	}
	return record
}

// Close syncs and unlocks the table.
func (t *Table) Close() error {
	for _, unwatch := range t.unwatch {
		unwatch()
	}
	err := t.Sync()
	t.writing.Lock()
	defer t.writing.Release()
	t.journal.Close()
	t.closed = true
	return err
}
