// Package event holds the Batch, the unit in which events move through an agent.
//
// An event is a body of bytes and a set of headers. It has no object of its own:
// it is an index into a Batch, whose bodies share one slab of memory.
//
// A source fills a batch, interceptors edit it, and from the moment it enters a
// channel it is immutable and may be read by many goroutines. Every slice that a
// batch returns points into pooled memory, and is valid until its last Release.
package event

import (
	"bytes"
	"slices"
	"sync/atomic"
)

const (
	// MaxBody is the default limit of one event's body. Line sources split a
	// longer line and mark the parts with SplitHeader.
	MaxBody = 16 << 20
	// SplitHeader numbers, from 1, the parts of a line that was too long.
	SplitHeader = "millrace.split"
	// TimestampHeader holds an event's time in milliseconds since 1970.
	TimestampHeader = "timestamp"
	// FullSize is the slab size that a busy source should ask for: large enough to
	// hide the cost per batch, small enough to stay in the processor's cache.
	FullSize = 256 << 10
)

// Batch is an ordered group of events. Get one from New. It holds less than 4 GiB.
type Batch struct {
	// Range is the part of a stream that the batch accounts for, including events
	// that were filtered out and bytes that were no event.
	Range Range
	// Arrival is when the batch entered the agent, in milliseconds since 1970.
	Arrival int64

	slab   []byte
	events []entry
	// ragged means that some body may not be followed by a newline. Without it, Run need
	// not touch the slab, which is seldom in this core's cache.
	ragged bool
	// solid means that all bodies are known to form one Run, which then needs no search.
	solid bool
	headerTable
	refs   atomic.Int32
	serial atomic.Uint64
	owner  *Batch // of the slab and the header table, if this batch is a selection
}

type entry struct {
	start, end uint32 // of the body in the slab
	offset     uint32 // in the stream, counted from Range.From
	headers    link
}

// Len returns the number of events.
func (b *Batch) Len() int { return len(b.events) }

// Body returns the body of event i.
func (b *Batch) Body(i int) []byte {
	e := &b.events[i]
	return b.slab[e.start:e.end:e.end]
}

// BodyBytes returns the summed length of all bodies.
func (b *Batch) BodyBytes() int {
	if b.solid && b.Len() > 0 {
		return int(b.events[b.Len()-1].end-b.events[0].start) - (b.Len() - 1)
	}
	total := 0
	for i := range b.events {
		total += int(b.events[i].end - b.events[i].start)
	}
	return total
}

// Add copies body in as a new event and returns its index.
func (b *Batch) Add(body []byte) int {
	start := len(b.slab)
	b.slab = append(append(b.slab, body...), '\n')
	return b.addEntry(start, start+len(body))
}

// SetBody replaces the body of event i with a copy of body.
func (b *Batch) SetBody(i int, body []byte) {
	start := len(b.slab)
	b.slab = append(append(b.slab, body...), '\n')
	b.events[i].start, b.events[i].end = uint32(start), uint32(start+len(body))
	b.solid = false
}

// Slab returns the used part of the slab.
func (b *Batch) Slab() []byte { return b.slab }

// Spare returns the unused part of the slab, grown to at least atLeast bytes, for
// a source to read into. Growing keeps what earlier reads left there. Follow it
// with AddLines, or with Use and AddSpan.
func (b *Batch) Spare(atLeast int) []byte {
	used := len(b.slab)
	if cap(b.slab)-used < atLeast {
		b.slab = slices.Grow(b.slab[:cap(b.slab)], used+atLeast-cap(b.slab))[:used]
	}
	return b.slab[used:cap(b.slab)]
}

// Use moves the first n spare bytes into the used part of the slab.
func (b *Batch) Use(n int) { b.slab = b.slab[:len(b.slab)+n] }

// AddSpan makes an event of Slab()[start:end] and returns its index.
func (b *Batch) AddSpan(start, end int) int {
	b.ragged = true
	return b.addEntry(start, end)
}

func (b *Batch) addEntry(start, end int) int {
	b.events = append(b.events, entry{start: uint32(start), end: uint32(end)})
	b.solid = false
	return len(b.events) - 1
}

// AddLines makes an event of each whole line in the first n spare bytes, without
// its LF or CRLF, and returns how many bytes that used. It takes the bytes to be
// those of the stream at Range.To, sets each event's offset and moves Range.To on.
func (b *Batch) AddLines(n int) int {
	first := len(b.slab)
	slab, events := b.slab[:first+n], b.events
	shift := uint32(b.Range.To-b.Range.From) - uint32(first)
	start := first
	for {
		length := bytes.IndexByte(slab[start:], '\n')
		if length < 0 {
			break
		}
		end := start + length
		if length > 0 && slab[end-1] == '\r' {
			end, b.ragged = end-1, true
		}
		events = append(events, entry{start: uint32(start), end: uint32(end), offset: uint32(start) + shift})
		start += length + 1
	}
	b.solid = b.Len() == 0 && !b.ragged
	b.slab, b.events = slab[:start], events
	b.Range.To += int64(start - first)
	return start - first
}

// Offset returns where event i starts in its stream.
func (b *Batch) Offset(i int) int64 { return b.Range.From + int64(b.events[i].offset) }

// SetOffset says where event i starts in its stream. After a crash the agent tells
// by this offset which events a channel already has, so in a batch with a Range
// every event needs one: inside the Range, less than 2^32 past its start, and no
// lower than that of the event before. Set Range.From first.
func (b *Batch) SetOffset(i int, offset int64) { b.events[i].offset = uint32(offset - b.Range.From) }

// Run returns the longest stretch of events from i up to limit whose bodies lie
// side by side, each followed by a newline: its bytes, and the index after it.
// It returns nil and i when body i is not followed by a newline.
func (b *Batch) Run(i, limit int) (lines []byte, next int) {
	start := b.events[i].start
	if b.solid && i < limit {
		return b.slab[start : b.events[limit-1].end+1], limit
	}
	end := start
	for next = i; next < limit; next++ {
		e := &b.events[next]
		if e.start != end || b.ragged && (int(e.end) >= len(b.slab) || b.slab[e.end] != '\n') {
			break
		}
		end = e.end + 1
	}
	if next == i {
		return nil, i
	}
	return b.slab[start:end], next
}

// AppendLines appends the bodies of events [from, to) to dst, each with a newline.
func (b *Batch) AppendLines(dst []byte, from, to int) []byte {
	for from < to {
		lines, next := b.Run(from, to)
		if next == from {
			dst = append(append(dst, b.Body(from)...), '\n')
			next++
		}
		dst, from = append(dst, lines...), next
	}
	return dst
}

// Filter removes the events for which keep returns false. It asks about each event
// once, in order, and keep may read and edit the event that it is asked about.
func (b *Batch) Filter(keep func(i int) bool) {
	kept := 0
	for i := range b.events {
		if keep(i) {
			b.events[kept] = b.events[i]
			kept++
		}
	}
	b.solid = b.solid && kept == b.Len()
	b.events = b.events[:kept]
}
