package format

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/columnmap"
	"github.com/millrace-dev/millrace/internal/parquet"
)

type column struct {
	parquet.Field
	source *columnmap.Column
}

func readColumns(s *component.Settings) *parquetRows {
	rows := &parquetRows{mapping: columnmap.Read(s, s.Key("columns", "The names of the columns, in order.").Default("headers body"))}
	for i, c := range rows.mapping.Columns {
		rows.columns = append(rows.columns, column{parquet.Field{Name: c.Name, Type: parquet.String}, &rows.mapping.Columns[i]})
	}
	rows.mapping.EachKey(s, "type.<column>", "The column's type: `string` (the default), `binary`, `long`, `double`, `boolean`, or `timestamp` "+
		"(from milliseconds since 1970 or RFC 3339).", func(key *component.Key, i int) {
		rows.columns[i].Type = parquet.Type(key.Choice(string(parquet.String), string(parquet.Binary), string(parquet.Long),
			string(parquet.Double), string(parquet.Boolean), string(parquet.Timestamp)))
	})
	return rows
}

// rowScratch is the memory that the rows of one call share.
type rowScratch struct {
	// headers has the event's headers as JSON, once a column has asked.
	row, headers, text *buffer
	fields             columnmap.Fields
}

// find returns text that is valid until the next call.
func (c *column) find(b *event.Batch, i int, s *rowScratch) (text []byte, found bool) {
	if c.source.From != columnmap.Headers {
		s.text.data = s.text.data[:0]
		return c.source.Find(b, i, s.fields, &s.text.data)
	}
	if len(s.headers.data) == 0 {
		c.source.Find(b, i, s.fields, &s.headers.data)
	}
	return s.headers.data, true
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
