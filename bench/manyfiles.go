//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// With the default -lines these make 20,000 and 10,000 files.
const (
	linesPerSpooledFile = 250
	linesPerTailedFile  = 500
)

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
		path := filepath.Join(t.In, fmt.Sprintf("%06d.log", r.index/t.linesPerFile))
		if err := errors.Join(os.WriteFile(path, text, 0o644), os.Chtimes(path, written, written)); err != nil {
			return err
		}
		text = text[:0]
	}
	return nil
}
