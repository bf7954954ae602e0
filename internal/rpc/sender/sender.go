// Package sender delivers batches to Avro or Thrift receivers, for the sinks and the client.
//
// Deliveries wait in one queue, and are acknowledged in its order. A goroutine, which runs
// only while the queue holds something, cuts them into calls. When a connection fails it
// goes on from the first event without an acknowledgement, on whichever host is next.
package sender

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/millrace-dev/millrace/component"
)

const (
	// The queue holds this many bytes. With many calls in flight it must cover the
	// receiver's sync; with one, more would only be slow to drain.
	pipelinedWindow = 8 << 20
	lockstepWindow  = 1 << 20
)

// ErrAborted ends the deliveries that were under way at Reset or Close.
var ErrAborted = errors.New("the delivery was given up")

// Sender is safe for concurrent use.
type Sender struct {
	config Config
	hosts  hosts // belong to the goroutine that sends

	mu sync.Mutex
	// moved tells the goroutine that sends of new deliveries and answers; room tells Send.
	moved, room sync.Cond
	queue       []*Delivery
	queuedBytes int
	window      int
	// Events are numbered in the order in which they were queued.
	acknowledged, sent, queued int64
	err                        error
	closed                     bool
	cancel                     context.CancelFunc // of the goroutine that sends, while it runs
}

// New returns a Sender, which connects when it has something to send.
func New(config Config) *Sender {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.Counters = cmp.Or(config.Counters, new(component.Counters))
	config.Attempts = cmp.Or(config.Attempts, len(config.Hosts))
	s := &Sender{config: config, window: lockstepWindow}
	s.hosts = newHosts(&s.config)
	s.moved.L, s.room.L = &s.mu, &s.mu
	return s
}

// Send queues a delivery once there is room, and holds a reference to its batch until it
// is done. After a failure Send returns that error until Resume, so that no later
// delivery overtakes one that failed.
func (s *Sender) Send(ctx context.Context, d *Delivery) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queuedBytes >= s.window {
		defer context.AfterFunc(ctx, s.wake)()
		for s.queuedBytes >= s.window && ctx.Err() == nil {
			s.room.Wait()
		}
	}
	if err := cmp.Or(s.err, ctx.Err()); err != nil {
		return err
	}
	d.Batch.Retain()
	d.first, d.done = s.queued, make(chan struct{})
	s.queue = append(s.queue, d)
	s.queued += int64(d.To - d.From)
	s.queuedBytes += d.bytes
	if s.cancel == nil {
		ctx, s.cancel = context.WithCancel(context.Background())
		go s.run(ctx)
	}
	s.moved.Signal()
	return nil
}

func (s *Sender) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.room.Broadcast()
}

// Resume lets Send go on after a failure.
func (s *Sender) Resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.err = nil
	}
}

// Reset fails what is queued, closes the connections and resumes. When it returns every
// delivery is done.
func (s *Sender) Reset() { s.abort(false) }

// Close is Reset for good.
func (s *Sender) Close() { s.abort(true) }

func (s *Sender) abort(forGood bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.closed = s.closed || forGood; s.cancel != nil; s.room.Wait() {
		s.cancel()
	}
	s.hosts.disconnect()
	if s.err = nil; s.closed {
		s.err = ErrAborted
	}
}

func (s *Sender) run(ctx context.Context) {
	for {
		err := s.deliver(ctx)
		s.mu.Lock()
		if err != nil {
			s.fail(err)
		}
		if len(s.queue) == 0 {
			s.cancel()
			s.cancel = nil
			s.room.Broadcast()
			s.mu.Unlock()
			return
		}
		s.mu.Unlock()
	}
}

// fail ends every delivery. The caller holds mu.
func (s *Sender) fail(err error) {
	for _, d := range s.queue {
		d.finish(int(max(0, s.acknowledged-d.first)), err)
	}
	s.queue, s.queuedBytes, s.err = nil, 0, err
	s.acknowledged, s.sent = s.queued, s.queued
}

// acknowledge notes that the next count events are safe. The caller holds mu.
func (s *Sender) acknowledge(count int) {
	s.acknowledged += int64(count)
	for len(s.queue) > 0 && s.queue[0].end() <= s.acknowledged {
		d := s.queue[0]
		s.queue[0], s.queue = nil, s.queue[1:]
		s.queuedBytes -= d.bytes
		d.finish(d.To-d.From, nil)
		s.room.Broadcast()
	}
}
