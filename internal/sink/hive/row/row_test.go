package row

import (
	"bytes"
	"io"
	"math/big"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/javaregex"
	"github.com/millrace-dev/millrace/internal/metastore"
	"github.com/millrace-dev/millrace/internal/orc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// schemaOf names its columns a, b and so on.
func schemaOf(types ...string) *Type {
	var columns []metastore.Column
	for i, t := range types {
		columns = append(columns, metastore.Column{Name: string(rune('a' + i)), Type: t})
	}
	return must(Schema(columns))
}

var readable = map[string]string{"field.delim": "|", "colelction.delim": ";", "mapkey.delim": "=", "escape.delim": `\`, "serialization.escape.crlf": "true"}

// convert returns the line of a text table that a body becomes, or the error.
func convert(serializer Serializer, schema *Type, properties map[string]string, body string) string {
	parser, err := serializer(schema, []string{"day"}, properties)
	var row, line []byte
	if err == nil {
		row, err = parser.AppendRow(nil, []byte(body))
	}
	if err == nil {
		line, err = must(NewLayout(schema, properties)).AppendLine(nil, schema, row)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.TrimSuffix(string(line), "\n")
}

func check(t *testing.T, body, got, want string) {
	t.Helper()
	if cause, isError := strings.CutPrefix(want, "error: "); got != want && (!isError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, cause)) {
		t.Errorf("%q became %q, want %q", body, got, want)
	}
}

func TestDelimitedValues(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"boolean":         {"TRUE": "true", "1": `\N`},
		"tinyint":         {"-128": "-128", "128": `\N`, "\t7.9  ": "7", "-": `\N`, "": `\N`, "1e2": `\N`},
		"bigint":          {"-9223372036854775808": "-9223372036854775808", "9223372036854775808": `\N`, "92233720368547758080": `\N`},
		"float":           {"0.1": "0.1", "2f": "2", "-Infinity": "-Infinity", "inf": `\N`, "1e39": "Infinity"},
		"decimal(4,2)":    {"-1.005": "-1.01", "99.995": `\N`, "0.001": "0.00", "15e-1": "1.50", "1e": `\N`},
		"date":            {"2024-2-30": "2024-03-01", "1969-12-31 23:00:00": "1969-12-31", "2024-13-01": `\N`},
		"timestamp":       {"1969-12-31T1:2:3.40": "1969-12-31 01:02:03.4", "2024-01-01": "2024-01-01 00:00:00", "2024-01-01 00:00:00Z": `\N`},
		"varchar(2)":      {"中文字": "中文", `\N`: `\N`, "\xff": "error: not UTF-8"},
		"char(3)":         {"a  b": "a"},
		"string":          {"\ufeffa|b\\\r\n;": `a\|b\\\r\n;`},
		"binary":          {"aGk": "aGk=", "hi!": "aGkh"},
		"map<int,binary>": {"1=aGk": "error: holds a separator"},
		"array<int>":      {"1;x;3": `1;\N;3`, "": ""},
		"map<int,string>": {"1=a=b;x=dropped;2": `1=a\=b;2=\N`},

		"struct<x:int,y:array<int>,z:int>": {"1;2=3": `1;2=3;\N`},
	} {
		for body, want := range cases {
			check(t, body, convert(Delimited{Delimiter: ",", FieldNames: []string{"a"}}.Parser, schemaOf(kind), readable, body), want)
		}
	}
}

func TestDelimitedFields(t *testing.T) {
	for _, test := range []struct {
		Delimited
		names, body, want string
	}{
		{Delimited{Delimiter: "::"}, "c,,a", "1::2::3::4", `3|\N|1`},
		{Delimited{Delimiter: ","}, "a,b,,", "1,", `1||\N`},
		{Delimited{Delimiter: ","}, "a,b", "1", "error: has 1 fields"},
		{Delimited{Delimiter: ",", SerDeSeparator: ","}, "a,b", "1", `1|\N|\N`},
		{Delimited{Delimiter: ",", SerDeSeparator: ","}, "b,a", "1", "error: has 1 fields"},
		{Delimited{Pattern: must(javaregex.Compile(`\s+`)), Delimiter: `\s+`}, "a,b,c", " x \t y z", `|x|y`},
		{Delimited{Delimiter: ","}, "a,day", "", "error: partition column day"},
		{Delimited{Delimiter: ","}, "a,z", "", "error: no column z"},
	} {
		test.FieldNames = strings.Split(test.names, ",")
		check(t, test.body, convert(test.Parser, schemaOf("string", "string", "string"), readable, test.body), test.want)
	}
}

func TestJSON(t *testing.T) {
	schema := schemaOf("int", "string", "map<int,boolean>", "struct<x:array<date>>")
	for body, want := range map[string]string{
		"\ufeff" + `{"B":"\u4e2d","a":1,"z":[],"a":2} `: `2|中|\N|\N`,
		`{"_col0":"12","b":{"k": [1]}}`:                 `12|{"k": [1]}|\N|\N`,
		`{"a":1e3,"c":{"1":true,"2":null}}`:             `1000|\N|1=true;2=\N|\N`,
		`{"a":"","b":"","d":{"X":["2024-01-02",null]}}`: `\N||\N|2024-01-02=\N`,
		`{"a":2147483648}`:                              "error: int column a does not fit",
		`{"c":{"1":1}}`:                                 "error: map column c does not fit",
		`{"c":[]}`:                                      "error: map column c does not fit",
		`{"d":[]}`:                                      "error: struct column d does not fit",
		`[1]`:                                           "error: not a JSON object",
		`{"a":1} {}`:                                    "error: not a JSON object",
	} {
		check(t, body, convert(JSON, schema, readable, body), want)
	}
}

func TestTextWithoutEscapesRefusesWhatWouldSplit(t *testing.T) {
	for body, want := range map[string]string{
		`{"a":"x\u0002y"}`:   "x\x02y\t\\N",
		`{"a":"x\ty"}`:       "error: column a holds a separator",
		`{"a":"x\n"}`:        "error: column a holds a separator",
		`{"b":["x\u0002y"]}`: "error: column b holds a separator",
	} {
		check(t, body, convert(JSON, schemaOf("string", "array<string>"), map[string]string{"serialization.format": "9"}, body), want)
	}
}

func TestRowsCostNoAllocation(t *testing.T) {
	schema := schemaOf("int", "string", "double", "timestamp", "decimal(9,2)", "array<int>")
	for body, serializer := range map[string]Serializer{
		`{"A":1,"b":"\n","c":1.5,"d":"2024-01-01 00:00:00","e":1,"f":[1]}`: JSON,
		"-,x,-,2024-01-01 00:00:00,1.5,1":                                  Delimited{Delimiter: ",", FieldNames: schema.Names}.Parser,
	} {
		parser, row, data := must(serializer(schema, nil, nil)), make([]byte, 0, 1000), []byte(body)
		if n := testing.AllocsPerRun(10, func() { must(parser.AppendRow(row, data)) }); n > 0 {
			t.Errorf("%s took %v allocations", body, n)
		}
	}
}

func FuzzSchema(f *testing.F) {
	for _, seed := range []string{"decimal( 10, 2 )", "map<string,array<struct<`a`:int,b:char(3)>>>", "map<array<int>,int>", "uniontype<int>", "struct<>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		schema, err := Schema([]metastore.Column{{Name: "a", Type: text}})
		if err == nil && strings.Count(text, "<") != strings.Count(text, ">") {
			t.Errorf("%q became %+v", text, schema)
		}
	})
}

func FuzzDecimal(f *testing.F) {
	for _, seed := range []string{"1", "-99.995", ".5e2", "0.0005", "9" + strings.Repeat("9", 37) + ".5", "1e99"} {
		f.Add(seed, uint8(37), uint8(0))
		f.Add(seed, uint8(3), uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, p, s uint8) {
		precision := int(p)%maxPrecision + 1
		scale := int(s) % (precision + 1)
		if _, isNumber := parseDecimal(text, maxPrecision, 0); !isNumber {
			return
		}
		exact, _ := new(big.Rat).SetString(text)
		want := exact.FloatString(scale) // which rounds half away from zero
		digits := strings.TrimLeft(strings.NewReplacer("-", "", ".", "").Replace(want), "0")
		if digits == "" {
			want = strings.TrimPrefix(want, "-")
		}
		got, fits := parseDecimal(text, precision, scale)
		if fits != (len(digits) <= precision) || fits && string(got.appendText(nil, scale)) != want {
			t.Errorf("%s as decimal(%d,%d) is %s, %t; want %s", text, precision, scale, got.appendText(nil, scale), fits, want)
		}
	})
}

// FuzzParsers checks that whatever is parsed is one whole row to each of its readers.
func FuzzParsers(f *testing.F) {
	f.Add([]byte(`{"a":1,"b":"x","c":1.5,"d":"2024-01-01 00:00:00.1","e":"1e2","f":{"k":[{"x":"2024-01-01","y":"z"}]},"g":"aGk="}`))
	f.Add([]byte("1,x,1.5,2024-01-01 00:00:00.1,1e2,k=2024-01-01\x05z\x04;,aGk="))
	schema := schemaOf("smallint", "char(2)", "float", "timestamp", "decimal(20,3)", "map<string,array<struct<x:date,y:string>>>", "binary")
	layout, bucketing := must(NewLayout(schema, readable)), must(NewBucketing(schema, []string{"c", "b"}, 7, "2"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, serializer := range []Serializer{JSON, Delimited{Delimiter: ",", FieldNames: schema.Names}.Parser} {
			row, err := must(serializer(schema, nil, readable)).AppendRow(nil, body)
			if err != nil {
				continue
			}
			var r reader
			r.Rest = row
			r.skipEach(schema.Children)
			line := must(layout.AppendLine(nil, schema, row))
			err = ToORC(orc.NewWriter(io.Discard, schema, orc.None).Root, row)
			if bucket := bucketing.Of(row); err != nil || r.Err != nil || len(r.Rest) > 0 || bucket < 0 || bucket > 6 || bytes.IndexAny(line, "\r\n") != len(line)-1 {
				t.Errorf("%q became %q in bucket %d: %v, %v", body, line, bucket, err, r.Err)
			}
		}
	})
}
