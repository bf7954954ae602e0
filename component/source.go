package component

import (
	"context"
	"errors"

	"github.com/millrace-dev/millrace/event"
)

// Source brings events into an agent.
type Source interface {
	// Open claims what the source needs on this host: ports, folders, its Streams.
	// An error stops the agent's start, so it names the cause and the cure, and leaves
	// nothing claimed. Open waits for no other host, and puts no events.
	Open(env SourceEnv) error
	// Run puts events until ctx ends, then puts what it has read and cannot read
	// again, and returns nil. It may also return nil when there will be no more
	// events. After an error the agent backs off and calls Run again.
	Run(ctx context.Context) error
	// Close is called after Run has returned and the channels have drained, so that
	// the source can act on the final safe offsets of its streams.
	Close() error
}

// Poller is a Source that rests between its attempts, so that time without an error does
// not show that it works.
type Poller interface {
	// OnSuccess is called before Run. After an error the source counts as failing until
	// it calls the function, which it must do from Run's goroutine.
	OnSuccess(report func())
}

// SourceEnv is what the agent gives a source.
type SourceEnv struct {
	Env
	Out Emitter
	// Once asks Run to return when it has put what is there now. An error from Run
	// is then final, and makes the agent exit with a failure.
	Once bool
	// OpenStreams opens the source's durable table of streams in dir, or in the agent's
	// state folder if dir is empty. Call it at most once, from Open; the agent closes it.
	OpenStreams func(dir string) (Streams, error)
}

// ErrFull is Offer's answer when a channel stayed full.
var ErrFull = errors.New("the channel is full")

// Emitter passes a source's batches through its interceptors and selector into its
// channels. It is safe for concurrent use. Its methods take over the caller's
// reference to the batch, whatever they return.
type Emitter interface {
	// Put waits until every required channel has room, and gives the batch to all of
	// them. It cannot fail, and does not wait for room once the source is being stopped.
	Put(b *event.Batch) Receipt
	// Offer is Put for a sender that can be told to try later. It waits no longer than
	// the channel's keep-alive; after ErrFull no channel has any of the batch.
	Offer(b *event.Batch) (Receipt, error)
	// Settle prepares for batches whose Range is of another agent's stream. Channels
	// skip what they already have of such a stream. Settle tells them that the sender
	// will never again send offsets below the given one, so they can forget the gaps.
	Settle(stream event.StreamID, below int64)
}

// Receipt tells when a sender may be acknowledged. A source that answers nobody
// ignores it, and one that reads a stream looks at Stream.Safe instead.
type Receipt interface {
	// Wait returns nil once the batch is as safe as its channels make it: at once for a
	// memory channel, after the sync for a file channel. It fails only if the agent
	// stops first. Receipts of consecutive batches share syncs, so keep putting.
	Wait() error
}

// Streams is a source's durable table of what it reads. With it the agent resumes
// each stream after a crash so that no channel misses or repeats an event.
// Streams and Stream are safe for concurrent use.
type Streams interface {
	// Saved returns the streams that earlier runs left, in the order added. Before Open
	// returns, the source must Abandon those that it cannot read again.
	Saved() []Stream
	// Add starts a stream whose first wanted event is at offset start. The identity is
	// how the source will know it again. The next Put syncs the table, so adding many
	// streams before reading them is much cheaper than adding them one by one.
	Add(identity []byte, start int64) Stream
	// Advanced receives a value when some stream's Safe may have moved.
	Advanced() <-chan struct{}
	// Hurry asks the sinks to commit now what they would commit within a second.
	Hurry()
	// Sync makes the table and every Safe offset durable now; the agent does so each second.
	Sync() error
}

// Stream is one entry of Streams. A batch read from it carries its ID in Range, and
// each batch's Range starts where the last one ended, or at Safe.
type Stream interface {
	ID() event.StreamID
	Identity() []byte
	SetIdentity(identity []byte)
	// Safe returns the offset below which every event is durable in, or delivered by,
	// every required channel. Reading resumes there; the agent drops what is repeated.
	Safe() int64
	// Skip declares that nothing below offset is wanted, as when another consumer has it.
	Skip(offset int64)
	// Forget removes a stream that is finished and safe.
	Forget()
	// Abandon removes a stream that is gone or has changed. If a sink may hold the only
	// copy of some of its events, recovery then keeps them.
	Abandon()
}
