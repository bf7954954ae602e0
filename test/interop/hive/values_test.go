//go:build interop

package hive

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

// column has values for a type, as delimited text and as JSON.
type column struct{ name, kind, delimited, json string }

var scalars = []column{
	{"c_bool", "boolean", `true|FALSE|1|`, `true|false|"TRUE"`},
	{"c_tiny", "tinyint", `-128|127|128|-|7.9`, `-128|127|7.9`},
	{"c_small", "smallint", `-32768|32767|32768|+5`, `-32768|32767`},
	{"c_int", "int", `-2147483648|2147483647|2147483648|0|007|1e3|x|`, `-2147483648|2147483647|0|1e3`},
	{"c_big", "bigint", `-9223372036854775808|9223372036854775807|9223372036854775808|1|2|3`, `-9223372036854775808|9223372036854775807|1`},
	{"c_float", "float", `1.5|-0.1|3.4e38|1e-7|2f|NaN|Infinity|inf`, `1.5|-0.1|3`},
	{"c_double", "double", `0.1|-1e300|1e400|-Infinity|.5|5.|NaN|null`, `0.1|-1e300|12345678901234567890`},
	{"c_text", "string", `日志 line|| padded |\N|😀|a\b|é`, `"日志 line"|""|"\u4e2d\"\\"|"\ud83d\ude00"|12.50|true`},
	{"c_varchar", "varchar(3)", `ab|中文字符|abcd|`, `"ab"|"中文字符"`},
	{"c_char", "char(4)", `ab|中文字符串|a  `, `"ab"|"中文字符串"`},
	{"c_date", "date", `2024-02-29|1969-12-31|1900-01-01|2024-1-5|9999-12-31|today`, `"2024-02-29"|"1969-12-31"`},
	{"c_time", "timestamp", `2024-02-29 23:59:59|2014-12-31 00:00:00.123|1969-07-20 20:17:40.5|1960-01-01 00:00:00|2024-01-01 01:02:03.000000001|2024-01-01 01:02:03.120000|noon`,
		`"2024-02-29 23:59:59"|"2014-12-31 00:00:00.123456789"`},
	{"c_money", "decimal(5,2)", `1|-1.005|999.994|999.995|0.001|1e2|12E-1|1000|-0|x`, `1|-1.005|"999.99"`},
	{"c_huge", "decimal(38,10)", `9999999999999999999999999999.9999999999|-1234567890123456789012345678.0123456789|0.00000000005`, `-1234567890123456789012345678.0123456789|0`},
}

var others = []column{
	{"c_binary", "binary", `aGVsbG8=|not base64!`, ``},
	{"c_list", "array<int>", `1^2^3||x^\N|\N`, `[1,2,3]|[]|[null,4]`},
	{"c_map", "map<string,double>", `a~1^键~2.5||a`, `{"a":1}|{"键":null}|{}`},
	{"c_struct", "struct<a:int,b:array<string>>", `1^x~y|2|\N`, `{"b":["x","y"],"a":1}|{"a":2,"z":{"y":[]}}|{}`},
}

func definition(columns []column) string {
	var parts []string
	for _, c := range columns {
		parts = append(parts, c.name+" "+c.kind)
	}
	return "(id int, " + strings.Join(parts, ", ") + ")"
}

// sample returns enough lines that runs, lists and bits cross the writer's batches.
func sample(columns []column, isJSON bool) (lines, settings []string) {
	random, names := rand.New(rand.NewPCG(1, 2)), "id"
	for _, c := range columns {
		names += "," + c.name
	}
	for id := range 2500 {
		line, object := fmt.Sprint(id), fmt.Sprintf(`{"ID":%d,"other":[{}]`, id)
		pick := func(values string) string {
			choices := strings.Split(values, "|")
			if id/300%2 == 1 {
				return choices[0]
			}
			return choices[random.IntN(len(choices))]
		}
		for _, c := range columns {
			line += "," + strings.NewReplacer("^", "\x02", "~", "\x03").Replace(pick(c.delimited))
			if value := pick(c.json + "|null|"); value != "" {
				object += fmt.Sprintf(`, %q: %s`, c.name, value)
			}
		}
		if isJSON {
			line = object + "}"
		}
		lines = append(lines, line)
	}
	if isJSON {
		return lines, []string{"serializer = JSON"}
	}
	return lines, []string{"serializer = DELIMITED", "serializer.fieldnames = " + names}
}

// sameAsSerDe compares a table with what Hive's own SerDe reads from the input.
func sameAsSerDe(t *testing.T, version string, columns []column, isJSON bool, kind, storage string) *flow {
	serDe := "DELIMITED FIELDS TERMINATED BY ','"
	if isJSON {
		serDe = "SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'"
	}
	f := newFlow(t, version,
		"CREATE "+kind+" TABLE $T "+definition(columns)+" "+storage,
		"CREATE EXTERNAL TABLE $T_input "+definition(columns)+" ROW FORMAT "+serDe+" LOCATION '$HOME/input'")
	lines, settings := sample(columns, isJSON)
	f.add(lines...)
	f.Write("input/lines", strings.Join(lines, "\n"))
	f.Once(f.configure(settings...)...)
	f.wantDeadLetters()
	want := f.sql("SELECT * FROM $T_input")
	if len(want) != len(lines) {
		t.Fatalf("Hive read %d rows of %d lines", len(want), len(lines))
	}
	f.wantRows("SELECT * FROM $T", want...)
	return f
}

func TestTransactionalTableHasTheValuesAndBucketsOfHive(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version string) {
		const keys = "(id, c_bool, c_tiny, c_small, c_int, c_big, c_float, c_double, c_text, c_varchar, c_char, c_date)"
		f := sameAsSerDe(t, version, slices.Concat(scalars, others), false, "", "CLUSTERED BY "+keys+" INTO 3 BUCKETS"+transactional)
		hash, bucket := "hash", "ROW__ID.bucketid"
		if version == rig.Hive3 {
			hash, bucket = "murmur_hash", "shiftright(ROW__ID.bucketid, 16) & 4095"
		}
		f.wantRows("SELECT id, "+bucket+" FROM $T", f.sql("SELECT id, ("+hash+keys+" & 2147483647) % 3 FROM $T_input")...)
		f.wantRows("SELECT id FROM $T WHERE id = 2499 AND c_text IS NOT NULL OR id = 1", f.sql("SELECT id FROM $T_input WHERE id = 2499 AND c_text IS NOT NULL OR id = 1")...)
	})
}

func TestParquetTableHasTheValuesOfHive(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version string) {
		sameAsSerDe(t, version, slices.Concat(scalars, others[:1]), false, "EXTERNAL", "STORED AS PARQUET")
	})
}

func TestOtherTablesHaveTheValuesOfHive(t *testing.T) {
	t.Parallel()
	all := slices.Concat(scalars, others)
	for name, test := range map[string]struct {
		columns       []column
		isJSON        bool
		kind, storage string
	}{
		"json":        {all, true, "", "STORED AS ORC TBLPROPERTIES ('transactional'='true', 'orc.compress'='SNAPPY')"},
		"insert-only": {all, false, "", "TBLPROPERTIES ('transactional'='true', 'transactional_properties'='insert_only')"},
		"text":        {all, false, "EXTERNAL", `ROW FORMAT DELIMITED FIELDS TERMINATED BY 'p' ESCAPED BY '\\'`},
		"orc":         {all, false, "EXTERNAL", "STORED AS ORC TBLPROPERTIES ('orc.compress'='NONE')"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sameAsSerDe(t, rig.Hive3, test.columns, test.isJSON, test.kind, test.storage)
		})
	}
}
