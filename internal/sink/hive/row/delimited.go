package row

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/javaregex"
	"github.com/millrace-dev/millrace/internal/orc"
)

// Parser makes rows of one table. It is for one goroutine.
type Parser interface {
	// AppendRow appends the row that a body stands for. An error says why it stands for none.
	AppendRow(dst, body []byte) ([]byte, error)
}

// Serializer returns the Parser for a table, or why the two do not go together.
type Serializer func(schema *Type, partitionKeys []string, properties map[string]string) (Parser, error)

// Delimited describes bodies that are fields parted by a delimiter.
type Delimited struct {
	// Pattern is nil if the delimiter is plain text.
	Delimiter string
	Pattern   *javaregex.Regexp
	// FieldNames has the column of each field, or "" to skip it.
	FieldNames []string
	// SerDeSeparator is what Flume's SerDe would split by.
	SerDeSeparator string
}

// Parser is a Serializer.
func (d Delimited) Parser(schema *Type, partitionKeys []string, properties map[string]string) (Parser, error) {
	layout, err := NewLayout(schema, properties)
	if err != nil {
		return nil, err
	}
	p := &delimitedParser{Layout: layout, schema: schema, delimiter: []byte(d.Delimiter), fieldOf: slices.Repeat([]int{-1}, len(schema.Names))}
	if d.Pattern != nil {
		p.matcher = d.Pattern.Matcher()
	}
	p.pads = d.Delimiter == d.SerDeSeparator
	for field, name := range d.FieldNames {
		column := indexOf(schema.Names, name)
		if p.pads = p.pads && column == field; column >= 0 {
			p.fieldOf[column], p.needed = field, field+1
		} else if indexOf(partitionKeys, name) >= 0 {
			return nil, fmt.Errorf("serializer.fieldnames names its partition column %s; leave that item blank, and give the value in hive.partition", name)
		} else if name != "" {
			return nil, fmt.Errorf("it has no column %s; correct serializer.fieldnames, using %s", name, strings.Join(schema.Names, ", "))
		}
	}
	return p, nil
}

func indexOf(names []string, name string) int {
	return slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}

type delimitedParser struct {
	*Layout
	schema    *Type
	delimiter []byte
	matcher   *javaregex.Matcher
	// fieldOf has the field of each column, or -1.
	fieldOf []int
	needed  int
	// pads is true where Flume gives the body straight to the SerDe, which fills a short one up.
	pads bool

	fields  [][]byte
	decoded []byte
}

func (p *delimitedParser) split(body []byte) (err error) {
	if p.fields = p.fields[:0]; p.matcher != nil {
		p.fields, err = p.matcher.AppendFields(p.fields, body, p.needed)
		return err
	}
	for found := true; found && len(p.fields) < p.needed; {
		var field []byte
		field, body, found = bytes.Cut(body, p.delimiter)
		p.fields = append(p.fields, field)
	}
	return nil
}

func (p *delimitedParser) AppendRow(row, body []byte) ([]byte, error) {
	err := p.split(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return nil, err
	} else if len(p.fields) < p.needed && !p.pads {
		return nil, fmt.Errorf("the body has %d fields, but serializer.fieldnames needs %d; check serializer.delimiter", len(p.fields), p.needed)
	}
	for column, field := range p.fieldOf {
		if field < 0 || field >= len(p.fields) {
			row = append(row, null)
		} else if row, err = p.appendValue(row, p.schema.Children[column], p.fields[field], 1); err != nil {
			return nil, fmt.Errorf("the value for the column %s %w", p.schema.Names[column], err)
		}
	}
	return row, nil
}

// appendValue makes a null of text that does not fit its type, as the SerDe does.
func (p *delimitedParser) appendValue(row []byte, t *Type, text []byte, level int) ([]byte, error) {
	switch {
	case string(text) == p.null:
		return append(row, null), nil
	case t.Kind == orc.Struct:
		return p.appendStruct(append(row, present), t.Children, text, level)
	case t.Children != nil:
		return p.appendItems(append(row, present), t, text, level)
	case t.Kind == orc.Binary:
		var err error
		if p.decoded, err = base64.RawStdEncoding.AppendDecode(p.decoded[:0], bytes.TrimRight(text, "=")); err == nil {
			text = p.decoded
		}
	}
	longer, err := appendScalar(row, t, text)
	if err != nil && errors.Is(err, errMisfit) {
		return append(row, null), nil
	}
	return longer, err
}

func (p *delimitedParser) appendStruct(row []byte, types []*Type, text []byte, level int) (_ []byte, err error) {
	for i, more := 0, true; i < len(types) && err == nil; i++ {
		if !more {
			row = append(row, null)
			continue
		}
		var part []byte
		part, text, more = bytes.Cut(text, p.separators[level:level+1])
		row, err = p.appendValue(row, types[i], part, level+1)
	}
	return row, err
}

func (p *delimitedParser) appendItems(row []byte, t *Type, text []byte, level int) (_ []byte, err error) {
	for more := len(text) > 0; more && err == nil; {
		var item []byte
		if item, text, more = bytes.Cut(text, p.separators[level:level+1]); t.Kind == orc.List {
			row, err = p.appendValue(row, t.Children[0], item, level+1)
			continue
		}
		key, value, hasValue := bytes.Cut(item, p.separators[level+1:level+2])
		start := len(row)
		switch row, err = p.appendValue(row, t.Children[0], key, level+2); {
		case err != nil:
		case row[start] == null:
			row = row[:start]
		case hasValue:
			row, err = p.appendValue(row, t.Children[1], value, level+2)
		default:
			row = append(row, null)
		}
	}
	return append(row, end), err
}
