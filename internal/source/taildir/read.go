package taildir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/lines"
	"github.com/millrace-dev/millrace/internal/logfile"
)

// A turn is long enough to keep a file's events together, and short enough that a busy
// file does not delay the others.
const (
	turnBatches = 16
	turnTime    = 5 * time.Millisecond
)

var errReplaced = errors.New("the file's content was replaced")

// drain gives turns until no file wants one.
func (s *source) drain(ctx context.Context) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		if len(s.queue) == 0 {
			s.mu.Unlock()
			break
		}
		err := s.turn(ctx, s.next())
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// next takes a file from the queue. To keep a log in order across rotations, a file
// yields its turn to an older one that had its name.
func (s *source) next() *file {
	first := s.queue[0]
	chosen := first
	for _, other := range s.byOrigin[first.origin] {
		if other.queued && other.before(chosen) {
			chosen = other
		}
	}
	if chosen != first {
		s.queue[slices.Index(s.queue, chosen)] = first
	}
	s.queue, chosen.queued = s.queue[1:], false
	return chosen
}

func (f *file) before(other *file) bool {
	if order := f.info.Modified.Compare(other.info.Modified); order != 0 {
		return order < 0
	}
	return f.number < other.number
}

func (s *source) turn(ctx context.Context, f *file) error {
	ready := f.state == following && !f.vanished && s.check(f) && s.begin(f)
	if f.state == ending {
		s.flush(f, true)
		if f.state, f.reader, f.joiner = ended, nil, nil; f.stream.Safe() < f.sent {
			f.stream.Abandon()
		}
	}
	if !ready {
		return nil
	}
	started := time.Now()
	for range turnBatches {
		if err := s.syncTable(); err != nil {
			s.enqueue(f)
			return err
		}
		// The keeper may have closed or ended the file while the lock was free.
		if f.state != following || f.handle == nil || f.reader == nil || ctx.Err() != nil {
			break
		}
		end := f.end()
		if cut, found := f.nextCut(); found && cut <= f.read {
			s.flush(f, cut == f.read)
			continue
		} else if found {
			end = min(end, cut)
		}
		if f.read >= end || !s.readBatch(f, end) || time.Since(started) > turnTime {
			break
		}
	}
	if cut, found := f.nextCut(); f.failure == nil && (f.unread() || found && cut <= f.read) {
		s.enqueue(f)
	} else if f.sent < f.read {
		s.waiting[f] = struct{}{}
	}
	return nil
}

// saveFirst saves an identity without which the next events could not be read again.
func (s *source) saveFirst(f *file) {
	f.save()
	s.unsynced = true
}

func (s *source) syncTable() (err error) {
	for s.unsynced && err == nil {
		s.unsynced = false
		s.mu.Unlock()
		err = s.streams.Sync()
		s.mu.Lock()
	}
	if err != nil {
		s.unsynced = true
		return fmt.Errorf("cannot save positions: %w", err)
	}
	return nil
}

// begin sets up the reading of an open file, and reports whether it can go ahead.
func (s *source) begin(f *file) bool {
	if f.reader != nil {
		return true
	}
	if !f.unread() || f.fresh && s.mayBeCopy(f) {
		return false
	}
	err := s.skipNonText(f)
	if err == nil && f.unread() {
		f.reader, err = lines.Resume(s.lines, f.handle, f.read)
	}
	if err != nil {
		s.fail(f, err)
	}
	if f.reader == nil {
		return false
	}
	if f.fresh = false; s.firstLine != nil {
		f.joiner = lines.NewJoiner(s.isFirstLine, s.maxEvent, f.read)
	}
	return true
}

// isFirstLine takes a line on which the pattern times out for one that goes on an event.
func (s *source) isFirstLine(line []byte) bool {
	found, _ := s.matcher.Contains(line)
	return found
}

// skipNonText passes over a compressed file, and over the zeros that a file starts with
// when it was truncated under a program that does not append.
func (s *source) skipNonText(f *file) error {
	if f.read > 0 {
		return nil
	}
	var head [8]byte
	n, _ := f.handle.ReadAt(head[:], 0) // a fault would show again when the file is read
	for _, magic := range []string{"\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "\xfd7zXZ\x00", "PK\x03\x04", "BZh91AY&", "\x04\x22\x4d\x18"} {
		if bytes.HasPrefix(head[:n], []byte(magic)) {
			s.env.Log.Info("passing over a compressed file; a spooldir source can read gzip", "file", f.path)
			f.ignored = true
			return nil
		}
	}
	if n < len(head) || head != [8]byte{} {
		return nil
	}
	chunk := make([]byte, event.FullSize)
	var zeros int64
	for rest := 0; rest == 0 && zeros < f.end(); {
		n, err := f.handle.ReadAt(chunk, zeros)
		if n == 0 {
			return err
		}
		rest = len(bytes.TrimLeft(chunk[:n], "\x00"))
		zeros += int64(n - rest)
	}
	zeros -= zeros % int64(s.lines.Charset.Unit())
	f.stream.Skip(zeros)
	f.read, f.sent = zeros, zeros
	return nil
}

// readBatch reads once towards end and puts the events. It reports whether that worked.
func (s *source) readBatch(f *file, end int64) bool {
	if f.joiner != nil {
		// The event that waits must fit in the same slab as the new ones.
		end = min(end, f.read+event.FullSize*15/16)
	}
	f.reader.Expect(end - f.read)
	b, err := f.reader.Read(guarded{f, end})
	switch {
	case errors.Is(err, errReplaced):
		s.replaced(f)
	case err != nil && !errors.Is(err, io.EOF):
		s.fail(f, err)
	}
	if b != nil && f.joiner != nil {
		b = f.joiner.Join(b, false)
	}
	s.put(f, b)
	return err == nil
}

// guarded reads a file up to end, and hands over nothing unless the file afterwards
// still has what was read before. It may have been truncated and refilled at any moment.
type guarded struct {
	*file
	end int64
}

func (g guarded) Read(into []byte) (int, error) {
	n, err := g.handle.ReadAt(into[:min(int64(len(into)), g.end-g.read)], g.read)
	if n == 0 {
		return 0, err
	}
	tail, end := g.tail, g.read+int64(n)
	if n >= logfile.TailSize && end > tail.End() {
		tail = logfile.Of(into[n-logfile.TailSize:n], end-logfile.TailSize)
	} else if end > tail.End() {
		if tail, err = logfile.Tail(g.handle, end); err != nil {
			return 0, err
		}
	}
	if same, err := logfile.Match(g.handle, g.tail, g.head); err != nil {
		return 0, err
	} else if !same {
		return 0, errReplaced
	}
	g.read, g.tail, g.unsaved = end, tail, true
	return n, nil
}

// flush puts the event that waits for more lines and, if wholly, the unfinished line.
func (s *source) flush(f *file, wholly bool) {
	var b *event.Batch
	if wholly && f.reader != nil {
		b, _ = f.reader.Flush() // only charset.Fail gives an error
	}
	if f.joiner != nil {
		b = f.joiner.Join(b, true)
	}
	s.put(f, b)
}

// put sends b, if there is one, without holding the lock.
func (s *source) put(f *file, b *event.Batch) {
	if b == nil {
		return
	}
	b.Range.Stream, f.sent = f.stream.ID(), b.Range.To
	group, origin := f.group, f.origin
	s.mu.Unlock()
	defer s.mu.Lock()
	for _, header := range group.headers {
		b.SetCommonHeader(header.Key, header.Value)
	}
	if s.fileHeader != "" {
		b.SetCommonHeader(s.fileHeader, origin)
	}
	if s.offsetHeader {
		var digits [20]byte
		for i := range b.Len() {
			b.SetHeader(i, "byteoffset", strconv.AppendInt(digits[:0], b.Offset(i), 10))
		}
	}
	s.env.Out.Put(b)
}
