package filesink

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/millrace-dev/millrace/event"
)

// writeRun encodes a run, and rolls wherever a limit falls inside it. As in Flume, a file
// that is full ends only when another event comes.
func (s *Sink) writeRun(ctx context.Context, b *event.Batch, r run, now time.Time) error {
	p := r.partition
	if p.refusal != nil {
		for i := r.from; i < r.to; i++ {
			s.env.DeadLetters.Add(b, i, p.refusal)
		}
		return nil
	}
	for from := r.from; from < r.to; {
		if p.file == nil {
			if err := s.startFile(p, now); err != nil {
				return err
			}
		}
		f := p.file
		to, reason := s.config.Roll.admit(f, b, from, r.to)
		if to > from {
			s.use(f, now)
			next, err := f.encoder.Encode(ctx, b, from, to)
			if err != nil {
				return err
			}
			if from = next; next < to {
				reason = "the next event needs a file of its own kind"
			}
		}
		if from < r.to {
			if err := s.finish(f, reason); err != nil {
				return err
			}
		}
		if err := s.flushIfFull(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// admit counts as many of events [from, to) into f as fit, and names the limit that
// keeps out the rest.
func (r *Roll) admit(f *file, b *event.Batch, from, to int) (end int, limit string) {
	end = to
	if room := r.Events - f.events; r.Events > 0 && room < int64(to-from) {
		end, limit = from+int(room), "rollCount"
	}
	if r.Bytes > 0 {
		bodyBytes, i := f.bodyBytes, from
		if end-from == b.Len() {
			if all := bodyBytes + int64(b.BodyBytes()); all < r.Bytes {
				bodyBytes, i = all, end
			}
		}
		for ; i < end && bodyBytes < r.Bytes; i++ {
			bodyBytes += int64(len(b.Body(i)))
		}
		if f.bodyBytes = bodyBytes; i < end {
			end, limit = i, "rollSize"
		}
	}
	f.events += int64(end - from)
	return end, limit
}

// deadline returns when f reaches a time limit, and which, or the zero time.
func (r *Roll) deadline(f *file) (deadline time.Time, limit string) {
	if r.Interval > 0 {
		deadline, limit = f.started.Add(r.Interval), "rollInterval"
	}
	if idle := f.used.Add(r.Idle); r.Idle > 0 && (deadline.IsZero() || idle.Before(deadline)) {
		return idle, "idleTimeout"
	}
	return deadline, limit
}

func (s *Sink) wakeBy(deadline time.Time) {
	if s.due.IsZero() || deadline.Before(s.due) {
		s.due = deadline
	}
}

// startFile gives p a file. It is created later, with others, once it has bytes.
func (s *Sink) startFile(p *partition, now time.Time) error {
	if limit := s.config.Roll.OpenFiles; limit > 0 && s.current.Len() >= limit {
		if err := s.finish(s.current.Back().Value.(*file), "maxOpenFiles"); err != nil {
			return err
		}
	}
	f := &file{sink: s, partition: p, started: now, used: now}
	f.note = note{key: rand.Text(), format: s.config.Format.Name(), location: s.config.Location, name: s.nextName(p, now)}
	if s.stageFolder != "" {
		f.staging = s.stageFolder + "/" + f.key
	}
	f.encoder = s.config.Format.NewEncoder(f, s.env.DeadLetters)
	f.turn = s.current.PushFront(f)
	p.file = f
	deadline, _ := s.config.Roll.deadline(f)
	s.wakeBy(deadline)
	return nil
}

func (s *Sink) use(f *file, now time.Time) {
	f.used = now
	s.current.MoveToFront(f.turn)
	s.touch(f)
}

func (s *Sink) touch(f *file) {
	if !f.touched {
		f.touched = true
		s.touched = append(s.touched, f)
	}
}

// finish ends a file. The next commit closes and publishes it.
func (s *Sink) finish(f *file, reason string) error {
	if err := f.encoder.Boundary(); err != nil {
		return err
	}
	s.current.Remove(f.turn)
	f.partition.file, f.encoder = nil, nil
	if f.handle == nil && len(f.pending) == 0 {
		return nil // every event was a dead letter
	}
	if s.env.Log.Enabled(s.ctx, slog.LevelDebug) {
		s.env.Log.Debug("rolling a file", "file", f.location+f.final(), "reason", reason, "events", f.events)
	}
	s.touch(f)
	if !f.inCommit {
		s.closable = append(s.closable, f)
	}
	return nil
}

// rollByTime finishes the files whose time is up, or all, and works out the next Due.
func (s *Sink) rollByTime(all bool) error {
	now := time.Now()
	s.due = time.Time{}
	for turn := s.current.Back(); turn != nil; {
		f := turn.Value.(*file)
		turn = turn.Prev()
		deadline, reason := s.config.Roll.deadline(f)
		if all {
			deadline, reason = now, "the sink stops"
		}
		if deadline.IsZero() || deadline.After(now) {
			s.wakeBy(deadline)
		} else if err := s.finish(f, reason); err != nil {
			return err
		}
	}
	return nil
}
