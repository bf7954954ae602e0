package format

import (
	"context"
	"io"
	"slices"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/codec"
)

// plainBlockSize is how much a plain format gathers for one write.
const plainBlockSize = 256 << 10

// Encoder writes one file. It is for one goroutine at a time. End it with Boundary or
// Discard; after either it holds no buffer, batch or goroutine. After an error only
// Discard may be called.
type Encoder struct {
	w      io.Writer
	dead   component.DeadLetters
	layout layout
	// A format with neither framing nor stream is plain: its records are the file.
	framing   framing
	stream    *codec.Codec
	blockSize int
	// header is what a layout with framing wants before its first block.
	header []byte

	open     *block   // being filled
	sealed   []*block // being packed, in the order of the file
	started  bool
	lastSize int // of a block, which predicts the next
	gathered block
	err      error
}

// Encode adds events [from, to) of b. Plain formats reach the writer before it returns,
// in pieces of any size; formats made of blocks may wait for Boundary.
//
// next is less than to if event next cannot share a file with those before it, as when
// it has another Avro schema: end this file and go on in a new one. An Encoder that has
// accepted no event yet always makes progress.
func (e *Encoder) Encode(ctx context.Context, b *event.Batch, from, to int) (next int, err error) {
	if from == to {
		return to, nil
	}
	if next, err = e.layout.encode(ctx, e, b, from, to); err != nil {
		return next, err
	}
	if e.isPlain() {
		e.seal()
		return next, e.err
	}
	if e.open != nil {
		e.open.charge()
	}
	// Only a file's own Encoder may write to it, so the one that finds memory short gives
	// up all that it holds. The total then cannot grow, however many files are open.
	if overBudget() {
		return next, e.Boundary()
	}
	e.drain(len(e.sealed))
	return next, e.err
}

// StartBoundary begins to compress what Boundary will wait for. It is optional: calling
// it on many files before their Boundary spreads the work over all cores.
func (e *Encoder) StartBoundary() { e.seal() }

// Boundary writes all that is pending. The file is then complete, and may go on.
func (e *Encoder) Boundary() error {
	e.seal()
	e.drain(0)
	return e.err
}

// Discard drops all that is pending, and writes nothing.
func (e *Encoder) Discard() {
	if e.open != nil {
		e.open.release()
	}
	for _, k := range e.sealed {
		k.dropped.Store(true)
	}
	for _, k := range e.sealed {
		<-k.done
		k.release()
	}
	e.open, e.sealed = nil, nil
}

func (e *Encoder) isPlain() bool { return e.framing == nil && e.stream == nil }

// room returns the block for the next record, of about size bytes. The caller appends
// the record and counts it.
func (e *Encoder) room(size int) *block {
	if k := e.open; k != nil && len(k.records.data)+size <= min(cap(k.records.data), e.blockSize) {
		return k
	}
	return e.makeRoom(size)
}

func (e *Encoder) makeRoom(size int) *block {
	if e.open != nil && len(e.open.records.data)+size > e.blockSize {
		e.seal()
		e.pace()
	}
	if e.open == nil {
		if e.open = &e.gathered; !e.isPlain() {
			e.open = new(block)
		}
		e.open.count, e.open.records = 0, newBuffer(max(size, min(e.lastSize, e.blockSize)))
	}
	e.open.records.reserve(size)
	return e.open
}

// borrow adds lines from the slab of b without copying them.
func (e *Encoder) borrow(b *event.Batch, lines []byte) {
	if e.seal(); e.isPlain() {
		e.write(lines)
		return
	}
	e.start(&block{batch: b.Retain(), lines: lines})
	e.pace()
}

// seal ends the open block.
func (e *Encoder) seal() {
	k := e.open
	if k == nil {
		return
	}
	e.open, e.lastSize = nil, len(k.records.data)
	switch {
	case k.count == 0:
		k.release()
	case e.isPlain():
		e.write(k.records.data)
		k.release()
	default:
		e.start(k)
	}
}

func (e *Encoder) start(k *block) {
	if !e.started {
		e.started, k.first, k.header = true, true, e.header
	}
	k.done = make(chan struct{})
	k.charge()
	e.sealed = append(e.sealed, k)
	framing, stream := e.framing, e.stream
	startPacking(func() { k.pack(framing, stream) })
}

// pace waits if enough blocks are under way to keep all cores busy. Small blocks are quick
// to pack, so more of them must be ready for the time that this goroutine takes to wake.
func (e *Encoder) pace() {
	const aheadPerCore = 512 << 10
	e.drain(cores * min(max(aheadPerCore/e.blockSize, 2), 8))
}

// drain writes the blocks that are ready, and waits until at most keep are left.
func (e *Encoder) drain(keep int) {
	for len(e.sealed) > keep || len(e.sealed) > 0 && e.sealed[0].isDone() {
		k := e.sealed[0]
		<-k.done
		e.write(k.packed.data)
		k.release()
		e.sealed = slices.Delete(e.sealed, 0, 1)
	}
}

func (e *Encoder) write(p []byte) {
	if e.err == nil && len(p) > 0 {
		_, e.err = e.w.Write(p)
	}
}
