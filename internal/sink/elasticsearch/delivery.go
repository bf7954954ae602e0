package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	smallestRequest = 4 << 10
	// breather is the pause before a busy server is offered what it could not take.
	breather = 50 * time.Millisecond
)

// delivery is the sending of one request, which may take several calls.
type delivery struct {
	*sink
	request *request
	window  *window
	// bodyInUse is set after a call that failed, when the transport may still be reading.
	bodyInUse bool
}

// send returns nil once each item is stored or rejected. It goes on while every call gets
// further, so that a busy server is not sent again what it has; all else is the agent's to retry.
func (d *delivery) send(ctx context.Context, items []item) error {
	for {
		body := d.request.bodyOf(items)
		refusals, intact, err := d.cluster.bulk(ctx, &d.env, body, len(items))
		d.bodyInUse = d.bodyInUse || !intact
		if errors.Is(err, errTooLarge) {
			return d.split(ctx, items, len(body), err)
		} else if err != nil {
			return err
		}
		var again []item
		for _, refused := range refusals {
			if refused.permanent() {
				d.reject(items[refused.document], refused.statusError)
			} else {
				again, err = append(again, items[refused.document]), refused.statusError
			}
		}
		if len(again) == 0 || len(again) == len(items) {
			return err
		}
		items = again
		if !wake.Sleep(ctx, breather) {
			return err
		}
	}
}

func (d *delivery) split(ctx context.Context, items []item, size int, tooLarge error) error {
	if len(items) == 1 {
		d.reject(items[0], fmt.Errorf("%w with this document of %d bytes alone; raise http.max_content_length, or the limit of a proxy", tooLarge, size))
		return nil
	}
	half := max(size/2, smallestRequest)
	// One large document says nothing about how many small ones fit.
	if !slices.ContainsFunc(items, func(it item) bool { return int(it.end-it.start) > half }) && int64(half) < d.requestSize.Load() {
		d.requestSize.Store(int64(half))
		d.env.Log.Info("the server refuses large requests; sending smaller ones", "bytes", half)
	}
	if err := d.send(ctx, items[:len(items)/2]); err != nil {
		return err
	}
	return d.send(ctx, items[len(items)/2:])
}

func (d *delivery) reject(it item, reason error) {
	d.window.reject(d.request.batches[it.batch], int(it.event), reason)
}
