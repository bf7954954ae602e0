package streams

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/internal/avrobin"
)

// A record is a row of changes in Avro's binary encoding: one of these numbers, then
// the fields that the matching function appends.
const (
	changeHeader = iota + 1
	changeStream
	changeProgress
	changeForget
)

// header is what the table knows of its source as a whole.
type header struct {
	issuer uint64
	// routing is the Options.Routing under which the ledgers' ranges were shared out.
	routing uint64
	ledgers []ledgerRef
}

type ledgerRef struct{ channel, dir string }

func appendHeader(dst []byte, h header) []byte {
	dst = avrobin.AppendLongs(dst, changeHeader, int64(h.issuer), int64(h.routing), int64(len(h.ledgers)))
	for _, ref := range h.ledgers {
		dst = avrobin.AppendBytes(avrobin.AppendBytes(dst, ref.channel), ref.dir)
	}
	return dst
}

func appendStream(dst []byte, s *stream) []byte {
	abandoned := int64(0)
	if s.abandoned {
		abandoned = 1
	}
	dst = avrobin.AppendBytes(avrobin.AppendLongs(dst, changeStream, int64(s.serial), s.order, abandoned), s.identity)
	return appendProgress(dst, s)
}

func appendProgress(dst []byte, s *stream) []byte {
	return avrobin.AppendLongs(dst, changeProgress, int64(s.serial), s.safe, s.sent)
}

func appendForget(dst []byte, serial uint64) []byte {
	return avrobin.AppendLongs(dst, changeForget, int64(serial))
}

// storedSize is about what appendStream takes for them all. Growing a record of megabytes
// step by step would leave several times as much garbage.
func storedSize(streams iter.Seq[*stream]) (size int) {
	const usualNumbers = 40
	for s := range streams {
		size += len(s.identity) + usualNumbers
	}
	return size
}

func (t *Table) snapshot() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	record := slices.Grow(appendHeader(nil, t.header), storedSize(maps.Values(t.streams)))
	for _, s := range t.streams {
		record = appendStream(record, s)
	}
	return record
}

func (t *Table) apply(record []byte) error {
	r := &avrobin.Reader{Rest: record}
	for len(r.Rest) > 0 {
		switch change := r.Long(); change {
		case changeHeader:
			t.header = header{issuer: uint64(r.Long()), routing: uint64(r.Long())}
			for count := r.Long(); count > 0 && r.Err == nil; count-- {
				t.ledgers = append(t.ledgers, ledgerRef{string(r.Bytes()), string(r.Bytes())})
			}
		case changeStream:
			s := &stream{table: t, serial: uint64(r.Long()), order: r.Long(), abandoned: r.Long() != 0, identity: slices.Clone(r.Bytes())}
			t.streams[s.serial], t.added = s, max(t.added, s.order)
		case changeProgress:
			serial, safe, sent := uint64(r.Long()), r.Long(), r.Long()
			if s := t.streams[serial]; s != nil {
				s.safe, s.sent = max(s.safe, safe), max(s.sent, sent)
			}
		case changeForget:
			delete(t.streams, uint64(r.Long()))
		default:
			return fmt.Errorf("a record has the unknown change %d, which needs a newer Millrace", change)
		}
	}
	if r.Err != nil {
		return errors.New("a record is malformed")
	}
	return nil
}
