package engine

import (
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
)

const (
	// commitWeight is the size of a lease that forces a commit. A sink holds two at most:
	// one that it is writing, and one that is being committed.
	commitWeight = 12 << 20
	// A Spreader's lease has weightPerPlace for each place, up to spreadWeight.
	weightPerPlace, spreadWeight = 32 << 10, 32 << 20
	// busyWeight is the size of a lease from which a Spreader counts as busy.
	busyWeight = 512 << 10
	// A sink that can undo its work commits seldom, since a crash then repeats nothing.
	recovererInterval = time.Second
	commitInterval    = 100 * time.Millisecond
)

// crowd is a runner's part in the count of an engine's busy Spreaders.
type crowd struct {
	size   *atomic.Int64
	joined bool
}

func (c *crowd) set(busy bool) {
	if busy && !c.joined {
		c.size.Add(1)
	} else if !busy && c.joined {
		c.size.Add(-1)
	}
	c.joined = busy
}

func (r *sinkRunner) leaseIsFull() bool {
	return r.lease.Events > 0 && (r.probation || r.lease.Weight+r.dead.Unsynced() >= r.weightLimit())
}

func (r *sinkRunner) weightLimit() int64 {
	if spreader, ok := r.sink.(component.Spreader); ok {
		return min(max(int64(spreader.Spread())*weightPerPlace, commitWeight), spreadWeight)
	}
	return commitWeight
}

// hasItsShare has busy Spreaders divide one window among them, so that memory does not grow
// with their number. It only starts a commit sooner, so none of them waits for another.
func (r *sinkRunner) hasItsShare() bool {
	_, spreads := r.sink.(component.Spreader)
	busy := spreads && (r.lease.Weight >= busyWeight || r.flight != nil && r.flight.lease.Weight >= busyWeight)
	r.crowd.set(busy)
	return busy && r.lease.Weight >= max(r.weightLimit()/r.crowd.size.Load(), busyWeight)
}

// commitDue returns when the next commit should start, or the zero time.
func (r *sinkRunner) commitDue(idle bool) (due time.Time) {
	switch {
	case r.hasItsShare(), r.leaseIsFull():
		return r.leasedAt
	case r.lease.Events == 0:
	case idle && (r.hurried || r.queue.Awaited()):
		return r.leasedAt
	case r.recoverer != nil && !r.queue.Awaited():
		due = r.leasedAt.Add(recovererInterval)
	default:
		due = r.leasedAt.Add(commitInterval)
	}
	if scheduler, ok := r.sink.(component.Scheduler); ok {
		if own := scheduler.Due(); !own.IsZero() && (due.IsZero() || own.Before(due)) {
			return own
		}
	}
	return due
}
