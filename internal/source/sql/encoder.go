package sql

import (
	"bytes"
	"encoding/base64"
	"time"

	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

// encoder makes a body of a row.
type encoder struct {
	csv, quoteAll bool
	// javaTimes writes times as java.sql.Timestamp does.
	javaTimes bool
	delimiter []byte
	charset   *charset.Encoder
	zone      *time.Location

	// names has each column's `"name":`.
	names [][]byte
	// absolute means that an Instant comes with its zone, or in UTC.
	absolute      bool
	field, inUTF8 []byte
}

func (e *encoder) setColumns(columns []sqldb.Column, absolute bool) {
	e.names, e.absolute = e.names[:0], absolute
	for _, c := range columns {
		e.names = append(e.names, append(jsontext.AppendString(nil, jsontext.AsUTF8([]byte(c.Name))), ':'))
	}
}

func (e *encoder) append(dst []byte, row []sqldb.Value) []byte {
	switch {
	case !e.csv:
		return e.appendJSON(dst, row)
	case e.charset == nil:
		return e.appendCSV(dst, row)
	}
	e.inUTF8 = e.appendCSV(e.inUTF8[:0], row)
	return e.charset.Append(dst, e.inUTF8)
}

func (e *encoder) appendJSON(dst []byte, row []sqldb.Value) []byte {
	dst = append(dst, '{')
	for i, value := range row {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch dst = append(dst, e.names[i]...); {
		case value.Kind == sqldb.Null:
			dst = append(dst, "null"...)
		case value.Kind == sqldb.Boolean, isNumber(value):
			dst = append(dst, value.Data...)
		case value.Kind == sqldb.JSON:
			dst = jsontext.AppendOnOneLine(dst, value.Data)
		default:
			dst = jsontext.AppendString(dst, jsontext.AsUTF8(e.text(value)))
		}
	}
	return append(dst, '}')
}

// isNumber is false for what JSON has no number for: NaN, infinity and leading zeros.
func isNumber(v sqldb.Value) bool {
	if v.Kind != sqldb.Integer && v.Kind != sqldb.Decimal && v.Kind != sqldb.Float {
		return false
	}
	digits := bytes.TrimPrefix(v.Data, []byte("-"))
	return len(digits) > 0 && ('1' <= digits[0] && digits[0] <= '9' || digits[0] == '0' && (len(digits) == 1 || digits[1] == '.'))
}

func (e *encoder) appendCSV(dst []byte, row []sqldb.Value) []byte {
	for i, value := range row {
		if i > 0 {
			dst = append(dst, e.delimiter...)
		}
		text := e.text(value)
		if !e.quoteAll && !bytes.Contains(text, e.delimiter) && !bytes.ContainsAny(text, "\"\r\n") {
			dst = append(dst, text...)
			continue
		}
		dst = append(dst, '"')
		for end := bytes.IndexByte(text, '"') + 1; end > 0; end = bytes.IndexByte(text, '"') + 1 {
			dst, text = append(append(dst, text[:end]...), '"'), text[end:]
		}
		dst = append(append(dst, text...), '"')
	}
	return dst
}

// text is valid until the next call.
func (e *encoder) text(v sqldb.Value) []byte {
	switch v.Kind {
	case sqldb.Binary:
		e.field = base64.StdEncoding.AppendEncode(e.field[:0], v.Data)
		return e.field
	case sqldb.WallTime, sqldb.Instant:
		convert := v.Kind == sqldb.Instant && e.absolute
		if len(v.Data) < len(time.DateTime) || !convert && !e.javaTimes {
			break
		}
		t, ok := sqldb.ParseTime(v.Data, time.UTC)
		if !ok {
			break // such as infinity
		}
		if convert {
			t = t.In(e.zone)
		}
		if !e.javaTimes {
			e.field = t.AppendFormat(e.field[:0], time.RFC3339Nano)
		} else if e.field = t.AppendFormat(e.field[:0], sqldb.WallLayout); t.Nanosecond() == 0 {
			e.field = append(e.field, ".0"...)
		}
		return e.field
	}
	return v.Data
}
