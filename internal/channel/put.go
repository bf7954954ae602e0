package channel

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/eventlog"
)

const (
	dropWarningInterval = time.Minute
	// A source that reads a backlog outruns any sink, and would fill the whole capacity with
	// what is safe where it lies. So once readAhead bytes wait, each of its large batches
	// gives the sink sinkPatience to take one. A sink that is slower gets the full capacity.
	readAhead    = 4 << 20
	largeBatch   = 64 << 10
	sinkPatience = 20 * time.Millisecond
)

// Share is one channel's part of a batch.
type Share struct {
	Channel *Channel
	Batch   *event.Batch
	// Required shares wait for room. Others are dropped when there is none.
	Required bool
	// Follows makes the receipt wait for all that the channel holds, even if the share is empty.
	Follows bool
}

// Receipt is what must happen before a sender may be acknowledged.
type Receipt []promise

type promise struct {
	channel *Channel
	// logged is a sequence number of the log to wait for, delivered a count of events.
	logged, delivered int64
}

// Wait implements component.Receipt.
func (r Receipt) Wait() error {
	for _, p := range r {
		if err := p.wait(); err != nil {
			return err
		}
	}
	return nil
}

func (p promise) wait() error {
	c := p.channel
	if p.logged > 0 {
		return c.log.WaitFor(p.logged)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.counts.Delivered < p.delivered {
		if c.closed {
			return eventlog.ErrClosed
		}
		c.confirmed.Wait()
	}
	return nil
}

// Put waits for room for the required shares, then gives all channels theirs in one
// step. When ctx ends it stops waiting, and exceeds the limits. The shares must be in
// the order of their channels' names, which is the order of locking.
func Put(ctx context.Context, shares []Share) Receipt {
	p := newPutter(shares)
	if !p.await(ctx, 0) {
		p.forced = true
		p.try()
	}
	return p.receipt
}

// Offer is Put, but when ctx ends or keepAlive has passed it gives no channel anything.
func Offer(ctx context.Context, keepAlive time.Duration, shares []Share) (Receipt, error) {
	p := newPutter(shares)
	if p.await(ctx, max(keepAlive, time.Nanosecond)) {
		return p.receipt, nil
	}
	for _, share := range shares {
		share.Channel.countRefusal(share.Batch)
		share.Batch.Release()
	}
	return nil, component.ErrFull
}

type putter struct {
	shares  []Share
	receipt Receipt
	waited  time.Duration
	// holding is the channel whose turnstile the putter is in.
	holding *Channel
	forced  bool
}

func newPutter(shares []Share) putter {
	for i := range shares {
		shares[i].Batch = shares[i].Batch.Compact()
	}
	return putter{shares: shares}
}

// await reports whether the shares were admitted. A patience of zero has no end.
func (p *putter) await(ctx context.Context, patience time.Duration) bool {
	full := p.try()
	if full == nil {
		return true
	}
	start := time.Now()
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	defer p.leave()
	for ; full != nil; full = p.try() {
		if ctx.Err() != nil {
			return false
		}
		p.waitAt(ctx, full)
		p.waited = time.Since(start)
	}
	return true
}

func (p *putter) waitAt(ctx context.Context, c *Channel) {
	if p.holding != c {
		p.leave()
		select {
		case c.turnstile <- struct{}{}:
			p.holding = c
		case <-ctx.Done():
		}
		return
	}
	patience := sinkPatience
	if log := c.options.Spec.Log; log != nil {
		patience = log.SpillAfter
	}
	var timeout <-chan time.Time
	if p.waited < patience {
		timeout = time.After(patience - p.waited)
	}
	select {
	case <-c.room:
	case <-timeout:
	case <-ctx.Done():
	}
}

func (p *putter) leave() {
	if p.holding != nil {
		<-p.holding.turnstile
		p.holding = nil
	}
}

// try admits the shares, or returns a channel that is too full for that.
func (p *putter) try() *Channel {
	for _, share := range p.shares {
		share.Channel.mu.Lock()
	}
	defer func() {
		for _, share := range p.shares {
			share.Channel.mu.Unlock()
		}
	}()
	for _, share := range p.shares {
		c := share.Channel
		if p.forced || !share.Required || share.Batch.Len() == 0 {
			continue
		}
		// One who has queued anywhere need not queue again, or two turnstiles that are
		// never empty would send it to and fro for ever.
		if _, fits := c.place(share.Batch, p.waited); !fits || p.holding == nil && len(c.turnstile) > 0 {
			if c.fullSince.IsZero() {
				c.fullSince = time.Now()
			}
			return c
		}
	}
	for _, share := range p.shares {
		p.admit(share)
	}
	return nil
}

func (p *putter) admit(share Share) {
	c, b := share.Channel, share.Batch
	if c.closed {
		p.receipt = append(p.receipt, promise{channel: c, delivered: c.counts.Accepted + 1})
		return
	}
	const longEnough = 1<<63 - 1
	toLog, fits := c.place(b, longEnough)
	if b.Len() == 0 || !fits && !share.Required {
		if c.drop(b); share.Follows {
			p.promiseAll(c, c.log != nil)
		}
		return
	}
	c.fullSince = time.Time{}
	if r := b.Range; r.IsZero() {
		c.store(b, toLog)
	} else {
		s := c.stream(r.Stream)
		var parts []*event.Batch
		eachLacking(b, s.accepted, func(part *event.Batch) { parts = append(parts, part) })
		for _, part := range parts {
			c.store(part, toLog)
		}
		s.accepted.Add(r.From, r.To)
	}
	// A repeated batch waits too, as its first copy may not be safe yet.
	if share.Required {
		p.promiseAll(c, toLog)
	}
}

// promiseAll makes the receipt wait for what c holds now.
func (p *putter) promiseAll(c *Channel, inLog bool) {
	switch {
	case inLog:
		if state := c.log.State(); state.Synced < state.Appended {
			p.receipt = append(p.receipt, promise{channel: c, logged: state.Appended})
		}
	case c.options.AckOnDelivery:
		p.receipt = append(p.receipt, promise{channel: c, delivered: c.counts.Accepted})
	}
}

// place returns where b would go, and whether there is room for it.
func (c *Channel) place(b *event.Batch, waited time.Duration) (toLog, fits bool) {
	events := int64(b.Len())
	fitsMemory := c.queue.Events() == 0 ||
		c.queue.Events()+events <= c.limits.Capacity && c.queue.Footprint()+int64(b.Footprint()) <= c.limits.ByteCapacity
	spec := c.options.Spec.Log
	if spec == nil {
		return false, fitsMemory && (waited >= sinkPatience || !c.isFarAhead(b))
	}
	state := c.log.State()
	waiting := c.taken.Lacks(0, state.Synced)
	logInUse := c.limits.Capacity == 0 || waiting > 0 || state.Synced < state.Appended
	if !logInUse && (fitsMemory || waited < spec.SpillAfter) {
		return false, fitsMemory
	}
	return true, !state.Busy && (waiting == 0 || waiting+events <= spec.Capacity)
}

func (c *Channel) isFarAhead(b *event.Batch) bool {
	return c.queue.Footprint() >= readAhead && len(b.Slab()) >= largeBatch && len(c.leases) > 0 && c.rereadable(b)
}

func (c *Channel) store(b *event.Batch, toLog bool) {
	c.counts.Accepted += int64(b.Len())
	switch {
	case b.Len() == 0:
		c.drop(b)
	case toLog:
		c.log.Append(b)
	default:
		c.queue.Push(b)
		c.ready.Send()
	}
}

// drop accounts for a batch that is empty, or that an optional channel has no room for.
func (c *Channel) drop(b *event.Batch) {
	defer b.Release()
	if r := b.Range; !r.IsZero() {
		// Only the gaps: what an earlier copy brought is done when a sink says so.
		for _, gap := range slices.Collect(c.stream(r.Stream).accepted.Gaps(r.From, r.To)) {
			c.skip(event.Range{Stream: r.Stream, From: gap.From, To: gap.To})
		}
	}
	if c.counts.Dropped += int64(b.Len()); b.Len() > 0 && time.Since(c.droppedAt) >= dropWarningInterval {
		c.droppedAt = time.Now()
		c.options.Log.Warn("the channel is full and optional, so it drops events", "dropped", c.counts.Dropped)
	}
}

func (c *Channel) countRefusal(b *event.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts.Refused += int64(b.Len())
}
