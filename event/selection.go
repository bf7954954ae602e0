package event

import "sort"

// Select returns a read-only batch of the events at the given rising indexes, with
// the same Range. It shares b's memory, so b must not change any more.
func (b *Batch) Select(indexes []int32) *Batch {
	s := b.selection()
	for _, i := range indexes {
		s.events = append(s.events, b.events[i])
	}
	return s
}

// Within returns a read-only batch of the events that start in [from, to), which
// must lie inside b's Range. It shares b's memory, so b must not change any more.
func (b *Batch) Within(from, to int64) *Batch {
	s := b.selection()
	s.Range.From, s.Range.To = from, to
	first := sort.Search(b.Len(), func(i int) bool { return b.Offset(i) >= from })
	for i := first; i < b.Len() && b.Offset(i) < to; i++ {
		s.events = append(s.events, b.events[i])
		s.SetOffset(i-first, b.Offset(i))
	}
	return s
}

// Renumbered returns a read-only batch of the same events as part of another stream, in
// which event i has the offset from + i. It shares b's memory, so b must not change any more.
func (b *Batch) Renumbered(stream StreamID, from int64) *Batch {
	s := b.selection()
	s.Range = Range{Stream: stream, From: from, To: from + int64(b.Len())}
	s.events, s.solid = append(s.events, b.events...), b.solid
	for i := range s.events {
		s.events[i].offset = uint32(i)
	}
	return s
}

func (b *Batch) selection() *Batch {
	s, _ := selections.Get().(*Batch)
	if s == nil {
		s = new(Batch)
	}
	s.refs.Store(1)
	s.Range, s.Arrival, s.slab, s.headerTable = b.Range, b.Arrival, b.slab, b.headerTable
	s.owner, s.ragged = b.Retain(), b.ragged
	return s
}

// Clone returns an editable copy of b that uses no more memory than it needs.
func (b *Batch) Clone() *Batch {
	c := New(b.BodyBytes() + b.Len())
	c.Range, c.Arrival = b.Range, b.Arrival
	c.copyList(&c.common, &b.headerTable, b.common)
	for i, e := range b.events {
		c.Add(b.Body(i))
		c.events[i].offset = e.offset
		c.copyList(&c.events[i].headers, &b.headerTable, e.headers)
	}
	c.hasOwn = b.hasOwn
	return c
}

// Compact trades the caller's reference to b for one to an equal batch that is fit
// to wait in a queue: a few events must not keep a large slab alive.
func (b *Batch) Compact() *Batch {
	if cap(b.slab) <= 4<<smallestClass || (b.BodyBytes()+b.Len())*4 > cap(b.slab) {
		return b
	}
	defer b.Release()
	return b.Clone()
}

func (t *headerTable) copyList(list *link, from *headerTable, at link) {
	for ; at != 0; at = from.fields[at-1].next {
		f := &from.fields[at-1]
		set(t, list, from.key(f), from.value(f)).removed = f.removed
	}
}
