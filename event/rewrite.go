package event

// Rewrite is Filter for one who replaces many bodies. edit appends the new body of event i
// to dst, and says whether the event stays. Unlike with SetBody the slab does not grow by
// the old bodies, and the new ones lie side by side.
func (b *Batch) Rewrite(edit func(dst []byte, i int) (extended []byte, keep bool)) {
	scratch := New(2 * len(b.slab))
	defer scratch.Release()
	b.solid = false
	b.Filter(func(i int) bool {
		start := len(scratch.slab)
		extended, keep := edit(scratch.slab, i)
		if keep {
			b.events[i].start, b.events[i].end = uint32(start), uint32(len(extended))
			extended = append(extended, '\n')
			scratch.slab = extended
		}
		return keep
	})
	if len(scratch.slab) <= cap(b.slab) {
		b.slab = append(b.slab[:0], scratch.slab...)
	} else {
		b.slab, scratch.slab = scratch.slab, b.slab
	}
}
