package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/wake"
)

// ErrBufferFull is the answer of a Buffer that has no room, and has dropped the event.
var ErrBufferFull = errors.New("the client's buffer is full")

// BufferOptions may be left zero.
type BufferOptions struct {
	// MaxBytes bounds the events that wait, 16 MiB by default. An empty Buffer takes any event.
	MaxBytes int
	// DropWhenFull makes Add drop an event that finds no room. By default Add waits, so
	// that nothing is lost and agents that are down slow the program.
	DropWhenFull bool
}

const (
	// An event and each of its headers take about this much beside their text.
	entrySize = 24
	// bufferBatch is how much is sent between two waits for the agent.
	bufferBatch = 4 << 20

	firstPause, longestPause = 50 * time.Millisecond, 5 * time.Second
)

// Buffer gathers events and sends them in the background, in order, trying again for as long
// as it takes. An event leaves at once when nothing is under way, so batches grow only
// under load. It is safe for concurrent use.
type Buffer struct {
	client  *Client
	options BufferOptions
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	waiting []*parcel
	bytes   int
	// These count events since the start.
	added, delivered, dropped int64
	lastErr                   error
	closing, ended            bool
}

type parcel struct {
	batch  *event.Batch
	bytes  int
	sealed bool // it is being sent
}

// NewBuffer returns a Buffer that sends through c. Close it before the program ends.
func (c *Client) NewBuffer(options BufferOptions) *Buffer {
	options.MaxBytes = cmp.Or(max(options.MaxBytes, 0), 16<<20)
	ctx, stop := context.WithCancel(context.Background())
	b := &Buffer{client: c, options: options, stop: stop, stopped: make(chan struct{})}
	b.changed.L = &b.mu
	go b.run(ctx)
	return b
}

// Add queues a copy of e.
func (b *Buffer) Add(e Event) error {
	size, err := b.client.measure(e)
	size += entrySize * (1 + len(e.Headers))
	b.mu.Lock()
	defer b.mu.Unlock()
	for err == nil && !b.closing && b.bytes > 0 && b.bytes+size > b.options.MaxBytes {
		if b.options.DropWhenFull {
			err = ErrBufferFull
		} else {
			b.changed.Wait()
		}
	}
	if err == nil && b.closing {
		err = ErrClosed
	}
	if err != nil {
		b.dropped++
		return err
	}
	last := len(b.waiting) - 1
	if last < 0 || b.waiting[last].sealed || b.waiting[last].bytes >= bufferBatch {
		b.waiting, last = append(b.waiting, &parcel{batch: event.New(size)}), last+1
		b.changed.Broadcast()
	}
	add(b.waiting[last].batch, e)
	b.waiting[last].bytes += size
	b.bytes += size
	b.added++
	return nil
}

// Dropped returns how many events Add has turned away.
func (b *Buffer) Dropped() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dropped
}

// Flush waits until the events added so far are acknowledged. If ctx ends first, the error
// says how many are not, and why.
func (b *Buffer) Flush(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { b.update(func() {}) })()
	b.mu.Lock()
	defer b.mu.Unlock()
	for target := b.added; b.delivered < target; b.changed.Wait() {
		if b.ended || ctx.Err() != nil {
			return fmt.Errorf("%d events are not acknowledged: %w", target-b.delivered, errors.Join(ctx.Err(), b.lastErr))
		}
	}
	return nil
}

// Close turns further events away, flushes and stops. If ctx ends first, what has not been
// sent is lost. Close leaves the Client open.
func (b *Buffer) Close(ctx context.Context) error {
	b.update(func() { b.closing = true })
	err := b.Flush(ctx)
	b.stop()
	<-b.stopped
	return err
}

func (b *Buffer) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

func (b *Buffer) run(ctx context.Context) {
	defer close(b.stopped)
	for p := b.next(); p != nil && b.send(ctx, p.batch); p = b.next() {
		b.update(func() {
			b.waiting[0], b.waiting = nil, b.waiting[1:]
			b.bytes -= p.bytes
		})
		p.batch.Release()
	}
	b.update(func() { b.closing, b.ended, b.waiting, b.lastErr = true, true, nil, ErrClosed })
}

// next waits for events, and returns nil when there will be no more.
func (b *Buffer) next() *parcel {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; len(b.waiting) == 0; b.changed.Wait() {
		if b.closing {
			return nil
		}
	}
	b.waiting[0].sealed = true
	return b.waiting[0]
}

// send reports false if the Buffer or the Client was closed first.
func (b *Buffer) send(ctx context.Context, batch *event.Batch) bool {
	for from, pause := 0, firstPause; ; pause = min(2*pause, longestPause) {
		acknowledged, err := b.client.deliver(ctx, batch, from)
		from += acknowledged
		b.update(func() { b.delivered, b.lastErr = b.delivered+int64(acknowledged), err })
		if err == nil || errors.Is(err, ErrClosed) || ctx.Err() != nil {
			return err == nil
		}
		if pause == firstPause {
			b.client.log.Warn("cannot send events; trying again", "error", err)
		}
		if !wake.Sleep(ctx, pause) {
			return false
		}
	}
}
