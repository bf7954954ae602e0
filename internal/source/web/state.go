package web

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/avrobin"
)

// All that the source keeps lies in the identities of its streams, so that one record of the
// table commits it together. An identity is the magic, a version, a kind and that kind's fields.
const (
	magic   = "MRWEB"
	version = 1

	kindParcel = 'p'
	kindKeys   = 'k'
	kindPages  = 'v'
)

func newIdentity(kind byte, size int) []byte {
	return append(append(make([]byte, 0, len(magic)+2+size), magic...), version, kind)
}

// state is what the source knows of earlier crawls.
type state struct {
	seen   *seen
	outbox *outbox
	pages  *pages
}

func loadState(env component.SourceEnv, c *settings) (state, error) {
	table, err := env.OpenStreams("")
	if err != nil {
		return state{}, err
	}
	s := state{seen: newSeen(table, c.remember), outbox: &outbox{table: table, out: env.Out}, pages: newPages(table, c.extraction)}
	for _, stream := range table.Saved() {
		rest, ours := bytes.CutPrefix(stream.Identity(), []byte(magic))
		if !ours || len(rest) < 2 {
			stream.Abandon() // A source of another type had this name.
			continue
		}
		if rest[0] > version {
			return state{}, errors.New("its state was written by a newer version of Millrace; run that version")
		}
		fields := &avrobin.Reader{Rest: rest[2:]}
		switch rest[1] {
		case kindKeys:
			s.seen.load(stream, fields)
		case kindParcel:
			s.outbox.load(stream, fields)
		case kindPages:
			s.pages.load(stream, fields)
		}
		if fields.Err != nil {
			return state{}, fmt.Errorf("its state cannot be read (%w); delete the source's folder under the state folder to start afresh", fields.Err)
		}
	}
	// A crash may have come between storing a parcel and remembering its items.
	for _, p := range s.outbox.parcels {
		for _, item := range p.items {
			s.seen.note(item.Key)
		}
	}
	s.seen.save()
	return s, nil
}
