package sql

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

// An identity is its magic, then JSON.
const cursorMagic, pageMagic = "MRSQLC1", "MRSQLP1"

func encodeIdentity[T cursor | pageID](magic string, value *T) []byte {
	text, _ := json.Marshal(value) // strings and numbers cannot fail
	return append([]byte(magic), text...)
}

func decodeIdentity[T cursor | pageID](magic string, identity []byte, value *T) bool {
	text, ok := bytes.CutPrefix(identity, []byte(magic))
	return ok && json.Unmarshal(text, value) == nil
}

// position is a value of the increasing column. The zero position is before all rows.
type position struct {
	Value string
	Kind  sqldb.Kind
}

func positionOf(v sqldb.Value) position { return position{string(v.Data), v.Kind} }

func (p position) isStart() bool { return p.Kind == sqldb.Null }

// cursor says that all rows up to After are safe.
type cursor struct {
	Subject string
	// Start is what the user gave to start at. Column is empty until After has been worked out from that.
	Start, Column string
	After         position
	// Rows counts the rows up to After, for the status file.
	Rows         int64
	InStatusFile bool
}

func (c *config) cursorAt(start string) *cursor {
	at := &cursor{Subject: c.subject(), Start: start}
	if c.countsRows() {
		at.Rows, _ = strconv.ParseInt(start, 10, 64) // checkIndex has seen it
	}
	return at
}

func (c *config) countsRows() bool { return c.status != nil && c.query == "" }

func (c *config) accepts(saved *cursor) bool {
	return saved.Subject == c.subject() && (c.column == "" || saved.Column == "" || strings.EqualFold(c.column, saved.Column))
}

// pageID describes the rows in (After, Last], or one piece of them. Each page is a stream of
// its own, in which a row's offset is its number. A table can change, so a page that is read
// again counts as the same stream only if its id, with the digest, comes out the same.
type pageID struct {
	After, Last position
	Piece, Rows int
	Digest      uint32
}

// entry is a page that has been put and is not known to be safe.
type entry struct {
	id pageID
	// stream is nil for a page without rows.
	stream component.Stream
	// final means that no piece follows, and then total counts the rows of all pieces.
	final bool
	total int64
}

// book keeps the source's state in its table of streams.
type book struct {
	streams component.Streams
	cursor  *cursor
	// holder is the stream, with no events, whose identity is the cursor.
	holder component.Stream
	// saved are the pages of an earlier run that have not been read again.
	saved   map[pageID]component.Stream
	pending []entry
}

var errState = errors.New("the saved position needs a newer Millrace")

// openBook returns a book whose cursor is nil if there is none.
func openBook(streams component.Streams) (*book, error) {
	b := &book{streams: streams, saved: map[pageID]component.Stream{}}
	for _, stream := range streams.Saved() {
		var at cursor
		var id pageID
		switch identity := stream.Identity(); {
		case decodeIdentity(cursorMagic, identity, &at):
			b.cursor, b.holder = &at, stream
		case decodeIdentity(pageMagic, identity, &id):
			b.saved[id] = stream
		case bytes.HasPrefix(identity, []byte("MRSQL")):
			return nil, errState
		default:
			stream.Abandon() // a source of another type had this name
		}
	}
	return b, nil
}

func (b *book) storeCursor() {
	if identity := encodeIdentity(cursorMagic, b.cursor); b.holder == nil {
		b.holder = b.streams.Add(identity, 0)
	} else {
		b.holder.SetIdentity(identity)
	}
}

// savedEnd returns where a saved page that starts after a position ends.
func (b *book) savedEnd(after position) (last position, found bool) {
	for id := range b.saved {
		if id.After == after && id.Last != after {
			return id.Last, true
		}
	}
	return last, false
}

// dropSaved gives up the saved pages, and reports whether any had been delivered in part.
func (b *book) dropSaved() (partly bool) {
	for id, stream := range b.saved {
		partly = partly || stream.Safe() > 0
		if delete(b.saved, id); stream.Safe() >= int64(id.Rows) {
			stream.Forget()
		} else {
			stream.Abandon()
		}
	}
	return partly
}

// enter returns the stream to put a page in, or nil if there is nothing to put.
func (b *book) enter(e entry) component.Stream {
	for _, put := range b.pending {
		if put.id == e.id && !e.final {
			return nil // a query broke off after this piece
		}
	}
	if e.stream = b.saved[e.id]; e.stream != nil {
		delete(b.saved, e.id)
	} else if e.id.Rows > 0 {
		e.stream = b.streams.Add(encodeIdentity(pageMagic, &e.id), 0)
	}
	b.pending = append(b.pending, e)
	return e.stream
}

// advance moves the cursor past the pages that are safe, and reports whether it moved.
func (b *book) advance() bool {
	done := 0
	for i, e := range b.pending {
		if e.stream != nil && e.stream.Safe() < int64(e.id.Rows) {
			break
		}
		if e.final {
			b.cursor.After, b.cursor.Rows, done = e.id.Last, b.cursor.Rows+e.total, i+1
		}
	}
	if done == 0 {
		return false
	}
	b.storeCursor()
	for _, e := range b.pending[:done] {
		if e.stream != nil {
			e.stream.Forget()
		}
	}
	b.pending = b.pending[done:]
	return true
}
