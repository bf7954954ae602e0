package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/wake"
)

// The steps of a stop end at these percentages of its time. The rest is for saving.
const (
	sourcesHalted = 40
	drained       = 70
	sinksFinished = 85
	sinksGivenUp  = 90
)

const (
	pollInterval = 2 * time.Millisecond
	// What is safe where it is holds a stop up no longer than this.
	courtesyDrain = time.Second
)

// stop ends the given components. feeding are all sinks that run, which may be more.
func (e *Engine) stop(p parts, feeding []*sinkRunner) error {
	start := time.Now()
	at := func(percent time.Duration) time.Time { return start.Add(e.options.StopTimeout * percent / 100) }
	giveUp := time.AfterFunc(e.options.StopTimeout, func() {
		for _, r := range p.sources {
			r.endLife()
		}
		for _, c := range p.channels {
			c.endLife()
		}
	})
	defer giveUp.Stop()

	for _, r := range p.sources {
		r.halt()
	}
	hurryUntil(at(sourcesHalted), feeding, p.sourcesHaveExited)
	// At the end of a run with Once, the sinks have had their time.
	if !wake.Closed(e.done) {
		courtesyEnd := time.Now().Add(courtesyDrain)
		hurryUntil(at(drained), feeding, func() bool { return p.isDrained(feeding, time.Now().Before(courtesyEnd)) })
	}

	for _, r := range p.sinks {
		r.askToFinish()
	}
	for _, r := range p.sinks {
		r.await(at(sinksFinished))
	}
	for _, r := range p.sinks {
		r.endLife()
	}
	for _, r := range p.sinks {
		if !r.await(at(sinksGivenUp)) {
			r.log.Warn("the sink does not stop, and is left behind")
		}
	}
	return p.closeSourcesAndChannels(at(sinksGivenUp), e.options.StopTimeout*(100-sinksGivenUp)/100)
}

func (p *parts) closeSourcesAndChannels(deadline time.Time, grace time.Duration) (err error) {
	var late []*sourceRunner
	for _, r := range p.sources {
		if r.await(deadline) {
			r.close()
		} else {
			late = append(late, r)
		}
	}
	for _, c := range p.channels {
		err = errors.Join(err, c.close())
	}
	// Closing the channels has answered those that waited for a receipt.
	deadline = time.Now().Add(grace)
	for _, r := range late {
		if r.endLife(); r.await(deadline) {
			r.close()
		} else {
			r.log.Warn("the source does not stop, and is left behind")
			r.closeTable()
		}
	}
	return err
}

func (p *parts) sourcesHaveExited() bool {
	return !slices.ContainsFunc(p.sources, func(r *sourceRunner) bool { return !wake.Closed(r.exited) })
}

// isDrained reports whether a stop has nothing more to wait for.
func (p *parts) isDrained(feeding []*sinkRunner, courteous bool) bool {
	isFed := func(queue *channel.Channel) bool {
		return slices.ContainsFunc(feeding, func(r *sinkRunner) bool { return r.queue == queue })
	}
	for _, c := range p.channels {
		for _, queue := range c.queues() {
			if status := queue.Status(); isFed(queue) && (status.InMemory > 0 || courteous && status.Undelivered > 0) {
				return false
			}
		}
	}
	return !courteous || !slices.ContainsFunc(p.sources, func(r *sourceRunner) bool { return !r.settled() })
}

// hurryUntil has the sinks commit without delay until done, or the deadline.
func hurryUntil(deadline time.Time, sinks []*sinkRunner, done func() bool) {
	for !done() && time.Now().Before(deadline) {
		for _, r := range sinks {
			r.hurry.Send()
		}
		time.Sleep(pollInterval)
	}
}

// await reports whether the runner has exited by the deadline.
func (r *runner) await(deadline time.Time) bool {
	select {
	case <-r.exited:
		return true
	case <-time.After(time.Until(deadline)):
		return wake.Closed(r.exited)
	}
}
