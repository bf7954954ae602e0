package sqlitechannel

import (
	"sync"

	"github.com/millrace-dev/millrace/event"
)

// recentBytes holds a transaction, and the rest of the one before it.
const recentBytes = 6 << 20

// recent has batches that are committed, so that a reader who has caught up need not fetch
// them again. Their ranges rise, but have gaps where there was no room.
type recent struct {
	mu    sync.Mutex
	queue event.Queue
}

// add is given the batches of a transaction, whose first event has the number from.
func (r *recent) add(batches []*event.Batch, from int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range batches {
		if r.queue.Footprint() >= recentBytes {
			return
		}
		r.queue.Push(b.Renumbered(event.StreamID{}, from))
		from += int64(b.Len())
	}
}

// take returns the batch that starts at position, or nil. It drops those that start earlier.
func (r *recent) take(position int64) *event.Batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue.Batches()) > 0 && r.queue.Batches()[0].Range.From <= position {
		b := r.queue.Pop()
		if b.Range.From == position {
			return b
		}
		b.Release()
	}
	return nil
}
