// Package columnmap says which part of an event each column of a row is taken from.
package columnmap

import (
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

// Origin is a part of an event.
type Origin string

// The origins, as users write them.
const (
	Body    Origin = "body"
	Headers Origin = "headers"
	Header  Origin = "header"
	JSON    Origin = "json"
)

// Column has a name, and knows where its value is.
type Column struct {
	Name string
	From Origin

	header string
	// The first of paths that leads to a value counts. They start at field in the map's query.
	paths []jsontext.Path
	field int
}

// Map is the columns of a row. It is safe for concurrent use.
type Map struct {
	Columns []Column
	query   jsontext.Query
}

// Read takes the columns from names, and declares the keys from.<column>.
func Read(s *component.Settings, names *component.Key) *Map {
	m := new(Map)
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(names.Names(), " "), ",", " ")) {
		if m.index(name) >= 0 {
			names.Errorf("names %s twice, as letter case is ignored; rename or remove one", name)
		}
		c := Column{Name: name, From: JSON, paths: []jsontext.Path{{name}}}
		if whole := Origin(name); whole == Body || whole == Headers {
			c.From = whole
		}
		m.Columns = append(m.Columns, c)
	}
	if names.IsSet() && len(m.Columns) == 0 {
		names.Errorf("names no column; list at least one")
	}
	m.EachKey(s, "from.<column>", "Where the column's value is: `header:NAME`, `json:PATH` (as for the json interceptor), `body`, or `headers` "+
		"(all of them, as JSON). The default is the JSON field of the column's name, except for columns named `body` and `headers`.",
		func(key *component.Key, column int) { m.Columns[column].readOrigin(key) })
	for i := range m.Columns {
		if c := &m.Columns[i]; c.From == JSON {
			c.field = m.query.Len()
			for _, path := range c.paths {
				m.query.Add(path)
			}
		}
	}
	return m
}

func (m *Map) index(name string) int {
	return slices.IndexFunc(m.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// EachKey declares keys that end in a column's name, and gives read each with its column's index.
func (m *Map) EachKey(s *component.Settings, pattern, doc string, read func(key *component.Key, column int)) {
	for _, key := range s.Keys(pattern, doc) {
		if i := m.index(key.Member()); i >= 0 {
			read(key, i)
		} else {
			key.Errorf("%s is not among the columns; add it to them", key.Member())
		}
	}
}

func (c *Column) readOrigin(key *component.Key) {
	text := key.Path()
	kind, name, _ := strings.Cut(text, ":")
	c.From, name = Origin(strings.ToLower(strings.TrimSpace(kind))), strings.TrimSpace(name)
	switch {
	case c.From == JSON && name != "":
		path, err := jsontext.ParsePath(name)
		if err != nil {
			key.Errorf("%v", err)
		}
		// A field may really be named ids[0], and configurations rely on finding it so.
		if c.paths = []jsontext.Path{strings.Split(name, ".")}; !slices.Equal(path, c.paths[0]) {
			c.paths = append(c.paths, path)
		}
	case c.From == Header && name != "":
		c.header = name
	case (c.From == Body || c.From == Headers) && name == "":
	default:
		key.Errorf("%q is not a part of an event; write header:NAME, json:PATH, body or headers", text)
	}
}

// Fields are what the columns want of one body.
type Fields []jsontext.Field

// NewFields returns room for Scan.
func (m *Map) NewFields() Fields { return make(Fields, m.query.Len()) }

// Scan fills fields. It fails if a column needs one and the body is not JSON.
func (m *Map) Scan(body []byte, fields Fields) error {
	if len(fields) == 0 {
		return nil
	}
	return m.query.Run(body, fields)
}

// Field returns the value of a column from JSON as it is written.
func (c *Column) Field(fields Fields) jsontext.Field {
	for _, field := range fields[c.field:][:len(c.paths)] {
		if len(field) > 0 {
			return field
		}
	}
	return nil
}

// Find returns the value for event i, whose body has been scanned. A value that is not in the
// batch as it stands is appended to text.
func (c *Column) Find(b *event.Batch, i int, fields Fields, text *[]byte) (value []byte, found bool) {
	start := len(*text)
	switch c.From {
	case Body:
		return b.Body(i), true
	case Header:
		return b.Header(i, c.header)
	case Headers:
		*text = jsontext.AppendHeaders(*text, b, i)
	default:
		field := c.Field(fields)
		if !field.IsString() {
			return field, len(field) > 0
		}
		*text = field.AppendText(*text)
	}
	return (*text)[start:], true
}
