package event

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Batches are pooled by the size of their slab, in powers of two.
const (
	smallestClass = 8
	largestClass  = 22
)

var (
	pools      [largestClass + 1]sync.Pool
	selections sync.Pool
	serials    atomic.Uint64
)

// New returns an empty batch with room for at least size bytes of bodies; it grows
// past that as needed. The caller holds its one reference.
func New(size int) *Batch {
	class := max(bits.Len(uint(max(size, 1)-1)), smallestClass)
	var b *Batch
	if class <= largestClass {
		b, _ = pools[class].Get().(*Batch)
		size = 1 << class
	}
	if b == nil {
		b = &Batch{slab: make([]byte, 0, size)}
	}
	b.refs.Store(1)
	return b
}

// Retain adds a reference, for one who keeps a batch beyond the call that lent it.
func (b *Batch) Retain() *Batch {
	b.refs.Add(1)
	return b
}

// Release drops a reference. The last one returns the batch to the pool. Forgetting
// it costs only garbage; using a batch after it corrupts events.
func (b *Batch) Release() {
	switch refs := b.refs.Add(-1); {
	case refs > 0:
		return
	case refs < 0:
		panic("event: batch released twice")
	}
	b.Range, b.Arrival, b.events, b.ragged, b.solid = Range{}, 0, b.events[:0], false, false
	b.serial.Store(0)
	if owner := b.owner; owner != nil {
		b.owner, b.slab, b.headerTable = nil, nil, headerTable{}
		selections.Put(b)
		owner.Release()
		return
	}
	b.slab = b.slab[:0]
	b.headerTable = headerTable{text: b.text[:0], fields: b.fields[:0]}
	if class := bits.Len(uint(cap(b.slab))) - 1; class <= largestClass {
		pools[class].Put(b)
	}
}

// Serial returns a number that no other batch of this process has or will have. By it a
// sink knows a batch without a Range when that comes again after an error.
func (b *Batch) Serial() uint64 {
	if b.serial.Load() == 0 {
		b.serial.CompareAndSwap(0, serials.Add(1))
	}
	return b.serial.Load()
}

// Footprint returns the bytes of memory that the batch keeps alive.
func (b *Batch) Footprint() int {
	size := int(unsafe.Sizeof(*b)) + cap(b.events)*int(unsafe.Sizeof(entry{}))
	if b.owner != nil {
		return size + b.owner.Footprint()
	}
	return size + cap(b.slab) + cap(b.text) + cap(b.fields)*int(unsafe.Sizeof(field{}))
}
