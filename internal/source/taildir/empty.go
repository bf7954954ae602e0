package taildir

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/logfile"
)

// addCopiesOfEmptyFiles finds what was written to a file, copied and truncated away since
// an earlier run saw it empty. No content ties such a copy to it, only its name and time.
func (s *source) addCopiesOfEmptyFiles() {
	rotations := map[string][]sighting{} // by the path of the original
	surveyed := map[string]bool{}
	for _, f := range slices.Clone(s.files) {
		if !f.onlySeenEmpty() || f.group == nil {
			continue
		}
		now, err := logfile.Stat(f.home())
		if err != nil || now.Inode != f.inode || now.Modified.UnixNano() <= f.emptyAt {
			continue
		}
		if dir := filepath.Dir(f.home()); !surveyed[dir] {
			surveyed[dir] = true
			seen, _ := survey(dir, func(path string) bool { return s.groupOf(path) == nil })
			for _, other := range seen {
				for _, name := range numberedOriginals(filepath.Base(other.path)) {
					original := filepath.Join(dir, name)
					rotations[original] = append(rotations[original], other)
				}
			}
		}
		for _, other := range rotations[f.home()] {
			if other.Modified.UnixNano() > f.emptyAt && !other.Modified.After(now.Modified) && s.owner(other) == nil && !isStartOf(other, f.home()) {
				s.addMissed(f, other)
			}
		}
	}
}

func (f *file) onlySeenEmpty() bool {
	return f.emptyAt != 0 && f.head.Length == 0 && f.state <= following
}

// markAsRead keeps a file that is let go from passing for a copy of its empty successor.
func (s *source) markAsRead(f *file) {
	for _, other := range s.byOrigin[f.origin] {
		if changed := f.info.Modified.UnixNano(); other != f && other.onlySeenEmpty() && f.info.Regular && changed > other.emptyAt {
			other.emptyAt = changed
			other.save()
		}
	}
}

// numberedOriginals is originals for names that add only a number or a date. Before the
// extension it must be a date, since app-2.log may well be another program's log.
func numberedOriginals(name string) []string {
	const shortestDate = len("-270102")
	return slices.DeleteFunc(originals(name), func(original string) bool {
		added, appended := strings.CutPrefix(name, original)
		if !appended {
			ext := filepath.Ext(original)
			added = name[len(original)-len(ext) : len(name)-len(ext)]
		}
		return strings.Trim(added, "0123456789.-_") != "" || !appended && len(added) < shortestDate
	})
}

// isStartOf reports whether the file at path still holds what the copy does.
func isStartOf(copied sighting, path string) bool {
	handle, err := logfile.Open(copied.path)
	if err != nil {
		return false
	}
	defer handle.Close()
	head, _ := logfile.Head(handle, copied.Size)
	tail, _ := logfile.Tail(handle, copied.Size)
	return matches(path, head, tail)
}
