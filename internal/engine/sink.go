package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/ledger"
	"github.com/millrace-dev/millrace/internal/plan"
	"github.com/millrace-dev/millrace/internal/wake"
)

// sinkRunner feeds one sink from its channel.
type sinkRunner struct {
	runner
	sink     component.Sink
	id       ledger.SinkID
	stateDir string
	channel  *channelNode
	queue    *channel.Channel
	group    *failover // nil unless the sink is in such a group
	rank     int

	// hurry asks for a commit as soon as the channel is empty, nudge only for a new look.
	hurry, nudge wake.Signal
	committed    wake.Signal // the engine's
	finish       chan struct{}
	askToFinish  func() // closes finish

	attempted, delivered, batches atomic.Int64
	finished                      atomic.Bool

	// The rest belongs to the runner's goroutine.
	recoverer component.Recoverer
	lease     *channel.Lease
	leasedAt  time.Time
	flight    *flight
	crowd     crowd
	// deliveredAtReset is where a Salvager's count starts.
	deliveredAtReset int64
	// A sink on probation has failed, and gets one batch at a time until it succeeds.
	probation, hurried, unflushed, keeping bool
}

func (e *Engine) newSink(kind string, node plan.Node, sink component.Sink, c *channelNode, queue *channel.Channel) *sinkRunner {
	r := &sinkRunner{
		sink: sink, id: ledger.SinkID{Name: node.Name, Type: node.Type}, stateDir: e.stateDir("sinks", node.Name),
		committed: e.committed, channel: c, queue: queue, hurry: wake.New(), nudge: wake.New(), finish: make(chan struct{}), lease: new(channel.Lease),
	}
	r.askToFinish = sync.OnceFunc(func() { close(r.finish) })
	r.init(e, kind, node, "deliver")
	r.progress, r.crowd.size = queue.Ledger(), &e.busySpreaders
	r.recoverer, _ = sink.(component.Recoverer)
	return r
}

func (r *sinkRunner) open() error {
	var err error
	if r.recoverer != nil {
		err = stateError(r.queue.Ledger().Create())
	}
	if err == nil {
		err = r.sink.Open(component.SinkEnv{Env: r.env(), Notebook: notebook{r}, StateDir: r.stateDir, Origin: r.queue.Origin})
	}
	if err != nil {
		r.endLife()
		return err
	}
	files, _ := r.sink.(component.FileReporter)
	r.setFiles(files)
	return nil
}

func (r *sinkRunner) close() {
	r.setFiles(nil)
	if err := r.sink.Close(); err != nil {
		r.log.Warn("the sink did not close cleanly", "error", err)
	}
	r.endLife()
	r.dead.Close()
}

func (r *sinkRunner) run() {
	defer close(r.exited)
	defer r.close()
	for {
		// An attempt that begins after the order to finish is the last.
		last := wake.Closed(r.finish)
		err := r.deliver()
		if err == nil {
			r.finished.Store(true)
			return
		}
		r.fail(err)
		if last || r.life.Err() != nil {
			r.log.Warn("stopped while failing; the next start finishes its work", "error", err)
			return
		}
		select {
		case <-time.After(r.retry.Failed(err)):
		case <-r.finish:
		}
	}
}

// deliver works until the sink fails or has finished.
func (r *sinkRunner) deliver() error {
	if err := r.recover(); err != nil {
		return err
	}
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	defer r.crowd.set(false)
	for !wake.Closed(r.finish) {
		if r.flight != nil && wake.Closed(r.flight.done) {
			if err := r.land(); err != nil {
				return err
			}
		}
		busy, err := r.writeNext()
		if err != nil {
			return err
		}
		due := r.commitDue(!busy)
		switch {
		case r.flight == nil && !due.IsZero() && !time.Now().Before(due):
			if err := r.commit(false); err != nil {
				return err
			}
		case !busy:
			r.wait(timer, due)
		}
	}
	r.queue.Wake()
	return r.commitFinally()
}

func (r *sinkRunner) mayTake() bool {
	return !r.leaseIsFull() && (r.flight == nil || !r.probation && !r.flight.alone) && r.group.mayTake(r.rank)
}

// writeNext gives the sink a batch. If there is none, it has the sink pass on what it has.
func (r *sinkRunner) writeNext() (busy bool, err error) {
	var b *event.Batch
	if r.mayTake() {
		if r.lease.Events == 0 {
			r.leasedAt = time.Now()
		}
		if b, err = r.queue.Take(r.lease); err != nil {
			return false, err
		}
	}
	if b == nil {
		if flusher, ok := r.sink.(component.Flusher); ok && r.unflushed {
			r.unflushed = false
			return false, flusher.Flush(r.life)
		}
		return false, nil
	}
	defer b.Release()
	if err := r.protectOnlyCopy(); err != nil {
		return false, err
	}
	r.attempted.Add(int64(b.Len()))
	r.batches.Add(1)
	r.show("sink", b, nil)
	r.unflushed = true
	return true, r.sink.Write(r.life, b)
}

func (r *sinkRunner) wait(timer *time.Timer, due time.Time) {
	var ready, landed <-chan struct{}
	var timeout <-chan time.Time
	if r.mayTake() {
		ready = r.queue.Ready()
	}
	if r.flight != nil {
		landed = r.flight.done
	} else if !due.IsZero() {
		timer.Reset(time.Until(due))
		timeout = timer.C
	}
	select {
	case <-ready:
		if !r.mayTake() || r.flight != nil && wake.Closed(r.flight.done) {
			r.queue.Wake() // this sink may not get to take it
		}
	case <-r.hurry:
		r.hurried = true
	case <-landed:
	case <-timeout:
	case <-r.nudge:
	case <-r.finish:
	}
}
