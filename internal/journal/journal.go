// Package journal keeps a small state on disk, as a snapshot and the changes since.
//
// It writes to two files in turn. A new generation starts, in the file that is not in
// use, when the present one has grown, after a write to it failed, and in each run.
// So a failed sync is never repeated, and no append follows a torn one. Both files
// have space reserved, which lets a journal go on when the disk is full.
package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"path/filepath"

	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const reservedSize = 128 << 10

// Options say where a journal is and what it holds.
type Options struct {
	Disk      vfs.FS
	Dir, Name string
	// Magic is eight bytes that say what kind of state this is.
	Magic string
	Log   *slog.Logger
	// Apply is given each stored record, in order, by Open.
	Apply func(record []byte) error
	// Snapshot returns a record that stands for all before it. It may already include
	// the record that is being committed, so applying a record twice must be harmless.
	Snapshot func() []byte
}

// Journal is an open, locked journal. It is for one goroutine at a time.
type Journal struct {
	options Options
	lock    io.Closer
	files   [2]vfs.File
	retry   backoff.Backoff

	number     uint64
	salt       uint32
	end, limit int64 // a limit of zero asks for a new generation
	damaged    bool
}

// Exists reports whether dir holds a journal of that name.
func Exists(disk vfs.FS, dir, name string) bool {
	_, err := disk.Stat(filepath.Join(dir, name+".lock"))
	return !errors.Is(err, fs.ErrNotExist)
}

// Open locks and reads a journal, or makes an empty one.
func Open(options Options) (*Journal, error) {
	if err := vfs.MkdirAll(options.Disk, options.Dir, vfs.Private); err != nil {
		return nil, err
	}
	lock, err := options.Disk.Lock(filepath.Join(options.Dir, options.Name+".lock"))
	if err != nil {
		return nil, err
	}
	j := &Journal{options: options, lock: lock}
	j.retry = backoff.Backoff{Log: options.Log, Activity: "write to " + options.Dir}
	if err := j.load(); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// Damaged reports that records which were once durable are lost.
func (j *Journal) Damaged() bool { return j.damaged }

func (j *Journal) load() error {
	var newest generation
	var newestContent []byte
	for i := range j.files {
		path := filepath.Join(j.options.Dir, fmt.Sprintf("%s.%d", j.options.Name, i))
		content, err := j.openFile(i, path)
		if err != nil {
			return err
		}
		g, err := parse(content, j.options.Magic)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if len(g.records) > 0 && g.number%2 == uint64(i) && g.number >= newest.number {
			newest, newestContent = g, content
		}
	}
	// Either file may have been made just now, or by a run that died before this point.
	if err := j.options.Disk.SyncDir(j.options.Dir); err != nil {
		return err
	}
	if newestContent == nil {
		return j.startGeneration(nil)
	}
	j.number, j.salt, j.end = newest.number, newest.salt, int64(newest.end)
	j.damaged = newest.damaged || newest.superseded
	for _, record := range newest.records {
		if err := j.options.Apply(record); err != nil {
			return fmt.Errorf("%s in %s: %w", j.options.Name, j.options.Dir, err)
		}
	}
	if newest.sealed {
		return nil
	}
	// What is about to be acted on may be only in the page cache, even marked clean
	// after a failed sync. Writing it again is the one way to make it durable.
	return writeAndSync(j.files[j.number%2], newestContent[:newest.end])
}

func (j *Journal) openFile(i int, path string) (content []byte, err error) {
	disk := j.options.Disk
	if j.files[i], err = disk.Edit(path); err == nil {
		j.damaged = true // until a good generation is found
		return vfs.ReadFile(disk, path)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if j.files[i], err = disk.Create(path, vfs.Private); err != nil {
		return nil, err
	}
	_, err = j.files[i].WriteAt(make([]byte, reservedSize), 0)
	return nil, err
}

// Commit returns once record is durable. It outlasts errors until ctx ends, since a
// caller could do nothing sound with a record that may or may not be there.
func (j *Journal) Commit(ctx context.Context, record []byte) error {
	return j.retry.Retry(ctx, func() error { return j.append(record, true) })
}

// Outage says why Commit does not return, if it fails. Any goroutine may call it.
func (j *Journal) Outage() *backoff.Outage { return j.retry.Outage() }

// Hint adds a record that outlives the process, but perhaps not a power cut or an error.
func (j *Journal) Hint(record []byte) { _ = j.append(record, false) }

func (j *Journal) append(record []byte, sync bool) error {
	// The marks that may follow must fit too, or they would need new space.
	if j.end+int64(len(record))+3*frameSize > j.limit {
		return j.startGeneration(record)
	}
	file, frame := j.files[j.number%2], appendRecord(make([]byte, 0, frameSize+len(record)), j.salt, record)
	_, err := file.WriteAt(frame, j.end)
	if err == nil && sync {
		err = file.Sync()
	}
	if err != nil {
		j.limit = 0
		return err
	}
	if j.end += int64(len(frame)); sync {
		j.mark(markSealed)
	}
	return nil
}

func (j *Journal) startGeneration(record []byte) error {
	j.limit = 0
	number, salt := j.number+1, rand.Uint32()
	snapshot := j.options.Snapshot()
	// A snapshot can be megabytes, so it is written from where it lies.
	head := appendFrameHead(appendHeader(nil, j.options.Magic, number, salt), salt, uint32(len(snapshot)), snapshot)
	tail := appendRecord(nil, salt, record)
	end := int64(len(head) + len(snapshot) + len(tail))
	limit := max(reservedSize, 4*end)

	file := j.files[number%2]
	size, err := file.Size()
	if err == nil && (size > 2*limit || size < reservedSize) {
		err = file.Truncate(reservedSize)
	}
	if err == nil {
		err = writeAndSync(file, head, snapshot, tail)
	}
	if err != nil {
		return err
	}
	if j.end > 0 {
		j.mark(markSuperseded)
	}
	j.number, j.salt, j.end, j.limit = number, salt, end, limit
	j.mark(markSealed)
	return nil
}

// mark needs no sync and no success: marks serve only to recognise damage.
func (j *Journal) mark(kind uint32) {
	if _, err := j.files[j.number%2].WriteAt(appendFrame(nil, j.salt, kind, nil), j.end); err == nil {
		j.end += frameSize
	}
}

func writeAndSync(file vfs.File, parts ...[]byte) error {
	var at int64
	for _, part := range parts {
		if _, err := file.WriteAt(part, at); err != nil {
			return err
		}
		at += int64(len(part))
	}
	return file.Sync()
}

// Close unlocks the journal. It writes nothing.
func (j *Journal) Close() {
	for _, file := range j.files {
		if file != nil {
			file.Close()
		}
	}
	j.lock.Close()
}
