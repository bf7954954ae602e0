// Package avrofile reads and writes Avro container files whose records are already
// encoded, and checks such records against a schema without decoding them.
package avrofile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/tidwall/pretty"
)

// MaxSchemaSize is the length of the longest schema that is accepted.
const MaxSchemaSize = 4 << 20

// maxDepth limits the nesting of a schema, and of a record of a recursive schema.
const maxDepth = 1000

// Schema is a parsed Avro schema. It is safe for concurrent use.
type Schema struct {
	text      string
	root      *node
	nodes     int
	canonical []byte
}

type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindBytes // and string
	kindFixed // and float and double
	kindEnum
	kindArray
	kindMap
	kindUnion
	kindRecord
)

type node struct {
	kind kind
	// name is what the branches of a union must differ in.
	name  string
	size  int64   // of a fixed in bytes, or of an enum in symbols
	parts []*node // fields, branches, or the one type of items or values
}

func primitive(name string) *node {
	n := &node{name: name}
	switch name {
	case "null":
		n.kind = kindNull
	case "boolean":
		n.kind = kindBoolean
	case "int":
		n.kind = kindInt
	case "long":
		n.kind = kindLong
	case "bytes", "string":
		n.kind = kindBytes
	case "float":
		n.kind, n.size = kindFixed, 4
	case "double":
		n.kind, n.size = kindFixed, 8
	default:
		return nil
	}
	return n
}

// ParseSchema accepts what Avro's Java library accepts in a file, so it does not judge
// default values or the letters of names. Comments and a byte order mark are dropped.
func ParseSchema(text []byte) (*Schema, error) {
	if len(text) > MaxSchemaSize {
		return nil, fmt.Errorf("the Avro schema is longer than %d bytes", MaxSchemaSize)
	}
	var compact bytes.Buffer
	var tree any
	err := json.Compact(&compact, pretty.Spec(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if err == nil {
		err = json.Unmarshal(compact.Bytes(), &tree)
	}
	if err != nil {
		return nil, fmt.Errorf("the Avro schema is not JSON: %w", err)
	}
	p := parser{named: map[string]*node{}}
	root, err := p.parse(tree, "")
	if err != nil {
		return nil, fmt.Errorf("the Avro schema is invalid: %w", err)
	}
	return &Schema{text: compact.String(), root: root, nodes: p.nodes, canonical: p.canonical}, nil
}

// String returns the schema as it was given, without comments and spaces.
func (s *Schema) String() string { return s.text }

// Fingerprint returns the CRC-64-AVRO of the schema's canonical form, in hexadecimal and
// in the byte order of Avro's Java library.
func (s *Schema) Fingerprint() string {
	const empty = 0xc15d213aa4d7a795
	sum := uint64(empty)
	for _, c := range s.canonical {
		sum ^= uint64(c)
		for range 8 {
			sum = sum>>1 ^ empty&-(sum&1)
		}
	}
	return hex.EncodeToString(binary.LittleEndian.AppendUint64(nil, sum))
}
