package spooldir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/logfile"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// retireSafe renames, deletes or marks the files whose events are safe.
//
// After a crash before that is durable, the file is still there and its stream says that
// nothing is left to read. After a later one, the stream has no file and is dropped.
func (s *source) retireSafe() {
	retired := map[string][]*file{} // by the folder that changed
	s.unsafe = slices.DeleteFunc(s.unsafe, func(f *file) bool {
		if f.stream.Safe() < f.sent {
			return false
		}
		if info, err := logfile.Stat(s.path(f.name)); err != nil || !f.untouched(info) {
			// The next listing finds out what became of it.
			f.state, f.trouble = stuck, nil
			if err == nil {
				f.trouble = errChanged
			}
		} else if dir, err := s.retire(f); err != nil {
			s.stall(f, fmt.Errorf("its events are delivered, but it cannot be marked as done: %w; let this user write there, or use trackingPolicy = tracker_dir", err))
		} else {
			retired[dir] = append(retired[dir], f)
		}
		return true
	})
	for dir, files := range retired {
		err := vfs.OS.SyncDir(dir)
		for _, f := range files {
			if err != nil {
				s.stall(f, err)
				continue
			}
			f.stream.Forget()
			s.untrack(f)
		}
	}
}

// retire returns the folder that it changed.
func (s *source) retire(f *file) (dir string, err error) {
	path := s.path(f.name)
	switch s.policy {
	case remove:
		return filepath.Dir(path), os.Remove(path)
	case mark:
		return filepath.Dir(s.markerPath(f.name)), s.writeMarker(f)
	}
	err = vfs.OS.Rename(path, path+s.suffix)
	for number := int64(1); errors.Is(err, fs.ErrExist); number++ {
		if number == 100 {
			// A name that is reused all day would otherwise cost ever more tries.
			number = time.Now().UnixMilli()
		}
		err = vfs.OS.Rename(path, path+"."+strconv.FormatInt(number, 10)+s.suffix)
	}
	return filepath.Dir(path), err
}

func (s *source) markerPath(name string) string { return filepath.Join(s.trackerDir, name+s.suffix) }

// writeMarker makes Flume's marker, with the file's identity and end in it so that another
// file of the same name is not taken for done.
func (s *source) writeMarker(f *file) error {
	path := s.markerPath(f.name)
	marker, err := vfs.OS.Create(path, vfs.Shared)
	if errors.Is(err, fs.ErrNotExist) {
		if err = vfs.MkdirAll(vfs.OS, filepath.Dir(path), vfs.Shared); err == nil {
			marker, err = vfs.OS.Create(path, vfs.Shared)
		}
	}
	reused := errors.Is(err, fs.ErrExist)
	if reused {
		marker, err = vfs.OS.Edit(path)
	}
	if err != nil {
		return err
	}
	defer marker.Close()
	// A new marker needs no sync: if its content is lost, it still marks the name.
	if _, err = marker.WriteAt(avrobin.AppendLong(f.encode(), f.sent), 0); err != nil || !reused {
		return err
	}
	return marker.Sync()
}

// readMarker returns the offset at which to start a file, or that it is done.
func (s *source) readMarker(name string, handle *logfile.File, info logfile.Info) (start int64, done bool) {
	if s.policy != mark {
		return 0, false
	}
	content, err := os.ReadFile(s.markerPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false
	}
	id, rest := decodeIdentity(content)
	end := rest.Long()
	if rest.Err != nil {
		// Flume's markers are empty. Only their time can hint at a reused name.
		if marker, _ := logfile.Stat(s.markerPath(name)); info.Modified.After(marker.Modified) {
			s.env.Log.Warn("a file is newer than the marker that says it is done; delete the marker to have it read", "marker", s.markerPath(name))
		}
		return 0, true
	}
	if !id.begins(handle) || info.Inode != id.inode && info.Size != id.size {
		return 0, false
	}
	return end, info.Size == id.size
}
