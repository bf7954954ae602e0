package component

import (
	"context"
	"time"

	"github.com/millrace-dev/millrace/event"
)

// Sink delivers events. The agent calls its methods from one goroutine:
//
//	Write, Write, ... Prepare, Write, Write, ... Prepare
//
// and beside that completes each Commit, one at a time, while writing goes on:
//
//	Commit.Sync, the ledger's record of what was delivered, Commit.Publish
//
// Any error is taken to be passing. The agent lets a running Commit end, returns all
// unconfirmed batches to the channel, calls Reset, backs off and tries again for
// ever. An event that can never be delivered goes to Env.DeadLetters instead.
type Sink interface {
	// Open gets ready without waiting for another host: a destination that is down is
	// an error for Write. An error from Open stops the agent's start.
	Open(env SinkEnv) error
	// Write takes a batch of at least one event, and need not wait for the destination.
	// To read b after returning, Retain it. ctx ends only when a stop has run out of
	// time, and may be used by work that outlives the call.
	Write(ctx context.Context, b *event.Batch) error
	// Prepare draws a line under what was written, and returns the work that makes it
	// permanent. It returns the zero Commit if Write has done all of that.
	Prepare(ctx context.Context, cut Cut) (Commit, error)
	// Close lets go of connections and files. It delivers nothing.
	Close() error
}

// SinkEnv is what the agent gives a sink.
type SinkEnv struct {
	Env
	// Notebook is for a Recoverer.
	Notebook Notebook
	// StateDir is a local folder for this sink's own use. It may not exist yet.
	StateDir string
	// Origin returns the name under which another agent can recognise a batch that it
	// is sent twice. Only batches from a channel's log have one.
	Origin func(b *event.Batch) (Origin, bool)
}

// Origin places a batch in a stream that is unique to this agent and channel. Event i
// has the offset b.Offset(i) in it, and the batch's offsets have no gaps.
type Origin struct {
	Stream event.StreamID
	// Settled is the offset below which nothing will be sent again.
	Settled int64
}

// Cut describes the commit that Prepare is asked for.
type Cut struct {
	// Final means that the sink is being stopped, and should finish its files.
	Final bool
	// Ranges are what the commit covers, for a destination that can store them in the
	// same transaction as the events. See Recovery.Delivered.
	Ranges []event.Range
}

// Commit is the slow half of Prepare. Either function may be nil.
type Commit struct {
	// Sync returns once the destination holds everything before the cut. The notes that
	// it returns enter the ledger in one atomic record with the ranges delivered.
	Sync func(ctx context.Context) ([]Note, error)
	// Publish runs once that record is durable, and makes the result visible. If it
	// fails or is cut short, Recover finishes it from the notes.
	Publish func(ctx context.Context) error
	// Alone holds back the next Write until the commit is complete.
	Alone bool
}

// Flusher is a Sink that gathers small batches.
type Flusher interface {
	// Flush is called when the channel has nothing more: pass on what has gathered.
	Flush(ctx context.Context) error
}

// Resetter is a Sink that has something to drop after an error.
type Resetter interface {
	// Reset forgets all that no completed Commit covers, with its connections and
	// open files. When it returns, the sink adds no dead letters for those events.
	Reset()
}

// Salvager is a Resetter whose destination keeps each event as it comes, commit or not.
// With it a failure repeats no event that was acknowledged, whichever sink goes on.
type Salvager interface {
	Resetter
	// Salvage is called right after Reset. Of the events that were written since the Reset
	// before, or since Open, it returns how many of the first are delivered or dead letters.
	Salvage() int64
}

// Scheduler is a Sink with work to do at a certain time, such as rolling a file.
type Scheduler interface {
	// Due returns when Prepare is next wanted even without new events, or the zero time.
	// It is called after every Write, so it must be cheap.
	Due() time.Time
}

// Spreader is a Sink whose commit costs more the more places it has written to. The agent
// gives it larger commits if those are many, and smaller ones while other Spreaders are busy.
type Spreader interface {
	// Spread returns how many places the next commit may have to sync. It must be cheap.
	Spread() int
}

// Recoverer is a Sink whose unfinished work can be undone, which is what makes
// delivery exactly once.
type Recoverer interface {
	// Recover is called before the first Write and after each Reset, until it succeeds.
	// It brings the destination in line with the notes, and erases those it is done
	// with. The notes may stem from a sink of the same type with other settings.
	Recover(ctx context.Context, r Recovery) error
}

// Recovery is what the ledger knows of a sink's unfinished work.
type Recovery struct {
	Notes []Note
	// Keep means that what was written after the last commit may be the only copy, and
	// every whole record must stay. Otherwise all of it will be written again.
	Keep bool
	// Delivered reports the Cut.Ranges of a commit that the destination completed
	// although the ledger may not have heard of it.
	Delivered func(ranges []event.Range)
}

// Note is a piece of a sink's durable state. An empty Value erases the note.
type Note struct {
	Key   string
	Value []byte
}

// Notebook stores notes outside a Commit. It is safe for concurrent use, and notes
// take effect in the order of the calls.
type Notebook interface {
	// Record returns once the notes are durable, as an intention must be before it is
	// acted on. It outlasts disk errors, and fails only when the agent stops.
	Record(notes ...Note) error
	// Erase removes notes without waiting for the disk: a crash may bring them back.
	Erase(keys ...string)
}
