package consume

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// pools lets the client reuse what it would allocate for every batch of records.
type pools struct {
	appetite     *appetite
	records      slicePool[kgo.Record]
	rawRecords   slicePool[kmsg.Record]
	decompressed slicePool[byte]
}

func (p *pools) GetRecords(n int) []kgo.Record   { return p.records.get(n) }
func (p *pools) PutRecords(s []kgo.Record)       { p.records.put(s) }
func (p *pools) GetKRecords(n int) []kmsg.Record { return p.rawRecords.get(n) }
func (p *pools) PutKRecords(s []kmsg.Record)     { p.rawRecords.put(s) }
func (p *pools) PutDecompressBytes(s []byte)     { p.decompressed.put(s) }

func (p *pools) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	return p.decompressed.get(p.appetite.decompressedSize(len(compressed)))[:0]
}

// slicePool keeps slices by their size, so that a small batch does not hold on to, and have
// cleared, the room of a large one.
type slicePool[T any] struct {
	classes [4 * bits.UintSize]sync.Pool
}

// classOf returns the largest class whose size is at most n. Classes have the sizes 0 to 7, and then four
// to each doubling: producers fill batches to a power of two, which a guess would just exceed.
func classOf(n int) int {
	shift := max(bits.Len(uint(n))-3, 0)
	return 4*shift + n>>shift
}

func sizeOf(class int) int {
	shift := max(class/4-1, 0)
	return (class - 4*shift) << shift
}

func (p *slicePool[T]) get(n int) []T {
	class := classOf(max(n, 1)-1) + 1
	for roomy := class; roomy < class+4; roomy++ {
		if s, ok := p.classes[roomy].Get().(*[]T); ok {
			return (*s)[:n]
		}
	}
	return make([]T, n, sizeOf(class))
}

func (p *slicePool[T]) put(s []T) {
	if cap(s) > 0 {
		p.classes[classOf(cap(s))].Put(&s)
	}
}

func recycle(records []*kgo.Record) {
	for _, r := range records {
		r.Recycle()
	}
}
