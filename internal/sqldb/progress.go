package sqldb

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
)

const (
	progressNote  = "sql progress"
	progressMagic = "MRSQL1"
)

var errProgress = errors.New("the record of the last transaction is damaged, or needs a newer Millrace")

// Progress tells a sink whether its last transaction was committed. The ledger's note
// names the token that the next transaction will carry, and the transaction stores a mark
// of that token and its ranges. A mark with the note's token is thus one commit ahead of
// the ledger.
//
//	note: MRSQL1 id token
//	mark: MRSQL1 token base64(issuer, serial, from, to as Avro longs; repeated)
type Progress struct {
	// ID tells this sink's mark from those of others.
	ID    string
	token string
}

// Recover reports the ranges that the ledger has not heard of. stored returns the mark
// under p.ID, or "" if there is none.
func (p *Progress) Recover(r component.Recovery, notebook component.Notebook, stored func() (string, error)) error {
	p.token = ""
	for _, note := range r.Notes {
		if _, err := fmt.Sscanf(string(note.Value), progressMagic+" %s %s", &p.ID, &p.token); err != nil {
			return errProgress
		}
	}
	if p.token == "" {
		// The id is durable before anything is stored under it.
		p.ID = rand.Text()
		if err := notebook.Record(p.nextNote()); err != nil {
			return err
		}
	}
	mark, err := stored()
	if err != nil || mark == "" {
		return err
	}
	token, ranges, err := decodeMark(mark)
	if err != nil || token != p.token {
		return err
	}
	r.Delivered(ranges)
	// The ranges must be durable in the ledger before the next mark replaces this one.
	return notebook.Record(p.nextNote())
}

// Mark returns what a transaction must store, and the note for the ledger once it is committed.
func (p *Progress) Mark(ranges []event.Range) (string, []component.Note) {
	var data []byte
	for _, r := range ranges {
		data = avrobin.AppendLongs(data, int64(r.Stream.Issuer), int64(r.Stream.Serial), r.From, r.To)
	}
	mark := progressMagic + " " + p.token + " " + base64.StdEncoding.EncodeToString(data)
	return mark, []component.Note{p.nextNote()}
}

func (p *Progress) nextNote() component.Note {
	p.token = rand.Text()
	return component.Note{Key: progressNote, Value: fmt.Append(nil, progressMagic, " ", p.ID, " ", p.token)}
}

func decodeMark(mark string) (token string, ranges []event.Range, err error) {
	rest, known := strings.CutPrefix(mark, progressMagic+" ")
	token, rest, _ = strings.Cut(rest, " ")
	data, err := base64.StdEncoding.DecodeString(rest)
	r := avrobin.Reader{Rest: data, Err: err}
	for len(r.Rest) > 0 && r.Err == nil {
		ranges = append(ranges, event.Range{
			Stream: event.StreamID{Issuer: uint64(r.Long()), Serial: uint64(r.Long())}, From: r.Long(), To: r.Long(),
		})
	}
	if !known || r.Err != nil {
		return "", nil, errProgress
	}
	return token, ranges, nil
}
