// Package deadletter stores the events that a component can never handle.
package deadletter

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const (
	// Folder is where dead letters lie in an agent's state folder.
	Folder          = "dead-letters"
	maxFileSize     = 64 << 20
	warningInterval = time.Minute
)

// Box collects one component's dead letters. It is safe for concurrent use.
type Box struct {
	disk   vfs.FS
	dir    string
	origin Origin
	log    *slog.Logger

	mu       sync.Mutex
	lines    []byte
	count    int64
	reason   error
	unsynced atomic.Int64 // bytes, including those being written
	stored   atomic.Int64

	writing  backoff.Turn
	retry    backoff.Backoff
	file     vfs.File
	path     string
	size     int64
	warnedAt time.Time
}

// NewBox returns a box that makes its folder and file when it first needs them.
func NewBox(disk vfs.FS, stateDir string, origin Origin, log *slog.Logger) *Box {
	return &Box{
		disk: disk, dir: filepath.Join(stateDir, Folder), origin: origin, log: log,
		writing: backoff.NewTurn(), retry: backoff.Backoff{Log: log, Activity: "store dead letters"},
	}
}

// Add implements component.DeadLetters.
func (x *Box) Add(b *event.Batch, i int, reason error) {
	letter := Letter{Time: time.Now(), Origin: x.origin, Reason: reason.Error(), Arrival: b.Arrival, Body: Text(b.Body(i))}
	for key, value := range b.Headers(i) {
		letter.Headers = append(letter.Headers, [2]Text{Text(key), Text(value)})
	}
	line, _ := json.Marshal(letter) // every field can be encoded
	x.mu.Lock()
	defer x.mu.Unlock()
	x.lines, x.count, x.reason = append(append(x.lines, line...), '\n'), x.count+1, reason
	x.unsynced.Add(int64(len(line) + 1))
}

// Unsynced returns the size of the letters that wait for Flush.
func (x *Box) Unsynced() int64 { return x.unsynced.Load() }

// Stored counts the letters that are durable.
func (x *Box) Stored() int64 { return x.stored.Load() }

func (x *Box) take() (lines []byte, count int64, reason error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	lines, count, x.lines, x.count = x.lines, x.count, nil, 0
	return lines, count, x.reason
}

// Discard drops the letters that wait, because their events will be tried again.
func (x *Box) Discard() {
	lines, _, _ := x.take()
	x.unsynced.Add(-int64(len(lines)))
}

// Outage says why the letters cannot be stored, or is nil.
func (x *Box) Outage() *backoff.Outage { return x.retry.Outage() }

// Flush returns once all letters so far are durable. It fails only when ctx ends.
func (x *Box) Flush(ctx context.Context) error {
	if x.unsynced.Load() == 0 {
		return nil
	}
	if err := x.writing.Take(ctx); err != nil {
		return err
	}
	defer x.writing.Release()
	lines, count, reason := x.take()
	if count == 0 {
		return nil
	}
	if err := x.retry.Retry(ctx, func() error { return x.write(lines) }); err != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.lines, x.count = append(lines, x.lines...), x.count+count
		return err
	}
	x.unsynced.Add(-int64(len(lines)))
	if total := x.stored.Add(count); time.Since(x.warnedAt) >= warningInterval {
		x.warnedAt = time.Now()
		x.log.Warn("events went to dead letters; `millrace deadletter list` shows them", "reason", reason, "total", total, "folder", x.dir)
	}
	return nil
}

// write keeps its file open no longer than it must, since a replay may rename it at any
// time. Letters are safe only if it still has its name after the sync.
func (x *Box) write(lines []byte) (err error) {
	x.reopen()
	defer x.closeFile()
	isNew := x.file == nil
	if isNew {
		if err = vfs.MkdirAll(x.disk, x.dir, vfs.Private); err != nil {
			return err
		}
		name := fmt.Sprintf("%s-%08x%s", time.Now().UTC().Format("20060102-150405.000"), rand.Uint32(), Suffix)
		if x.file, err = x.disk.Create(filepath.Join(x.dir, name), vfs.Private); err != nil {
			return err
		}
		x.path, x.size, lines = filepath.Join(x.dir, name), 0, append([]byte(fileHeader), lines...)
	}
	if _, err = x.file.WriteAt(lines, x.size); err == nil {
		err = x.file.Sync()
	}
	if err == nil && isNew {
		err = x.disk.SyncDir(x.dir)
	}
	if err == nil {
		_, err = x.disk.Stat(x.path)
	}
	if err != nil {
		x.abandonFile(isNew)
		return err
	}
	x.size += int64(len(lines))
	return nil
}

// reopen leaves a file alone that is full, or that somebody has taken away or edited.
func (x *Box) reopen() {
	if x.size == 0 || x.size >= maxFileSize {
		return
	}
	if info, err := x.disk.Stat(x.path); err == nil && info.Size() == x.size {
		x.file, _ = x.disk.Edit(x.path)
	}
}

// abandonFile takes back a failed write as far as it can, so that retries leave no litter.
func (x *Box) abandonFile(isNew bool) {
	_ = x.file.Truncate(x.size)
	x.size = 0
	if x.closeFile(); isNew {
		_ = x.disk.Remove(x.path)
	}
}

func (x *Box) closeFile() {
	if x.file != nil {
		x.file.Close()
		x.file = nil
	}
}

// Close lets go of the file. It stores nothing.
func (x *Box) Close() {
	x.writing.Lock()
	defer x.writing.Release()
	x.closeFile()
}
