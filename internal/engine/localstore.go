package engine

import (
	"slices"

	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/wake"
)

// localStore is the reader of a store that only this agent writes, unlike a Kafka topic.
type localStore interface {
	// AwaitInput tells a run with Once how to learn that nothing more will be written.
	AwaitInput(ended func() bool)
	// Stored counts the undelivered events in the store, with those that have been read.
	Stored() int64
}

func (e *Engine) inputEnded(c *channelNode) bool {
	feeds := func(r *sourceRunner) bool {
		return !r.ofStore && slices.Contains(r.channels, c) && !wake.Closed(r.exited)
	}
	return !slices.ContainsFunc(e.running.Load().sources, feeds) && c.in.Status().Undelivered == 0
}

// withStored adds a local store's events to the status of the way in.
func (c *channelNode) withStored(status channel.Status) channel.Status {
	if c.local != nil {
		stored := c.local.Stored()
		status.Waiting, status.Undelivered = status.Waiting+stored, status.Undelivered+stored
	}
	return status
}
