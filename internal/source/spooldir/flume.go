package spooldir

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/avrofile"
	"github.com/millrace-dev/millrace/internal/logfile"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// takeOverFromFlume goes on with the file that Flume had half read. Flume's tracker stays
// as it is, so a note says that it has been used: a later file may have the same name.
func (s *source) takeOverFromFlume() error {
	trackerPath := filepath.Join(s.trackerDir, ".flumespool-main.meta")
	tracker, err := os.ReadFile(trackerPath)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot see how far Flume had read: %w; let this user read that file, or delete it", err)
	}
	note := filepath.Join(s.stateDir(), fmt.Sprintf("took-over-%016x", logfile.Of(tracker, 0).Sum))
	if _, err := os.Stat(note); err == nil {
		return nil
	}
	if path, position, err := parseTracker(tracker); err != nil {
		s.env.Log.Warn("Flume's tracker is damaged, so a file that it had half read is read from its start", "file", trackerPath, "error", err)
	} else if err := s.resumeAt(path, position); err != nil {
		return fmt.Errorf("cannot go on where Flume stopped in %s: %w; delete %s to read it from its start", path, err, trackerPath)
	}
	if err := s.streams.Sync(); err != nil {
		return err
	}
	if err := os.WriteFile(note, nil, vfs.Private); err != nil {
		return err
	}
	return vfs.OS.SyncDir(s.stateDir())
}

// parseTracker returns the file that a tracker is about, and its last whole record.
func parseTracker(tracker []byte) (path string, position int64, err error) {
	container, err := avrofile.NewReader(bufio.NewReader(bytes.NewReader(tracker)))
	if err != nil {
		return "", 0, err
	}
	for count, err := container.Next(); err == nil; count, err = container.Next() {
		block, _ := container.Block() // a bad one has no records
		for records := (avrobin.Reader{Rest: block}); count > 0 && len(records.Rest) > 0; count-- {
			if offset := records.Long(); records.Err == nil {
				position = offset
			}
		}
	}
	return container.Metadata["file"], position, nil
}

func (s *source) resumeAt(path string, position int64) error {
	handle, err := logfile.Open(path)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer handle.Close()
	info, err := logfile.Describe(handle)
	if err != nil || position <= 0 || position > info.Size {
		return err
	}
	f := s.byInode[info.Inode]
	i := slices.IndexFunc(s.ready, func(a *arrival) bool { return a.info.SameFile(info) })
	if f == nil && i < 0 {
		return nil
	}
	start, err := s.deserializer.OffsetAt(s.unpacked(handle, handle, info.Size), position)
	if err != nil {
		return err
	}
	if f != nil {
		f.stream.Skip(start)
		f.sent = max(f.sent, start)
		return nil
	}
	name := s.ready[i].name
	if _, done := s.readMarker(name, handle, info); done {
		return nil
	}
	id, err := identify(name, handle, info)
	if err != nil {
		return err
	}
	s.env.Log.Info("going on where Flume stopped", "file", path, "offset", position)
	f = &file{identity: id, stream: s.streams.Add(id.encode(), start), sent: start}
	s.track(f)
	s.queue, s.ready = append(s.queue, f), slices.Delete(s.ready, i, i+1)
	delete(s.arrivals, name)
	return nil
}
