package taildir

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/vfs"
)

// position is an entry of Flume's position file.
type position struct {
	Inode int64  `json:"inode"`
	Pos   int64  `json:"pos"`
	File  string `json:"file"`
}

// positionFile is Flume's record of positions. Recovery goes by the table of streams, which
// is further on. The file counts only where somebody else has changed it, so a copy of
// what was last written is kept to compare it with.
type positionFile struct {
	path, stateDir string
	// next is the copy while the file is being replaced.
	last, next string
	entries    []position
	// current is set while the file holds the entries.
	current bool
}

func newPositionFile(path string) *positionFile {
	dir := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".millrace")
	return &positionFile{path: path, stateDir: dir, last: filepath.Join(dir, "written.json"), next: filepath.Join(dir, "writing.json")}
}

var errDamaged = errors.New("not a list of positions")

func readPositions(path string) ([]position, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parsePositions(content)
}

func parsePositions(content []byte) ([]position, error) {
	var entries []position
	if err := json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &entries); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	if slices.ContainsFunc(entries, func(p position) bool { return p.Pos < 0 || p.File == "" }) {
		return nil, fmt.Errorf("%w: an entry has no file, or a pos below 0", errDamaged)
	}
	return entries, nil
}

// lastWritten returns what this source last put in the file, whose content is now current.
func (p *positionFile) lastWritten(current []position) (entries []position, known bool) {
	if next, err := readPositions(p.next); err == nil && current != nil && slices.Equal(next, current) {
		// The last run ended between replacing the file and noting that.
		_ = os.Rename(p.next, p.last) // the write that follows reports a fault of the disk
		return next, true
	}
	entries, err := readPositions(p.last)
	return entries, err == nil
}

// set makes entry the one at index i, which is at most their number.
func (p *positionFile) set(i int, entry position) {
	if i == len(p.entries) {
		p.entries, p.current = append(p.entries, entry), false
	} else if p.entries[i] != entry {
		p.entries[i], p.current = entry, false
	}
}

func (p *positionFile) cut(count int) {
	if count < len(p.entries) {
		p.entries, p.current = slices.Delete(p.entries, count, len(p.entries)), false
	}
}

// write replaces the file in one step: a crash leaves the old content or the new.
func (p *positionFile) write() error {
	draft := filepath.Join(p.stateDir, "draft.json")
	for _, step := range []func() error{
		func() error { return writeSynced(p.entries, p.next, draft) },
		func() error { return vfs.OS.SyncDir(p.stateDir) },
		func() error { return os.Rename(draft, p.path) },
		func() error { return vfs.OS.SyncDir(filepath.Dir(p.path)) },
		func() error { return os.Rename(p.next, p.last) },
		func() error { return vfs.OS.SyncDir(p.stateDir) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	p.current = true
	return nil
}

func writeSynced(entries []position, paths ...string) error {
	var files []vfs.File
	var writers []io.Writer
	for _, path := range paths {
		// A new file, because a rename that is not yet durable may have given the old one away.
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		file, err := vfs.OS.Create(path, vfs.Shared)
		if err != nil {
			return err
		}
		defer file.Close()
		files, writers = append(files, file), append(writers, io.NewOffsetWriter(file, 0))
	}
	err := encodePositions(io.MultiWriter(writers...), entries)
	for _, file := range files {
		if err == nil {
			err = file.Sync()
		}
	}
	return err
}

// encodePositions writes a JSON array a part at a time, since it may take megabytes.
func encodePositions(w io.Writer, entries []position) error {
	if len(entries) == 0 {
		_, err := io.WriteString(w, "[]")
		return err
	}
	const entriesPerPart = 512
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	for from := 0; from < len(entries); from += entriesPerPart {
		to := min(from+entriesPerPart, len(entries))
		buffer.Reset()
		if err := encoder.Encode(entries[from:to]); err != nil {
			return err
		}
		part := bytes.TrimSpace(buffer.Bytes())
		if from > 0 {
			part[0] = ','
		}
		if to < len(entries) {
			part = bytes.TrimSuffix(part, []byte("]"))
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) saveRegularly(ctx context.Context) {
	ticker := time.NewTicker(s.saveEvery)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := s.savePositions()
		if err != nil && !failing {
			s.env.Log.Warn("reading goes on, but the position file is out of date", "error", err)
		}
		failing = err != nil
	}
}

// savePositions brings the position file up to date, then forgets the ended streams. In
// the other order, a crash could leave an entry that passes for Flume's.
func (s *source) savePositions() error {
	s.mu.Lock()
	count := 0
	done := map[*file]bool{}
	for _, f := range s.files {
		switch {
		case f.discarded || f.state == ended && f.stream.Safe() >= f.sent:
			done[f] = true
		case f.state <= following:
			if f.unsaved {
				f.save()
			}
			safe := f.stream.Safe()
			s.positions.set(count, position{int64(f.inode), min(safe, cmp.Or(f.sealed, safe)), f.path})
			count++
		}
	}
	s.mu.Unlock()

	if s.positions.cut(count); !s.positions.current {
		err := s.streams.Sync()
		if err == nil {
			err = s.positions.write()
		}
		if err != nil {
			return fmt.Errorf("cannot write the position file: %w; free disk space, or set positionFile to a path that this user can write", err)
		}
	}
	if len(done) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for f := range done {
		if !f.discarded {
			f.stream.Forget()
		}
		remove(s.byOrigin, f.origin, f)
	}
	s.files = slices.DeleteFunc(s.files, func(f *file) bool { return done[f] })
	return nil
}
