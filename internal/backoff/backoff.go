// Package backoff paces the attempts at something that keeps failing.
package backoff

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	firstDelay   = 50 * time.Millisecond
	defaultLimit = 5 * time.Second
	// A failure that lasts is mentioned again after this long, so that it is still
	// to be found near the end of the log.
	reminderInterval = time.Minute
)

// Backoff paces one activity, and logs its failures without flooding.
type Backoff struct {
	Log *slog.Logger
	// Activity is what is being tried, such as "write the ledger".
	Activity string
	// Limit caps the delay. Zero means five seconds.
	Limit time.Duration

	delay    time.Duration
	attempts int
	loggedAt time.Time
	outage   atomic.Pointer[Outage]
}

// Outage is a run of failures within Retry, of which its caller knows nothing.
type Outage struct {
	Cause       error
	Since, Last time.Time
}

// Outage returns nil unless the last attempt of Retry failed. Any goroutine may call it.
func (b *Backoff) Outage() *Outage { return b.outage.Load() }

// Failed notes a failure and returns how long to wait.
func (b *Backoff) Failed(err error) time.Duration {
	b.attempts++
	if time.Since(b.loggedAt) >= reminderInterval {
		b.loggedAt = time.Now()
		b.Log.Warn("cannot "+b.Activity+"; trying again until it works", "error", err, "attempts", b.attempts)
	}
	limit := b.Limit
	if limit <= 0 {
		limit = defaultLimit
	}
	b.delay = min(max(2*b.delay, firstDelay), limit)
	return b.delay
}

// Succeeded ends a run of failures.
func (b *Backoff) Succeeded() {
	if b.attempts == 0 {
		return
	}
	b.Log.Info("can "+b.Activity+" again", "attempts", b.attempts)
	b.attempts, b.delay, b.loggedAt = 0, 0, time.Time{}
}

// Retry calls try until it succeeds or ctx ends. It always tries once.
func (b *Backoff) Retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			b.outage.Store(nil)
			b.Succeeded()
			return nil
		}
		outage := &Outage{fmt.Errorf("cannot %s: %w", b.Activity, err), time.Now(), time.Now()}
		if earlier := b.Outage(); earlier != nil {
			outage.Since = earlier.Since
		}
		b.outage.Store(outage)
		if !wake.Sleep(ctx, b.Failed(err)) {
			return outage.Cause
		}
	}
}
