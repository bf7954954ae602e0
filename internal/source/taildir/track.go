package taildir

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/lines"
	"github.com/millrace-dev/millrace/internal/logfile"
)

// look sees what a path in a file group leads to now, and returns that file or nil.
func (s *source) look(path string) *file {
	before := s.byPath[path]
	info, err := logfile.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && before != nil {
		s.fail(before, err)
		return before
	}
	if before != nil && info.Regular && info.SameFile(before.info) {
		if !info.Unchanged(before.info) || before.failure != nil {
			s.refresh(before)
		}
		return s.byPath[path]
	}
	if before != nil {
		s.unname(before, path)
	}
	if !info.Regular {
		return nil
	}
	f := s.recognise(path, info)
	if f == nil {
		f = s.add(identity{inode: info.Inode, origin: path, path: path}, info, s.startOf(path, info))
	}
	if f.names = append(f.names, path); len(f.names) == 1 {
		f.left, f.vanished, f.latest = time.Time{}, false, true
		if f.group == nil {
			remove(s.byOrigin, f.origin, f)
			f.origin, f.group = path, s.groupOf(path)
			s.byOrigin[path] = append(s.byOrigin[path], f)
		}
		f.moveTo(path, info)
	}
	s.byPath[path] = f
	if d := s.folders[filepath.Dir(path)]; d == nil || !d.announces || !info.OnlyName || info.Device != d.info.Device {
		s.filePoller.unannounced[path] = f
	}
	s.refresh(f)
	return s.byPath[path]
}

// refresh checks a file that may have changed, and gives it a turn if it needs one.
func (s *source) refresh(f *file) {
	if s.check(f) && f.unread() {
		s.enqueue(f)
	}
}

// moveTo takes what Stat said of the path, if that is at hand.
func (f *file) moveTo(path string, info logfile.Info) {
	target := ""
	if !info.OnlyName {
		if _, err := os.Readlink(path); err == nil {
			target, _ = filepath.EvalSymlinks(path)
		}
	}
	if f.path != path || f.target != target {
		f.path, f.target = path, target
		f.save()
	}
}

func (s *source) unname(f *file, path string) {
	s.filePoller.remove(path)
	if f.names = slices.DeleteFunc(f.names, func(name string) bool { return name == path }); len(f.names) > 0 {
		f.moveTo(f.names[0], logfile.Info{})
		return
	}
	s.mislay(f)
	if f.handle != nil {
		s.refresh(f)
	}
}

// mislay notes that a file is no longer where it was.
func (s *source) mislay(f *file) {
	if f.searched, f.strayed, f.vanished = false, false, false; f.left.IsZero() {
		f.left = time.Now()
	}
	s.waiting[f] = struct{}{}
}

// recognise returns the known file with the inode of the one at path, or nil. Whether it
// has the same content is for check to find out.
func (s *source) recognise(path string, info logfile.Info) *file {
	for _, f := range slices.Backward(s.byInode[info.Inode]) {
		if f.state == following && f.info.Device == info.Device {
			return s.unlessEmptyStranger(f, path)
		}
	}
	// Device numbers change with a restart or a remount, and volumes share inode numbers.
	for _, f := range slices.Backward(s.byInode[info.Inode]) {
		if len(f.names) > 0 || f.state == following && f.path != path {
			continue
		}
		if filepath.Dir(f.path) == filepath.Dir(path) || f.head.Length > 0 && matches(path, f.head, f.tail) {
			if f = s.unlessEmptyStranger(f, path); f != nil {
				s.handles.close(f)
				f.state = following
				f.note(info)
			}
			return f
		}
	}
	return nil
}

// unlessEmptyStranger guards against the reuse of an inode whose file had no content to
// know it by.
func (s *source) unlessEmptyStranger(f *file, path string) *file {
	if f.head.Length > 0 || len(f.names) > 0 || f.handle != nil || path == f.path || isRotationOf(path, f.origin) || isRotationOf(path, f.home()) {
		return f
	}
	s.finish(f)
	return nil
}

func matches(path string, parts ...logfile.Fingerprint) bool {
	handle, err := logfile.Open(path)
	if err != nil {
		return false
	}
	defer handle.Close()
	same, _ := logfile.Match(handle, parts...)
	return same
}

// startOf returns where a new file is read from. One that follows a known file under its
// name is part of the same log, so none of it is skipped.
func (s *source) startOf(path string, info logfile.Info) int64 {
	if !s.skipping || len(s.byOrigin[path]) > 0 {
		return 0
	}
	return s.lineStart(path, info.Size)
}

// lineStart returns where the line at offset starts, or offset if the file cannot be read.
func (s *source) lineStart(path string, offset int64) int64 {
	handle, err := logfile.Open(path)
	if err != nil {
		return offset
	}
	defer handle.Close()
	start, _ := lines.LineStart(s.lines, handle, offset)
	return start
}

// add starts a stream.
func (s *source) add(id identity, info logfile.Info, start int64) *file {
	if info.Size == 0 {
		id.emptyAt = max(info.Modified.UnixNano(), time.Now().UnixNano())
	}
	f := &file{identity: id, stream: s.streams.Add(id.encode(), start), state: following, fresh: true}
	f.note(info)
	s.track(f)
	return f
}

func (s *source) track(f *file) {
	f.group, f.limit = s.groupOf(f.origin), math.MaxInt64
	s.found++
	f.number, f.sent = s.found, f.stream.Safe()
	f.read = f.sent
	s.files = append(s.files, f)
	s.byInode[f.inode] = append(s.byInode[f.inode], f)
	s.byOrigin[f.origin] = append(s.byOrigin[f.origin], f)
}

func remove[K comparable](index map[K][]*file, key K, f *file) {
	if index[key] = slices.DeleteFunc(index[key], func(other *file) bool { return other == f }); len(index[key]) == 0 {
		delete(index, key)
	}
}

// finish ends a stream.
func (s *source) finish(f *file) {
	s.detach(f)
	s.markAsRead(f)
	delete(s.waiting, f)
	f.state, f.failure = ending, nil
	s.enqueue(f)
}

// detach parts a stream from its file.
func (s *source) detach(f *file) {
	s.handles.close(f)
	remove(s.byInode, f.inode, f)
	for _, name := range f.names {
		s.filePoller.remove(name)
	}
	f.names = nil
}

// check opens f and makes sure that it still holds its stream. It reports whether f can
// be read now. Size and identity come from the handle, so no rotation can mix two files.
func (s *source) check(f *file) bool {
	info, err := s.handles.open(f)
	if errors.Is(err, fs.ErrNotExist) {
		s.lose(f)
		return false
	}
	if err == nil {
		err = s.verify(f, info)
	}
	switch {
	case errors.Is(err, errReplaced):
		s.replaced(f)
	case err != nil:
		s.fail(f, err)
	default:
		f.failure = nil
	}
	return err == nil
}

// lose handles a file whose path has stopped leading to it.
func (s *source) lose(f *file) {
	path := f.path
	if s.byPath[path] != f {
		s.mislay(f)
		return
	}
	s.unname(f, path)
	s.suspects = append(s.suspects, path)
	if len(f.names) > 0 {
		s.refresh(f)
	}
}

func (s *source) verify(f *file, info logfile.Info) (err error) {
	info.Device = f.info.Device // which not every system can tell once the name has changed
	if f.sealed == 0 && info.Size < f.read || f.sealed > 0 && info.Size != f.sealed {
		return errReplaced
	}
	// New fingerprints are taken first: if the old ones hold afterwards, both are of one content.
	head, tail := f.head, f.tail
	if head.Length < min(info.Size, logfile.HeadSize) {
		head, err = logfile.Head(f.handle, info.Size)
	}
	if end := min(f.read, info.Size); err == nil && tail.End() < end {
		tail, err = logfile.Tail(f.handle, end)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if same, matchErr := logfile.Match(f.handle, f.head, f.tail); matchErr != nil {
		return matchErr
	} else if !same || err != nil {
		return errReplaced
	}
	first := f.head.Length == 0 && head.Length > 0
	if head != f.head || tail != f.tail {
		f.head, f.tail, f.unsaved = head, tail, true
	}
	f.note(info)
	if f.verified = info.Size; first {
		s.saveFirst(f)
	}
	if s.env.Once {
		f.limit = min(f.limit, info.Size)
	}
	return nil
}
