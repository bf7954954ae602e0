// Package lines cuts a stream of bytes into events, a batch at a time.
//
// The bytes at an offset always give the same event, however the reads fell. Offsets
// count the stream's own bytes, also when its text is converted to UTF-8.
package lines

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/charset"
)

const (
	// LargestLimit is the most that a user's limit on a line can come to, in bytes.
	LargestLimit = 512 << 20
	smallRead    = 4 << 10
	// margin is room for a character and a CR past a limit, which shows that a line whose
	// end has not come yet is too long.
	margin = 2 * utf8.UTFMax
)

// Options say how to read lines. The zero Options pass bytes through unchecked.
type Options struct {
	Charset  charset.Charset
	BadBytes charset.Policy
	// MaxBytes limits a line, without its end. The default is event.MaxBody.
	MaxBytes int
	// MaxChars, if set, limits a line in Java's characters. It replaces that default.
	MaxChars int
}

// DecodeError is Read's error under charset.Fail.
type DecodeError struct {
	Charset charset.Charset
	Offset  int64
	Byte    byte
}

func (e *DecodeError) Error() string {
	return fmt.Sprintf("byte 0x%02X at offset %d is not %s text", e.Byte, e.Offset, e.Charset)
}

// Reader makes an event of each line, without its LF or CRLF and without a byte order
// mark. It splits a line past the limit and numbers the parts in event.SplitHeader.
//
// Each batch's Range has From and To, and starts where the last one ended; a caller that
// reads a stream fills in Range.Stream. A batch may account for bytes and hold no event.
// Between calls a Reader keeps only the unfinished line.
type Reader struct {
	options Options
	decoder *charset.Decoder
	// Lines up to surelyFits bytes are within the limits; those past surelyLong are not.
	surelyFits, surelyLong int

	offset  int64  // of held
	held    []byte // the start of a line
	stalled bool   // held is long and the last read did not end it
	parts   int    // how many parts of the current line have gone
	flushed bool   // the start of the current line went as a line of its own
	size    int    // of the next read
	busy    bool   // the last read was large, and got all that it asked for
	growth  int    // by how many percent the next text may grow when it is converted
	decoded []byte // scratch
}

// NewReader returns a Reader at the start of a stream.
func NewReader(options Options) *Reader {
	options.MaxChars = min(options.MaxChars, LargestLimit/utf8.UTFMax)
	options.MaxBytes = min(cmp.Or(options.MaxBytes, options.MaxChars*utf8.UTFMax, event.MaxBody), LargestLimit)
	return &Reader{
		options: options, decoder: options.Charset.NewDecoder(options.BadBytes), size: smallRead,
		surelyFits: min(options.MaxBytes, cmp.Or(options.MaxChars, options.MaxBytes)),
		surelyLong: min(options.MaxBytes, cmp.Or(options.MaxChars*utf8.UTFMax, options.MaxBytes)) + margin,
	}
}

// Offset returns how far the batches so far reach.
func (r *Reader) Offset() int64 { return r.offset }

// Held returns how many bytes past Offset have been read and wait for their line's end.
func (r *Reader) Held() int { return len(r.held) }

// Splitting reports whether parts of a line have gone, and its last part has not.
func (r *Reader) Splitting() bool { return r.parts > 0 }

// Unit returns the size of the text's code unit. A Flush that more text may follow must
// come at a multiple of it.
func (r *Reader) Unit() int { return r.decoder.Unit() }

// Expect says how many bytes are waiting. Without it, reads grow and shrink with the flow.
func (r *Reader) Expect(waiting int64) { r.size = int(min(max(waiting, 1), event.FullSize)) }

// Read reads from source once, straight into a new batch, and returns the lines that this
// completed, or nil. It may return a batch together with source's error. After a
// DecodeError, which comes with the lines before the bad one, the Reader is spent.
func (r *Reader) Read(source io.Reader) (*event.Batch, error) {
	var b *event.Batch
	var n int
	var err error
	if held := len(r.held); r.stalled {
		// Copying a long line to a new slab after every read would take quadratic time.
		r.held = slices.Grow(r.held, r.size)
		n, err = r.read(source, r.held[held:held+r.size])
		r.held = r.held[:held+n]
		if len(r.held) <= r.surelyLong && r.decoder.IndexLF(r.held[held-held%r.Unit():]) < 0 {
			return nil, err
		}
		b, n = r.slab(0), len(r.held)
	} else {
		b = r.slab(r.size)
		n, err = r.read(source, r.room(b)[held:])
		if n == 0 {
			b.Release()
			return nil, err
		}
		n += held
	}
	b, cutErr := r.cut(b, b.Spare(0)[:n], false)
	return b, cmp.Or(cutErr, err)
}

// Flush returns what is held as a last line, or nil. If more of that line follows, it
// becomes another event.
func (r *Reader) Flush() (*event.Batch, error) {
	if len(r.held) == 0 {
		return nil, nil
	}
	b := r.slab(1)
	return r.cut(b, b.Spare(0)[:len(r.held)], true)
}

// slab returns a batch whose spare part starts with what is held, and has room after it.
func (r *Reader) slab(room int) *event.Batch {
	size := len(r.held) + room
	if len(r.held) < event.FullSize/2 {
		size = min(size, event.FullSize)
	}
	b := event.New(size)
	b.Range.From, b.Range.To = r.offset, r.offset
	copy(b.Spare(size), r.held)
	return b
}

// room returns the part of b's slab to fill. Text that grows when it is converted should
// still fit a slab of the usual size.
func (r *Reader) room(b *event.Batch) []byte {
	spare := b.Spare(0)
	if r.growth == 0 || len(r.held) >= event.FullSize/4 {
		return spare
	}
	return spare[:min(len(spare), event.FullSize*100/(100+r.growth))]
}

func (r *Reader) read(source io.Reader, into []byte) (int, error) {
	n, err := source.Read(into)
	if r.busy = n == len(into) && n >= event.FullSize/4; n == len(into) {
		r.size = min(4*max(r.size, smallRead), event.FullSize)
	} else if n < r.size/4 {
		r.size = max(r.size/2, smallRead)
	}
	return n, err
}

// cut makes events of text, which is the start of b's spare part, and holds the rest.
func (r *Reader) cut(b *event.Batch, text []byte, atEnd bool) (*event.Batch, error) {
	mark := 0
	if r.offset == 0 {
		if !atEnd && charset.NeedsMore(text) {
			r.held = append(r.held[:0], text...)
			b.Release()
			return nil, nil
		}
		mark = r.sniff(text)
	}
	var used int
	var err error
	out := b
	asIs := r.decoder.PassesAll() || r.decoder.Unchanged(r.withoutUnfinished(text, atEnd))
	if asIs && mark == 0 && !atEnd && r.parts == 0 && !r.flushed && len(text) <= r.surelyFits {
		used = b.AddLines(len(text))
	} else {
		if !asIs {
			out = event.New(len(text) + len(text)/100*r.growth)
			out.Range = b.Range
			defer b.Release()
		}
		used, err = r.cutEach(out, text, mark, atEnd, asIs)
		out.Range.To += int64(used)
	}
	if r.growth = 0; !asIs && used > 0 && len(out.Slab()) >= used {
		const leeway, most = 5, 200
		r.growth = min(int(100*int64(len(out.Slab())-used)/int64(used))+leeway, most)
	}
	r.offset += int64(used)
	// A busy reader will need its buffers again at once. Quiet ones can be many.
	spare := 4 * smallRead
	if r.busy && !atEnd {
		spare = 2 * event.FullSize
	}
	if cap(r.held) > max(4*(len(text)-used), spare) {
		r.held = nil
	}
	if cap(r.decoded) > spare {
		r.decoded = nil
	}
	r.held = append(r.held[:0], text[used:]...)
	r.stalled = used == 0 && len(r.held) >= smallRead
	if used == 0 {
		out.Release()
		return nil, err
	}
	return out, err
}

// withoutUnfinished leaves out of text a last line that will only be held, since half a
// character at its end is no reason to decode the rest.
func (r *Reader) withoutUnfinished(text []byte, atEnd bool) []byte {
	if end := bytes.LastIndexByte(text, '\n') + 1; !atEnd && len(text)-end <= r.surelyLong {
		return text[:end]
	}
	return text
}

func (r *Reader) sniff(head []byte) (mark int) {
	actual, mark := r.options.Charset.Sniff(head)
	if mark > 0 {
		r.decoder = actual.NewDecoder(r.options.BadBytes)
	}
	return mark
}

// cutEach handles all that Batch.AddLines does not: marks, limits and other charsets.
// If asIs, text lies in b's slab and needs no decoding.
func (r *Reader) cutEach(b *event.Batch, text []byte, mark int, atEnd, asIs bool) (used int, err error) {
	if asIs {
		defer func() { b.Use(used) }()
	}
	for at := mark; at < len(text); at = used {
		line, next, whole := text[at:], len(text), atEnd
		if i := r.decoder.IndexLF(line); i >= 0 {
			line, next, whole = line[:i], at+i+r.Unit(), true
		}
		if whole {
			line = r.decoder.TrimCR(line)
		}
		for whole || len(line) > r.surelyLong {
			size := len(line)
			if size > r.surelyFits {
				size = r.decoder.Fit(line, r.options.MaxBytes, r.options.MaxChars)
			}
			// The end of a line that was flushed is not an empty line.
			if size > 0 || !r.flushed {
				if err := r.add(b, text, at, at+size, asIs); err != nil {
					return used, err
				}
				b.SetOffset(b.Len()-1, r.offset+int64(used))
			}
			if r.flushed = false; r.parts > 0 || size < len(line) {
				r.parts++
				numberPart(b, r.parts)
			}
			if at, line = at+size, line[size:]; len(line) == 0 {
				break
			}
			used = at
		}
		if !whole {
			return used, nil
		}
		r.parts, used = 0, next
	}
	if atEnd {
		r.flushed, used = len(text) > mark, len(text)
	}
	return used, nil
}

func (r *Reader) add(b *event.Batch, text []byte, from, to int, asIs bool) error {
	if asIs {
		b.AddSpan(from, to)
		return nil
	}
	body, bad := r.decoder.Append(r.decoded[:0], text[from:to])
	if r.decoded = body; bad >= 0 {
		return &DecodeError{r.decoder.Charset, r.offset + int64(from+bad), text[from+bad]}
	}
	b.Add(body)
	return nil
}

func numberPart(b *event.Batch, part int) {
	var digits [20]byte
	b.SetHeader(b.Len()-1, event.SplitHeader, strconv.AppendInt(digits[:0], int64(part), 10))
}
