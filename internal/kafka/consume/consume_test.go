package consume

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avroevent"
)

func TestResume(t *testing.T) {
	latest, earliest, chosen := Layout{Start: Latest}, Layout{Start: Earliest}, Layout{Start: Latest, StartIsChosen: true}
	fresh := func(committed int64) facts { return facts{committed: committed, first: 10, readable: 90, end: 100} }
	// The stream has been read to 50, and the group was last seen at 40.
	known := func(committed int64, marked bool) facts {
		f := fresh(committed)
		f.known, f.next, f.reached, f.marked = true, 50, 40, marked
		return f
	}
	offline := facts{committed: 30, readable: unknownEnd, end: unknownEnd}
	young := fresh(noOffset)
	young.young = true
	for name, c := range map[string]struct {
		layout       Layout
		facts        facts
		offset       int64
		fresh, warns bool
	}{
		"a new group starts before an open transaction": {latest, fresh(noOffset), 90, true, false},
		"or at the start":                       {earliest, fresh(noOffset), 10, true, false},
		"a young partition is read whole":       {latest, young, 10, true, false},
		"unless the user chose":                 {chosen, young, 90, true, false},
		"another's offset is taken over":        {latest, fresh(30), 30, true, false},
		"a crash left the group behind":         {latest, known(40, true), 50, false, false},
		"another member went on a little":       {latest, known(45, true), 50, false, false},
		"another member went far":               {latest, known(70, true), 70, false, false},
		"an operator went forward":              {latest, known(70, false), 70, false, false},
		"an operator went back":                 {latest, known(20, false), 20, true, true},
		"back to the last offset that was seen": {latest, known(40, false), 40, true, true},
		"back, and another member went on":      {latest, known(30, true), 30, true, true},
		"the group's offsets expired":           {latest, known(noOffset, false), 50, false, false},
		"the group was deleted to start over":   {earliest, known(noOffset, false), 10, true, true},
		"an offline partition keeps its offset": {latest, offline, 30, true, false},
		"retention took some":                   {latest, fresh(5), 10, true, true},
		"and the user wants the latest":         {chosen, fresh(5), 90, true, true},
		"the log has shrunk":                    {latest, known(120, true), 10, true, true},
	} {
		d, err := (&config{Layout: c.layout}).resume(c.facts)
		if err != nil || d.offset != c.offset || d.fresh != c.fresh || (d.warning != "") != c.warns {
			t.Errorf("%s: got %+v, %v", name, d, err)
		}
	}
	if _, err := (&config{Layout: Layout{Start: none}}).resume(fresh(noOffset)); err == nil {
		t.Error("auto.offset.reset = none has chosen an offset")
	}
}

func wrapped(e componenttest.Event) []byte {
	return avroevent.AppendRange(nil, componenttest.Batch(e), 0, 1)
}

func decodeValues(layout Layout, values ...[]byte) ([]componenttest.Event, int) {
	var records []*kgo.Record
	for i, value := range values {
		records = append(records, &kgo.Record{Topic: "t", Partition: 3, Offset: int64(i), Timestamp: time.UnixMilli(int64(7 + i/2)), Value: value})
	}
	dead, b := new(componenttest.DeadLetters), event.New(0)
	(&decoder{Layout: layout, dead: dead}).decode(b, records)
	return componenttest.Events(b), len(dead.All())
}

func TestCarriedHeadersWin(t *testing.T) {
	type headers = map[string]string
	own := headers{"timestamp": "1", "topic": "origin", "offset": "99"}
	same := wrapped(componenttest.Event{Headers: headers{"a": "b"}, Body: "x"})
	got, dead := decodeValues(Layout{FlumeFormat: true, Provenance: true, TopicHeader: "topic"},
		same, wrapped(componenttest.Event{Headers: own, Body: "y"}), same, same, append(bytes.Clone(same), 0), same, nil)
	plain := func(timestamp, offset string) componenttest.Event {
		return componenttest.Event{Headers: headers{"a": "b", "topic": "t", "partition": "3", "timestamp": timestamp, "offset": offset}, Body: "x"}
	}
	own["partition"] = "3"
	want := []componenttest.Event{plain("7", "0"), {Headers: own, Body: "y"}, plain("8", "2"), plain("8", "3"), plain("9", "5")}
	if !reflect.DeepEqual(got, want) || dead != 2 {
		t.Errorf("got %v and %d dead letters", got, dead)
	}
}

// A value means the same whatever came before it.
func FuzzDecode(f *testing.F) {
	seed := wrapped(componenttest.Event{Headers: map[string]string{"offset": "b"}, Body: "x"})
	f.Add(seed, seed)
	f.Add(seed, []byte("plain text"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		layout := Layout{FlumeFormat: true}
		both, dead := decodeValues(layout, first, second)
		a, _ := decodeValues(layout, first)
		b, _ := decodeValues(layout, second)
		if !reflect.DeepEqual(both, append(a, b...)) || len(both)+dead != 2 {
			t.Errorf("together %v, apart %v and %v", both, a, b)
		}
	})
}

func FuzzIdentity(f *testing.F) {
	f.Add(identity{place: place{"t", 1}, clusterID: "c", group: "g", topicID: [16]byte{1}, reached: 9}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if id, ok := decodeIdentity(data); ok {
			if again, _ := decodeIdentity(id.encode()); again != id {
				t.Errorf("%v became %v", id, again)
			}
		}
	})
}

func TestPooledSlicesFitAndWasteLittle(t *testing.T) {
	for n := 1; n < 1<<22; n += 1 + n/50 {
		var pool slicePool[byte]
		if s := pool.get(n); len(s) != n || cap(s) > n+n/4 {
			t.Fatalf("asked for %d, got %d with room for %d", n, len(s), cap(s))
		}
		if size := sizeOf(classOf(n)); size > n || sizeOf(classOf(n)+1) <= n {
			t.Fatalf("a slice of %d would be kept with those of %d", n, size)
		}
	}
}
