package taildir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/logfile"
)

// slot ties an entry of the position file to a stream, though the file may have been
// renamed between the saving of the two.
type slot struct {
	inode int64
	dir   string
}

func slotOf(p position) slot { return slot{p.Inode, filepath.Dir(p.File)} }

// edits is what somebody else did to the position file: an operator, or Flume.
type edits struct {
	deleted bool
	changed map[slot]bool // entries that were added, altered or removed
	given   []position    // entries that were added or altered
}

// restore matches the streams of earlier runs with the files that are there now.
func (s *source) restore() error {
	saved := s.streams.Saved()
	s.skipping = s.skipToEnd
	edited, err := s.readEdits(len(saved) > 0)
	if err != nil {
		return err
	}
	for _, stream := range saved {
		id, err := decodeIdentity(stream.Identity())
		if err != nil {
			return fmt.Errorf("cannot use the state in %s: %w; remove that folder to go on from the position file", s.positions.stateDir, err)
		}
		if s.groupOf(id.origin) == nil {
			id.origin = id.path
		}
		if edited.deleted || edited.changed[slot{int64(id.inode), filepath.Dir(id.path)}] {
			stream.Abandon()
			continue
		}
		s.expect(&file{identity: id, stream: stream, fresh: stream.Safe() == 0})
	}
	s.takeOver(edited.given)
	for _, files := range s.byOrigin {
		if !slices.ContainsFunc(files, func(f *file) bool { return f.latest }) {
			files[len(files)-1].latest = true
		}
	}
	s.addCopiesOfEmptyFiles()
	for _, g := range s.groups {
		d := s.addFolder(g.root, g.enter(nil, 0))
		d.root, s.folderPoller.unannounced[g.root] = true, d // nothing watches the folders above it
	}
	s.skipping = false
	s.search()
	s.abandonUnreadable()
	slices.SortStableFunc(s.queue, func(a, b *file) int { return a.info.Modified.Compare(b.info.Modified) })
	s.started = true
	return nil
}

// expect tracks a file that has yet to be found.
func (s *source) expect(f *file) {
	s.track(f)
	if f.latest = s.groupOf(f.path) != nil; f.group != nil {
		s.mislay(f)
	} else {
		// The configuration no longer names it, unless its whole folder was moved.
		f.vanished = true
	}
}

func (s *source) readEdits(haveStreams bool) (edits, error) {
	current, err := readPositions(s.positions.path)
	last, known := s.positions.lastWritten(current)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if haveStreams {
			s.env.Log.Info("the position file was deleted, so all files count as new", "file", s.positions.path)
		}
		return edits{deleted: true}, nil
	case errors.Is(err, errDamaged):
		s.env.Log.Warn("the position file is damaged, so reading goes on from the last positions known; to read everything again, stop the agent and delete it", "file", s.positions.path, "error", err)
		current, s.skipping = last, s.skipping && known
	case err != nil:
		return edits{}, fmt.Errorf("cannot read the position file: %w; let this user read it, or set positionFile", err)
	}
	if !haveStreams {
		return edits{given: current}, nil
	}
	edited := edits{changed: map[slot]bool{}}
	if !known {
		// The first write was cut short, or the copy is damaged: the streams know best.
		return edited, nil
	}
	ours := map[position]bool{}
	for _, p := range last {
		ours[p] = true
	}
	for _, p := range current {
		if !ours[p] {
			edited.changed[slotOf(p)], edited.given = true, append(edited.given, p)
		}
	}
	for _, p := range current {
		delete(ours, p)
	}
	for p := range ours {
		edited.changed[slotOf(p)] = true
	}
	return edited, nil
}

// takeOver starts streams at positions that come without a fingerprint.
func (s *source) takeOver(given []position) {
	surveys := map[string]map[uint64]sighting{}
	for _, p := range given {
		path, inode := filepath.Clean(p.File), uint64(p.Inode)
		found := sighting{path: path}
		if found.Info, _ = logfile.Stat(path); found.Inode != inode {
			dir := filepath.Dir(path)
			if surveys[dir] == nil {
				surveys[dir] = map[uint64]sighting{}
				seen, _ := steadySurvey(dir)
				for _, other := range seen {
					surveys[dir][other.Inode] = other
				}
			}
			// Under another name it could be a stranger that got the inode.
			if found = surveys[dir][inode]; !isRotationOf(found.path, path) || s.lineStart(found.path, p.Pos) != p.Pos {
				continue
			}
		}
		if found.Regular && s.groupOf(path) != nil {
			id := identity{inode: inode, origin: path, path: path}
			s.expect(&file{identity: id, stream: s.streams.Add(id.encode(), p.Pos)})
		}
	}
}

// abandonUnreadable tells the agent which streams cannot be read again. A file that may
// only be out of reach, such as on a volume not yet mounted, keeps its position in a new
// stream.
func (s *source) abandonUnreadable() {
	s.files = slices.DeleteFunc(s.files, func(f *file) bool {
		switch {
		case f.discarded:
		case f.state > following || f.vanished:
			if f.vanished && f.group != nil && f.lost() > 0 {
				s.env.Log.Warn("a file was removed before its last lines were delivered; some of them may be lost", "file", f.path, "bytes", f.lost())
			}
			f.stream.Abandon()
			s.finish(f)
			f.state = ended
		case f.state == missing || f.failure != nil:
			f.stream.Abandon()
			f.stream, f.left = s.streams.Add(f.encode(), f.sent), time.Now()
			return false
		default:
			return false
		}
		remove(s.byOrigin, f.origin, f)
		return true
	})
}
