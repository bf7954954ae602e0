package charset

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// Policy says what becomes of bytes that are no text in their charset.
type Policy int

const (
	// Keep passes bad UTF-8 through unchanged. In other charsets it is Replace.
	Keep Policy = iota
	// Replace writes U+FFFD.
	Replace
	// Ignore leaves the bytes out.
	Ignore
	// Fail stops at them.
	Fail
)

const replacement = "\uFFFD"

// Decoder converts whole pieces of text to UTF-8. It is not safe for concurrent use.
type Decoder struct {
	Charset
	policy      Policy
	transformer transform.Transformer
	pairs       *pairTable // or nil
	// ownReplacement is U+FFFD in the charset, if it has that character.
	ownReplacement string
	scratch        []byte
}

// NewDecoder returns a decoder from c.
func (c Charset) NewDecoder(policy Policy) *Decoder {
	d := &Decoder{Charset: c, policy: policy}
	if !c.IsUTF8() {
		d.transformer, d.pairs = c.encoding.NewDecoder(), pairTableOf(c)
		d.ownReplacement, _ = c.encoding.NewEncoder().String(replacement)
	}
	return d
}

// PassesAll reports whether decoding leaves any text as it is.
func (d *Decoder) PassesAll() bool { return d.IsUTF8() && d.policy == Keep }

// Unchanged reports whether decoding text would give the same bytes.
func (d *Decoder) Unchanged(text []byte) bool {
	if d.IsUTF8() {
		return d.PassesAll() || utf8.Valid(text)
	}
	return d.lf == "\n" && asciiPrefix(text) == len(text)
}

const (
	word     = 8
	highBits = 0x8080808080808080
)

func startsWithASCIIWord(text []byte) bool {
	return len(text) >= word && binary.LittleEndian.Uint64(text)&highBits == 0
}

// asciiPrefix returns how many bytes at the start of text are ASCII.
func asciiPrefix(text []byte) (n int) {
	for startsWithASCIIWord(text[n:]) {
		n += word
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// Append appends text to dst as UTF-8. Under Fail, bad is the index in text of the first
// byte that could not be decoded. Otherwise it is -1.
func (d *Decoder) Append(dst, text []byte) (out []byte, bad int) {
	switch {
	case d.pairs != nil:
		whole, rest := d.pairs.append(dst, text)
		if len(rest) == 0 {
			return whole, -1
		}
		if out, bad = d.appendByLibrary(whole, rest); bad >= 0 {
			return dst, len(text) - len(rest) + bad
		}
		return out, -1
	case d.Unchanged(text):
		return append(dst, text...), -1
	case d.IsUTF8():
		return d.appendUTF8(dst, text)
	}
	return d.appendByLibrary(dst, text)
}

func (d *Decoder) appendByLibrary(dst, text []byte) (out []byte, bad int) {
	start := len(dst)
	dst = d.decodeAroundASCII(dst, text)
	if d.policy == Keep || d.policy == Replace {
		return dst, -1
	}
	// The library replaces bad bytes silently. Decoding up to each U+FFFD once more finds
	// the bytes that it came from.
	decoded, kept, at := dst[start:], start, 0
	for {
		i := bytes.Index(decoded, []byte(replacement))
		if i < 0 {
			return append(dst[:kept], decoded...), -1
		}
		at += d.sourceSize(text[at:], i)
		size := d.sourceSize(text[at:], len(replacement))
		good := i
		if d.ownReplacement != "" && string(text[at:at+size]) == d.ownReplacement {
			good += len(replacement)
		} else if d.policy == Fail {
			return dst[:start], at
		}
		kept += copy(dst[kept:], decoded[:good])
		decoded, at = decoded[i+len(replacement):], at+size
	}
}

func (d *Decoder) appendUTF8(dst, text []byte) (out []byte, bad int) {
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		switch {
		case r != utf8.RuneError || size > 1:
			dst = append(dst, text[at:at+size]...)
		case d.policy == Fail:
			return dst, at
		case d.policy == Replace:
			dst = append(dst, replacement...)
		}
		at += size
	}
	return dst, -1
}

// decodeAroundASCII copies the stretches of ASCII that make up most of a log, on which the
// library is slow. A character may end in an ASCII byte, but never in a word of them.
func (d *Decoder) decodeAroundASCII(dst, text []byte) []byte {
	if d.lf != "\n" {
		dst, _ = d.decode(dst, text, true)
		return dst
	}
	for {
		plain := asciiPrefix(text)
		if dst, text = append(dst, text[:plain]...), text[plain:]; len(text) == 0 {
			return dst
		}
		end := word
		for end < len(text) && !startsWithASCIIWord(text[end:]) {
			end += word
		}
		end = min(end+word, len(text))
		dst, _ = d.decode(dst, text[:end], true)
		text = text[end:]
	}
}

// decode appends text's whole characters to dst, and returns how many bytes they took.
func (d *Decoder) decode(dst, text []byte, atEnd bool) (out []byte, used int) {
	dst = slices.Grow(dst, 3*len(text)+utf8.UTFMax)
	d.transformer.Reset()
	made, used, _ := d.transformer.Transform(dst[len(dst):cap(dst)], text, atEnd)
	return dst[:len(dst)+made], used
}

// sourceSize returns how many bytes of text make its first n decoded bytes.
func (d *Decoder) sourceSize(text []byte, n int) int {
	d.scratch = slices.Grow(d.scratch[:0], n)
	d.transformer.Reset()
	_, used, _ := d.transformer.Transform(d.scratch[:n], text, true)
	return used
}

// Fit returns the size of the longest start of text that ends between characters and
// has at most maxBytes bytes and, unless that is 0, maxChars characters. Like Java it
// counts two for a character beyond U+FFFF. At least one character always fits.
func (d *Decoder) Fit(text []byte, maxBytes, maxChars int) int {
	if maxChars > 0 {
		maxBytes = min(maxBytes, maxChars*utf8.UTFMax)
	}
	size := min(len(text), maxBytes)
	if d.IsUTF8() {
		for back := 0; size < len(text) && back < min(utf8.UTFMax, size+1); back++ {
			if utf8.RuneStart(text[size-back]) {
				size -= back
				break
			}
		}
		if size = fitChars(text[:size], maxChars); size == 0 {
			_, size = utf8.DecodeRune(text)
		}
		return size
	}
	d.scratch, size = d.decode(d.scratch[:0], text[:size], size == len(text))
	if fitting := fitChars(d.scratch, maxChars); fitting < len(d.scratch) {
		size = d.sourceSize(text, fitting)
	}
	for room := 1; size == 0 && len(text) > 0; room++ {
		size = d.sourceSize(text, room)
	}
	return size
}

func fitChars(text []byte, maxChars int) int {
	if maxChars == 0 || len(text) <= maxChars {
		return len(text)
	}
	at := 0
	for at < len(text) {
		r, size := utf8.DecodeRune(text[at:])
		if maxChars -= utf16.RuneLen(r); maxChars < 0 {
			break
		}
		at += size
	}
	return at
}

// Encoder converts whole pieces of UTF-8 text. It is not safe for concurrent use.
type Encoder struct {
	transformer transform.Transformer // nil for UTF-8
	mark        []byte
}

// NewEncoder returns an encoder into c.
func (c Charset) NewEncoder() *Encoder {
	if c.IsUTF8() {
		return &Encoder{}
	}
	e := &Encoder{transformer: c.encoding.NewEncoder()}
	if c.marked && c.Unit() == 2 {
		e.mark = []byte{0xfe, 0xff}
	}
	return e
}

// Append appends text to dst as Java's String.getBytes would: with a question mark for
// a character that the charset lacks, and a byte order mark in plain UTF-16.
func (e *Encoder) Append(dst, text []byte) []byte {
	if e.transformer == nil || len(text) == 0 {
		return append(dst, text...)
	}
	dst = append(dst, e.mark...)
	for {
		var used int
		var err error
		if dst, used, err = transform.Append(e.transformer, dst, text); err == nil {
			return dst
		}
		_, size := utf8.DecodeRune(text[used:])
		text = text[used+size:]
		dst, _, _ = transform.Append(e.transformer, dst, []byte{'?'})
	}
}
