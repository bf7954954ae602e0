package format

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/parquet"
)

// origin is the part of an event that a column is taken from.
type origin string

const (
	fromBody    origin = "body"
	fromHeaders origin = "headers"
	fromHeader  origin = "header"
	fromJSON    origin = "json"
)

type column struct {
	parquet.Field
	origin origin
	header string
	path   jsontext.Path
	field  int // the path's index in the rows' query
}

func readColumns(s *component.Settings) *parquetRows {
	rows := new(parquetRows)
	names := s.Key("columns", "The names of the columns, in order.").Default("headers body")
	index := func(name string) int {
		return slices.IndexFunc(rows.columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
	}
	for _, name := range strings.Fields(strings.ReplaceAll(strings.Join(names.Names(), " "), ",", " ")) {
		if index(name) >= 0 {
			names.Errorf("names %s twice, and readers ignore letter case; rename one", name)
		}
		c := column{Field: parquet.Field{Name: name, Type: parquet.String}, origin: fromJSON, path: jsontext.Path{name}}
		if whole := origin(name); whole == fromBody || whole == fromHeaders {
			c.origin = whole
		}
		rows.columns = append(rows.columns, c)
	}
	if len(rows.columns) == 0 {
		names.Errorf("names no column; list at least one")
	}
	eachColumn := func(pattern, doc string, read func(*component.Key, *column)) {
		for _, key := range s.Keys(pattern, doc) {
			if i := index(key.Member()); i >= 0 {
				read(key, &rows.columns[i])
			} else {
				key.Errorf("%s is not a column; add it to the serializer's columns", key.Member())
			}
		}
	}
	eachColumn("from.<column>", "Where the column's value is: `header:NAME`, `json:PATH` (field names joined by dots), `body`, or `headers` "+
		"(all of them, as JSON). The default is the JSON field of the column's name, except for columns named `body` and `headers`.", readOrigin)
	eachColumn("type.<column>", "The column's type: `string` (the default), `binary`, `long`, `double`, `boolean`, or `timestamp` "+
		"(from milliseconds since 1970 or RFC 3339).", func(key *component.Key, c *column) {
		c.Type = parquet.Type(key.Choice(string(parquet.String), string(parquet.Binary), string(parquet.Long),
			string(parquet.Double), string(parquet.Boolean), string(parquet.Timestamp)))
	})
	for i := range rows.columns {
		if c := &rows.columns[i]; c.origin == fromJSON {
			c.field = rows.query.Add(c.path)
		}
	}
	return rows
}

func readOrigin(key *component.Key, c *column) {
	text := key.Path()
	kind, path, _ := strings.Cut(text, ":")
	c.origin, path = origin(strings.ToLower(strings.TrimSpace(kind))), strings.TrimSpace(path)
	switch {
	case c.origin == fromJSON && path != "":
		c.path = strings.Split(path, ".")
	case c.origin == fromHeader && path != "":
		c.header = path
	case (c.origin == fromBody || c.origin == fromHeaders) && path == "":
	default:
		key.Errorf("%q is not a part of an event; write header:NAME, json:PATH, body or headers", text)
	}
}

// rowScratch is the memory that the rows of one call share.
type rowScratch struct {
	// headers has the event's headers as JSON, once a column has asked.
	row, headers, text *buffer
	fields             []jsontext.Field
}

// find returns text that is valid until the next call.
func (c *column) find(b *event.Batch, i int, s *rowScratch) (text []byte, found bool) {
	switch c.origin {
	case fromBody:
		return b.Body(i), true
	case fromHeaders:
		if len(s.headers.data) == 0 {
			s.headers.data = jsontext.AppendHeaders(s.headers.data, b, i)
		}
		return s.headers.data, true
	case fromHeader:
		return b.Header(i, c.header)
	}
	field := s.fields[c.field]
	s.text.data = field.AppendText(s.text.data[:0])
	return s.text.data, len(field) > 0
}

// appendValue appends the column's field of a row in the log.
func (c *column) appendValue(dst []byte, text string, found bool) (_ []byte, fits bool) {
	isText := c.Type == parquet.String || c.Type == parquet.Binary
	if !isText {
		text = strings.TrimSpace(text)
	}
	if !found || !isText && text == "" {
		return append(dst, branchNull), true
	}
	dst = append(dst, branchValue)
	switch c.Type {
	case parquet.Long:
		value, ok := parseLong(text)
		return avrobin.AppendLong(dst, value), ok
	case parquet.Timestamp:
		if len(text) > 10 && text[10] == 'T' {
			value, err := time.Parse(time.RFC3339, text)
			return avrobin.AppendLong(dst, value.UnixMilli()), err == nil
		}
		// Readers fail on the whole file if a time is out of their range.
		const year1, year10000 = -62135596800000, 253402300800000
		value, ok := parseLong(text)
		return avrobin.AppendLong(dst, value), ok && value >= year1 && value < year10000
	case parquet.Double:
		value, err := strconv.ParseFloat(text, 64)
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(value)), err == nil
	case parquet.Boolean:
		value, err := strconv.ParseBool(text)
		if value {
			return append(dst, 1), true
		}
		return append(dst, 0), err == nil
	}
	return avrobin.AppendBytes(dst, text), c.Type == parquet.Binary || utf8.ValidString(text)
}

// parseLong also takes 200.0, as some programs write whole numbers in JSON.
func parseLong(text string) (int64, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	value, err := strconv.ParseInt(whole, 10, 64)
	return value, err == nil && strings.Trim(fraction, "0") == ""
}

func (c *column) misfit() error {
	if c.Type == parquet.String {
		return fmt.Errorf("the value for the Parquet column %s is not UTF-8; set the source's charset, or the serializer's type.%[1]s = binary", c.Name)
	}
	return fmt.Errorf("the value for the Parquet column %s is not a %s", c.Name, c.Type)
}
