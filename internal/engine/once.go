package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// surveyInterval is the longest between two looks at a run with Once.
const surveyInterval = 50 * time.Millisecond

// watchForEnd closes done when the sources have returned and the channels are empty, or
// when what is left has been stuck for as long as a stop may take.
func (e *Engine) watchForEnd() {
	var progress int64
	progressAt := time.Now()
	for !e.isStopping() {
		all := e.running.Load()
		if all.haveDeliveredAll() {
			e.finishSinks(all.sinks)
			close(e.done)
			return
		}
		if delivered, stuck := all.survey(); delivered != progress || !stuck {
			progress, progressAt = delivered, time.Now()
		} else if time.Since(progressAt) >= e.options.StopTimeout {
			close(e.done)
			return
		}
		next := time.Now().Add(surveyInterval)
		for _, r := range all.sources {
			r.await(next)
		}
		if all.sourcesHaveExited() && !all.haveDeliveredAll() {
			e.awaitCommit(next, all.sinks)
		}
	}
}

// awaitCommit does not poll, since a slow destination can take minutes over what is left.
func (e *Engine) awaitCommit(deadline time.Time, sinks []*sinkRunner) {
	for _, r := range sinks {
		r.hurry.Send()
	}
	select {
	case <-e.committed:
	case <-time.After(time.Until(deadline)):
	}
}

func (p *parts) haveDeliveredAll() bool {
	return p.sourcesHaveExited() && !slices.ContainsFunc(p.channels, func(c *channelNode) bool {
		return c.in.Status().Undelivered+c.out.Status().Undelivered > 0
	})
}

// survey reports whether a source waits for a failing disk, or some events have no working sink.
func (p *parts) survey() (delivered int64, stuck bool) {
	stuck = slices.ContainsFunc(p.sources, func(r *sourceRunner) bool { return r.outage() != nil })
	for _, c := range p.channels {
		for _, queue := range c.queues() {
			status := queue.Status()
			works := status.Problem == nil &&
				slices.ContainsFunc(p.sinks, func(r *sinkRunner) bool { return r.queue == queue && !r.currentHealth().Failing() })
			delivered, stuck = delivered+status.Delivered, stuck || status.Undelivered > 0 && !works
		}
	}
	return delivered, stuck
}

// finishSinks gives the last uploads and conversions all the time that they need, which a
// stop would not.
func (e *Engine) finishSinks(sinks []*sinkRunner) {
	for _, r := range sinks {
		r.askToFinish()
	}
	for _, r := range sinks {
		for !e.isStopping() && !r.await(time.Now().Add(surveyInterval)) {
			if e.outlastsPatience(r.outage()) {
				break
			}
		}
	}
}

// leftUndone says what a run with Once did not finish.
func leftUndone(all *parts) (err error) {
	for _, r := range all.sources {
		if last := r.currentHealth().LastError; last != nil {
			err = errors.Join(err, fmt.Errorf("source %s: %w", r.node.Name, last))
		}
	}
	for _, c := range all.channels {
		for _, queue := range c.queues() {
			if status := queue.Status(); status.Undelivered > 0 {
				err = errors.Join(err, fmt.Errorf("channel %s has %d undelivered events: %s", c.node.Name, status.Undelivered, all.obstacle(queue)))
			} else if status.Damaged > 0 {
				err = errors.Join(err, fmt.Errorf("channel %s had %d damaged events", c.node.Name, status.Damaged))
			}
		}
	}
	for _, r := range all.sinks {
		if !r.finished.Load() && err == nil {
			err = fmt.Errorf("sink %s did not finish its work: %w", r.node.Name, cmp.Or(r.currentHealth().LastError, context.DeadlineExceeded))
		}
	}
	return err
}
