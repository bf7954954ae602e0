// Package engine runs a flow. It joins sources, channels and sinks, and holds all that
// they have in common: retrying, committing, dead letters, reloading and stopping.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/plan"
	"github.com/millrace-dev/millrace/internal/vfs"
	"github.com/millrace-dev/millrace/internal/wake"
)

const defaultStopTimeout = 10 * time.Second

// Options are what a configuration does not say.
type Options struct {
	// StateDir holds the ledgers of memory channels, and dead letters.
	StateDir string
	// LettersDir is another agent's StateDir, to get the dead letters in place of this one.
	LettersDir string
	// Once makes the engine deliver what its sources have now, and then be Done.
	Once bool
	// StopTimeout bounds a stop, and how long Once bears with a failing sink.
	StopTimeout time.Duration
	Log         *slog.Logger
	// Disk is vfs.OS unless it is set.
	Disk vfs.FS
}

// Engine is a running flow. It is safe for concurrent use.
type Engine struct {
	options  Options
	running  atomic.Pointer[parts]
	done     chan struct{}
	stopping chan struct{}
	watching sync.WaitGroup
	taps     taps
	// committed is sent when a sink has confirmed events.
	committed wake.Signal
	// busySpreaders is how many sinks share a commit window.
	busySpreaders atomic.Int64

	// changing is held by a reload or a stop, and guards what follows.
	changing sync.Mutex
	flow     plan.Flow
	// tableDirs are the tables of streams that this process has had open.
	tableDirs          map[string]bool
	started, restoring bool
	stopErr            error
}

// parts are running components. Once published, the lists do not change.
type parts struct {
	sources  []*sourceRunner
	channels []*channelNode
	sinks    []*sinkRunner
}

// Start opens every component of a flow and runs it. After an error, nothing runs.
func Start(flow plan.Flow, options Options) (*Engine, error) {
	return StartContext(context.Background(), flow, options)
}

// StartContext is Start that gives up a long import, or a wait for a failing disk, when ctx ends, with ctx's error.
func StartContext(ctx context.Context, flow plan.Flow, options Options) (*Engine, error) {
	if options.Disk == nil {
		options.Disk = vfs.OS
	}
	if options.Log == nil {
		options.Log = slog.Default()
	}
	if options.StopTimeout <= 0 {
		options.StopTimeout = defaultStopTimeout
	}
	e := &Engine{
		options: options, flow: flow, tableDirs: map[string]bool{},
		done: make(chan struct{}), stopping: make(chan struct{}), committed: wake.New(),
	}
	e.running.Store(new(parts))
	if err := e.apply(ctx, flow); err != nil {
		return nil, err
	}
	e.started = true
	e.watching.Go(e.watchForJams)
	if options.Once {
		e.watching.Go(e.watchForEnd)
	}
	return e, nil
}

// Reload restarts what differs in flow and leaves the rest running. If a component
// cannot be opened, it goes back to the flow that ran before.
func (e *Engine) Reload(flow plan.Flow) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	if e.isStopping() {
		return errors.New("the agent has stopped")
	}
	err := e.apply(context.Background(), flow)
	if err == nil {
		e.flow = flow
		return nil
	}
	if backErr := e.apply(context.Background(), e.flow); backErr != nil {
		if !e.restoring {
			e.restoring = true
			e.watching.Go(e.restore)
		}
		return fmt.Errorf("%w; and part of the earlier flow could not be started again, which the agent keeps trying: %w", err, backErr)
	}
	return err
}

// restore starts what a failed reload has left stopped, once the disk or the port is back.
func (e *Engine) restore() {
	retry := backoff.Backoff{Log: e.options.Log, Activity: "start the whole flow"}
	for pause, restored := time.Second, false; !restored; {
		select {
		case <-time.After(pause):
		case <-e.stopping:
			return
		}
		// A stop holds the lock while it waits for this goroutine.
		if !e.changing.TryLock() {
			continue
		}
		if err := e.apply(context.Background(), e.flow); err != nil {
			pause = retry.Failed(err)
		} else {
			retry.Succeeded()
			restored, e.restoring = true, false
		}
		e.changing.Unlock()
	}
}

// Done is closed when a run with Options.Once has nothing more to do.
func (e *Engine) Done() <-chan struct{} { return e.done }

// Stop halts the sources, lets the sinks deliver until the time is nearly up, and saves
// the rest. It fails if events were lost, or if Once left any undelivered.
func (e *Engine) Stop() error {
	e.changing.Lock()
	defer e.changing.Unlock()
	if e.isStopping() {
		return e.stopErr
	}
	close(e.stopping)
	e.watching.Wait()
	all := e.running.Load()
	e.stopErr = e.stop(*all, all.sinks)
	if e.options.Once {
		e.stopErr = errors.Join(e.stopErr, leftUndone(all))
		if e.stopErr == nil && !wake.Closed(e.done) {
			e.stopErr = errors.New("stopped before all was read")
		}
	}
	return e.stopErr
}

func (e *Engine) isStopping() bool { return wake.Closed(e.stopping) }

func (e *Engine) outlastsPatience(outage *backoff.Outage) bool {
	return outage != nil && time.Since(outage.Since) >= e.options.StopTimeout
}

// ChannelDir returns the folder of a memory channel in an agent's state folder.
func ChannelDir(stateDir, name string) string {
	return (&Engine{options: Options{StateDir: stateDir}}).stateDir(channelsFolder, name)
}

// stateDir returns the folder of one component, such as ("channels", "c1").
func (e *Engine) stateDir(kind, name string) string {
	return filepath.Join(e.options.StateDir, kind, url.QueryEscape(name))
}

// openError says which component could not be opened, and where it is configured.
func openError(kind string, node plan.Node, err error) error {
	if errors.Is(err, vfs.ErrLocked) {
		err = fmt.Errorf("%w; stop that agent, or give this one folders of its own", err)
	}
	if node.Position.Line > 0 {
		return fmt.Errorf("%s:%d: %s %s: %w", node.Position.File, node.Position.Line, kind, node.Name, err)
	}
	return fmt.Errorf("%s %s: %w", kind, node.Name, err)
}

// stateError adds the cure to an error from the state folder.
func stateError(err error) error {
	if !errors.As(err, new(*fs.PathError)) || errors.Is(err, vfs.ErrLocked) || errors.As(err, new(*channel.Refusal)) {
		return err
	}
	return fmt.Errorf("cannot keep state: %w; make that folder writable, or choose another (--state-dir, or the component's own key)", err)
}
