// Package component defines the parts that a flow is made of: Source, Interceptor,
// Channel and Sink, and the Spec by which a configuration finds and sets up each.
//
// Components are small. Retrying, backing off, counting, dead letters and the record
// of what was delivered belong to the agent.
package component

import (
	"log/slog"
	"sync/atomic"

	"github.com/millrace-dev/millrace/event"
)

// Env is what the agent gives every running component.
type Env struct {
	// Name is the component's name in the configuration.
	Name string
	// Log already names the component. It never gets secrets or event bodies.
	Log         *slog.Logger
	Counters    *Counters
	DeadLetters DeadLetters
}

// DeadLetters keeps events that can never be handled, so that the rest can flow.
type DeadLetters interface {
	// Add copies event i of b. The agent makes it durable before it counts the batch
	// as done. Add is safe for concurrent use.
	Add(b *event.Batch, i int, reason error)
}

// Counters are those that only the component can keep. The agent counts events,
// batches and returned errors itself.
type Counters struct {
	// Dropped counts events known to be lost, such as datagrams that found no room.
	Dropped atomic.Int64
	// Refused counts input that was turned away or could not be read.
	Refused atomic.Int64
	// Appends and BatchAppends count a sender's calls with one event and with many.
	Appends, AppendsAccepted           atomic.Int64
	BatchAppends, BatchAppendsAccepted atomic.Int64
	// Connections are files to a sink that writes files.
	ConnectionsOpened, ConnectionsClosed, ConnectionsFailed atomic.Int64
	// These add up the nanoseconds spent waiting for a broker: for events, for it to store
	// a position, and for it to confirm events. EmptyFetches counts answers without events.
	Fetching, Committing, Sending, EmptyFetches atomic.Int64
}

// FileReporter is a source or sink that can say which files it is working on.
type FileReporter interface {
	// Files may be called from any goroutine between Open and Close.
	Files() []FileStatus
}

// FileStatus describes a file that is being read or written.
type FileStatus struct {
	Path string
	// Group is the file group of a tailed file.
	Group string
	// Done is how many of the file's Size bytes have been read, or committed.
	Done, Size int64
}
