package taildir

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/logfile"
)

// originals returns the names of which name could be a rotated form: app.log for
// app.log.1, app.log-20270102 and app.2027-01-02.log.
func originals(name string) []string {
	var names []string
	for i := 1; i < len(name); i++ {
		if !strings.ContainsRune(".-_", rune(name[i])) {
			continue
		}
		names = append(names, name[:i])
		if ext := filepath.Ext(name[i+1:]); ext != "" {
			names = append(names, name[:i]+ext)
		}
	}
	return names
}

func isRotationOf(path, original string) bool {
	return filepath.Dir(path) == filepath.Dir(original) && slices.Contains(originals(filepath.Base(path)), filepath.Base(original))
}

// shape returns a name with each run of digits as one zero.
func shape(name string) string {
	var text []byte
	for _, c := range []byte(name) {
		if c < '0' || c > '9' {
			text = append(text, c)
		} else if len(text) == 0 || text[len(text)-1] != '0' {
			text = append(text, '0')
		}
	}
	return string(text)
}

// owner returns the stream that a file has, or nil.
func (s *source) owner(seen sighting) *file {
	for _, f := range s.byInode[seen.Inode] {
		// The content must fit too, since a new copy often gets the inode of a deleted one.
		if (f.state == missing || f.info.Device == seen.Device) && (f.couldBe(seen) || seen.hasMoved()) {
			return f
		}
	}
	return nil
}

// replaced handles a file that was truncated, or whose inode now holds another file. Its
// stream goes on in a copy, if there is one, and the file starts a new stream.
func (s *source) replaced(f *file) {
	names := slices.Clone(f.names)
	switch {
	case f.sealed > 0 && f.read >= f.sealed && len(names) > 0 && matches(f.path, f.head, f.tail):
		// A copy has grown, into offsets that its stream may have used.
		s.restartAt(f, f.sealed)
	case s.findCopy(f):
	case f.anchor.Length > 0 && len(names) > 0 && matches(f.path, f.head, f.anchor):
		start := s.lineStart(f.path, min(f.anchor.End(), f.sent))
		s.env.Log.Warn("a file has lost its end, as after a power cut; its last minutes are read again", "file", f.path, "offset", start)
		s.restartAt(f, start)
	default:
		if s.reportLoss(f); f.read > 0 {
			s.env.Log.Info("a file was truncated or replaced, and is read from its start", "file", f.path)
		}
		s.finish(f)
	}
	for _, name := range names {
		s.look(name)
	}
}

// restartAt ends f's stream and gives its file a new one.
func (s *source) restartAt(f *file, start int64) {
	s.finish(f)
	next := s.add(identity{inode: f.inode, head: f.head, origin: f.origin, path: f.path, target: f.target}, f.info, start)
	next.fresh = false
	s.mislay(next)
}

// moveToCopy looks among files for the newest copy of f, and carries the stream over.
func (s *source) moveToCopy(f *file, files []sighting) bool {
	var found *sighting
	for i, other := range files {
		owner := s.owner(other)
		if f.head.Length == 0 || owner != nil && (owner == f || !owner.fresh) || found != nil && found.Modified.After(other.Modified) {
			continue
		}
		if isRotationOf(other.path, f.home()) && f.couldBe(other) {
			found = &files[i]
		}
	}
	if found == nil {
		return false
	}
	if owner := s.owner(*found); owner != nil {
		s.discard(owner)
	}
	s.detach(f)
	s.addGenerations(f, *found, files)
	f.identity = identity{inode: found.Inode, head: f.head, origin: f.origin, path: found.path, sealed: found.Size, cuts: f.cuts}
	f.nextAnchor = logfile.Fingerprint{}
	f.state = following
	f.note(found.Info)
	s.saveFirst(f)
	s.byInode[f.inode] = append(s.byInode[f.inode], f)
	s.mislay(f)
	if f.searched = true; s.groupOf(found.path) != nil {
		s.look(found.path)
	} else {
		s.refresh(f)
	}
	return true
}

// couldBe compares contents. A copy is shorter than what was read if lines came between
// copy and truncation.
func (f *file) couldBe(seen sighting) bool {
	return f.head.Length == 0 || matches(seen.path, f.head) && (seen.Size < f.tail.End() || matches(seen.path, f.tail))
}

// hasMoved reports whether what was read from the path may have been another file's.
func (seen sighting) hasMoved() bool {
	now, err := logfile.Stat(seen.path)
	return err != nil || !now.SameFile(seen.Info)
}

// discard removes at once a stream of which nothing was read.
func (s *source) discard(f *file) {
	s.finish(f)
	f.stream.Forget()
	f.state, f.discarded = ended, true
}

// mayBeCopy reports whether a new file should wait, because it looks like the copy of a
// file that is about to be truncated or was so just now.
func (s *source) mayBeCopy(f *file) bool {
	for _, name := range originals(filepath.Base(f.path)) {
		original := s.byPath[filepath.Join(filepath.Dir(f.path), name)]
		if original == nil || original == f {
			continue
		}
		tail, _ := logfile.Tail(f.handle, f.info.Size)
		alike := matches(original.path, f.head, tail)
		// The check comes second, so a truncation that spoiled the comparison is noticed.
		if s.refresh(original); f.state != following || !s.check(f) {
			return true
		}
		if alike && !s.env.Once && (time.Since(f.changed) < s.rotationTime || logfile.Writers(f.handle) == logfile.StillWriting) {
			s.waiting[f] = struct{}{}
			return true
		}
	}
	return false
}

// addGenerations finds the files that came and went under f's name while nobody looked:
// those named like f is now, but for the numbers, and written later.
func (s *source) addGenerations(f *file, now sighting, files []sighting) {
	first := f.home()
	if !isRotationOf(now.path, first) {
		first = f.origin
	}
	if !f.latest || !isRotationOf(now.path, first) {
		return
	}
	f.latest = false
	for _, other := range files {
		if other.Modified.After(now.Modified) && shape(other.path) == shape(now.path) && isRotationOf(other.path, first) &&
			s.owner(other) == nil && s.groupOf(other.path) == nil {
			s.addMissed(f, other)
		}
	}
}

// addMissed starts a stream for a rotated form of f that no file group matches.
func (s *source) addMissed(f *file, rotated sighting) {
	missed := s.add(identity{inode: rotated.Inode, origin: f.origin, path: rotated.path}, rotated.Info, 0)
	s.mislay(missed)
	missed.searched = true
	s.refresh(missed)
}

// search looks for the files that have lost their names, in the folders where they were.
func (s *source) search() {
	byFolder := map[string][]*file{}
	for f := range s.waiting {
		if len(f.names) > 0 || f.searched {
			continue
		}
		if f.handle != nil && f.info.Deleted {
			f.searched = true
			continue
		}
		dir := filepath.Dir(f.home())
		byFolder[dir] = append(byFolder[dir], f)
	}
	for dir, files := range byFolder {
		s.searchFolder(dir, files)
	}
}

func (s *source) searchFolder(dir string, files []*file) {
	seen, err := steadySurvey(dir)
	byInode := make(map[uint64]sighting, len(seen))
	for _, other := range seen {
		byInode[other.Inode] = other
	}
	rotations := rotationsAmong(seen, files)
	for _, f := range files {
		if f.state > following || len(f.names) > 0 {
			continue
		}
		found, there := byInode[f.inode]
		f.searched = true
		seen := rotations[f.home()]
		if f.origin != f.home() {
			seen = slices.Concat(seen, rotations[f.origin])
		}
		switch {
		case there && s.groupOf(found.path) != nil:
			if s.look(found.path) != f && f.state <= following {
				s.giveUp(f, seen)
			}
		case there && (f.state == missing || f.info.SameFile(found.Info)):
			s.addGenerations(f, found, seen)
			if s.unlessEmptyStranger(f, found.path) != nil {
				f.state = following
				f.note(found.Info)
				f.moveTo(found.path, found.Info)
				s.refresh(f)
			}
		case f.state == following || err == nil:
			s.giveUp(f, seen)
		}
	}
}

// giveUp handles a file that is nowhere in its folder.
func (s *source) giveUp(f *file, seen []sighting) {
	if f.handle != nil {
		f.strayed = true
	} else if !s.moveToCopy(f, seen) {
		f.vanished = true
	}
}
