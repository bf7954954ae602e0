package taildir

import (
	"maps"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/logfile"
)

// pace is how fast a round of polling goes: so many paths in each tick, or as many as it
// takes to get round in so many ticks.
type pace struct{ perTick, ticks int }

var (
	// brisk is for paths whose changes the system does not announce.
	brisk = pace{250, ticksPerRound}
	// leisurely is for the others, in case it fails to.
	leisurely = pace{10, 6 * ticksPerRound}
)

// poller looks in turn at the paths of files, or of folders.
type poller[V any] struct {
	all map[string]V
	// unannounced holds those of all that only polling keeps up with.
	unannounced map[string]V
	// What is left of the current rounds over the two.
	restOfAll, restOfUnannounced []string
	// owed is how many of all are to be polled briskly, to make up for lost hints.
	owed  int
	visit func(item V, path string, info logfile.Info)
}

func newPoller[V any](all map[string]V, visit func(V, string, logfile.Info)) poller[V] {
	return poller[V]{all: all, unannounced: map[string]V{}, visit: visit}
}

func (p *poller[V]) remove(path string) {
	delete(p.all, path)
	delete(p.unannounced, path)
}

// hurry has each path polled soon.
func (p *poller[V]) hurry() { p.owed = len(p.restOfAll) + len(p.all) }

func (p *poller[V]) poll(s *source) {
	p.pollShare(s, &p.restOfUnannounced, p.unannounced, brisk)
	switch {
	case len(p.all) == len(p.unannounced):
		p.owed = 0
	case p.owed > 0:
		polled := p.pollShare(s, &p.restOfAll, p.all, brisk)
		p.owed -= polled
	default:
		p.pollShare(s, &p.restOfAll, p.all, leisurely)
	}
}

// pollShare goes through one tick's share of a round. A network file system may be slow to
// answer, so the lock is free meanwhile and the time is limited.
func (p *poller[V]) pollShare(s *source, rest *[]string, items map[string]V, speed pace) (polled int) {
	if len(*rest) == 0 {
		*rest = slices.AppendSeq(make([]string, 0, len(items)), maps.Keys(items))
	}
	started := time.Now()
	for share := min(len(*rest), max(speed.perTick, len(items)/speed.ticks)); polled < share && time.Since(started) < tickEvery/2; polled++ {
		path := (*rest)[0]
		*rest = (*rest)[1:]
		s.mu.Unlock()
		info, _ := logfile.Stat(path) // an error shows as a change, and is then met again
		s.mu.Lock()
		if item, there := items[path]; there {
			p.visit(item, path, info)
		}
	}
	return polled
}

// hurryPolling makes up for changes that may have gone unannounced.
func (s *source) hurryPolling() {
	s.filePoller.hurry()
	s.folderPoller.hurry()
}

func (s *source) pollFile(f *file, path string, info logfile.Info) {
	switch {
	case !info.Unchanged(f.info) || f.failure != nil:
		expected := f.queued || f.unread()
		// It may be written by a way that gives no hints, such as another mount.
		if now := s.look(path); now != nil && !expected {
			s.filePoller.unannounced[path] = now
		}
	case !f.queued && time.Since(f.changed) >= max(s.idleTimeout, s.rotationTime):
		s.handles.close(f)
	}
}

// pollFolder lists a folder if it may have changed. A change just after a listing may not
// show in the folder's time.
func (s *source) pollFolder(d *folder, _ string, info logfile.Info) {
	since, rest := time.Since(d.listed), d.rest
	if d.announces && info.SameFile(d.info) && s.folderPoller.owed <= 0 && s.relistEvery >= longestRest {
		rest = min(10*rest, longestRest)
	}
	if since >= rest && (!info.Unchanged(d.info) || since > s.relistEvery || d.failure != nil || d.listed.Sub(info.Modified).Abs() < logfile.ClockStep) {
		s.list(d)
	}
}
