package spooldir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const (
	// Streams are added in groups, since each group costs a sync.
	groupFiles = 512
	groupBytes = 64 << 20
	// maxUnsafe bounds the files that are read and wait for their events to be safe.
	maxUnsafe = 16 << 10
	// restFactor holds the listing of a huge folder to a twentieth of the time.
	restFactor  = 20
	longestRest = 10 * time.Second
	// These apply while no folder's time shows a change. Not every change does.
	idleRestFactor  = 1000
	longestIdleRest = time.Minute
	entriesPerRead  = 1024
)

type source struct {
	config
	env     component.SourceEnv
	streams component.Streams

	// byName holds the files that have streams, and arrivals those that have none yet.
	byName   map[string]*file
	byInode  map[uint64]*file
	arrivals map[string]*arrival
	// ready are the arrivals that are yet to be tried since the last listing, in the order to read them.
	ready []*arrival
	// queue holds the unread files, and unsafe those that are read.
	queue, unsafe       []*file
	listed, nextListing time.Time
	listingError        error
	// Until trustedUntil, the times of the folders tell whether there is more to read.
	folders      []folder
	trustedUntil time.Time

	// mu lets Files read byName, ready, and the name, size and done of a file.
	mu sync.Mutex
}

func (s *source) stateDir() string { return filepath.Join(s.trackerDir, ".millrace") }

func (s *source) path(name string) string { return filepath.Join(s.dir, name) }

func (s *source) Open(env component.SourceEnv) error {
	s.env = env
	s.byName, s.byInode, s.arrivals = map[string]*file{}, map[uint64]*file{}, map[string]*arrival{}
	if _, err := os.Stat(s.dir + string(filepath.Separator) + "."); err != nil {
		return fmt.Errorf("cannot use the folder %s: %w; create it, or correct spoolDir", s.dir, errors.Unwrap(err))
	}
	var err error
	if s.streams, err = env.OpenStreams(s.stateDir()); errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("another source or agent uses %s; stop it, or give each source its own trackerDir", s.trackerDir)
	} else if err != nil {
		return fmt.Errorf("cannot keep progress in %s: %w; set trackerDir to a folder that this user can write", s.trackerDir, err)
	}
	if err := s.restore(); err != nil {
		return err
	}
	return s.takeOverFromFlume()
}

// restore resumes the files that earlier runs had begun.
func (s *source) restore() error {
	for _, stream := range s.streams.Saved() {
		id, rest := decodeIdentity(stream.Identity())
		if rest.Err != nil {
			return fmt.Errorf("cannot use the state in %s: %w; remove that folder to read the unfinished files again", s.stateDir(), rest.Err)
		}
		if older := s.byName[id.name]; older != nil {
			s.drop(older)
		}
		s.track(&file{identity: id, stream: stream, sent: stream.Safe(), state: stuck})
	}
	if s.list(); s.listingError != nil {
		if _, err := os.ReadDir(s.dir); err != nil {
			return fmt.Errorf("cannot list the folder: %w; let this user read it", err)
		}
	}
	return nil
}

func (s *source) track(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName[f.name], s.byInode[f.inode] = f, f
}

func (s *source) untrack(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[f.name] == f {
		delete(s.byName, f.name)
	}
	if s.byInode[f.inode] == f {
		delete(s.byInode, f.inode)
	}
}

// drop gives up a file that is gone or holds something else.
func (s *source) drop(f *file) {
	f.stream.Abandon()
	s.untrack(f)
}

func (s *source) Run(ctx context.Context) error {
	if s.env.Once {
		return s.runOnce(ctx)
	}
	for ctx.Err() == nil {
		s.retireSafe()
		// Only the youngest can be overtaken by a file that arrives later.
		if idle := len(s.queue)+len(s.ready) == 0; (idle || s.order == "youngest") && time.Now().After(s.nextListing) {
			s.listIfChanged()
		}
		if !s.readSome(ctx) {
			s.wait(ctx, max(time.Until(s.nextListing), time.Millisecond))
		}
	}
	return nil
}

// runOnce reads the files that Open found. Those that were unsettled get one more chance.
func (s *source) runOnce(ctx context.Context) error {
	settled := time.Now().Add(s.settleTime)
	readAll := func() {
		for len(s.queue)+len(s.ready) > 0 && ctx.Err() == nil {
			if s.retireSafe(); !s.readSome(ctx) {
				s.wait(ctx, s.pollDelay)
			}
		}
	}
	readAll()
	if late := s.leftOver(); len(late) > 0 {
		for ctx.Err() == nil && time.Now().Before(settled) && slices.ContainsFunc(late, func(err error) bool { return errors.Is(err, errUnsettled) }) {
			s.wait(ctx, time.Until(settled))
			s.retireSafe()
		}
		s.list()
		readAll()
	}
	if late := s.leftOver(); len(late) > 0 && ctx.Err() == nil {
		return fmt.Errorf("not every file or folder was read to the end (%d left): %w", len(late), late[0])
	}
	return nil
}

// leftOver returns why files that are there have not been read.
func (s *source) leftOver() (reasons []error) {
	if s.listingError != nil {
		reasons = append(reasons, s.listingError)
	}
	for _, f := range s.byName {
		if f.state == stuck && f.trouble != nil {
			reasons = append(reasons, fmt.Errorf("%s: %w", s.path(f.name), f.trouble))
		}
	}
	for _, a := range s.arrivals {
		if a.trouble != nil {
			reasons = append(reasons, fmt.Errorf("%s: %w", s.path(a.name), a.trouble))
		}
	}
	return reasons
}

// readSome reads the next group of files, and reports whether it could.
func (s *source) readSome(ctx context.Context) bool {
	if len(s.queue)+len(s.ready) == 0 || len(s.unsafe) >= maxUnsafe {
		return false
	}
	if len(s.queue) == 0 {
		s.admitGroup()
		if len(s.queue) > 0 {
			// Files keep coming, so a listing that was put off for its cost is worth it.
			s.nextListing = s.listed.Add(s.pollDelay)
		}
	}
	for len(s.queue) > 0 && ctx.Err() == nil {
		f := s.queue[0]
		s.queue = s.queue[1:]
		s.readFile(ctx, f)
	}
	if len(s.unsafe) > 0 && (len(s.ready) == 0 || len(s.unsafe) >= maxUnsafe/2) {
		s.streams.Hurry()
	}
	return true
}

func (s *source) wait(ctx context.Context, atMost time.Duration) {
	timer := time.NewTimer(atMost)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-s.streams.Advanced():
	}
}

func (s *source) Close() error {
	waiting := slices.Clone(s.unsafe)
	s.retireSafe()
	for _, f := range waiting {
		if s.env.Once && f.state == stuck && f.trouble != nil {
			return fmt.Errorf("%s: %w", s.path(f.name), f.trouble)
		}
	}
	return nil
}

// Files lists the files that are being read or are next.
func (s *source) Files() []component.FileStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses := make([]component.FileStatus, 0, len(s.byName)+len(s.ready))
	for _, f := range s.byName {
		statuses = append(statuses, component.FileStatus{Path: s.path(f.name), Done: f.done, Size: f.size})
	}
	slices.SortFunc(statuses, func(a, b component.FileStatus) int { return strings.Compare(a.Path, b.Path) })
	for _, a := range s.ready {
		statuses = append(statuses, component.FileStatus{Path: s.path(a.name), Size: a.info.Size})
	}
	return statuses
}

// report logs a file's trouble, unless it had the same before.
func (s *source) report(name string, before, now error) {
	if before == nil || before.Error() != now.Error() {
		s.env.Counters.Refused.Add(1)
		s.env.Log.Error("a file is left in place, and the others go on", "file", s.path(name), "error", now)
	}
}

// stall leaves a file until a listing finds a reason to try again.
func (s *source) stall(f *file, trouble error) {
	s.report(f.name, f.trouble, trouble)
	f.state, f.trouble = stuck, trouble
}
