package thriftrpc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Struct is the fields of a struct in the binary encoding, without the closing byte. It
// serves calls that are too few to earn a type of their own. An absent or damaged field
// reads as zero.
type Struct []byte

func (s Struct) with(id byte, k kind) Struct { return Binary.appendField(s, id, k) }

// WithBool adds a field, as all the With methods do.
func (s Struct) WithBool(id byte, value bool) Struct {
	if value {
		return append(s.with(id, kindBool), 1)
	}
	return append(s.with(id, kindBool), 0)
}

// WithI32 adds a number or an enumeration.
func (s Struct) WithI32(id byte, value int32) Struct {
	return Binary.appendI32(s.with(id, kindI32), value)
}

// WithI64 adds a number.
func (s Struct) WithI64(id byte, value int64) Struct {
	return binary.BigEndian.AppendUint64(s.with(id, kindI64), uint64(value))
}

// WithText adds a string.
func (s Struct) WithText(id byte, value string) Struct {
	return appendBytes(Binary, s.with(id, kindString), value)
}

// WithChild adds a struct.
func (s Struct) WithChild(id byte, value Struct) Struct {
	return append(append(s.with(id, kindStruct), value...), byte(kindStop))
}

// WithI32s adds a list.
func (s Struct) WithI32s(id byte, values ...int32) Struct {
	s = Binary.appendList(s.with(id, kindList), kindI32, len(values))
	for _, value := range values {
		s = Binary.appendI32(s, value)
	}
	return s
}

// WithI64s adds a list.
func (s Struct) WithI64s(id byte, values ...int64) Struct {
	s = Binary.appendList(s.with(id, kindList), kindI64, len(values))
	for _, value := range values {
		s = binary.BigEndian.AppendUint64(s, uint64(value))
	}
	return s
}

// WithTexts adds a list.
func (s Struct) WithTexts(id byte, values ...string) Struct {
	s = Binary.appendList(s.with(id, kindList), kindString, len(values))
	for _, value := range values {
		s = appendBytes(Binary, s, value)
	}
	return s
}

// WithChildren adds a list.
func (s Struct) WithChildren(id byte, values ...Struct) Struct {
	s = Binary.appendList(s.with(id, kindList), kindStruct, len(values))
	for _, value := range values {
		s = append(append(s, value...), byte(kindStop))
	}
	return s
}

// WithTextMap adds a map.
func (s Struct) WithTextMap(id byte, values map[string]string) Struct {
	s = Binary.appendStringMap(s.with(id, kindMap), len(values))
	for key, value := range values {
		s = appendBytes(Binary, appendBytes(Binary, s, key), value)
	}
	return s
}

// find returns a reader at the value of a field, or one that is empty.
func (s Struct) find(id int, want kind) *reader {
	r := &reader{rest: s}
	for len(r.rest) > 0 {
		at, k := r.field(0)
		if at == id && k == want {
			break
		}
		r.skip(k, 0)
	}
	return r
}

func (r *reader) i64() int64 { return int64(r.unsigned())<<32 | int64(r.unsigned()) }

func (r *reader) child() Struct {
	start := r.rest
	if r.skip(kindStruct, 0); r.err != nil {
		return nil
	}
	return slices.Clip(start[:len(start)-len(r.rest)-1])
}

func listOf[T any](r *reader, want kind, read func(*reader) T) (items []T) {
	for k, count := r.list(); k == want && count > 0 && r.err == nil; count-- {
		items = append(items, read(r))
	}
	return items
}

// Bool reads a field, as the methods after it do.
func (s Struct) Bool(id int) bool { return s.find(id, kindBool).byte() != 0 }

// I32 reads a number or an enumeration.
func (s Struct) I32(id int) int32 { return s.find(id, kindI32).i32() }

// I64 reads a number.
func (s Struct) I64(id int) int64 { return s.find(id, kindI64).i64() }

// Text reads a string.
func (s Struct) Text(id int) string { return string(s.find(id, kindString).bytes()) }

// Child reads a struct. It is nil only if there is none.
func (s Struct) Child(id int) Struct { return s.find(id, kindStruct).child() }

// I64s reads a list.
func (s Struct) I64s(id int) []int64 { return listOf(s.find(id, kindList), kindI64, (*reader).i64) }

// Texts reads a list.
func (s Struct) Texts(id int) []string {
	return listOf(s.find(id, kindList), kindString, func(r *reader) string { return string(r.bytes()) })
}

// Children reads a list.
func (s Struct) Children(id int) []Struct {
	return listOf(s.find(id, kindList), kindStruct, (*reader).child)
}

// TextMap reads a map.
func (s Struct) TextMap(id int) map[string]string {
	r, values := s.find(id, kindMap), map[string]string{}
	for key, value, count := r.mapHead(); key == kindString && value == kindString && count > 0 && r.err == nil; count-- {
		name := string(r.bytes())
		values[name] = string(r.bytes())
	}
	return values
}

// ErrUnknownMethod is the answer of a service that lacks the method that was called.
var ErrUnknownMethod = errors.New("the service has no such method")

// ErrForeignReply means that what came back is no reply in the binary encoding.
var ErrForeignReply = errors.New("the answer is not in Thrift's binary protocol")

// Call sends one call in the binary encoding, with or without a frame, and returns the
// struct of its result. Field 0 of that is the value, and the others are exceptions.
func Call(conn io.ReadWriter, framed bool, method string, args Struct) (Struct, error) {
	request, start := Binary.openMessage(nil, envelope{messageType: typeCall, name: []byte(method)})
	if request = closeMessage(append(request, args...), start); !framed {
		request = request[start:]
	}
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	// Without a frame, only reading a message through shows where it ends.
	for data := make([]byte, 0, 4<<10); len(data) < JavaFrameLimit; data = slices.Grow(data, len(data)) {
		n, err := io.ReadAtLeast(conn, data[len(data):cap(data)], 1)
		if err != nil {
			return nil, err
		}
		data = data[:len(data)+n]
		message := data
		if framed {
			message = data[min(len(data), lengthSize):]
		}
		if version := []byte{binaryMark, binaryVersion}; !bytes.HasPrefix(version, message[:min(len(message), len(version))]) {
			break
		}
		r := reader{rest: message}
		v, result := r.envelope(), r.child()
		switch {
		case r.err != nil:
		case v.messageType == typeReply && string(v.name) == method:
			return result, nil
		case v.messageType == typeException && result.I32(2) == 1:
			return nil, fmt.Errorf("%w: %s", ErrUnknownMethod, method)
		case v.messageType == typeException:
			return nil, fmt.Errorf("the service failed: %.300s", result.Text(1))
		default:
			return nil, ErrForeignReply
		}
	}
	return nil, ErrForeignReply
}
