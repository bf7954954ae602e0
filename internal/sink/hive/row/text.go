package row

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/internal/orc"
)

// Layout is how LazySimpleSerDe, the SerDe of text tables, lays out a row.
type Layout struct {
	// separators has one for each level of nesting, from that between columns on.
	separators [8]byte
	null       string
	escape     byte
	escapes    bool
	// escapesLineEnds means that \n and \r stand for them.
	escapesLineEnds bool
	// special marks the bytes that text cannot hold as they are.
	special [256]bool
}

// NewLayout reads the properties of a table and its SerDe.
func NewLayout(schema *Type, properties map[string]string) (*Layout, error) {
	l := &Layout{separators: [8]byte{1, 2, 3, 4, 5, 6, 7, 8}, null: `\N`}
	for level, text := range []string{
		cmp.Or(properties["field.delim"], properties["serialization.format"]),
		cmp.Or(properties["collection.delim"], properties["colelction.delim"]), // Hive's spelling before version 3
		properties["mapkey.delim"],
	} {
		l.separators[level] = byteOf(text, l.separators[level])
	}
	if text, set := properties["serialization.null.format"]; set {
		l.null = text
	}
	if text, set := properties["escape.delim"]; set {
		l.escape, l.escapes = byteOf(text, '\\'), true
		l.special[l.escape] = true
		l.escapesLineEnds, _ = strconv.ParseBool(properties["serialization.escape.crlf"])
	}
	depth := levels(schema)
	if depth > len(l.separators) {
		return nil, fmt.Errorf("its columns nest so deep that text would need %d separators, and there are %d", depth, len(l.separators))
	}
	for _, c := range append([]byte("\r\n"), l.separators[:depth]...) {
		l.special[c] = true
	}
	return l, nil
}

// byteOf reads a separator as Hive does: a number is the byte's value.
func byteOf(text string, fallback byte) byte {
	if value, err := strconv.ParseInt(text, 10, 8); err == nil {
		return byte(value)
	}
	for _, r := range text {
		return byte(r)
	}
	return fallback
}

func levels(t *Type) (depth int) {
	for _, child := range t.Children {
		depth = max(depth, 1+levels(child))
	}
	if t.Kind == orc.Map {
		depth++
	}
	return depth
}

var errSpecial = errors.New("holds a separator or a line end, which this text table cannot store; " +
	"use Parquet or ORC, or for text columns give the table ESCAPED BY and serialization.escape.crlf")

// AppendLine appends a row as a line of a text file.
func (l *Layout) AppendLine(dst []byte, schema *Type, row []byte) ([]byte, error) {
	w := lineWriter{Layout: l, line: dst}
	w.Rest = row
	for i, t := range schema.Children {
		if w.value(t, 1); w.Err != nil {
			return dst, fmt.Errorf("the value for the column %s %w", schema.Names[i], w.Err)
		}
		w.line = append(w.line, l.separators[0])
	}
	w.line[len(w.line)-1] = '\n'
	return w.line, nil
}

type lineWriter struct {
	*Layout
	reader
	line []byte
}

// value splits its parts by the separator of level. Those before it are in use around it.
func (w *lineWriter) value(t *Type, level int) {
	if w.tag() == null {
		w.line = append(w.line, w.null...)
		return
	}
	start := len(w.line)
	switch t.Kind {
	case orc.Struct:
		for i, child := range t.Children {
			w.separate(i, level)
			w.value(child, level+1)
		}
	case orc.List:
		for i := 0; w.more(); i++ {
			w.separate(i, level)
			w.value(t.Children[0], level+1)
		}
	case orc.Map:
		for i := 0; w.more(); i++ {
			w.separate(i, level)
			w.value(t.Children[0], level+2)
			w.separate(1, level+1)
			w.value(t.Children[1], level+2)
		}
	default:
		w.scalar(t)
		w.protect(start, level, w.escapes && isText(t))
	}
}

func (w *lineWriter) separate(index, level int) {
	if index > 0 {
		w.line = append(w.line, w.separators[level])
	}
}

func (w *lineWriter) scalar(t *Type) {
	switch t.Kind {
	case orc.String, orc.Varchar, orc.Char:
		w.line = append(w.line, w.Bytes()...)
	case orc.Binary:
		w.line = base64.StdEncoding.AppendEncode(w.line, w.Bytes())
	case orc.Boolean:
		w.line = strconv.AppendBool(w.line, w.Long() != 0)
	case orc.Float, orc.Double:
		switch value := w.double(); {
		case math.IsInf(value, 1):
			w.line = append(w.line, "Infinity"...)
		case math.IsInf(value, -1):
			w.line = append(w.line, "-Infinity"...)
		default:
			w.line = strconv.AppendFloat(w.line, value, 'g', -1, floatBits(t))
		}
	case orc.Decimal:
		w.line = decimal{uint64(w.Long()), uint64(w.Long())}.appendText(w.line, t.Scale)
	case orc.Date:
		w.line = time.Unix(w.Long()*secondsPerDay, 0).UTC().AppendFormat(w.line, time.DateOnly)
	case orc.Timestamp:
		w.line = time.Unix(w.Long(), w.Long()).UTC().AppendFormat(w.line, time.DateTime+".999999999")
	default:
		w.line = strconv.AppendInt(w.line, w.Long(), 10)
	}
}

// protect escapes the scalar that ends the line, or fails if a reader would split it.
// Readers take escapes out of text only.
func (w *lineWriter) protect(start, level int, escapes bool) {
	special := &w.special
	plain := slices.IndexFunc(w.line[start:], func(c byte) bool { return special[c] })
	if plain < 0 {
		return
	}
	start += plain
	// The escaped copy is built behind the scalar, and then moved over it.
	plainEnd := len(w.line)
	for _, c := range w.line[start:] {
		splits := false
		for _, separator := range w.separators[:level] {
			splits = splits || c == separator
		}
		switch isLineEnd := c == '\n' || c == '\r'; {
		case isLineEnd && !w.escapesLineEnds, splits && !escapes:
			w.Fail(errSpecial)
		case c == '\n':
			w.line = append(w.line, w.escape, 'n')
		case c == '\r':
			w.line = append(w.line, w.escape, 'r')
		case splits, escapes && c == w.escape:
			w.line = append(w.line, w.escape, c)
		default:
			w.line = append(w.line, c)
		}
	}
	w.line = append(w.line[:start], w.line[plainEnd:]...)
}
