package thriftrpc

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"testing"
	"testing/iotest"
)

func sampleStruct() Struct {
	return Struct{}.WithI64s(9, 1, -1<<40).WithI32s(8, 1).WithTextMap(7, map[string]string{"k": "值"}).WithBool(1, true).WithI32(2, -2).
		WithI64(3, -3).WithTexts(4, "a", "").WithChild(5, nil).WithChildren(6, Struct{}.WithText(1, "inner"))
}

func TestStructReadsWhatItWrote(t *testing.T) {
	s := sampleStruct()
	if !s.Bool(1) || s.I32(2) != -2 || s.I64(3) != -3 || !slices.Equal(s.Texts(4), []string{"a", ""}) || s.Child(5) == nil ||
		s.Children(6)[0].Text(1) != "inner" || !maps.Equal(s.TextMap(7), map[string]string{"k": "值"}) || !slices.Equal(s.I64s(9), []int64{1, -1 << 40}) {
		t.Errorf("misread %q", s)
	}
	if s.Child(10) != nil || s.Text(2) != "" || s.Texts(9) != nil {
		t.Error("read a field that is absent or of another type")
	}
}

func answered(messageType byte, result Struct) []byte {
	reply, start := Binary.openMessage(nil, envelope{messageType: messageType, name: []byte("get")})
	return closeMessage(append(reply, result...), start)
}

func callWith(reply []byte, framed bool) (Struct, error) {
	return Call(struct {
		io.Reader
		io.Writer
	}{iotest.OneByteReader(bytes.NewReader(reply)), io.Discard}, framed, "get", nil)
}

func TestCallFindsTheEndOfAReply(t *testing.T) {
	reply := answered(typeReply, sampleStruct())
	for framed, data := range map[bool][]byte{true: reply, false: reply[lengthSize:]} {
		if got, err := callWith(data, framed); err != nil || !bytes.Equal(got, sampleStruct()) {
			t.Errorf("framed %t: got %q, %v", framed, got, err)
		}
	}
	for want, data := range map[error][]byte{
		ErrUnknownMethod: answered(typeException, Struct{}.WithI32(2, 1)),
		ErrForeignReply:  []byte("HTTP/1.1 400 Bad Request"),
		io.EOF:           reply[:len(reply)-1],
	} {
		if _, err := callWith(data, true); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func FuzzCall(f *testing.F) {
	f.Add(answered(typeReply, sampleStruct())[lengthSize:])
	f.Fuzz(func(t *testing.T, reply []byte) {
		s, _ := callWith(reply, false)
		for id := range 10 {
			if len(s.Text(id))+len(s.Texts(id))+len(s.Children(id))+len(s.TextMap(id))+len(s.I64s(id)) > len(reply) {
				t.Errorf("field %d is larger than the reply", id)
			}
		}
	})
}
