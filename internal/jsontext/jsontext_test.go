package jsontext

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// follow is Query.Run for one path, by the standard library.
func follow(value json.RawMessage, path Path) (field json.RawMessage) {
	for _, name := range path {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		index, err := strconv.ParseUint(name, 10, 31)
		switch {
		case json.Unmarshal(value, &members) == nil:
			value = members[name]
		case json.Unmarshal(value, &items) == nil && err == nil && int(index) < len(items):
			value = items[index]
		default:
			return nil
		}
	}
	if string(value) == "null" {
		return nil
	}
	return value
}

func compare(t *testing.T, text []byte, paths ...Path) (valid bool) {
	var query Query
	for _, path := range paths {
		query.Add(path)
	}
	fields := make([]Field, query.Len())
	valid = query.Run(text, fields) == nil
	text = bytes.TrimLeft(bytes.TrimPrefix(text, []byte("\ufeff")), " \t\r\n")
	if want := json.Valid(text) && (text[0] == '{' || text[0] == '['); valid != want && len(text) < 2*maxDepth {
		t.Fatalf("%q: valid is %v", text, valid)
	}
	for i := 0; i < len(paths) && valid && utf8.Valid(text); i++ {
		want := follow(text, paths[i])
		var unquoted string
		if !bytes.Equal(fields[i], want) || fields[i].IsString() && (json.Unmarshal(want, &unquoted) != nil || string(fields[i].AppendText(nil)) != unquoted) {
			t.Fatalf("%q in %q: got %q, as text %q; want %q", paths[i], text, fields[i], fields[i].AppendText(nil), want)
		}
	}
	return valid
}

const sample = `{"a": {"b":[1, -0.5e+3, "x\n\u65e5\ud83d\ude00\ud83d\"长一点的文字 and more", null]}, "c":true, "\u0061":{"b":[false,{},[]]}, "d":"\\"}`

func TestAgreesWithTheStandardLibraryOnDamagedTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split("{ } [ ] , : \" \\ 0 1 - . e u a b null \t \x01 \x7f \xa2 \xdc", " ")
	valid := 0
	for range 5000 {
		text := sample
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text))
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(3), len(text)):]
		}
		if compare(t, []byte(text), Path{"a", "b", "2"}, Path{"a", "b", "1"}, Path{"a"}, Path{"c"}, Path{"d"}, Path{"a", "b", "3"}, Path{"d"}) {
			valid++
		}
	}
	if valid < 500 {
		t.Errorf("only %d texts were valid", valid)
	}
}

func FuzzQuery(f *testing.F) {
	f.Add([]byte(sample), "a.b[2]")
	f.Add([]byte("\ufeff[{\"a.b\":\"\\ud83d\\ude00\"}]\r\n"), `$.[0].a\.b`)
	f.Fuzz(func(t *testing.T, text []byte, pathText string) {
		if path, err := ParsePath(pathText); err == nil {
			compare(t, text, path)
		}
	})
}
