package browser

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	profilePrefix = "millrace-browser-"
	lockName      = "agent.lock"
)

// profile is a browser's temporary folder. It is locked while in use, so that what a killed
// agent has left can be told apart and removed.
type profile struct {
	dir  string
	lock *flock.Flock
}

func newProfile() (p profile, err error) {
	removeAbandoned()
	if p.dir, err = os.MkdirTemp("", profilePrefix); err != nil {
		return p, err
	}
	p.lock = flock.New(filepath.Join(p.dir, lockName))
	if err := p.lock.Lock(); err != nil {
		return p, errors.Join(err, p.remove())
	}
	return p, nil
}

func removeAbandoned() {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), profilePrefix+"*", lockName))
	for _, path := range paths {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			_ = profile{filepath.Dir(path), lock}.remove() // The next browser tries again.
		}
	}
}

func (p profile) remove() (err error) {
	p.lock.Close()
	// A browser's dying children may still hold or make files.
	for range 20 {
		if err = os.RemoveAll(p.dir); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}
