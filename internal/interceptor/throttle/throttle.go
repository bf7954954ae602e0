// Package throttle is the interceptor that slows a source down.
package throttle

import (
	"context"
	"math"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/wake"
)

// Spec describes the interceptor.
func Spec() component.Spec[component.Interceptor] {
	return component.Spec[component.Interceptor]{
		Type: "throttle",
		Doc: "Holds a source to an average rate by making it wait. It drops nothing, though a source that cannot " +
			"make its sender wait, such as UDP, loses what overflows its buffer.\n\n" +
			"Events pass in steps of a tenth of a second's worth. A request that its sender awaits an answer to may pass " +
			"whole, and the next then waits the longer. Idle time is not saved up, and a source that is being stopped no longer waits.",
		New: func(s *component.Settings) component.Interceptor {
			events := s.Key("eventsPerSecond", "The most events a second.")
			bytes := s.Key("bytesPerSecond", "The most bytes of bodies a second.")
			if !events.IsSet() && !bytes.IsSet() {
				s.Errorf("has no rate; set eventsPerSecond or bytesPerSecond")
			}
			return &throttle{events: events.IntBetween(1, math.MaxInt32), bytes: bytes.IntBetween(1, math.MaxInt/2)}
		},
	}
}

// slack is how much lateness is made up for, since timers overshoot.
const slack = 20 * time.Millisecond

type throttle struct {
	events, bytes int // 0 is no limit
	paidAt        time.Time
}

func (t *throttle) Sequential() {}

func (t *throttle) Step() (events, bytes int) {
	const stepsPerSecond = 10
	return (t.events + stepsPerSecond - 1) / stepsPerSecond, (t.bytes + stepsPerSecond - 1) / stepsPerSecond
}

func (t *throttle) Intercept(ctx context.Context, _ *component.Env, b *event.Batch) {
	if b.Len() == 0 {
		return
	}
	if wait := time.Until(t.paidAt); wait > 0 {
		wake.Sleep(ctx, wait)
	} else if wait < -slack {
		t.paidAt = time.Now().Add(-slack)
	}
	t.paidAt = t.paidAt.Add(max(cost(b.Len(), t.events), cost(b.BodyBytes(), t.bytes)))
}

func cost(amount, perSecond int) time.Duration {
	if perSecond == 0 {
		return 0
	}
	return time.Duration(amount) * time.Second / time.Duration(perSecond)
}
