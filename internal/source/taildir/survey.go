package taildir

import (
	"os"
	"path/filepath"
	"time"

	"github.com/millrace-dev/millrace/internal/logfile"
)

// sighting is a file in a folder.
type sighting struct {
	path string
	logfile.Info
}

// survey describes the files in dir whose paths are of interest.
func survey(dir string, interesting func(path string) bool) ([]sighting, error) {
	entries, err := os.ReadDir(dir)
	var seen []sighting
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && interesting(path) {
			if info, err := logfile.Stat(path); err == nil && info.Regular {
				seen = append(seen, sighting{path, info})
			}
		}
	}
	return seen, err
}

// steadySurvey describes all files in dir. It tries again if a rename may have hidden one.
func steadySurvey(dir string) (seen []sighting, err error) {
	for range 3 {
		before, _ := logfile.Stat(dir)
		var more []sighting
		more, err = survey(dir, func(string) bool { return true })
		seen = append(seen, more...)
		if after, _ := logfile.Stat(dir); after.Unchanged(before) {
			break
		}
	}
	return seen, err
}

// rotationsAmong returns the rotated forms of each file's home and origin, by that path.
func rotationsAmong(seen []sighting, files []*file) map[string][]sighting {
	rotations := map[string][]sighting{}
	for _, f := range files {
		rotations[f.home()], rotations[f.origin] = nil, nil
	}
	for _, other := range seen {
		dir, base := filepath.Split(other.path)
		for _, name := range originals(base) {
			if found, wanted := rotations[dir+name]; wanted {
				rotations[dir+name] = append(found, other)
			}
		}
	}
	return rotations
}

// listing is a folder's names at one time. Without it, truncating all the files of a folder
// would take a listing for each.
type listing struct {
	dir  string
	info logfile.Info
	// settled is set if any later change shows in the folder's time.
	settled bool
	// rotations holds names by those of which they could be rotated forms.
	rotations map[string][]string
}

func newListing(dir string) *listing {
	l := &listing{dir: dir, rotations: map[string][]string{}}
	l.info, _ = logfile.Stat(dir)
	quiet := time.Since(l.info.Modified) > logfile.ClockStep
	entries, err := os.ReadDir(dir)
	l.settled = quiet && err == nil
	for _, entry := range entries {
		for _, name := range originals(entry.Name()) {
			l.rotations[name] = append(l.rotations[name], entry.Name())
		}
	}
	return l
}

// rotationsOf describes the rotated forms of path as they are now, and reports whether
// all that were listed are still there.
func (l *listing) rotationsOf(path string) (seen []sighting, all bool) {
	all = true
	for _, name := range l.rotations[filepath.Base(path)] {
		other := filepath.Join(l.dir, name)
		info, err := logfile.Stat(other)
		if all = all && err == nil; info.Regular {
			seen = append(seen, sighting{other, info})
		}
	}
	return seen, all
}

// findCopy carries the stream of a truncated file over to its copy, if there is one.
func (s *source) findCopy(f *file) bool {
	home := f.home()
	if l := s.lastListing; l != nil && l.dir == filepath.Dir(home) {
		seen, all := l.rotationsOf(home)
		if folder, _ := logfile.Stat(l.dir); l.settled && folder.Unchanged(l.info) {
			return s.moveToCopy(f, seen)
		}
		// The copy came before the truncation, so a listing made after that has it.
		now, err := logfile.Stat(home)
		if all && err == nil && now.Modified.After(f.info.Modified) && now.Modified.Before(l.info.Modified) && s.moveToCopy(f, seen) {
			return true
		}
	}
	s.lastListing = newListing(filepath.Dir(home))
	seen, _ := s.lastListing.rotationsOf(home)
	return s.moveToCopy(f, seen)
}
