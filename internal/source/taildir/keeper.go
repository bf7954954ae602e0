package taildir

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/logfile"
)

const (
	tickEvery     = 250 * time.Millisecond
	ticksPerRound = 40
	longestRest   = ticksPerRound * tickEvery
	// absenceTime is how long a position outlives a folder that is not there at start.
	absenceTime = time.Hour
)

// keeper is the state of the goroutine that looks after everything but reading.
type keeper struct {
	started      bool
	filePoller   poller[*file]
	folderPoller poller[*folder]
	// lastListing is kept until the next tick.
	lastListing *listing
	// suspects are paths that may lead to a new file.
	suspects        []string
	nextSearch      time.Time
	nextDeletedNote time.Time
	warnedOfPolling bool
}

func (s *source) keep(ctx context.Context) {
	var changes <-chan fsnotify.Event
	var troubles <-chan error
	if s.watcher != nil {
		changes, troubles = s.watcher.Events, s.watcher.Errors
	}
	saved := make(chan struct{})
	defer func() { <-saved }()
	go func() {
		defer close(saved)
		s.saveRegularly(ctx)
	}()
	if s.env.Once {
		return
	}
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	var last fsnotify.Event
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.tick()
		case <-troubles:
			// Hints were lost. Polling finds what they were about.
			s.mu.Lock()
			s.hurryPolling()
			s.mu.Unlock()
		case change := <-changes:
			s.mu.Lock()
			s.notice(change)
			s.mu.Unlock()
			// The system merges a file's writes into one hint while nobody takes it, so a
			// pause turns a writer of single lines into batches.
			if change == last {
				time.Sleep(time.Millisecond)
			}
			last = change
		}
	}
}

func (s *source) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	suspects := s.suspects
	s.suspects = nil
	for _, path := range suspects {
		s.look(path)
	}
	s.folderPoller.poll(s)
	s.filePoller.poll(s)
	s.lastListing = nil
	if started := time.Now(); started.After(s.nextSearch) {
		s.search()
		s.nextSearch = started.Add(restAfter(started))
	}
	now := time.Now()
	s.attendAll(now)
	s.limitDeleted(now)
}

// restAfter holds a costly job to a twentieth of the time, within reason.
func restAfter(started time.Time) time.Duration {
	return min(20*time.Since(started), longestRest)
}

func (s *source) attendAll(now time.Time) {
	for f := range s.waiting {
		switch {
		case f.state == missing:
			if now.Sub(f.left) > absenceTime {
				s.finish(f)
			}
		case len(f.names) == 0:
			s.attendNameless(f, now)
		case f.fresh && f.unread() && f.failure == nil && !s.env.Once:
			s.enqueue(f)
		case f.sent == f.read:
			delete(s.waiting, f)
		default:
			s.endEventIfDue(f, now, false)
		}
	}
}

// attendNameless follows a file that was rotated out of its group or deleted, until
// nothing more can be expected of it.
func (s *source) attendNameless(f *file, now time.Time) {
	if f.vanished {
		// It may yet turn up in another folder of a group.
		if now.Sub(f.left) >= s.rotationTime || s.env.Once {
			s.reportLoss(f)
			s.finish(f)
		}
		return
	}
	if f.handle == nil && !f.searched || s.env.Once && f.failure != nil {
		return
	}
	if now.Sub(f.left) < s.rotationTime && f.searched && f.sent == f.read && !s.env.Once && f.atRest() {
		return
	}
	if s.refresh(f); f.state != following || f.handle == nil || f.unread() || !f.searched {
		return
	}
	quiet := min(now.Sub(f.changed), now.Sub(f.left))
	over := false
	switch logfile.Writers(f.handle) {
	case logfile.NotWriting:
		over = quiet >= s.rotationTime || f.info.Deleted || s.env.Once
	case logfile.MaybeWriting:
		over = quiet >= max(s.idleTimeout, s.rotationTime) || f.info.Deleted && quiet >= s.rotationTime
	}
	// A writer may have added its last lines and closed the file since the check above.
	if s.refresh(f); f.state != following || f.unread() {
		return
	}
	if f.sent < f.read {
		s.endEventIfDue(f, now, over)
	} else if over && !s.env.Once && (f.info.Deleted || f.stream.Safe() >= f.sent) {
		s.finish(f)
	}
}

// atRest reports, with one system call, that a file is read to its end and is where it was.
func (f *file) atRest() bool {
	if f.failure != nil || f.unread() {
		return false
	}
	info, err := logfile.Stat(f.path)
	return err == nil && info.Unchanged(f.info)
}

// endEventIfDue cuts off what a quiet file's reader holds, once it has waited enough.
func (s *source) endEventIfDue(f *file, now time.Time, over bool) {
	if cut, found := f.nextCut(); found && cut <= f.read || f.reader == nil || f.unread() {
		return
	}
	lineDue := func() bool { return over || f.sealed > 0 || now.Sub(f.changed) >= s.idleTimeout }
	eventDue := func() bool { return over || s.env.Once || now.Sub(f.changed) >= s.eventTimeout }
	holdsLine, holdsEvent := f.reader.Held() > 0, f.joiner != nil && f.joiner.Waiting()
	if due := holdsLine && lineDue() || holdsEvent && eventDue(); !due {
		return
	}
	if s.refresh(f); f.state != following || f.handle == nil || f.read < f.info.Size {
		return
	}
	// A file may end in half a code unit. Cutting there would garble all that follows.
	whole := over || f.read%int64(f.reader.Unit()) == 0
	switch {
	case holdsLine && whole && lineDue() && (over || s.idleEndsLine || logfile.Writers(f.handle) != logfile.StillWriting):
		f.cuts = append(f.cuts, f.read)
	case holdsEvent && eventDue():
		f.cuts = append(f.cuts, f.reader.Offset())
	default:
		return
	}
	slices.Sort(f.cuts)
	s.saveFirst(f)
	s.enqueue(f)
}

// limitDeleted reports the disk space that deleted files hold, and keeps it in bounds.
func (s *source) limitDeleted(now time.Time) {
	var deleted []*file
	var held int64
	for f := range s.waiting {
		if f.handle != nil && f.info.Deleted && f.unread() {
			deleted, held = append(deleted, f), held+f.info.Size
		}
	}
	slices.SortFunc(deleted, func(a, b *file) int { return a.left.Compare(b.left) })
	for ; s.maxDeleted > 0 && held > s.maxDeleted; deleted = deleted[1:] {
		f := deleted[0]
		lost := countLines(io.NewSectionReader(f.handle, f.sent, f.info.Size-f.sent))
		s.env.Counters.Dropped.Add(lost)
		s.env.Log.Error("gave up a deleted file, because of maxDeletedBytes", "file", f.path, "lostLines", lost)
		held -= f.info.Size
		f.reader, f.joiner = nil, nil
		s.finish(f)
	}
	if len(deleted) > 0 && now.Sub(deleted[0].left) > s.rotationTime && now.After(s.nextDeletedNote) {
		s.nextDeletedNote = now.Add(time.Minute)
		s.env.Log.Warn("deleted files hold disk space until the channel takes their lines; maxDeletedBytes can limit that", "files", len(deleted), "bytes", held)
	}
}

func countLines(text io.Reader) (count int64) {
	chunk := make([]byte, event.FullSize)
	for {
		n, err := text.Read(chunk)
		if count += int64(bytes.Count(chunk[:n], []byte{'\n'})); err != nil {
			return count
		}
	}
}
