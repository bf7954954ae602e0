// Package channel is the one queue behind every type of channel: batches in memory, a
// log on disk, or both, with the ledger that says which ranges are delivered.
//
// A memory channel has a log only for what an orderly stop could not deliver.
package channel

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/eventlog"
	"github.com/millrace-dev/millrace/internal/ledger"
	"github.com/millrace-dev/millrace/internal/spans"
	"github.com/millrace-dev/millrace/internal/vfs"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	// Subfolder keeps a file channel's files apart from Flume's.
	Subfolder         = "millrace"
	rescueSegmentSize = 64 << 20
)

// Options describe a channel to open.
type Options struct {
	Name string
	Spec component.Channel
	Disk vfs.FS
	// StateDir is the channel's folder if it has no log of its own.
	StateDir string
	Log      *slog.Logger
	// AckOnDelivery makes receipts wait for the channel's one sink.
	AckOnDelivery bool
}

// Channel is safe for concurrent use.
type Channel struct {
	options Options
	life    context.Context
	endLife context.CancelFunc
	ledger  *ledger.Ledger
	log     *eventlog.Log // may be nil

	ready, room wake.Signal
	// turnstile is held by the putter that has waited longest, so that small batches
	// cannot starve a large one.
	turnstile chan struct{}
	// reading is held while a sink reads the log, and taken before mu.
	reading sync.Mutex

	mu        sync.Mutex
	confirmed *sync.Cond
	limits    component.Channel
	queue     event.Queue
	streams   map[event.StreamID]*stream
	// taken is what of the log is delivered or with a sink.
	taken     spans.Set
	leases    []*Lease
	recovered map[ledger.SinkID]bool
	counts    Counts
	fullSince time.Time
	droppedAt time.Time
	closed    bool
}

// Open opens a channel's ledger and log, and takes over a backlog that Flume has left.
// When life ends, the channel stops waiting for a disk that fails.
func Open(life context.Context, options Options) (*Channel, error) {
	flume, err := findFlume(life, options)
	if err != nil {
		return nil, importError(err)
	}
	c, err := open(life, options)
	if err != nil {
		return nil, err
	}
	if err := c.checkLogIsThere(); err != nil {
		c.abandon()
		return nil, err
	}
	if err := c.importFlume(flume); err != nil {
		c.abandon()
		return nil, importError(err)
	}
	return c, nil
}

func open(life context.Context, options Options) (*Channel, error) {
	c := &Channel{
		options: options, limits: options.Spec,
		ready: wake.New(), room: wake.New(), turnstile: make(chan struct{}, 1),
		streams: map[event.StreamID]*stream{}, recovered: map[ledger.SinkID]bool{},
	}
	c.confirmed = sync.NewCond(&c.mu)
	c.life, c.endLife = context.WithCancel(life)
	dir := options.StateDir
	if options.Spec.Log != nil {
		dir = filepath.Join(options.Spec.Log.CheckpointDir, Subfolder)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if c.ledger, err = ledger.Open(options.Disk, dir, options.Log); err != nil {
		return nil, err
	}
	if options.Spec.Log != nil || eventlog.HasEvents(options.Disk, dir) {
		if c.log, err = c.openLog(); err != nil {
			c.ledger.Close()
			return nil, err
		}
		c.taken = c.ledger.Done(c.log.Stream())
	}
	return c, nil
}

func (c *Channel) openLog() (*eventlog.Log, error) {
	if err := c.ledger.Create(); err != nil {
		return nil, err
	}
	options := eventlog.Options{
		Disk: c.options.Disk, Dirs: []string{c.ledger.Dir()}, SegmentSize: rescueSegmentSize,
		Ledger: c.ledger, Log: c.options.Log,
		Changed: func() { c.ready.Send(); c.room.Send() },
	}
	if spec := c.options.Spec.Log; spec != nil {
		options.Dirs, options.SegmentSize, options.MinimumFreeSpace = nil, spec.SegmentSize, spec.MinimumFreeSpace
		for _, dir := range spec.DataDirs {
			options.Dirs = append(options.Dirs, filepath.Join(dir, Subfolder))
		}
	}
	return eventlog.Open(c.life, options)
}

// Name returns the channel's name.
func (c *Channel) Name() string { return c.options.Name }

// Ledger returns the channel's ledger.
func (c *Channel) Ledger() *ledger.Ledger { return c.ledger }

// KeepAlive returns how long an offer waits for room.
func (c *Channel) KeepAlive() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.limits.KeepAlive
}

// Resize applies new limits to a channel that has no log of its own, and keeps its events.
func (c *Channel) Resize(spec component.Channel) bool {
	if spec.Log != nil || c.options.Spec.Log != nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limits = spec
	c.room.Send()
	return true
}

// Close saves what is only in memory and cannot be read again, for the next Open.
func (c *Channel) Close() error {
	defer c.ledger.Close()
	left := c.seize()
	log := c.log
	var err error
	if log == nil && len(left) > 0 {
		log, err = c.openLog()
	}
	if log != nil {
		for _, b := range left {
			log.Append(b)
		}
		left = log.Close(c.life)
		if err = log.State().Problem; err == nil && len(left) > 0 {
			err = eventlog.ErrClosed
		}
	}
	if lost := c.countOnlyCopies(left); lost > 0 {
		return fmt.Errorf("%d events are lost, as they could not be saved: %w", lost, err)
	}
	for id := range c.recovered {
		// All that these sinks left unconfirmed will be delivered again.
		c.ledger.SetKeep(id, false)
	}
	return c.ledger.Flush(c.life)
}

// seize closes the channel and returns the batches in memory that need saving.
func (c *Channel) seize() []*event.Batch {
	c.reading.Lock()
	defer c.reading.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.confirmed.Broadcast()
	var left []*event.Batch
	collect := func(batches []*event.Batch) {
		for _, b := range batches {
			if !c.rereadable(b) {
				left = append(left, b.Retain())
			}
		}
	}
	for _, lease := range c.leases {
		collect(lease.held.Batches())
	}
	collect(c.queue.Batches())
	return left
}

func (c *Channel) countOnlyCopies(batches []*event.Batch) (events int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range batches {
		if !c.rereadable(b) {
			events += b.Len()
		}
	}
	return events
}
