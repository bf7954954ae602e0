package sql

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/columnmap"
	"github.com/millrace-dev/millrace/internal/javatime"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

// mapping makes a row of an event.
type mapping struct {
	*columnmap.Map
	dialect sqldb.Dialect
	zone    *time.Location
	// kinds are those of the columns, once the sink has connected.
	kinds  []sqldb.Kind
	fields columnmap.Fields
	// text holds the values that are not in a batch as they stand.
	text []byte
}

func readMapping(s *component.Settings, db *sqldb.Database) mapping {
	columns := columnmap.Read(s, s.Key("columns", "The columns to fill, parted by spaces or commas. The others get their defaults.").Required())
	zone := component.Parse(s.Key("timeZone", "The zone of dates that name none, and of columns that store none. "+
		"By default the URL's `serverTimezone`, or else the agent's."), "time zone", (*component.Key).Word, javatime.Zone)
	return mapping{Map: columns, dialect: db.Dialect, zone: cmp.Or(zone, db.Zone), kinds: make([]sqldb.Kind, len(columns.Columns)), fields: columns.NewFields()}
}

// appendRow appends the values of event i, or nothing if it fails. They are valid until text is emptied.
func (m *mapping) appendRow(row []sqldb.Value, b *event.Batch, i int) ([]sqldb.Value, error) {
	if err := m.Scan(b.Body(i), m.fields); err != nil {
		return row, fmt.Errorf("the sink's columns ask for JSON fields: %w", err)
	}
	start := len(row)
	for n, kind := range m.kinds {
		c := &m.Columns[n]
		var value sqldb.Value
		if data, found := m.find(c, kind, b, i); found {
			var ok bool
			if value, ok = m.convert(kind, data); !ok {
				return row[:start], fmt.Errorf("the value for the column %s is no time; give ISO 8601, or seconds or milliseconds since 1970", c.Name)
			}
		}
		row = append(row, value)
	}
	return row, nil
}

// find leaves a string in its quotes for a column of JSON.
func (m *mapping) find(c *columnmap.Column, kind sqldb.Kind, b *event.Batch, i int) (data []byte, found bool) {
	if kind == sqldb.JSON && c.From == columnmap.JSON {
		field := c.Field(m.fields)
		return field, len(field) > 0
	}
	return c.Find(b, i, m.fields, &m.text)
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
			// The server would read other forms in its own zone, or make them null.
			return sqldb.Value{Kind: kind, Data: data}, kind != sqldb.Instant || m.dialect == sqldb.PostgreSQL && endsWithOffset(data)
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

// endsWithOffset reports whether a time of day is followed by an offset such as +0800. PostgreSQL
// takes GMT+8 to be west of Greenwich, and CST to be in America.
func endsWithOffset(text []byte) bool {
	before := bytes.TrimRight(text, "0123456789:")
	if len(before) < 2 || len(before) == len(text) || !bytes.ContainsRune(before, ':') {
		return false
	}
	sign, previous := before[len(before)-1], before[len(before)-2]
	return (sign == '+' || sign == '-') && (previous == ' ' || '0' <= previous && previous <= '9')
}
