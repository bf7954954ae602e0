package hive

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
	"github.com/millrace-dev/millrace/test/harness"
)

// These samples never change: every later version must read them.

func TestStagedFileOfVersion1(t *testing.T) {
	file, err := os.Open("testdata/staged-1")
	harness.Must(t, err)
	defer file.Close()
	rows, err := readStaged(file)
	harness.Must(t, err)
	layout, err := row.NewLayout(rows.schema, map[string]string{"field.delim": "|", "collection.delim": ";", "mapkey.delim": "="})
	harness.Must(t, err)
	got := fmt.Appendln(nil, rows.Partition, rows.Created)
	harness.Must(t, rows.each(t.Context(), func(values []byte) (err error) {
		got, err = layout.AppendLine(got, rows.schema, values)
		return err
	}))
	want := "[商城] 1700000000\n" +
		"true|-7|1.5|日志|aGkh|-1234567890123456789012345.67|2024-02-29|2024-02-29 23:59:59.5|k=1\x04\\N|0.1;z\n" +
		strings.Repeat(`\N|`, 9) + "\\N\n"
	if string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestNoteOfVersion1(t *testing.T) {
	var n notes
	_, err := n.recover([]component.Note{
		{Key: "K"}, {Key: "hive:K", Value: []byte(`millrace-hive/1 committing txn=7 location="hdfs://nn" folder="/w/a=商 城/delta_1_1" name=""`)},
	})
	if got, _ := n.attempt("K"); err != nil || got != (attempt{step: committing, txn: 7, folder: folder{"hdfs://nn", "/w/a=商 城/delta_1_1"}}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
