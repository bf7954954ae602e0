// Package row turns events into typed rows as Hive's SerDes do, and rows into the values of
// text, ORC and Parquet files.
//
// A row is its values one after the other. Each is the byte null, or the byte present and:
//
//	boolean, whole number, date   an Avro long
//	float, double                 the 8 bytes of a double
//	text, binary                  Avro bytes
//	decimal                       two longs: the halves of its digits as a 128-bit number
//	timestamp                     two longs: seconds and nanoseconds
//	struct                        its values
//	array, map                    its items, or its keys and values in turn, and the byte end
package row

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/metastore"
	"github.com/millrace-dev/millrace/internal/orc"
)

const (
	null = iota
	present
	end
)

const maxNesting = 100

// Type is a Hive type, and ORC has the same ones.
type Type = orc.Type

// kindNames is indexed by kind.
var kindNames = [...]string{
	"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "string", "binary", "timestamp",
	"array", "map", "struct", "", "decimal", "date", "varchar", "char",
}

// Schema returns the struct of a table's columns.
func Schema(columns []metastore.Column) (*Type, error) {
	schema := &Type{Kind: orc.Struct}
	for _, column := range columns {
		p := typeParser{rest: strings.ToLower(column.Type)}
		t := p.parse(0)
		if p.failed || strings.TrimSpace(p.rest) != "" {
			return nil, fmt.Errorf("the column %s has the type %s, which cannot be written", column.Name, column.Type)
		}
		schema.Names, schema.Children = append(schema.Names, column.Name), append(schema.Children, t)
	}
	if len(columns) == 0 {
		return nil, errors.New("the metastore lists no columns")
	}
	return schema, nil
}

type typeParser struct {
	rest   string
	failed bool
}

func (p *typeParser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

func (p *typeParser) need(token string) { p.failed = !p.take(token) || p.failed }

func (p *typeParser) word() string {
	size := strings.IndexAny(p.rest+",", "<>(),:")
	word := strings.TrimSpace(p.rest[:size])
	p.rest = p.rest[size:]
	return word
}

func (p *typeParser) number(low, high int) int {
	n, err := strconv.Atoi(p.word())
	p.failed = p.failed || err != nil || n < low || n > high
	return n
}

func (p *typeParser) kind() orc.Kind {
	name := p.word()
	for kind, known := range kindNames {
		if name == known && name != "" {
			return orc.Kind(kind)
		}
	}
	p.failed = true
	return orc.Boolean
}

func (p *typeParser) parse(depth int) *Type {
	t := &Type{Kind: p.kind()}
	if p.failed = p.failed || depth > maxNesting; p.failed {
		return t
	}
	switch t.Kind {
	case orc.Varchar, orc.Char:
		p.need("(")
		t.Length = p.number(1, 65535)
		p.need(")")
	case orc.Decimal:
		if t.Precision = 10; p.take("(") {
			if t.Precision = p.number(1, maxPrecision); p.take(",") {
				t.Scale = p.number(0, t.Precision)
			}
			p.need(")")
		}
	case orc.List, orc.Map, orc.Struct:
		p.need("<")
		for more := true; more && !p.failed; more = p.take(",") {
			if t.Kind == orc.Struct {
				t.Names = append(t.Names, strings.Trim(p.word(), "`"))
				p.need(":")
			}
			t.Children = append(t.Children, p.parse(depth+1))
		}
		p.need(">")
		p.failed = p.failed || t.Kind == orc.List && len(t.Children) != 1 ||
			t.Kind == orc.Map && (len(t.Children) != 2 || t.Children[0].Children != nil)
	}
	return t
}

// Has reports whether t or a type inside it is of a kind.
func Has(t *Type, kind orc.Kind) bool {
	for _, child := range t.Children {
		if Has(child, kind) {
			return true
		}
	}
	return t.Kind == kind
}

// reader takes values from a row.
type reader struct{ avrobin.Reader }

// tag returns null once the row has proved damaged.
func (r *reader) tag() byte {
	if len(r.Rest) == 0 {
		r.Fail(avrobin.ErrShort)
		return null
	}
	tag := r.Rest[0]
	r.Rest = r.Rest[1:]
	return tag
}

// more reports whether an array or a map has another item, and else passes its end.
func (r *reader) more() bool {
	if len(r.Rest) > 0 && r.Rest[0] != end {
		return true
	}
	r.tag()
	return false
}

func (r *reader) skip(t *Type) {
	if r.tag() == null {
		return
	}
	switch t.Kind {
	case orc.Float, orc.Double:
		r.double()
	case orc.String, orc.Varchar, orc.Char, orc.Binary:
		r.Bytes()
	case orc.Decimal, orc.Timestamp:
		r.Long()
		r.Long()
	case orc.Struct:
		r.skipEach(t.Children)
	case orc.List, orc.Map:
		for r.more() {
			r.skipEach(t.Children)
		}
	default:
		r.Long()
	}
}

func (r *reader) skipEach(types []*Type) {
	for _, t := range types {
		r.skip(t)
	}
}
