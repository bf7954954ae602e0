package sender

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	// maxInFlight is far more than maxPerWrite, so that a writer who waits for a place
	// always has written calls whose answers will free one.
	maxInFlight = 2048
	maxPerWrite = 256

	fullPause = 50 * time.Millisecond
)

// deliver tries hosts until one has taken a turn. It fails when all that may be tried have
// failed in a row, or have been full for the RequestTimeout.
func (s *Sender) deliver(ctx context.Context) error {
	var failures []error
	var fullSince time.Time
	for round := s.hosts.round(); ; {
		h := round.next()
		progressed, err := s.visit(ctx, h)
		if ctx.Err() != nil {
			return ErrAborted
		}
		if progressed {
			s.hosts.succeeded(h)
			failures, fullSince = nil, time.Time{}
		}
		if err == nil {
			return nil
		}
		s.hosts.failed(h, err)
		if failures = append(failures, fmt.Errorf("%s: %w", h.address, err)); len(failures) < s.config.Attempts {
			continue
		}
		// A full receiver has stored nothing and may soon have room. Trying again here
		// repeats no event, whereas the caller may repeat what was acknowledged.
		if err = errors.Join(failures...); fullSince.IsZero() {
			fullSince = time.Now()
		}
		if !errors.Is(err, rpc.ErrFull) || time.Since(fullSince) > s.config.RequestTimeout {
			return err
		}
		failures = nil
		wake.Sleep(ctx, fullPause)
	}
}

// visit gives a host a turn, and reports whether it acknowledged anything.
func (s *Sender) visit(ctx context.Context, h *host) (progressed bool, err error) {
	for {
		wasConnected := h.conn != nil
		if err := h.connect(ctx); err != nil {
			return false, err
		}
		t := turn{Sender: s, conn: h.conn}
		if err = t.run(ctx); err == nil {
			return true, nil
		}
		if h.conn.pipelines || !errors.Is(err, rpc.ErrFull) {
			h.disconnect()
		}
		// The receiver may have closed an idle connection long ago, and be well.
		if !wasConnected || t.progressed || !errors.Is(err, errClosed) || ctx.Err() != nil {
			return t.progressed, err
		}
	}
}

// turn is a stretch of calls on one connection, at whose end none is in flight.
type turn struct {
	*Sender
	conn *conn
	// These are guarded by mu.
	progressed bool
	answerErr  error
}

func (t *turn) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, t.conn.close)()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		t.readAnswers()
	}()
	// After a failed write the answers that have arrived still count.
	writeErr := t.writeCalls()
	t.conn.inFlight <- 0
	<-answered

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sent = t.acknowledged; t.answerErr != nil {
		return t.answerErr
	}
	return writeErr
}

func (t *turn) writeCalls() error {
	until := int64(math.MaxInt64)
	if t.config.Strategy != Failover {
		t.mu.Lock()
		until = t.queued
		t.mu.Unlock()
	}
	var c call
	out, calls := t.conn.out[:0], 0
	for {
		// Calls that are ready go out in one write.
		if t.take(&c, until, calls == 0) {
			out = t.conn.client.AppendCall(out, c.spans, c.origin)
			t.conn.inFlight <- c.events
			if calls++; calls < maxPerWrite && len(out) < event.FullSize {
				continue
			}
		}
		if calls == 0 {
			return nil
		}
		if err := t.conn.write(out); err != nil {
			return err
		}
		if out, calls = t.conn.out[:0], 0; t.conn.expired() {
			return nil
		}
	}
}

// take cuts the next call, if one may be sent. With wait, false means that the turn is over.
func (t *turn) take(c *call, until int64, wait bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.answerErr == nil && t.sent < until {
		idle := t.sent == t.acknowledged
		if t.sent < t.queued && (idle || t.conn.pipelines) {
			// Until the first answer, the receiver may be Millrace.
			t.nextCall(c, until, t.conn.pipelines || !t.conn.answered)
			return true
		}
		if idle || !wait {
			break
		}
		t.moved.Wait()
	}
	return false
}

// readAnswers reads one for each call in flight, until it is handed a zero.
func (t *turn) readAnswers() {
	var err error
	for count := <-t.conn.inFlight; count > 0; count = <-t.conn.inFlight {
		if err != nil {
			continue
		}
		var reply rpc.Reply
		if reply, err = t.conn.readReply(); err == nil {
			err = reply.Err
		}
		t.mu.Lock()
		t.conn.answered, t.conn.pipelines = true, t.conn.pipelines || reply.Pipelines
		if t.answerErr = err; err == nil {
			t.progressed, t.window = true, lockstepWindow
			if reply.Pipelines {
				t.window = pipelinedWindow
			}
			t.acknowledge(count)
		} else if t.conn.pipelines || !errors.Is(err, rpc.ErrFull) {
			t.conn.close() // to end a write that waits
		}
		if err != nil || t.sent == t.acknowledged || t.sent < t.queued {
			t.moved.Signal()
		}
		t.mu.Unlock()
	}
}
