// Package protobuf builds and reads protocol buffers by field number, without generated code.
package protobuf

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Message is an encoded protocol buffer. An absent or damaged field reads as zero.
type Message []byte

// WithNumber appends an unsigned number or an enum.
func (m Message) WithNumber(field protowire.Number, value uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

// WithSigned appends a sint32.
func (m Message) WithSigned(field protowire.Number, value int32) Message {
	return m.WithNumber(field, protowire.EncodeZigZag(int64(value)))
}

// WithFlag appends a bool.
func (m Message) WithFlag(field protowire.Number, value bool) Message {
	return m.WithNumber(field, protowire.EncodeBool(value))
}

// With appends bytes or a message.
func (m Message) With(field protowire.Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// WithText appends a string.
func (m Message) WithText(field protowire.Number, value string) Message {
	return m.With(field, []byte(value))
}

// values yields each encoded value of a field.
func (m Message) values(field protowire.Number, wire protowire.Type) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := m; ; {
			number, kind, tagLength := protowire.ConsumeTag(rest)
			if tagLength < 0 {
				return
			}
			rest = rest[tagLength:]
			length := protowire.ConsumeFieldValue(number, kind, rest)
			if length < 0 || number == field && kind == wire && !yield(rest[:length:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

// Number returns an unsigned number or an enum.
func (m Message) Number(field protowire.Number) uint64 {
	for encoded := range m.values(field, protowire.VarintType) {
		value, _ := protowire.ConsumeVarint(encoded)
		return value
	}
	return 0
}

// Flag returns a bool.
func (m Message) Flag(field protowire.Number) bool { return m.Number(field) != 0 }

// Each yields the messages of a repeated field.
func (m Message) Each(field protowire.Number) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for encoded := range m.values(field, protowire.BytesType) {
			if child, _ := protowire.ConsumeBytes(encoded); !yield(child) {
				return
			}
		}
	}
}

// Children returns the messages of a repeated field.
func (m Message) Children(field protowire.Number) []Message { return slices.Collect(m.Each(field)) }

// Child returns bytes or a message, or nil if the field is absent.
func (m Message) Child(field protowire.Number) Message {
	for encoded := range m.values(field, protowire.BytesType) {
		child, _ := protowire.ConsumeBytes(encoded)
		return child
	}
	return nil
}

// Text returns a string.
func (m Message) Text(field protowire.Number) string { return string(m.Child(field)) }
