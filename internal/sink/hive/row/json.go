package row

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/orc"
)

var errNotObject = errors.New("the body is not a JSON object")

// JSON is the Serializer for bodies that are objects, whose members have the columns' names.
func JSON(schema *Type, _ []string, _ map[string]string) (Parser, error) {
	p := &jsonParser{schema: schema, indexes: map[*Type]map[string]int{}}
	p.index(schema)
	return p, nil
}

type jsonParser struct {
	schema *Type
	// indexes has the position of each field of each struct, by its name in lower case.
	indexes map[*Type]map[string]int
	// members is a stack, with the members of the objects that are being read.
	members []jsontext.Field
	text    []byte
}

func (p *jsonParser) index(t *Type) {
	p.indexes[t] = map[string]int{}
	for i, name := range t.Names {
		p.indexes[t]["_col"+strconv.Itoa(i)] = i // Hive's own name for it
		p.indexes[t][strings.ToLower(name)] = i
	}
	for _, child := range t.Children {
		p.index(child)
	}
}

// textOf returns a string's content, or any other value as it is written. It lasts until the next call.
func (p *jsonParser) textOf(f jsontext.Field) []byte {
	switch {
	case !f.IsString():
		return f
	case bytes.IndexByte(f, '\\') < 0:
		return f[1 : len(f)-1]
	}
	p.text = f.AppendText(p.text[:0])
	return p.text
}

// find tries guess first, since most senders keep to the order of the columns.
func (p *jsonParser) find(t *Type, name jsontext.Field, guess int) (index int, found bool) {
	if guess < len(t.Names) && t.Names[guess] == string(name[1:len(name)-1]) {
		return guess, true
	}
	p.text = name.AppendText(p.text[:0])
	for i, c := range p.text {
		if c-'A' < 26 {
			p.text[i] = c | 0x20
		}
	}
	index, found = p.indexes[t][string(p.text)]
	return index, found
}

// push adds a member for each field of a struct to the stack.
func (p *jsonParser) push(t *Type, object jsontext.Field) bool {
	base, next := len(p.members), 0
	p.members = slices.Grow(p.members, len(t.Children))[:base+len(t.Children)]
	clear(p.members[base:])
	return len(object) > 0 && object[0] == '{' && object.Each(func(name, value jsontext.Field) bool {
		if i, found := p.find(t, name, next); found {
			p.members[base+i], next = value, i+1
		}
		return true
	})
}

func (p *jsonParser) AppendRow(row, body []byte) (_ []byte, err error) {
	p.members = p.members[:0]
	if !p.push(p.schema, bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))) {
		return nil, errNotObject
	}
	for i, t := range p.schema.Children {
		if row, err = p.appendValue(row, t, p.members[i]); err != nil {
			return nil, fmt.Errorf("the value for the %s column %s %w", kindNames[t.Kind], p.schema.Names[i], err)
		}
	}
	return row, nil
}

func (p *jsonParser) appendValue(row []byte, t *Type, value jsontext.Field) (_ []byte, err error) {
	switch {
	case len(value) == 0, string(value) == `""` && !isText(t) && t.Kind != orc.Binary:
		return append(row, null), nil
	case t.Children == nil:
		return p.appendScalar(row, t, value)
	case t.Kind != orc.Struct:
		return p.appendItems(append(row, present), t, value)
	}
	base := len(p.members)
	if !p.push(t, value) {
		return nil, errMisfit
	}
	row = append(row, present)
	for i := 0; i < len(t.Children) && err == nil; i++ {
		row, err = p.appendValue(row, t.Children[i], p.members[base+i])
	}
	p.members = p.members[:base]
	return row, err
}

func (p *jsonParser) appendScalar(row []byte, t *Type, value jsontext.Field) ([]byte, error) {
	longer, err := appendScalar(row, t, p.textOf(value))
	if err == nil || t.Kind < orc.Byte || t.Kind > orc.Long || value.IsString() {
		return longer, err
	}
	// A whole number may have an exponent.
	if number, ok := parseDouble(jsontext.View(value), 64); ok && bytes.ContainsAny(value, "eE") {
		p.text = strconv.AppendFloat(p.text[:0], number, 'f', -1, 64)
		return appendScalar(row, t, p.text)
	}
	return nil, err
}

func (p *jsonParser) appendItems(row []byte, t *Type, value jsontext.Field) (_ []byte, err error) {
	if t.Kind == orc.List && value[0] != '[' || t.Kind == orc.Map && value[0] != '{' {
		return nil, errMisfit
	}
	value.Each(func(name, item jsontext.Field) bool {
		if t.Kind == orc.Map {
			row, err = p.appendScalar(row, t.Children[0], name)
		}
		if err == nil {
			row, err = p.appendValue(row, t.Children[len(t.Children)-1], item)
		}
		return err == nil
	})
	return append(row, end), err
}
