package columnmap

import (
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
)

var spec = component.Spec[*Map]{New: func(s *component.Settings) *Map { return Read(s, s.Key("columns", "").Required()) }}

func TestOrigins(t *testing.T) {
	const body = `{"c":"\u4e2d","Body":1,"a":{"b":[2,{"c":3}]},"a.b":4,"ids[0]":5,"ids":[6,7],"x\\y":8,"$":{"c":9},"none":null}`
	b := componenttest.Batch(componenttest.Event{Body: body, Headers: map[string]string{"h": "v"}})
	for keys, want := range map[string]string{
		"c": "中", "body": body, "Body": "1", "headers": `{"h":"v"}`, "a.b": "4", "none": "absent",
		"c;from.C = Header: h": "v", "c;from.c = header:x": "absent", "c;from.c = body": body,
		"c;from.c = json:a.b.1.c": "3", "c;from.c = json:$.a.b[1].c": "3", `c;from.c = json:a\.b`: "4", "c;from.c = json:ids[1]": "7",
		// Names as they stand come first.
		"c;from.c = json:ids[0]": "5", `c;from.c = json:x\y`: "8", "c;from.c = json:$.c": "9",
	} {
		m := componenttest.New(t, spec, strings.Split("columns = ids, "+keys, ";")...)
		fields, text := m.NewFields(), []byte("earlier")
		if err := m.Scan(b.Body(0), fields); err != nil {
			t.Fatal(err)
		}
		got, found := m.Columns[1].Find(b, 0, fields, &text)
		if !found {
			got = []byte("absent")
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", keys, got, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for keys, want := range map[string]string{
		"a A": "twice", ",": "names no column", "a;from.b = body": "b is not among", "a;from.a = field:x": "json:PATH", "a;from.a = json:x..y": "not a path",
	} {
		if got := componenttest.Problems(spec, strings.Split("columns = "+keys, ";")...); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}
