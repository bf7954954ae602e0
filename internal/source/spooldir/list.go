package spooldir

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/logfile"
)

var errUnsettled = errors.New("it is still being written")

// oldEnough is an age that no difference between the clocks of two hosts explains.
const oldEnough = time.Hour

// arrival is a file that is not being read yet.
type arrival struct {
	name string
	info logfile.Info
	// since is when it was first seen as info has it.
	since time.Time
	// known is the stream that has the start of a file that has grown.
	known *file
	// trouble is why it has to wait.
	trouble error
	// marked is set if its marker says that it is done.
	marked bool
}

// list finds out what the folder holds, and what is to be read next.
func (s *source) list() {
	started := time.Now()
	present := map[string]logfile.Info{}
	s.folders = s.folders[:0]
	err := s.walk("", present)
	if err != nil && s.listingError == nil {
		s.env.Log.Warn("cannot list a folder, and will keep trying", "error", err)
	}
	s.listingError = err
	s.followRenames(present)
	grown := s.reviewStuck(present, err == nil)

	arrivals := make(map[string]*arrival, len(s.arrivals))
	var ready []*arrival
	for name, info := range present {
		if s.byName[name] != nil && !grown[name] {
			continue
		}
		a := s.arrivals[name]
		if a == nil || !a.info.Unchanged(info) {
			a = &arrival{name: name, info: info, since: started}
		}
		if a.known, arrivals[name] = s.byName[name], a; !a.marked {
			ready = append(ready, a)
		}
	}
	s.sort(ready)
	s.mu.Lock()
	s.arrivals, s.ready = arrivals, ready
	s.mu.Unlock()
	s.listed = time.Now()
	took := s.listed.Sub(started)
	s.nextListing = s.listed.Add(max(s.pollDelay, min(restFactor*took, longestRest)))
	if s.trustedUntil = s.listed; err == nil && len(ready) == 0 && len(s.byName) == 0 {
		s.trustedUntil = s.listed.Add(min(idleRestFactor*took, longestIdleRest))
	}
}

// folder is one that was listed, as it was just before.
type folder struct {
	path string
	info logfile.Info
	// settled is set if any later change shows in the folder's time.
	settled bool
}

// listIfChanged spares an idle source the listing of a folder that holds many finished files.
func (s *source) listIfChanged() {
	changed := func(d folder) bool {
		now, _ := logfile.Stat(d.path)
		return !d.settled || !now.Unchanged(d.info)
	}
	started := time.Now()
	if started.After(s.trustedUntil) || slices.ContainsFunc(s.folders, changed) {
		s.list()
		return
	}
	s.nextListing = time.Now().Add(max(s.pollDelay, min(restFactor*time.Since(started), longestRest)))
}

// walk adds the files to read in a subfolder. It goes on past errors, and returns the first.
func (s *source) walk(dir string, present map[string]logfile.Info) error {
	info, _ := logfile.Stat(s.path(dir))
	s.folders = append(s.folders, folder{s.path(dir), info, time.Since(info.Modified) > logfile.ClockStep})
	entries, err := s.candidates(dir)
	if dir != "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		base := entry.Name()
		name := filepath.Join(dir, base)
		if entry.IsDir() {
			if s.recursive && s.path(name) != s.trackerDir {
				err = cmp.Or(err, s.walk(name, present))
			}
		} else if s.include.Matches(base) {
			if info, statErr := logfile.Stat(s.path(name)); info.Regular {
				present[name] = info
			} else if !errors.Is(statErr, fs.ErrNotExist) {
				err = cmp.Or(err, statErr)
			}
		}
	}
	return err
}

// candidates returns the entries of a subfolder that are not passed over. Finished files may
// outnumber them by far, and are neither held nor sorted.
func (s *source) candidates(dir string) (entries []fs.DirEntry, err error) {
	handle, err := os.Open(s.path(dir) + string(filepath.Separator) + ".") // which cannot be a pipe
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	for err == nil {
		var some []fs.DirEntry
		some, err = handle.ReadDir(entriesPerRead)
		entries = append(entries, slices.DeleteFunc(some, func(entry fs.DirEntry) bool {
			base := entry.Name()
			return strings.HasPrefix(base, ".") || !entry.IsDir() && strings.HasSuffix(base, s.suffix) || s.ignore.Matches(base)
		})...)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, err
}

// followRenames keeps a stream with a file that got another name after it was begun.
func (s *source) followRenames(present map[string]logfile.Info) {
	for name, info := range present {
		f := s.byInode[info.Inode]
		if f == nil || s.byName[name] != nil || !f.untouched(info) || f.untouched(present[f.name]) || !s.stillBegins(f, name) {
			continue
		}
		s.untrack(f)
		f.name = name
		s.track(f)
		f.stream.SetIdentity(f.encode())
	}
}

// reviewStuck tries the stuck files again, and returns the names of those that have grown.
func (s *source) reviewStuck(present map[string]logfile.Info, whole bool) (grown map[string]bool) {
	grown = map[string]bool{}
	queued := len(s.queue)
	for name, f := range s.byName {
		info, there := present[name]
		switch {
		case f.state != stuck || !there && !whole:
		case f.untouched(info) && f.bad:
		case !there || info.Inode != f.inode || !s.stillBegins(f, name) || !f.untouched(info) && info.Size == f.size:
			if there && f.sent > 0 {
				s.env.Log.Warn("a file was replaced before it was done, and is read from its start", "file", s.path(name))
			}
			s.drop(f)
		case f.complete && (f.untouched(info) || f.stream.Safe() < f.sent):
			f.state, s.unsafe = read, append(s.unsafe, f)
		case !f.complete && !f.bad:
			f.state, s.queue = unread, append(s.queue, f)
		case f.stream.Safe() >= f.sent:
			grown[name] = true
		}
	}
	slices.SortFunc(s.queue[queued:], func(a, b *file) int { return cmp.Or(a.modified.Compare(b.modified), strings.Compare(a.name, b.name)) })
	return grown
}

// stillBegins reports whether the named file starts with f's content. One that cannot be
// opened gets the benefit of the doubt.
func (s *source) stillBegins(f *file, name string) bool {
	handle, err := logfile.Open(s.path(name))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer handle.Close()
	return f.begins(handle)
}

func (s *source) sort(ready []*arrival) {
	if s.order == "random" {
		rand.Shuffle(len(ready), func(i, j int) { ready[i], ready[j] = ready[j], ready[i] })
		return
	}
	slices.SortFunc(ready, func(a, b *arrival) int {
		byTime := a.info.Modified.Compare(b.info.Modified)
		if s.order == "youngest" {
			byTime = -byTime
		}
		if byTime != 0 {
			return byTime
		}
		return cmp.Or(strings.Compare(filepath.Base(a.name), filepath.Base(b.name)), strings.Compare(a.name, b.name))
	})
}

// admitGroup gives streams to the next files that are settled, and queues them.
func (s *source) admitGroup() {
	var bytes int64
	for len(s.ready) > 0 && len(s.queue) < groupFiles && bytes < groupBytes {
		a := s.ready[0]
		s.mu.Lock()
		s.ready = s.ready[1:]
		s.mu.Unlock()
		err := s.admit(a)
		switch {
		case err == nil && !a.marked:
			delete(s.arrivals, a.name)
			bytes += a.info.Size
		case errors.Is(err, fs.ErrNotExist):
			err = nil
		case err != nil && !errors.Is(err, errUnsettled):
			s.report(a.name, a.trouble, err)
		}
		a.trouble = err
	}
}

func (s *source) admit(a *arrival) error {
	handle, err := logfile.Open(s.path(a.name))
	if err != nil {
		return err
	}
	defer handle.Close()
	info, err := logfile.Describe(handle)
	if err != nil {
		return err
	}
	var start int64
	if a.known == nil {
		if start, a.marked = s.readMarker(a.name, handle, info); a.marked {
			return nil
		}
	}
	if !info.Unchanged(a.info) || !s.settled(a, handle) {
		return errUnsettled
	}
	id, err := identify(a.name, handle, info)
	if err != nil {
		return err
	}
	f := a.known
	if f == nil {
		f = &file{identity: id, stream: s.streams.Add(id.encode(), start), sent: start}
	} else if err := s.extend(f, id); err != nil {
		return err
	}
	s.track(f)
	s.queue = append(s.queue, f)
	return nil
}

// extend lets a stream, all of which is safe, go on into what was appended to its file.
func (s *source) extend(f *file, id identity) error {
	f.stream.SetIdentity(id.encode())
	if err := s.streams.Sync(); err != nil {
		return err
	}
	s.env.Log.Warn("a file grew after its reading began, and the rest is read now; move files in only when they are finished, or raise settleTime", "file", s.path(f.name))
	s.untrack(f)
	*f = file{identity: id, stream: f.stream, sent: f.sent, done: f.done}
	return nil
}

// settled reports whether a file's writer seems to have finished.
func (s *source) settled(a *arrival, handle *logfile.File) bool {
	watched, age := time.Since(a.since), time.Since(a.info.Modified)
	switch logfile.Writers(handle) {
	case logfile.StillWriting:
		return false
	case logfile.NotWriting:
		// A single run need not wait for a closed file that ends with a whole line.
		return max(watched, age) >= s.settleTime || s.env.Once && endsWithNewline(handle, a.info.Size)
	}
	return watched >= s.settleTime || age >= max(oldEnough, s.settleTime)
}

func endsWithNewline(handle *logfile.File, size int64) bool {
	var last [1]byte
	_, err := handle.ReadAt(last[:], size-1)
	return err == nil && last[0] == '\n'
}
