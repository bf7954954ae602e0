package web

import (
	"slices"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/source/web/internal/extract"
)

const (
	keySize = len(extract.Key{})
	// A block is rewritten as it grows, and so is kept small.
	blockKeys = 256
)

// seen remembers items in two generations. When the newer is full the older is dropped.
// An item that is seen again joins the newer, so what stays on a site is never forgotten.
type seen struct {
	table        component.Streams
	limit        int
	older, newer generation
	// open is the newest block, if it has room, and unsaved the keys that it lacks.
	open    component.Stream
	unsaved []byte
}

type generation struct {
	number int64
	keys   map[extract.Key]struct{}
	blocks []component.Stream
}

func newSeen(table component.Streams, limit int) *seen {
	return &seen{table: table, limit: limit, older: generation{keys: map[extract.Key]struct{}{}}, newer: generation{keys: map[extract.Key]struct{}{}}}
}

// load takes the blocks in the order in which they were added.
func (s *seen) load(block component.Stream, fields *avrobin.Reader) {
	if number := fields.Long(); number != s.newer.number {
		s.turn(number)
	}
	if len(fields.Rest)%keySize != 0 {
		fields.Fail(avrobin.ErrShort)
		return
	}
	for key := range slices.Chunk(fields.Rest, keySize) {
		s.newer.keys[extract.Key(key)] = struct{}{}
	}
	s.newer.blocks, s.open = append(s.newer.blocks, block), block
}

func (s *seen) turn(number int64) {
	for _, block := range s.older.blocks {
		block.Forget()
	}
	emptied := s.older.keys
	clear(emptied)
	s.older, s.newer, s.open = s.newer, generation{number: number, keys: emptied}, nil
}

func (s *seen) has(key extract.Key) bool {
	_, found := s.newer.keys[key]
	if !found {
		_, found = s.older.keys[key]
	}
	return found
}

// note remembers a key. Call save afterwards.
func (s *seen) note(key extract.Key) {
	if _, found := s.newer.keys[key]; found {
		return
	}
	if len(s.newer.keys) >= s.limit {
		s.save()
		s.turn(s.newer.number + 1)
	}
	s.newer.keys[key], s.unsaved = struct{}{}, append(s.unsaved, key[:]...)
}

func (s *seen) save() {
	switch {
	case len(s.unsaved) == 0:
	case s.open != nil && len(s.open.Identity())+len(s.unsaved) < blockKeys*keySize:
		s.open.SetIdentity(slices.Concat(s.open.Identity(), s.unsaved))
	default:
		s.open = s.table.Add(append(avrobin.AppendLong(newIdentity(kindKeys, len(s.unsaved)+8), s.newer.number), s.unsaved...), 0)
		s.newer.blocks = append(s.newer.blocks, s.open)
	}
	s.unsaved = s.unsaved[:0]
}
