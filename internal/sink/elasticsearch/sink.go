package elasticsearch

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
)

type sink struct {
	cluster    *cluster
	indexes    *indexes
	documents  *documents
	ids        *ids // nil if the server chooses them
	perRequest int  // zero for no limit
	// requestSize shrinks to what the server takes.
	requestSize atomic.Int64
	slots       chan struct{}

	env     component.Env
	filling *request
	window  *window
	// attempt ends with the first error, which is its cause, or with a Reset.
	attempt context.Context
	fail    context.CancelCauseFunc
	sending sync.WaitGroup
}

// window is the requests of one commit. Its dead letters wait for that commit, or else an
// earlier one might store them for events that then come again.
type window struct {
	pending sync.WaitGroup
	mu      sync.Mutex
	letters []letter
	err     error
}

type letter struct {
	batch  *event.Batch // retained
	event  int
	reason error
}

func (w *window) reject(b *event.Batch, i int, reason error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.letters = append(w.letters, letter{b.Retain(), i, reason})
}

func (w *window) forget() {
	for _, l := range w.letters {
		l.batch.Release()
	}
	w.letters = nil
}

func (k *sink) Open(env component.SinkEnv) error {
	k.env, k.window = env.Env, new(window)
	if k.ids != nil {
		k.ids.origin = env.Origin
	}
	return k.cluster.open(cap(k.slots))
}

func (k *sink) Write(ctx context.Context, b *event.Batch) error {
	if k.attempt == nil {
		k.attempt, k.fail = context.WithCancelCause(ctx)
	}
	size := int(k.requestSize.Load())
	for i := range b.Len() {
		if r := k.filling; r != nil && len(r.items) > 0 && (len(r.items) == k.perRequest || len(r.body)+len(b.Body(i)) > size) {
			if err := k.Flush(ctx); err != nil {
				return err
			}
			size = int(k.requestSize.Load())
		}
		if k.filling == nil {
			k.filling = newRequest()
		}
		if k.perRequest == 0 {
			k.filling.reserve(size)
		}
		if err := k.encode(k.filling, b, i); err != nil {
			k.window.reject(b, i, err)
		}
	}
	return context.Cause(k.attempt)
}

func (k *sink) encode(r *request, b *event.Batch, i int) error {
	action, err := k.indexes.actionFor(b, i, k.documents.look(b, i))
	start := len(r.body)
	r.body = append(r.body, action...)
	if k.ids != nil {
		r.body = append(k.ids.append(append(r.body, `,"_id":"`...), b, i), '"')
	}
	if err == nil {
		r.body, err = k.documents.append(append(r.body, "}}\n"...), b.Body(i))
	}
	if err != nil {
		r.body = r.body[:start]
		return err
	}
	r.body = append(r.body, '\n')
	r.accept(start, b, i)
	return nil
}

// Flush implements component.Flusher. It waits only for a free slot.
func (k *sink) Flush(context.Context) error {
	r, w, ctx, fail := k.filling, k.window, k.attempt, k.fail
	if r == nil || len(r.items) == 0 {
		return nil
	}
	select {
	case k.slots <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	k.filling = nil
	w.pending.Add(1)
	k.sending.Go(func() {
		defer w.pending.Done()
		d := delivery{sink: k, request: r, window: w}
		if err := d.send(ctx, r.items); err != nil {
			fail(err)
			w.mu.Lock()
			w.err = context.Cause(ctx)
			w.mu.Unlock()
		}
		if d.bodyInUse {
			r.body = nil
		}
		r.release()
		<-k.slots
	})
	return nil
}

func (k *sink) Prepare(ctx context.Context, _ component.Cut) (component.Commit, error) {
	if err := k.Flush(ctx); err != nil {
		return component.Commit{}, err
	}
	w := k.window
	k.window = new(window)
	return component.Commit{Sync: func(context.Context) ([]component.Note, error) {
		defer w.forget()
		if w.pending.Wait(); w.err != nil {
			return nil, w.err
		}
		for _, l := range w.letters {
			k.env.DeadLetters.Add(l.batch, l.event, l.reason)
		}
		return nil, nil
	}}, nil
}

// Reset implements component.Resetter.
func (k *sink) Reset() {
	if k.attempt == nil {
		return
	}
	k.fail(nil)
	k.sending.Wait()
	k.window.forget()
	if k.filling != nil {
		k.filling.release()
	}
	k.attempt, k.filling, k.window = nil, nil, new(window)
}

func (k *sink) Close() error {
	k.Reset()
	k.cluster.close()
	return nil
}
