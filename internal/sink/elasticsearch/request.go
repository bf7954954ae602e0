package elasticsearch

import (
	"sync"

	"github.com/millrace-dev/millrace/event"
)

// request is the body of a bulk request, and the events that it was made of.
type request struct {
	body  []byte
	items []item
	// batches are retained, in case their events become dead letters.
	batches []*event.Batch
}

// item is an action line and its document.
type item struct {
	start, end   uint32 // in the body
	batch, event int32
}

var requests sync.Pool

func newRequest() *request {
	if r, ok := requests.Get().(*request); ok {
		return r
	}
	return new(request)
}

// reserve gives a body that is no longer small all the room that it can fill. Growing it
// step by step would copy it several times, and leave five times its size as garbage.
func (r *request) reserve(limit int) {
	// The last document may pass the limit by its action line and its escapes.
	const small, slack, largest = 32 << 10, 16 << 10, 16 << 20
	if room := min(limit, largest) + slack; len(r.body) > small && cap(r.body) < room {
		r.body = append(make([]byte, 0, room), r.body...)
	}
}

// accept makes an item of what lies in the body from start on.
func (r *request) accept(start int, b *event.Batch, i int) {
	if len(r.batches) == 0 || r.batches[len(r.batches)-1] != b {
		r.batches = append(r.batches, b.Retain())
	}
	r.items = append(r.items, item{uint32(start), uint32(len(r.body)), int32(len(r.batches) - 1), int32(i)})
}

// bodyOf returns the lines of some of the items, which are in order.
func (r *request) bodyOf(items []item) []byte {
	span, size := r.body[items[0].start:items[len(items)-1].end], 0
	for _, it := range items {
		size += int(it.end - it.start)
	}
	if size == len(span) {
		return span
	}
	body := make([]byte, 0, size)
	for _, it := range items {
		body = append(body, r.body[it.start:it.end]...)
	}
	return body
}

func (r *request) release() {
	for _, b := range r.batches {
		b.Release()
	}
	clear(r.batches)
	r.body, r.items, r.batches = r.body[:0], r.items[:0], r.batches[:0]
	requests.Put(r)
}
