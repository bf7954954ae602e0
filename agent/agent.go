// Package agent runs a Flume configuration inside a Go program:
//
//	running, err := agent.Start(ctx, agent.Options{Config: []agent.Origin{agent.File("agent.conf")}})
//	if err != nil {
//		return err
//	}
//	<-ctx.Done()
//	return running.Stop()
package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/builtin"
	"github.com/millrace-dev/millrace/internal/config"
	"github.com/millrace-dev/millrace/internal/config/origin"
	"github.com/millrace-dev/millrace/internal/engine"
)

// DefaultStopTimeout is how long Stop lets the sinks drain, unless Options say otherwise.
const DefaultStopTimeout = 10 * time.Second

type (
	// Origin is where one file of a configuration comes from. It serves one agent.
	Origin = origin.Origin
	// ConfigError lists all that keeps a configuration from running.
	ConfigError = config.Error
	// Setting is a key in effect, with any secret in its value hidden.
	Setting = config.Setting
	// Status is a snapshot of every component's counters.
	Status = engine.Status
)

// File is a configuration in a local file.
func File(path string) Origin { return origin.File(path) }

// Text is a configuration that the program holds. The name stands in messages.
func Text(name, text string) Origin { return origin.Text(name, text) }

// URI is a configuration at an http, https or file URI, which may hold a user and password.
func URI(uri *url.URL) (Origin, error) { return origin.URI(uri, component.Process{}) }

// ZooKeeper is a configuration in a node, such as /flume/a1, of the ensemble host:port,host:port.
func ZooKeeper(ensemble, node string) Origin { return origin.ZooKeeper(ensemble, node) }

// Options say what to run. Only Config is required.
type Options struct {
	// Config is read in order, and later keys win.
	Config []Origin
	// Name chooses the agent, if the configuration has several.
	Name string
	// Components are the program's own, beside the built-in ones.
	Components component.Registry
	Process    component.Process

	// StateDir holds what a memory channel needs to recover, and dead letters. It defaults
	// to DefaultStateDir.
	StateDir string
	// BackupDir keeps a copy of the last configuration that ran, for a start at which
	// Config cannot be read.
	BackupDir string

	// Once makes the agent read what its file and command sources have, and then be Done.
	Once bool
	// Watch reloads the configuration when it changes. PollInterval replaces each origin's
	// own time between looks.
	Watch        bool
	PollInterval time.Duration
	StopTimeout  time.Duration
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// Agent is a running flow. Its methods are safe for concurrent use.
type Agent struct {
	options Options
	engine  *engine.Engine
	current atomic.Pointer[config.Config]

	// running ends with Stop, and cuts short a reload that waits for a server.
	running context.Context
	cancel  context.CancelFunc
	watcher sync.WaitGroup
	stop    func() error

	// mu makes reloads take turns. tried is what the last one read, whether or not it ran.
	mu    sync.Mutex
	tried []config.File
}

// Start reads the configuration and returns when every component is open. If it fails,
// nothing runs; a wrong configuration gives a *ConfigError. ctx bounds the start only.
func Start(ctx context.Context, options Options) (*Agent, error) {
	if len(options.Config) == 0 {
		return nil, errors.New("the agent's Options have no Config")
	}
	options.Log = cmp.Or(options.Log, slog.Default())
	options.StopTimeout = cmp.Or(options.StopTimeout, DefaultStopTimeout)
	a := &Agent{options: options}
	if err := a.start(ctx); err != nil {
		a.closeOrigins()
		return nil, err
	}
	a.running, a.cancel = context.WithCancel(context.Background())
	a.stop = sync.OnceValue(a.shutDown)
	if options.Watch && !options.Once {
		a.watcher.Go(a.watch)
	}
	options.Log.Info("agent started", "name", a.Name(), "state", a.options.StateDir)
	return a, nil
}

func (a *Agent) start(ctx context.Context) (err error) {
	if a.tried, err = a.readOrRestore(ctx); err != nil {
		return err
	}
	loaded, err := a.load(ctx, a.tried)
	if err != nil {
		return err
	}
	o := &a.options
	if o.StateDir == "" {
		if o.StateDir, err = DefaultStateDir(loaded.Flow.Agent, o.Config); err != nil {
			return err
		}
	}
	a.engine, err = engine.StartContext(ctx, loaded.Flow, engine.Options{
		StateDir: o.StateDir, Once: o.Once, StopTimeout: o.StopTimeout, Log: o.Log,
	})
	if err != nil {
		return err
	}
	a.current.Store(loaded)
	a.backUp(a.tried)
	return nil
}

// load checks a configuration and logs its warnings.
func (a *Agent) load(ctx context.Context, files []config.File) (*config.Config, error) {
	name := a.options.Name
	if a.current.Load() != nil {
		name = a.Name()
	}
	loaded := config.Load(ctx, files, config.Options{
		Agent: name, Registry: builtin.Registry().With(a.options.Components), Process: a.options.Process,
	})
	for _, problem := range loaded.Problems {
		if problem.Severity == component.Warning {
			a.options.Log.Warn(problem.String())
		}
	}
	return loaded, loaded.Err()
}

// Name returns the agent's name in the configuration.
func (a *Agent) Name() string { return a.current.Load().Flow.Agent }

// StateDir returns the state folder in use.
func (a *Agent) StateDir() string { return a.options.StateDir }

// Settings returns the configuration that is running. It may be shown: secrets are hidden.
func (a *Agent) Settings() []Setting { return slices.Clone(a.current.Load().Settings) }

// Status returns the present counters.
func (a *Agent) Status() Status { return a.engine.Status() }

// Done is closed when an agent that runs Once has finished. Stop must still be called.
func (a *Agent) Done() <-chan struct{} { return a.engine.Done() }

// Stop halts the sources, lets the sinks drain for StopTimeout, and saves the rest for the
// next start. After Once it fails if anything was left undelivered.
func (a *Agent) Stop() error { return a.stop() }

func (a *Agent) shutDown() error {
	a.cancel()
	a.watcher.Wait()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closeOrigins()
	return a.engine.Stop()
}

func (a *Agent) closeOrigins() {
	for _, from := range a.options.Config {
		from.Close()
	}
}
