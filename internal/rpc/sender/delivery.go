package sender

import (
	"context"

	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/wake"
)

// Delivery is a span of events on its way.
type Delivery struct {
	rpc.Span
	// Origin, if set before Send, places the first event.
	Origin rpc.Origin

	bytes      int // at most, on the wire
	eventBytes int // at most, for any event but its body

	first        int64
	done         chan struct{}
	acknowledged int
	err          error
}

func (d *Delivery) end() int64 { return d.first + int64(d.To-d.From) }

func (d *Delivery) finish(acknowledged int, err error) {
	d.acknowledged, d.err = acknowledged, err
	d.Batch.Release()
	close(d.done)
}

// Wait returns nil once every event of a delivery that was queued is acknowledged. If ctx
// ends first, the delivery goes on.
func (d *Delivery) Wait(ctx context.Context) error {
	select {
	case <-d.done:
		return d.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Succeeded reports whether Wait would return nil at once.
func (d *Delivery) Succeeded() bool {
	return wake.Closed(d.done) && d.err == nil
}

// Acknowledged returns how many of the first events of a delivery that is done are safe.
func (d *Delivery) Acknowledged() int { return d.acknowledged }
