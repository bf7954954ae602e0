package taildir

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/javaregex"
	"github.com/millrace-dev/millrace/internal/logfile"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const rescueBytes = 64 << 20

type source struct {
	config
	env       component.SourceEnv
	streams   component.Streams
	positions *positionFile
	watcher   *fsnotify.Watcher // nil if there is only polling
	wake      chan struct{}
	matcher   *javaregex.Matcher // of firstLine

	mu       sync.Mutex
	files    []*file // in the order found
	found    int
	byInode  map[uint64][]*file
	byOrigin map[string][]*file
	byPath   map[string]*file
	folders  map[string]*folder
	handles  handles
	// queue holds the files that wait for a turn, and waiting those that wait for a time.
	queue   []*file
	waiting map[*file]struct{}
	// unsynced is set while the table has changes that must be durable before the next Put.
	unsynced bool
	// skipping is set while new files start at their end.
	skipping bool
	keeper
}

func (s *source) Open(env component.SourceEnv) error {
	s.env, s.wake = env, make(chan struct{}, 1)
	s.byInode, s.byOrigin, s.byPath = map[uint64][]*file{}, map[string][]*file{}, map[string]*file{}
	s.folders, s.waiting = map[string]*folder{}, map[*file]struct{}{}
	s.filePoller, s.folderPoller = newPoller(s.byPath, s.pollFile), newPoller(s.folders, s.pollFolder)
	s.handles.budget = min(max(logfile.OpenLimit()/8, 2), 4096)
	s.positions = newPositionFile(s.positionFile)

	if s.firstLine != nil {
		s.matcher = s.firstLine.Matcher()
	}

	var err error
	if s.streams, err = env.OpenStreams(s.positions.stateDir); errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("another source or agent uses the position file %s; stop it, or give each source its own positionFile", s.positionFile)
	} else if err != nil {
		return fmt.Errorf("cannot keep positions beside %s: %w; set positionFile to a path that this user can write", s.positionFile, err)
	}
	if !env.Once {
		s.startWatcher()
	}
	if err = s.restore(); err == nil {
		err = s.savePositions()
	}
	if err != nil {
		s.release()
	}
	return err
}

func (s *source) Run(ctx context.Context) error {
	if err := s.follow(ctx); err != nil && (s.env.Once || ctx.Err() == nil) {
		return err
	}
	return s.rescue()
}

func (s *source) follow(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer stop()
	keeping.Go(func() { s.keep(ctx) })
	if s.env.Once {
		return s.readOnce(ctx)
	}
	for {
		if err := s.drain(ctx); err != nil {
			return err
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
			return nil
		}
	}
}

// readOnce reads what the files held at the start.
func (s *source) readOnce(ctx context.Context) error {
	for busy := true; busy && ctx.Err() == nil; {
		if err := s.drain(ctx); err != nil {
			return err
		}
		s.mu.Lock()
		s.search()
		s.attendAll(time.Now())
		busy = len(s.queue) > 0
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var failures []error
	for _, f := range s.files {
		if f.failure != nil {
			failures = append(failures, f.failure)
		} else if f.reader != nil && f.reader.Held() > 0 && ctx.Err() == nil {
			s.env.Log.Warn("the last line has no newline and may be unfinished, so it is left for the next run; set idleTimeout = 0 to send it now", "file", f.path)
		}
	}
	for _, d := range s.folders {
		if d.failure != nil {
			failures = append(failures, d.failure)
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("not every file or folder could be read (%d left): %w", len(failures), failures[0])
	}
	return nil
}

// rescue puts the rest of the files that the next run could not find, and tells the agent
// to keep their events. The channels no longer push back, so it has a limit of its own.
func (s *source) rescue() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range slices.Clone(s.files) {
		if f.state == following && f.stream.Safe() < max(f.read, f.end()) {
			if len(f.names) > 0 {
				s.look(f.names[0])
			}
			if f.state == following && len(f.names) == 0 {
				s.check(f)
			}
		}
	}
	s.search()
	room := int64(rescueBytes)
	for _, f := range slices.Clone(s.files) {
		if f.state == following && len(f.names) == 0 && (f.info.Deleted || f.strayed || f.vanished) {
			for moved := true; moved && room > 0 && f.unread(); {
				before := f.read
				if err := s.turn(context.Background(), f); err != nil {
					return err
				}
				moved, room = f.read > before, room-(f.read-before)
			}
			if s.reportLoss(f); f.unread() {
				f.reader = nil // it holds half a line
			}
			s.finish(f)
		}
		if f.state == ending {
			if err := s.turn(context.Background(), f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *source) reportLoss(f *file) {
	if lost := f.lost(); lost > 0 {
		s.env.Counters.Refused.Add(1)
		s.env.Log.Error("a file was removed or truncated before all of it was read, and no copy was found", "file", f.path, "lostBytes", lost)
	}
}

func (s *source) Close() error {
	defer s.release()
	return s.savePositions()
}

func (s *source) release() {
	if s.watcher != nil {
		s.watcher.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		s.handles.close(f)
	}
}

// Files lists what is being followed, deleted files included.
func (s *source) Files() []component.FileStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses := make([]component.FileStatus, 0, len(s.files))
	for _, f := range s.files {
		if f.state != following || f.ignored {
			continue
		}
		status := component.FileStatus{Path: f.path, Group: f.group.name, Done: min(f.read, f.end()), Size: f.end()}
		if f.info.Deleted {
			status.Path += " (deleted)"
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (s *source) enqueue(f *file) {
	if f.queued {
		return
	}
	f.queued = true
	s.queue = append(s.queue, f)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// fail reports a file's trouble once. The keeper tries the file again.
func (s *source) fail(f *file, err error) {
	if f.failure == nil {
		s.env.Counters.Refused.Add(1)
		s.env.Log.Warn("cannot read a file, and will keep trying; check that this user may read it", "error", err)
	}
	f.failure = err
	for _, name := range f.names {
		s.filePoller.unannounced[name] = f
	}
	s.handles.close(f)
}
