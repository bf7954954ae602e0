package engine

import (
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/channel"
)

// Status is a moment of a flow. After Stop it holds the final counts.
type Status struct {
	Sources  []SourceStatus
	Channels []ChannelStatus
	Sinks    []SinkStatus
}

// Health tells of the errors that a source or sink has returned.
type Health struct {
	Errors      int64
	LastError   error
	LastErrorAt time.Time
	// FailingSince is zero once the component has worked again.
	FailingSince time.Time
}

// Failing reports whether the component has yet to get over its last error.
func (h Health) Failing() bool { return !h.FailingSince.IsZero() }

// ComponentStatus is what sources and sinks have in common.
type ComponentStatus struct {
	Name, Type string
	Started    time.Time
	Health
	// Counters are live.
	Counters    *component.Counters
	DeadLetters int64
	Batches     int64
	Files       []component.FileStatus
}

// SourceStatus describes a source.
type SourceStatus struct {
	ComponentStatus
	Channels []string
	// Received counts the events that the source has put, Accepted those that passed the
	// interceptors and found room.
	Received, Accepted int64
	// TurnedAway counts the events that their sender must offer again, Refusals their batches.
	TurnedAway, Refusals int64
}

// SinkStatus describes a sink.
type SinkStatus struct {
	ComponentStatus
	Channel string
	// Attempted counts an event each time that it is written. Delivered includes dead letters.
	Attempted, Delivered int64
}

// ChannelStatus describes a channel. For one with a store it describes the way in, and
// Writer and Reader describe the halves that run.
type ChannelStatus struct {
	Name, Type string
	Started    time.Time
	channel.Status
	Writer *SinkStatus
	Reader *SourceStatus
}

// Status returns the state of every component.
func (e *Engine) Status() Status { return e.status(true) }

// Counts is Status without what takes time: the files, and the age of events in a log.
func (e *Engine) Counts() Status { return e.status(false) }

func (e *Engine) status(whole bool) Status {
	all := e.running.Load()
	var status Status
	writers, readers := map[string]*SinkStatus{}, map[string]*SourceStatus{}
	for _, r := range all.sources {
		source := SourceStatus{
			r.status(r.out.batches.Load(), whole), r.plan.Channels,
			r.out.received.Load(), r.out.accepted.Load(), r.out.turnedAway.Load(), r.out.refusals.Load(),
		}
		if r.ofStore {
			readers[source.Name] = &source
		} else {
			status.Sources = append(status.Sources, source)
		}
	}
	for _, r := range all.sinks {
		sink := SinkStatus{r.status(r.batches.Load(), whole), r.channel.node.Name, r.attempted.Load(), r.delivered.Load()}
		if r.ofStore {
			writers[sink.Name] = &sink
		} else {
			status.Sinks = append(status.Sinks, sink)
		}
	}
	for _, c := range all.channels {
		name, state := c.node.Name, c.in.Status
		if whole {
			state = c.in.AgedStatus
		}
		status.Channels = append(status.Channels, ChannelStatus{name, c.node.Type, c.started, c.withStored(state()), writers[name], readers[name]})
	}
	return status
}

func (r *runner) status(batches int64, whole bool) ComponentStatus {
	status := ComponentStatus{
		Name: r.node.Name, Type: r.node.Type, Started: r.started, Health: r.currentHealth(),
		Counters: &r.counters, DeadLetters: r.dead.Stored(), Batches: batches,
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files != nil && whole {
		status.Files = r.files.Files()
	}
	return status
}
