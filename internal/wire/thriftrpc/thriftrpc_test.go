package thriftrpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/rpc"
)

func frame(message string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
}

const (
	compactAppend = "\x82\x21\x01\x06append\x1c"
	binaryAppend  = "\x80\x01\x00\x01\x00\x00\x00\x06append\x00\x00\x00\x01\x0c\x00\x01"
)

// Each has the body before the headers, and fields of a later version around them.
var extended = map[Encoding]string{
	Compact: compactAppend + "\x28\x02hi" + "\x11" + "\x16\xfe\xff\x03" + "\x17\x00\x00\x00\x00\x00\x00\xf0\x3f" +
		"\x19\x21\x01\x02" + "\x1c\x1b\x01\x5c\x02\x00\x00" + "\x0b\x02\x01\x88\x01k\x01v" + "\x00\x00",
	Binary: binaryAppend + "\x0b\x00\x02\x00\x00\x00\x02hi" + "\x02\x00\x03\x01" + "\x0a\x01\x00\x00\x00\x00\x00\x00\x00\x00\x07" +
		"\x0e\x00\x05\x06\x00\x00\x00\x02\x00\x01\x00\x02" + "\x0d\x00\x01\x0b\x0b\x00\x00\x00\x01\x00\x00\x00\x01k\x00\x00\x00\x01v" + "\x00\x00",
}

func TestUnknownFieldsAreSkippedAndOrderIsFree(t *testing.T) {
	for encoding, message := range extended {
		var call rpc.Call
		if _, err := NewService(encoding, 1024).Next(frame(message), &call); err != nil || fmt.Sprintf("%s", call.Events) != "[{[{k v}] hi}]" {
			t.Errorf("compact %v: got %q, %v", encoding, call.Events, err)
		}
		for cut := range len(message) {
			if _, err := NewService(encoding, 1024).Next(frame(message[:cut]), new(rpc.Call)); err == nil {
				t.Errorf("compact %v: the first %d bytes passed for a call", encoding, cut)
			}
		}
	}
}

func TestMalformedCalls(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"unframed":       {[]byte(compactAppend), errUnframed},
		"too large":      {[]byte{0, 0x10, 0, 1}, rpc.TooLargeError{Limit: 1 << 20}},
		"deep nesting":   {frame(compactAppend + "\x3c" + strings.Repeat("\x1c", 100_000)), errMalformed},
		"a huge list":    {frame("\x82\x21\x01\x0bappendBatch\x19\xfc\xff\xff\xff\xff\x07\x00"), errMalformed},
		"other elements": {frame("\x82\x21\x01\x0bappendBatch\x19\x18\x00\x00"), errMalformed},
		"no arguments":   {frame("\x82\x21\x01\x0bappendBatch\x00"), errMalformed},
		"number headers": {frame(compactAppend + "\x1b\x01\x85\x01k\x02\x18\x00\x00\x00"), errMalformed},
	} {
		if _, err := NewService(Compact, 1<<20).Next(c.data, new(rpc.Call)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func sampleSpans() []rpc.Span {
	b := componenttest.Batch(componenttest.Event{Body: "日志", Headers: map[string]string{"k": "v"}}, componenttest.Event{})
	return []rpc.Span{{Batch: b, To: 2}}
}

func TestACallAllocatesNothing(t *testing.T) {
	for encoding := range extended {
		client, s, spans := encoding.NewClient(), NewService(encoding, 1024), sampleSpans()
		var request, answer []byte
		var call rpc.Call
		allocations := testing.AllocsPerRun(100, func() {
			request = client.AppendCall(request[:0], spans, rpc.Origin{})
			call.Reset()
			_, _ = s.Next(request, &call)
			answer = s.AppendReply(answer[:0], call.Ticket)
			if _, reply, err := client.NextReply(answer); err != nil || reply.Err != nil || len(call.Events) != 2 {
				t.Fatal(reply, err)
			}
		})
		if allocations > 0 {
			t.Errorf("compact %v: %v allocations", encoding, allocations)
		}
	}
}

// FuzzService checks that a sender can read the answer to anything.
func FuzzService(f *testing.F) {
	for encoding, message := range extended {
		f.Add([]byte(message), bool(encoding), false)
		f.Add(encoding.NewClient().AppendCall(nil, sampleSpans(), rpc.Origin{})[lengthSize:], bool(encoding), false)
	}
	f.Add([]byte("\x00\x00\x00\x03Log\x01\x00\x00\x00\x01\x0f\x00\x01\x0c\x00\x00\x00\x01\x0b\x00\x02\x00\x00\x00\x01x\x00\x00"), false, true)
	f.Fuzz(func(t *testing.T, message []byte, compact, isScribe bool) {
		s := NewService(Encoding(compact), rpc.MaxRequest)
		if isScribe {
			s = NewScribeService(rpc.MaxRequest)
		}
		var call rpc.Call
		if _, err := s.Next(frame(string(message)), &call); err != nil {
			call.Err = err
		}
		client := Client{encoding: s.encoding, answered: call.Serial - 1}
		if _, reply, err := client.NextReply(s.AppendReply(nil, call.Ticket)); err != nil || (reply.Err == nil) != (call.Err == nil) {
			t.Fatalf("the answer to %v reads as %v, %v", call.Err, reply.Err, err)
		}
	})
}

func FuzzClient(f *testing.F) {
	for encoding := range extended {
		for _, err := range []error{nil, rpc.ErrFull, errMalformed} {
			f.Add(NewService(encoding, 0).AppendReply(nil, rpc.Ticket{Serial: 1, Err: err}), bool(encoding))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, compact bool) {
		if size, _, _ := Encoding(compact).NewClient().NextReply(data); size > len(data) {
			t.Fatalf("took %d of %d bytes", size, len(data))
		}
	})
}
