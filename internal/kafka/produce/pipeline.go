package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/kafka"
)

// window bounds the weight of the parcels that await an answer.
const window = 6 << 20

// errHeldBack is for a record that was not sent, lest it overtake one that has failed.
var errHeldBack = errors.New("held back")

// pipeline is one client's life. One goroutine at a time sends parcels into it, and its
// own goroutine settles them in the same order. The first passing error ends it.
type pipeline struct {
	encoder
	client *kafka.Client

	life  context.Context
	end   context.CancelCauseFunc
	ended chan struct{}

	room  *semaphore.Weighted
	queue chan step
	// troubled counts the parcels with failures that are not settled yet.
	troubled atomic.Int32
	// stride, unless zero, is the most bytes to send without waiting for the answer. It
	// keeps batches within a topic's limit that is lower than max.request.size.
	stride atomic.Int64
	// sent is set whenever a parcel has records that were stored.
	sent atomic.Bool
}

// step is a parcel to settle, or a mark to close when all before it are settled.
type step struct {
	parcel *parcel
	weight int64
	mark   chan struct{}
}

func (b *base) connect(ctx context.Context, options ...kgo.Opt) (*pipeline, error) {
	client, err := b.cluster.Connect(ctx, slices.Concat(b.options, options)...)
	if err != nil {
		b.env.Counters.ConnectionsFailed.Add(1)
		return nil, err
	}
	b.env.Counters.ConnectionsOpened.Add(1)
	p := &pipeline{
		encoder: encoder{config: b.config, env: b.env.Env, topics: topics{client: client}, template: b.Topic.NewEvaluator(), warned: &b.warned},
		client:  client, ended: make(chan struct{}), room: semaphore.NewWeighted(window), queue: make(chan step, 1024),
	}
	p.life, p.end = context.WithCancelCause(ctx)
	go p.run()
	return p, nil
}

func (p *pipeline) close() {
	if p != nil {
		p.end(kgo.ErrClientClosed)
		p.client.Close()
		<-p.ended
		p.env.Counters.ConnectionsClosed.Add(1)
	}
}

// send hands a batch to the client. It waits only for room.
func (p *pipeline) send(b *event.Batch) error {
	parcel := newParcel(b)
	if err := p.fill(p.life, parcel); err != nil || len(parcel.records) == 0 {
		parcel.release()
		return cmp.Or(context.Cause(p.life), err)
	}
	if p.troubled.Load() > 0 || p.stride.Load() > 0 {
		if err := p.await(p.mark()); err != nil {
			return err
		}
	}
	weight := min(parcel.weight(), window)
	if !p.room.TryAcquire(weight) {
		if p.hurry(); p.room.Acquire(p.life, weight) != nil {
			return context.Cause(p.life)
		}
	}
	p.produce(parcel)
	p.enqueue(step{parcel: parcel, weight: weight})
	return context.Cause(p.life)
}

func (p *pipeline) produce(parcel *parcel) {
	promise := func(r *kgo.Record, err error) {
		if err != nil && parcel.fail(r, err) {
			p.troubled.Add(1)
		}
		if parcel.unanswered.Add(-1) == 0 {
			close(parcel.answered)
		}
	}
	records, inStrides := parcel.records, p.stride.Load() > 0
	parcel.unanswered.Store(int32(len(records)))
	for i := range records {
		if inStrides || p.troubled.Load() > 0 {
			promise(&records[i], errHeldBack)
		} else {
			p.client.Produce(context.Background(), &records[i], promise)
		}
	}
}

func (p *pipeline) enqueue(s step) {
	select {
	case p.queue <- s:
	case <-p.life.Done():
	}
}

// hurry sends the batches that are not full.
func (p *pipeline) hurry() {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	_ = p.client.Flush(over) // it starts the sending, and fails for not waiting
}

// mark returns what is closed when all that has been sent is settled.
func (p *pipeline) mark() <-chan struct{} {
	mark := make(chan struct{})
	p.hurry()
	p.enqueue(step{mark: mark})
	return mark
}

func (p *pipeline) await(mark <-chan struct{}) error {
	select {
	case <-mark:
		return nil
	case <-p.life.Done():
		return context.Cause(p.life)
	}
}

func (p *pipeline) run() {
	defer close(p.ended)
	for {
		select {
		case <-p.life.Done():
			return
		case s := <-p.queue:
			if s.parcel == nil {
				close(s.mark)
			} else if err := p.settle(s.parcel); err != nil {
				p.end(err)
				return
			} else {
				s.parcel.release()
				p.room.Release(s.weight)
			}
		}
	}
}

// awaitAnswer bounds a wait that the client would keep up for ever.
func (p *pipeline) awaitAnswer(answered <-chan struct{}) error {
	timer := time.AfterFunc(p.patience, func() {
		p.end(errors.Join(fmt.Errorf("the brokers have not confirmed a record within %v; check that they run, and that the topic has enough replicas in sync", p.patience), p.client.Trouble()))
	})
	defer timer.Stop()
	return p.await(answered)
}
