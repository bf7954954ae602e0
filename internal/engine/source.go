package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/plan"
	"github.com/millrace-dev/millrace/internal/streams"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	checkpointInterval = time.Second
	// A source that has run this long since its last error counts as working again.
	steadyAfter = 10 * time.Second
)

// sourceRunner runs one source.
type sourceRunner struct {
	runner
	engine   *Engine
	plan     plan.Source
	source   component.Source
	channels []*channelNode
	out      *emitter
	halt     context.CancelFunc

	opened, closing chan struct{}
	checkpoints     sync.WaitGroup
}

func (e *Engine) newSource(p plan.Source, channels []*channelNode, ofStore bool) *sourceRunner {
	r := &sourceRunner{engine: e, plan: p, source: p.New(), channels: channels, opened: make(chan struct{}), closing: make(chan struct{})}
	kind := "source"
	var queues []*channel.Channel
	for _, c := range channels {
		queues = append(queues, c.in)
	}
	if r.ofStore = ofStore; ofStore {
		kind, queues[0] = "channel", channels[0].out
	}
	r.init(e, kind, p.Node, "read")
	ctx, halt := context.WithCancel(context.Background())
	r.halt, r.out = halt, newEmitter(ctx, &r.runner, p, queues)
	return r
}

// open gives up waiting for a disk that fails when ctx ends.
func (r *sourceRunner) open(ctx context.Context) error {
	detach := context.AfterFunc(ctx, r.endLife)
	err := r.source.Open(component.SourceEnv{Env: r.env(), Out: r.out, Once: r.engine.options.Once, OpenStreams: r.openStreams})
	detach()
	close(r.opened)
	r.checkpoints.Wait()
	if err != nil {
		r.endLife()
		r.closeTable()
		return cmp.Or(ctx.Err(), err)
	}
	if r.life.Err() != nil {
		r.close()
		return cmp.Or(ctx.Err(), errors.New("its positions could not be stored in time"))
	}
	files, _ := r.source.(component.FileReporter)
	r.setFiles(files)
	return nil
}

func (r *sourceRunner) openStreams(dir string) (component.Streams, error) {
	e := r.engine
	if r.out.table != nil {
		return nil, errors.New("the table of streams is already open")
	}
	chosenBySource := dir != ""
	if dir == "" && r.ofStore {
		dir = e.stateDir("readers", r.node.Name)
	} else if dir == "" {
		dir = e.stateDir("sources", r.node.Name)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	options := streams.Options{
		Disk: e.options.Disk, Dir: dir, Log: r.log, Resumed: e.tableDirs[dir], Hurry: r.hurry,
		Routing: routing(r.plan), Unrepeatable: r.out.unrepeatable(r.plan.Selector),
	}
	for i, queue := range r.out.queues {
		options.Outlets = append(options.Outlets, streams.Outlet{Channel: queue, Required: r.out.router.Required(i)})
	}
	table, err := streams.Open(r.life, options)
	if err != nil && chosenBySource {
		return nil, err // the source knows which key is the cure
	} else if err != nil {
		return nil, stateError(err)
	}
	r.out.table, r.progress, e.tableDirs[dir] = table, table, true
	// Only a start that is to run on can afford to wait for the disk.
	if e.options.Once || e.started {
		r.checkpoints.Go(r.limitOpening)
	}
	return table, nil
}

// limitOpening ends an Open that has waited for a failing disk as long as a stop may take.
func (r *sourceRunner) limitOpening() {
	for {
		select {
		case <-r.opened:
			return
		case <-time.After(surveyInterval):
		}
		outage := r.outage()
		for _, queue := range r.out.queues {
			outage = cmp.Or(outage, queue.Ledger().Outage())
		}
		if r.engine.outlastsPatience(outage) {
			r.endLife()
		}
	}
}

func routing(p plan.Source) uint64 {
	switch p.Selector.Kind {
	case plan.Replicating:
		return streams.RoutingToAll
	case plan.LoadBalancing:
		return digestOf(fmt.Sprintf("%q", p.Channels)) // it looks only at offsets
	}
	return sourceDigest(p)
}

// hurry asks for the commits that the source's safe offsets wait for.
func (r *sourceRunner) hurry() {
	for _, sink := range r.engine.running.Load().sinks {
		if sink.queue.Volatile() && slices.Contains(r.out.queues, sink.queue) {
			sink.hurry.Send()
		}
	}
}

func (r *sourceRunner) run() {
	defer close(r.exited)
	defer r.out.drainPipeline()
	r.checkpoints.Go(r.checkpoint)
	ctx := r.out.ctx
	attempt := r.runUnderWatch
	if poller, polls := r.source.(component.Poller); polls {
		attempt = r.source.Run
		poller.OnSuccess(func() {
			r.noteSuccess()
			r.retry.Succeeded()
		})
	}
	for {
		err := attempt(ctx)
		if err == nil {
			return
		}
		if r.noteFailure(err); r.engine.options.Once {
			return
		}
		if !wake.Sleep(ctx, r.retry.Failed(err)) {
			return
		}
	}
}

func (r *sourceRunner) runUnderWatch(ctx context.Context) error {
	steady := time.AfterFunc(steadyAfter, r.noteSuccess)
	err := r.source.Run(ctx)
	if !steady.Stop() {
		r.retry.Succeeded()
	}
	return err
}

// checkpoint stores the safe offsets, and dead letters that no put has flushed.
func (r *sourceRunner) checkpoint() {
	ticker := time.NewTicker(checkpointInterval)
	defer ticker.Stop()
	// Both fail only once the runner's life has ended, and close reports that.
	for r.dead.Flush(r.life) == nil && (r.out.table == nil || r.out.table.Sync() == nil) {
		select {
		case <-ticker.C:
		case <-r.closing:
			return
		}
	}
}

func (r *sourceRunner) settled() bool { return r.out.table == nil || r.out.table.Settled() }

func (r *sourceRunner) close() {
	defer r.endLife()
	r.halt()
	r.setFiles(nil)
	if err := errors.Join(r.source.Close(), r.dead.Flush(r.life)); err != nil {
		r.noteFailure(err)
		r.log.Warn("the source did not close cleanly", "error", err)
	}
	r.closeTable()
}

func (r *sourceRunner) closeTable() {
	close(r.closing)
	r.checkpoints.Wait()
	r.dead.Close()
	if table := r.out.table; table != nil {
		if err := table.Close(); err != nil {
			r.log.Warn("the last positions were not stored; the next start works them out from the ledgers", "error", err)
		}
	}
}
