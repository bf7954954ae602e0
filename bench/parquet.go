//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

// parquetReader is no server, but is installed like one: DuckDB turns the output into lines.
type parquetReader struct{ python string }

const parquetToLines = `
import duckdb, sys
duckdb.execute("""copy (select concat_ws(' ', ip, method, path, status, bytes) from read_parquet(?))
    to '/dev/stdout' (header false, quote '', delimiter '\t', use_tmp_file false)""", [sys.argv[1] + '/*'])
`

func serveParquet(*job) (server, error) {
	python, err := rig.Python("duckdb==2.0.1")
	return parquetReader{python}, err
}

func (parquetReader) prepare(t *trial) error {
	t.Place = filepath.Join(filepath.Dir(t.Out), "parquet")
	return nil
}

func (p parquetReader) fetch(t *trial) error {
	lines, err := rig.Output(exec.Command(p.python, "-c", parquetToLines, t.Place))
	return errors.Join(err, os.WriteFile(filepath.Join(t.Out, onlyPartition), lines, 0o644))
}

func (parquetReader) stop() {}

func asColumns(dst []byte, r *record) ([]byte, string) {
	return join(dst, r.ip, " ", r.method, " ", r.path, " ", r.status, " ", r.length), onlyPartition
}
