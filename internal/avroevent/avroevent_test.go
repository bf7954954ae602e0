package avroevent

import (
	"errors"
	"reflect"
	"testing"

	"github.com/twmb/avro"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
)

func TestAnotherLibraryReadsEvents(t *testing.T) {
	schema := avro.MustParse(`{"type":"record","name":"Event","fields":[
		{"name":"Headers","type":{"type":"map","values":"string"}},{"name":"Body","type":"bytes"}]}`)
	uniform := componenttest.Batch(componenttest.Event{Body: "日志"}, componenttest.Event{Body: "\x00\xff"})
	uniform.SetCommonHeader("host", "web-1")
	mixed := uniform.Clone()
	mixed.SetHeader(1, "键", []byte("值"))
	for _, b := range []*event.Batch{uniform, mixed} {
		rest := AppendRange(nil, b, 0, b.Len())
		for _, want := range componenttest.Events(b) {
			var got componenttest.Event
			var err error
			if rest, err = schema.Decode(rest, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %q, want %q: %v", got, want, err)
			}
		}
	}
}

func TestDecodeRefusesWhatIsNoEvent(t *testing.T) {
	for src, want := range map[string]error{
		"": avrobin.ErrShort, "\x02\x02k": avrobin.ErrShort, "\x00\x04a": avrobin.ErrShort, "\x00\x01": avrobin.ErrInvalid,
		string(avrobin.AppendLong(nil, MaxHeaders+1)): ErrTooManyHeaders,
	} {
		b := event.New(0)
		if _, err := Decode(b, []byte(src)); !errors.Is(err, want) || b.Len() != 0 {
			t.Errorf("%q gives %d events and %v, want %v", src, b.Len(), err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x02\x02k\x02v\x00\x08body"))
	f.Add([]byte("\x01\x08\x02k\x02v\x02\x02k\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, src []byte) {
		b := event.New(0)
		if _, err := Decode(b, src); err != nil {
			return
		}
		rest, err := Decode(b, AppendRange(nil, b, 0, 1))
		if events := componenttest.Events(b); err != nil || len(rest) > 0 || !reflect.DeepEqual(events[0], events[1]) {
			t.Errorf("got %q, %v", events, err)
		}
	})
}
