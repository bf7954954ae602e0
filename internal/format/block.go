package format

import (
	"sync/atomic"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/codec"
)

// framing makes the bytes of a file from a block's records. It runs beside the Encoder.
type framing interface {
	frame(dst []byte, k *block) []byte
}

// block is a run of whole events that is framed and compressed by itself.
type block struct {
	header  []byte // of the file, in its first block
	first   bool
	count   int
	records *buffer
	keys    *buffer // of a compressed SequenceFile
	// lines take the place of records when they can stay in the slab of their batch.
	lines []byte
	batch *event.Batch

	charged int // to heldBytes
	dropped atomic.Bool
	done    chan struct{}
	packed  *buffer
}

// heldBytes is the memory in the blocks of all open files.
var heldBytes atomic.Int64

// overBudget reports that blocks should be written out rather than kept.
func overBudget() bool { return heldBytes.Load() > int64(24+2*cores)<<20 }

// charge brings heldBytes up to date with what k holds.
func (k *block) charge() {
	size := 0
	for _, b := range [...]*buffer{k.records, k.keys, k.packed} {
		if b != nil {
			size += cap(b.data)
		}
	}
	if k.batch != nil {
		size += k.batch.Footprint()
	}
	if size != k.charged {
		heldBytes.Add(int64(size - k.charged))
		k.charged = size
	}
}

func (k *block) content() []byte {
	if k.batch != nil {
		return k.lines
	}
	return k.records.data
}

// pack sets k.packed and closes k.done. Either of f and stream may be nil.
func (k *block) pack(f framing, stream *codec.Codec) {
	if !k.dropped.Load() {
		content := k.content()
		if f != nil {
			k.packed = newBuffer(packedRoom(len(content)))
			k.packed.data = f.frame(append(k.packed.data, k.header...), k)
			content = k.packed.data
		}
		if stream != nil {
			member := newBuffer(packedRoom(len(content)))
			if k.first {
				member.data = append(member.data, stream.Header...)
			}
			member.data = stream.Pack(member.data, content)
			k.packed.release()
			k.packed = member
		}
	}
	k.releaseInput()
	close(k.done)
}

// packedRoom is enough for size bytes that do not compress.
func packedRoom(size int) int { return size + size/8 + 256 }

func (k *block) releaseInput() {
	k.records.release()
	k.keys.release()
	if k.batch != nil {
		k.batch.Release()
	}
	k.records, k.keys, k.batch, k.lines = nil, nil, nil, nil
	k.charge()
}

func (k *block) release() {
	k.packed.release()
	k.packed = nil
	k.releaseInput()
}

func (k *block) isDone() bool {
	select {
	case <-k.done:
		return true
	default:
		return false
	}
}
