package sql

import (
	"bytes"
	"context"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

const (
	pageBytes  = 4 << 20
	firstLimit = 1000
)

// page gathers the bodies of rows. A page is put only when it is whole, since its id covers all of it.
type page struct {
	text []byte
	rows []span
	// The first closed rows end with closedKey. All others have the key openKey.
	closed             int
	closedKey, openKey sqldb.Value
	// digest tells whether the same closed rows have the same places, even if they were updated.
	digest uint32
}

type span struct{ start, end int }

func (p *page) body(row span) []byte { return p.text[row.start:row.end] }

func (p *page) reset() { p.text, p.rows, p.closed, p.digest = p.text[:0], p.rows[:0], 0, 0 }

func (p *page) isFull() bool { return len(p.text) >= pageBytes }

func (p *page) add(e *encoder, row []sqldb.Value, key sqldb.Value) {
	if len(p.rows) == 0 || !bytes.Equal(key.Data, p.openKey.Data) {
		p.close()
		p.openKey = sqldb.Value{Kind: key.Kind, Data: append(p.openKey.Data[:0], key.Data...)}
	}
	start := len(p.text)
	p.text = e.append(p.text, row)
	p.rows = append(p.rows, span{start, len(p.text)})
}

// close ends the rows that have the open key. Databases return rows that tie in any order,
// so their bodies give them their places.
func (p *page) close() {
	ties := p.rows[p.closed:]
	if len(ties) == 0 {
		return
	}
	p.digest = crc32.Update(p.digest, crc32.IEEETable, p.openKey.Data)
	if len(ties) > 1 {
		slices.SortFunc(ties, func(a, b span) int { return bytes.Compare(p.body(a), p.body(b)) })
		for _, row := range ties {
			p.digest = crc32.Update(p.digest, crc32.IEEETable, p.body(row))
		}
	}
	p.closed, p.closedKey, p.openKey = len(p.rows), p.openKey, p.closedKey
}

// readUpTo reads page by page. A page never ends among rows that tie, as the next starts after its last key.
func (r *source) readUpTo(ctx context.Context, end position) error {
	for p := &r.page; r.position != end; {
		p.reset()
		rows := 0
		err := r.selection.rows(ctx, r.position, end, r.limit, func(row []sqldb.Value, key sqldb.Value) error {
			if rows++; !p.isFull() {
				p.add(&r.encoder, row, key)
			}
			return nil
		})
		if err != nil {
			return err
		}
		last := end
		if rows == r.limit || rows > len(p.rows) {
			last = positionOf(p.closedKey)
			// Aiming below pageBytes wastes no rows that were asked for and do not fit.
			r.limit = min(r.maxRows, 8*r.limit, max(2, pageBytes*3/4/(len(p.text)/len(p.rows)+1)))
		} else {
			p.close()
		}
		if p.closed == 0 && rows > 0 {
			err = r.readAll(ctx, positionOf(p.openKey))
		} else {
			id := pageID{After: r.position, Last: last, Rows: p.closed, Digest: p.digest}
			err = r.put(ctx, entry{id: id, final: true, total: int64(id.Rows)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readAll reads up to last with one query, in pieces if that is more than a page.
func (r *source) readAll(ctx context.Context, last position) error {
	p, piece, total := &r.page, 0, int64(0)
	flush := func(final bool) error {
		defer p.reset()
		p.close()
		id := pageID{After: r.position, Last: last, Piece: piece, Rows: p.closed, Digest: p.digest}
		if piece > 0 || !final {
			id.Digest = crc32.ChecksumIEEE(p.text)
		}
		piece, total = piece+1, total+int64(id.Rows)
		return r.put(ctx, entry{id: id, final: final, total: total})
	}
	p.reset()
	err := r.selection.rows(ctx, r.position, last, 0, func(row []sqldb.Value, key sqldb.Value) error {
		if p.isFull() {
			if err := flush(false); err != nil {
				return err
			}
		}
		p.add(&r.encoder, row, key)
		return nil
	})
	if err != nil {
		return err
	}
	return flush(true)
}

// put passes on the first rows of the page.
func (r *source) put(ctx context.Context, e entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if stream := r.book.enter(e); stream != nil {
		p, now := &r.page, strconv.FormatInt(time.Now().UnixMilli(), 10)
		for next := int(stream.Safe()); next < e.id.Rows; {
			b := event.New(min(event.FullSize, len(p.text)+e.id.Rows))
			b.Range = event.Range{Stream: stream.ID(), From: int64(next)}
			b.SetCommonHeader(event.TimestampHeader, now)
			for ; next < e.id.Rows && (b.Len() == 0 || len(b.Slab())+len(p.body(p.rows[next])) < event.FullSize); next++ {
				b.SetOffset(b.Add(p.body(p.rows[next])), int64(next))
			}
			b.Range.To = int64(next)
			r.env.Out.Put(b)
		}
	}
	if e.final {
		r.position = e.id.Last
		r.audit.add(e.total, r.position)
	}
	return r.advance(false)
}
