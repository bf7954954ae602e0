package sql

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/javatime"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/sqldb"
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
	name   string
	origin origin
	header string
	path   jsontext.Path
	// field is the index of path in the mapping's query.
	field int
	// kind is known once the sink has connected.
	kind sqldb.Kind
}

// mapping makes a row of an event.
type mapping struct {
	dialect sqldb.Dialect
	zone    *time.Location
	columns []column
	query   jsontext.Query
	fields  []jsontext.Field
	// text holds the values that are not in a batch as they stand.
	text []byte
}

func readMapping(s *component.Settings, db *sqldb.Database) mapping {
	m := mapping{dialect: db.Dialect}
	names := s.Key("columns", "The columns to fill, parted by spaces or commas. The others get their defaults.").Required()
	index := func(name string) int {
		return slices.IndexFunc(m.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(names.Names(), " "), ",", " ")) {
		if index(name) >= 0 {
			names.Errorf("names %s twice; remove one", name)
		}
		c := column{name: name, origin: fromJSON, path: jsontext.Path{name}}
		if whole := origin(strings.ToLower(name)); whole == fromBody || whole == fromHeaders {
			c.origin = whole
		}
		m.columns = append(m.columns, c)
	}
	if names.IsSet() && len(m.columns) == 0 {
		names.Errorf("names no column; list at least one")
	}
	for _, key := range s.Keys("from.<column>", "Where the column's value is: `header:NAME`, `json:PATH` (as for the json interceptor), `body`, or `headers` "+
		"(all of them, as JSON). The default is the JSON field of the column's name, except for columns named `body` and `headers`.") {
		if i := index(key.Member()); i >= 0 {
			m.columns[i].readOrigin(key)
		} else {
			key.Errorf("%s is not among the columns; add it there", key.Member())
		}
	}
	for i := range m.columns {
		if c := &m.columns[i]; c.origin == fromJSON && c.path != nil {
			c.field = m.query.Add(c.path)
		}
	}
	m.fields = make([]jsontext.Field, m.query.Len())
	m.zone = cmp.Or(component.Parse(s.Key("timeZone", "The zone of dates that name none, and of columns that store none. "+
		"By default the URL's `serverTimezone`, or else the agent's."), "time zone", (*component.Key).Word, javatime.Zone), db.Zone)
	return m
}

func (c *column) readOrigin(key *component.Key) {
	text := key.Path()
	kind, name, _ := strings.Cut(text, ":")
	c.origin, name = origin(strings.ToLower(strings.TrimSpace(kind))), strings.TrimSpace(name)
	switch {
	case c.origin == fromJSON && name != "":
		var err error
		if c.path, err = jsontext.ParsePath(name); err != nil {
			key.Errorf("%v", err)
		}
	case c.origin == fromHeader && name != "":
		c.header = name
	case (c.origin == fromBody || c.origin == fromHeaders) && name == "":
	default:
		key.Errorf("%q is not a part of an event; write header:NAME, json:PATH, body or headers", text)
	}
}

// appendRow appends the values of event i, or nothing if it fails. They are valid until text is emptied.
func (m *mapping) appendRow(row []sqldb.Value, b *event.Batch, i int) ([]sqldb.Value, error) {
	if len(m.fields) > 0 {
		if err := m.query.Run(b.Body(i), m.fields); err != nil {
			return row, fmt.Errorf("the sink's columns ask for JSON fields: %w", err)
		}
	}
	start := len(row)
	for n := range m.columns {
		c := &m.columns[n]
		var value sqldb.Value
		if data, found := m.find(c, b, i); found {
			var ok bool
			if value, ok = m.convert(c.kind, data); !ok {
				return row[:start], fmt.Errorf("the value for the column %s is no time; give ISO 8601, or seconds or milliseconds since 1970", c.name)
			}
		}
		row = append(row, value)
	}
	return row, nil
}

func (m *mapping) find(c *column, b *event.Batch, i int) (data []byte, found bool) {
	start := len(m.text)
	switch c.origin {
	case fromBody:
		return b.Body(i), true
	case fromHeader:
		return b.Header(i, c.header)
	case fromHeaders:
		m.text = jsontext.AppendHeaders(m.text, b, i)
	default:
		field := m.fields[c.field]
		if !field.IsString() || c.kind == sqldb.JSON {
			return field, len(field) > 0
		}
		m.text = field.AppendText(m.text)
	}
	return m.text[start:], true
}

var textOne, textZero = []byte("1"), []byte("0")

// convert rewrites the few forms that logs have and databases do not read. The database judges the rest.
func (m *mapping) convert(kind sqldb.Kind, data []byte) (_ sqldb.Value, ok bool) {
	if kind == sqldb.Text || kind == sqldb.Binary {
		return sqldb.Value{Kind: kind, Data: data}, true
	}
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return sqldb.Value{}, true
	}
	switch kind {
	case sqldb.Integer:
		switch string(data) {
		case "true":
			data = textOne
		case "false":
			data = textZero
		default:
			data = bytes.TrimSuffix(data, []byte(".0"))
		}
	case sqldb.WallTime, sqldb.Instant:
		t, ok := sqldb.ParseTime(data, m.zone)
		if !ok {
			// MySQL would read other forms in the wrong zone, or make them null.
			return sqldb.Value{Kind: kind, Data: data}, kind != sqldb.Instant || m.dialect != sqldb.MySQL
		}
		if len(data) == len(time.DateOnly) && data[4] == '-' && kind == sqldb.WallTime {
			break
		}
		start := len(m.text)
		if kind == sqldb.WallTime {
			m.text = t.In(m.zone).AppendFormat(m.text, sqldb.WallLayout)
		} else if m.text = t.UTC().AppendFormat(m.text, sqldb.WallLayout); m.dialect == sqldb.PostgreSQL {
			m.text = append(m.text, 'Z')
		}
		data = m.text[start:]
	}
	return sqldb.Value{Kind: kind, Data: data}, true
}
