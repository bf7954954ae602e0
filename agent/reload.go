package agent

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/config"
	"github.com/millrace-dev/millrace/internal/config/origin"
	"github.com/millrace-dev/millrace/internal/wake"
)

// settleTime is how long a changed configuration must stay the same before it is used. The
// first half of a file that is being written may well be valid.
const settleTime = 500 * time.Millisecond

// Reload reads the configuration again, asks its filters again, and restarts the
// components that have changed. It logs the outcome. After an error the old flow runs on.
func (a *Agent) Reload() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running.Err() != nil {
		return errors.New("the agent has been stopped")
	}
	files, err := origin.ReadAll(a.running, a.options.Config)
	if err == nil {
		err = a.apply(files)
	}
	return a.logReload(err)
}

func (a *Agent) apply(files []config.File) error {
	a.tried = files
	loaded, err := a.load(a.running, files)
	if err != nil {
		return err
	}
	if err := a.engine.Reload(loaded.Flow); err != nil {
		return err
	}
	a.current.Store(loaded)
	a.backUp(files)
	return nil
}

func (a *Agent) logReload(err error) error {
	log := a.options.Log
	switch {
	case err == nil:
		log.Info("configuration reloaded")
	case a.running.Err() == nil:
		for line := range strings.Lines(err.Error()) {
			log.Error(strings.TrimSpace(line))
		}
		log.Error("the new configuration is not used, and the old flow keeps running; correct it and save it again")
	}
	return err
}

// watch compares contents, not times: a tool that deploys or restores a file may give it any.
func (a *Agent) watch() {
	shortest := slices.MinFunc(a.options.Config, func(a, b Origin) int { return cmp.Compare(a.Interval(), b.Interval()) })
	interval := cmp.Or(a.options.PollInterval, shortest.Interval())
	count := len(a.options.Config)
	w := watcher{Agent: a, read: slices.Repeat([]time.Time{time.Now()}, count), failures: make([]int, count)}
	for pause := interval; wake.Sleep(a.running, pause); {
		if pause = interval; w.look() {
			pause = settleTime
		}
	}
}

type watcher struct {
	*Agent
	// read is when each origin was last asked, so that a local file beside a URI is
	// watched closely and the server is not.
	read []time.Time
	// unsettled is a change that has been seen once.
	unsettled []config.File
	// failures counts, for each origin, the reads in a row that have failed.
	failures []int
}

// look reports whether it has seen a change that has yet to settle.
func (w *watcher) look() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	files := slices.Clone(w.tried)
	for i, from := range w.options.Config {
		if w.unsettled == nil && time.Since(w.read[i]) < cmp.Or(w.options.PollInterval, from.Interval()) {
			continue
		}
		w.read[i] = time.Now()
		file, err := from.Read(w.running)
		if err != nil {
			// One failure may be an editor that is replacing the file.
			if w.failures[i]++; w.failures[i] == 2 && w.running.Err() == nil {
				w.options.Log.Warn(err.Error() + "; the flow keeps running")
			}
			continue
		}
		files[i], w.failures[i] = file, 0
	}
	switch {
	case sameContent(files, w.tried):
		w.unsettled = nil
	case sameContent(files, w.unsettled):
		w.unsettled = nil
		_ = w.logReload(w.apply(files)) // The log is the only one to tell.
	default:
		w.unsettled = files
	}
	return w.unsettled != nil
}

func sameContent(a, b []config.File) bool {
	return slices.EqualFunc(a, b, func(a, b config.File) bool { return bytes.Equal(a.Data, b.Data) })
}
