package jsontext

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzEach(f *testing.F) {
	for _, seed := range []string{` {"a": [1, {"b":null}], "c":"\u4e2d"} `, `[]`, `[1,]`, `{"a":1,}`, `{"a"}`, `[1] x`, `[null,2]`, `1`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := Field(text).Each(func(name, value Field) bool {
			if name != nil && !json.Valid(name) || value != nil && !json.Valid(value) {
				t.Errorf("visited %s: %s", name, value)
			}
			return true
		})
		start := bytes.TrimSpace(text)
		if want := json.Valid(text) && (start[0] == '{' || start[0] == '['); got != want && len(text) < maxDepth {
			t.Errorf("got %t for %q", got, text)
		}
	})
}
