package hbase

import (
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/hbase"
)

// A serializer turns events into rows.
type serializer interface {
	// add is called for each event in order. It adds one row, or says why the event can be none.
	add(rows *hbase.Rows, keys *keyMaker, b *event.Batch, i int) error
	// counter returns the cell that counts the rows, if there is one.
	counter() (key, qualifier string)
}

type simple struct {
	prefix, countKey, countColumn string
	scheme                        scheme
	column, key                   []byte
}

func simpleSpec() component.Spec[serializer] {
	return component.Spec[serializer]{
		Type: "simple",
		Aliases: []string{
			flumePackage + "SimpleHbaseEventSerializer", flumePackage + "SimpleAsyncHbaseEventSerializer", flumePackage2 + "SimpleHBase2EventSerializer",
		},
		Doc: "Stores the body in one column of a new row, and counts the rows in one cell. Headers are left out.",
		New: func(s *component.Settings) serializer {
			return &simple{
				prefix: s.Key("rowPrefix", "The start of each row key.").Default("default").Text(),
				scheme: readSuffix(s.Key("suffix", "The rest of the key: `uuid`, `random` (a signed 64-bit number), `timestamp` (milliseconds) or `nano` (nanoseconds). "+
					"A time is followed by a tag and a counter, so that no event overwrites another.").Default(string(uuidKeys))),
				column:      []byte(s.Key("payloadColumn", "The column of the body.").Default("pCol").Word()),
				countKey:    s.Key("incrementRow", "The row of the counter.").Default("incRow").Text(),
				countColumn: s.Key("incrementColumn", "The column of the counter.").Default("iCol").Word(),
			}
		},
	}
}

func readSuffix(key *component.Key) scheme {
	word := key.Word()
	if s := scheme(strings.ToLower(word)); slices.Contains([]scheme{uuidKeys, randomKeys, timestampKeys, nanoKeys}, s) {
		return s
	}
	key.Warnf("%q is read as uuid, as in Flume; write uuid, random, timestamp or nano", word)
	return uuidKeys
}

func (s *simple) add(rows *hbase.Rows, keys *keyMaker, b *event.Batch, i int) error {
	s.key = keys.appendKey(append(s.key[:0], s.prefix...), s.scheme, i)
	rows.Add(s.key, s.column, b.Body(i))
	return rows.End(s.key)
}

func (s *simple) counter() (key, qualifier string) { return s.countKey, s.countColumn }
