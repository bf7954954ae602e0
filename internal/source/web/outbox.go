package web

import (
	"context"
	"slices"
	"strconv"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/source/web/internal/extract"
)

// The crawl waits while the outbox holds this much.
const (
	maxOutboxBytes   = 2 << 20
	maxOutboxParcels = 1000
)

// outbox makes a stream of what is none. A page may change at any time, so its new items
// are stored as a parcel, which can be read again until the channels have it safe.
type outbox struct {
	table   component.Streams
	out     component.Emitter
	parcels []*parcel
	bytes   int
}

// parcel is the new items of one page. An item's offset is its index.
type parcel struct {
	url  string
	time int64
	// items is nil once they have been put.
	items []extract.Item

	stream component.Stream
	count  int64
	bytes  int
}

func (o *outbox) add(p *parcel) {
	size := len(p.url) + 32
	for _, item := range p.items {
		size += keySize + 4 + len(item.Body)
	}
	identity := avrobin.AppendLong(avrobin.AppendBytes(newIdentity(kindParcel, size), p.url), p.time)
	for _, item := range p.items {
		identity = avrobin.AppendBytes(append(identity, item.Key[:]...), item.Body)
	}
	o.hold(p, o.table.Add(identity, 0))
}

func (o *outbox) load(stream component.Stream, fields *avrobin.Reader) {
	p := &parcel{url: string(fields.Bytes()), time: fields.Long()}
	for len(fields.Rest) > 0 && fields.Err == nil {
		var item extract.Item
		copy(item.Key[:], fields.Fixed(int64(keySize)))
		item.Body = fields.Bytes()
		p.items = append(p.items, item)
	}
	o.hold(p, stream)
}

func (o *outbox) hold(p *parcel, stream component.Stream) {
	p.stream, p.count, p.bytes = stream, int64(len(p.items)), len(stream.Identity())
	o.parcels, o.bytes = append(o.parcels, p), o.bytes+p.bytes
}

// send puts the parcels that this run has not.
func (o *outbox) send() {
	for _, p := range o.parcels {
		if p.items == nil {
			continue
		}
		for from := p.stream.Safe(); from < p.count; {
			b := p.batch(p.stream.ID(), from, event.FullSize)
			from = b.Range.To
			o.out.Put(b)
		}
		p.items = nil
	}
}

// batch returns the items from an offset on, until they fill size bytes.
func (p *parcel) batch(id event.StreamID, from int64, size int) *event.Batch {
	b := event.New(min(size, p.bytes))
	b.Range = event.Range{Stream: id, From: from, To: from}
	b.SetCommonHeader("url", p.url)
	b.SetCommonHeader(event.TimestampHeader, strconv.FormatInt(p.time, 10))
	for _, item := range p.items[from:] {
		if b.Len() > 0 && len(b.Slab())+len(item.Body) >= size {
			break
		}
		b.SetOffset(b.Add(item.Body), b.Range.To)
		b.Range.To++
	}
	return b
}

// settle drops the parcels that are safe.
func (o *outbox) settle() {
	o.parcels = slices.DeleteFunc(o.parcels, func(p *parcel) bool {
		safe := p.stream.Safe() >= p.count
		if safe {
			p.stream.Forget()
			o.bytes -= p.bytes
		}
		return safe
	})
}

func (o *outbox) awaitRoom(ctx context.Context) error {
	for o.settle(); o.bytes >= maxOutboxBytes || len(o.parcels) >= maxOutboxParcels; o.settle() {
		o.table.Hurry()
		select {
		case <-o.table.Advanced():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}
