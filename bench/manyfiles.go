//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/avrofile"
)

// With the default -lines these make 20,000 and 10,000 files.
const (
	linesPerSpooledFile = 250
	linesPerTailedFile  = 500
)

const linesPerAvroFile = 100_000

// asAvroFile has a record of Flume's event schema for each line.
func asAvroFile(lines []byte) []byte {
	const schema = `{"type":"record","name":"Event","fields":[` +
		`{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`
	header := avrofile.NewHeader(schema, avrofile.Null)
	file := header.Append(nil)
	var records []byte
	for block := range slices.Chunk(slices.Collect(bytes.Lines(lines)), 350) { // Java ends a block at 64 KB.
		records = records[:0]
		for _, line := range block {
			records = avrobin.AppendBytes(append(records, 0), line[:len(line)-1])
		}
		file = header.AppendBlock(file, len(block), records)
	}
	return file
}

// Files is the number of files that the input is spread over.
func (t *trial) Files() int { return (t.lines + t.linesPerFile - 1) / t.linesPerFile }

// spread writes the input to small files. Each trial needs its own, since a spooled file is
// renamed. They are dated back, so that no agent waits to see whether they are finished.
func (t *trial) spread() error {
	var text []byte
	written := time.Now().Add(-time.Minute)
	for r := range records(t.lines) {
		text = accessLog.write(text, r, false)
		if count := r.index + 1; count%t.linesPerFile != 0 && count < t.lines {
			continue
		}
		if t.container != nil {
			text = t.container(text)
		}
		path := filepath.Join(t.In, fmt.Sprintf("%06d.log", r.index/t.linesPerFile))
		if err := errors.Join(os.WriteFile(path, text, 0o644), os.Chtimes(path, written, written)); err != nil {
			return err
		}
		text = text[:0]
	}
	return nil
}
