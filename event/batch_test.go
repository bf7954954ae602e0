package event_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
)

func lines(text string, from int64) *event.Batch {
	b := event.New(0)
	b.Range = event.Range{Stream: event.StreamID{Issuer: 1}, From: from, To: from}
	b.AddLines(copy(b.Spare(len(text)), text))
	return b
}

func FuzzAddLines(f *testing.F) {
	f.Add("一\r\n\n\r\rtwo\nunfinished")
	f.Fuzz(func(t *testing.T, text string) {
		b := lines(text, 100)
		offset, i, joined := int64(100), 0, ""
		for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
			want := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			if string(b.Body(i)) != want || b.Offset(i) != offset {
				t.Fatalf("event %d is %q at %d, want %q at %d", i, b.Body(i), b.Offset(i), want, offset)
			}
			offset, i, joined = offset+int64(len(line)), i+1, joined+want+"\n"
		}
		if got := string(b.AppendLines(nil, 0, b.Len())); got != joined || b.Range.To != offset {
			t.Fatalf("got %q up to %d, want %q up to %d", got, b.Range.To, joined, offset)
		}
	})
}

func TestWithinCutsByOffset(t *testing.T) {
	part := lines("aa\nbb\ncc\ndd\n", 100).Within(101, 107)
	if got := componenttest.Bodies(componenttest.Events(part)); !slices.Equal(got, []string{"bb", "cc"}) || part.Offset(1) != 106 {
		t.Fatal(got, part.Offset(1))
	}
}

func TestOwnHeadersOverrideCommonOnes(t *testing.T) {
	b := lines("a\nb\nc\n", 0)
	b.SetCommonHeader("host", "web")
	b.SetHeader(0, "host", []byte("db"))
	b.RemoveHeader(1, "host")
	want := []componenttest.Event{{Body: "a", Headers: map[string]string{"host": "db"}}, {Body: "b"}, {Body: "c", Headers: map[string]string{"host": "web"}}}
	componenttest.SameEvents(t, componenttest.Events(b), want)
	componenttest.SameEvents(t, componenttest.Events(b.Clone()), want)
	restored, err := restore(b.AppendIndex(nil), b.AppendLines(nil, 0, b.Len()))
	if err != nil {
		t.Fatal(err)
	}
	componenttest.SameEvents(t, componenttest.Events(restored), want)
}

func restore(index, bodies []byte) (*event.Batch, error) {
	b := event.New(0)
	b.Use(copy(b.Spare(len(bodies)), bodies))
	return b, b.Restore(index)
}

func FuzzRestore(f *testing.F) {
	b := componenttest.Batch(componenttest.Event{Body: "a", Headers: map[string]string{"k": "v"}}, componenttest.Event{})
	f.Add(b.AppendIndex(nil), b.AppendLines(nil, 0, b.Len()))
	f.Fuzz(func(t *testing.T, index, bodies []byte) {
		first, err := restore(index, bodies)
		if err != nil {
			return
		}
		second, err := restore(first.AppendIndex(nil), first.AppendLines(nil, 0, first.Len()))
		if err != nil {
			t.Fatal(err)
		}
		componenttest.SameEvents(t, componenttest.Events(second), componenttest.Events(first))
	})
}

func TestSerialIsNotReusedWithTheBatch(t *testing.T) {
	seen := map[uint64]bool{}
	for range 100 {
		b := event.New(0)
		serial := b.Serial()
		if seen[serial] || b.Serial() != serial {
			t.Fatalf("serial %d was given before, or has changed to %d", serial, b.Serial())
		}
		seen[serial] = true
		b.Release()
	}
}

// Run and BodyBytes take a short cut for lines that nobody has touched, which every edit must end.
func TestLinesAndSizeFollowEveryEdit(t *testing.T) {
	edits := []func(b *event.Batch) *event.Batch{
		func(b *event.Batch) *event.Batch { b.AddLines(copy(b.Spare(9), "a\n\nbcd\nef")); return b },
		func(b *event.Batch) *event.Batch { b.AddLines(copy(b.Spare(5), "g\r\nh\n")); return b },
		func(b *event.Batch) *event.Batch { b.Add([]byte("added")); return b },
		func(b *event.Batch) *event.Batch { b.Use(copy(b.Spare(3), "gap")); return b },
		func(b *event.Batch) *event.Batch { b.AddSpan(0, 1); return b },
		func(b *event.Batch) *event.Batch { b.SetBody(0, []byte("replaced")); return b },
		func(b *event.Batch) *event.Batch { b.Filter(func(i int) bool { return i != 1 }); return b },
		func(b *event.Batch) *event.Batch {
			b.Rewrite(func(dst []byte, i int) ([]byte, bool) { return append(append(dst, b.Body(i)...), '!'), true })
			return b
		},
		func(b *event.Batch) *event.Batch { b.Release(); return lines("i\njk\nl\n", 0) },
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		b := lines("one\ntwo\nthree\n", 0)
		for range 4 {
			b = edits[random.IntN(len(edits))](b)
			for _, view := range []*event.Batch{b.Retain(), b.Renumbered(event.StreamID{}, 0), b.Select([]int32{0, int32(b.Len() - 1)})} {
				want, size := "", 0
				for i := range view.Len() {
					want, size = want+string(view.Body(i))+"\n", size+len(view.Body(i))
				}
				if got := string(view.AppendLines(nil, 0, view.Len())); got != want || view.BodyBytes() != size {
					t.Fatalf("got %q with %d bytes of bodies, want %q with %d", got, view.BodyBytes(), want, size)
				}
				view.Release()
			}
		}
	}
}
