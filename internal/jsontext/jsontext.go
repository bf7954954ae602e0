// Package jsontext checks a JSON text and picks fields out of it in one pass, without
// allocating. That takes half the time of a check and a search for each field.
package jsontext

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// maxDepth bounds the scanner's recursion.
const maxDepth = 1000

var errInvalid = errors.New("the text is not a JSON object or array, or is nested more than 1,000 deep")

// Query is a list of paths. The zero Query only checks a text.
type Query struct {
	root  node
	paths int
}

// node is a step that one or more paths take.
type node struct {
	name     string
	index    int   // the name as a number, or -1
	ends     []int // the paths that end here
	children []*node
}

// Add appends a path and returns its index.
func (q *Query) Add(path Path) int {
	at := &q.root
	for _, name := range path {
		next := at.member(name)
		if next == nil {
			next = &node{name: name, index: -1}
			if index, err := strconv.ParseUint(name, 10, 31); err == nil {
				next.index = int(index)
			}
			at.children = append(at.children, next)
		}
		at = next
	}
	at.ends = append(at.ends, q.paths)
	q.paths++
	return q.paths - 1
}

// Len returns the number of paths.
func (q *Query) Len() int { return q.paths }

func (n *node) member(name string) *node {
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (n *node) item(index int) *node {
	for _, child := range n.children {
		if child.index == index {
			return child
		}
	}
	return nil
}

// Run checks that text is an object or an array, after any byte order mark, and stores the
// field of each path in fields. If a name occurs twice in an object, the last one counts.
func (q *Query) Run(text []byte, fields []Field) error {
	clear(fields)
	s := scanner{text, fields}
	start := 0
	if strings.HasPrefix(View(text), "\ufeff") {
		start = len("\ufeff")
	}
	if start = s.skipSpace(start); s.at(start) != '{' && s.at(start) != '[' {
		return errInvalid
	}
	if end := s.value(start, &q.root, 0); end == bad || s.skipSpace(end) != len(text) {
		return errInvalid
	}
	return nil
}

// Field is a value as it is written. It is empty if the value is absent or null.
type Field []byte

// IsString reports whether the field is a string.
func (f Field) IsString() bool { return len(f) > 0 && f[0] == '"' }

// AppendText appends a string without its quotes and escapes, and any other value as it
// is written, so that a long number keeps its digits.
func (f Field) AppendText(dst []byte) []byte {
	if !f.IsString() {
		return append(dst, f...)
	}
	for rest := View(f[1 : len(f)-1]); ; {
		plain, escape, found := strings.Cut(rest, `\`)
		if dst = append(dst, plain...); !found {
			return dst
		}
		if escape[0] != 'u' {
			dst, rest = append(dst, unescaped[strings.IndexByte(escaped, escape[0])]), escape[1:]
			continue
		}
		r := hexRune(escape[1:5])
		if rest = escape[5:]; strings.HasPrefix(rest, `\u`) {
			if pair := utf16.DecodeRune(r, hexRune(rest[2:6])); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

const escaped, unescaped = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// hexRune returns -1 if digits are not hexadecimal.
func hexRune(digits string) rune {
	value, err := strconv.ParseUint(digits, 16, 16)
	if err != nil {
		return -1
	}
	return rune(value)
}

// View returns data as a string without copying it. The string, and all that is cut
// from it, is valid only while data does not change.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Bytes is the reverse of View. Its result must not be changed.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
