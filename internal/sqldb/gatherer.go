package sqldb

import (
	"context"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
)

const (
	transactionBytes    = 4 << 20
	transactionInterval = 100 * time.Millisecond
)

// Gatherer keeps a sink's batches for its next transaction. All of the transaction then
// runs in Commit.Sync, so it holds its locks briefly and never waits for events.
type Gatherer struct {
	// Events counts what has been gathered.
	Events int64

	batches []*event.Batch
	bytes   int
	due     time.Time
	// stored is closed when the last transaction has failed, or is in the ledger.
	stored chan struct{}
}

// Add retains b. With a whole transaction gathered, it first waits for the one that runs.
func (g *Gatherer) Add(ctx context.Context, b *event.Batch) error {
	if g.bytes >= transactionBytes && g.stored != nil {
		select {
		case <-g.stored:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if len(g.batches) == 0 {
		g.due = time.Now().Add(transactionInterval)
	}
	g.batches, g.bytes, g.Events = append(g.batches, b.Retain()), g.bytes+b.Footprint(), g.Events+int64(b.Len())
	if g.bytes >= transactionBytes {
		g.Hurry()
	}
	return nil
}

// Hurry makes the transaction due now.
func (g *Gatherer) Hurry() { g.due = time.Now() }

// Due is for component.Scheduler.
func (g *Gatherer) Due() time.Time { return g.due }

// Commit returns the commit that lends store what has gathered, if anything has.
func (g *Gatherer) Commit(store func(context.Context, []*event.Batch) ([]component.Note, error)) component.Commit {
	if len(g.batches) == 0 {
		return component.Commit{}
	}
	taken, stored := *g, make(chan struct{})
	*g = Gatherer{stored: stored}
	return component.Commit{
		Sync: func(ctx context.Context) ([]component.Note, error) {
			defer taken.Drop()
			notes, err := store(ctx, taken.batches)
			if err != nil {
				close(stored)
			}
			return notes, err
		},
		Publish: func(context.Context) error {
			close(stored)
			return nil
		},
	}
}

// Drop lets go of what has gathered.
func (g *Gatherer) Drop() {
	for _, b := range g.batches {
		b.Release()
	}
	*g = Gatherer{}
}
