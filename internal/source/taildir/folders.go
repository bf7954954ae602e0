package taildir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/millrace-dev/millrace/internal/logfile"
)

// folder is one in which files, or folders that lead to files, may appear.
type folder struct {
	path  string
	steps []step
	// root marks a folder that a group names, which is waited for if it is absent.
	root bool
	// announces is set if a watch tells at once of changes in the folder.
	announces bool
	info      logfile.Info
	listed    time.Time
	rest      time.Duration // after a listing, so that a huge, busy folder costs little
	failure   error
}

func (s *source) startWatcher() {
	// Elsewhere, watching a folder takes a descriptor for each of its files.
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		return
	}
	var err error
	if s.watcher, err = fsnotify.NewWatcher(); err != nil {
		s.warnOfPolling(err)
	}
}

func (s *source) warnOfPolling(err error) {
	if !s.warnedOfPolling {
		s.warnedOfPolling = true
		s.env.Log.Warn("cannot watch for changes, so new lines are found by polling and may wait longer; on Linux, raise the fs.inotify limits", "error", err)
	}
}

// addFolder makes the steps apply to a folder, and lists it if that is news.
func (s *source) addFolder(path string, steps []step) *folder {
	d := s.folders[path]
	if d == nil {
		d = &folder{path: path}
		s.folders[path] = d
	}
	known := len(d.steps)
	for _, step := range steps {
		d.steps = step.group.enter(d.steps, step.depth)
	}
	if len(d.steps) > known {
		s.list(d)
	}
	return d
}

// list takes in the entries of a folder that are not yet known.
func (s *source) list(d *folder) {
	before, known := d.info, !d.listed.IsZero()
	d.listed = time.Now()
	d.info, _ = logfile.Stat(d.path)
	if s.watcher != nil && d.info.Dir && !d.info.SameFile(before) {
		_ = s.watcher.Remove(d.path) // it may still watch the folder that had this name
		err := s.watcher.Add(d.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			s.warnOfPolling(err)
		}
		d.announces = err == nil && logfile.Announces(d.path)
	}
	if known && !d.info.SameFile(before) {
		s.hurryPolling() // the paths below it lead elsewhere now, with no hint for each
	}
	entries, err := os.ReadDir(d.path)
	d.rest = restAfter(d.listed)
	if !d.info.Dir && !d.root && s.started {
		s.folderPoller.remove(d.path)
		return
	}
	if err != nil && d.failure == nil {
		s.env.Log.Warn("cannot list a folder, and will keep trying", "error", err)
	}
	if d.failure = err; err != nil || !d.announces || !d.info.OnlyName || s.relistEvery < longestRest {
		s.folderPoller.unannounced[d.path] = d
	}
	for _, entry := range entries {
		s.consider(d, entry.Name(), entry.Type())
	}
}

// consider takes in one entry of a folder.
func (s *source) consider(d *folder, name string, kind fs.FileMode) {
	path := filepath.Join(d.path, name)
	if s.byPath[path] != nil || path == s.positions.path || path == s.positions.stateDir {
		return
	}
	if !kind.IsDir() && wanted(d.steps, name) && s.look(path) != nil || kind.IsRegular() {
		return
	}
	if below := descend(d.steps, name, !kind.IsDir()); len(below) > 0 {
		if info, _ := logfile.Stat(path); info.Dir {
			s.addFolder(path, below)
		}
	}
}

// notice acts on a hint from the operating system.
func (s *source) notice(change fsnotify.Event) {
	path := filepath.Clean(change.Name)
	if f := s.byPath[path]; f != nil {
		if change.Op == fsnotify.Write && f.handle != nil {
			s.enqueue(f)
		} else {
			s.look(path)
		}
		return
	}
	if d := s.folders[path]; d != nil && change.Has(fsnotify.Remove|fsnotify.Rename) {
		// Its watch has gone with it, and a new folder may get the same inode.
		d.info = logfile.Info{}
		s.folderPoller.unannounced[path] = d
		s.hurryPolling()
	}
	if d := s.folders[filepath.Dir(path)]; d != nil && change.Has(fsnotify.Create) {
		if info, err := os.Lstat(path); err == nil {
			s.consider(d, info.Name(), info.Mode().Type())
		}
	}
}
