// Package wake holds the small ways in which goroutines wait and wake each other.
package wake

import (
	"context"
	"time"
)

// Signal remembers one wake-up until it is received. Waiters are served in turn.
type Signal chan struct{}

// New returns a Signal that has not been sent.
func New() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Closed reports, without waiting, whether a channel that is only ever closed has been.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Sleep waits for d, or until ctx ends, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
