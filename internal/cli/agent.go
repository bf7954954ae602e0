package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/agent"
	"github.com/millrace-dev/millrace/internal/logging"
	"github.com/millrace-dev/millrace/internal/monitor"
	"github.com/millrace-dev/millrace/internal/tuning"
)

type agentFlags struct {
	configFlags
	options          agent.Options
	noReload, dryRun bool
}

func (a *app) agentCommand() *cobra.Command {
	var f agentFlags
	cmd := &cobra.Command{
		Use:     "agent -f FILE [-n AGENT]",
		Aliases: []string{"node"},
		Short:   "Run an agent",
		Long: "Agent runs a flow until it gets SIGTERM or SIGINT. It reloads its configuration when that\n" +
			"changes, and on SIGHUP. It takes flume-ng's flags; those for the JVM, such as -Xmx, are ignored.",
		RunE: func(cmd *cobra.Command, stray []string) error {
			if f.dryRun {
				return a.check(cmd, &f.configFlags, connectFlags{})
			}
			return a.runAgent(cmd, &f, stray)
		},
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Once, "once", false, "deliver what the file and command sources have now, print a summary and exit")
	flags.StringVar(&f.options.StateDir, "state-dir", "", "the agent's own `folder` for recovery and dead letters (default: in the user's state directory)")
	f.options.StopTimeout = agent.DefaultStopTimeout
	flags.Var((*seconds)(&f.options.StopTimeout), "stop-timeout", "how long sinks may drain at a stop; the rest is kept for the next start")
	flags.BoolVar(&f.noReload, "no-reload-conf", false, "do not reload when the configuration changes")
	flags.VarP((*seconds)(&f.options.PollInterval), "poll-interval", "i", "the time between looks for a change (default: 1s for a file, 5m for http)")
	flags.StringVarP(&f.options.BackupDir, "backup-directory", "b", "", "a `folder` for a copy of the configuration, used if that cannot be read at a start")
	flags.BoolVarP(&f.dryRun, "dryrun", "d", false, "check the configuration and exit")
	return cmd
}

func (a *app) runAgent(cmd *cobra.Command, f *agentFlags, stray []string) (err error) {
	options := &f.options
	if options.Process, err = a.prepare(cmd, false); err != nil {
		return err
	}
	if options.Config, err = f.origins(cmd, options.Process); err != nil {
		return err
	}
	console := newConsole(os.Stderr)
	logSettings, warning := logging.ReadSettings(options.Process.Properties)
	logSettings = a.manager.logTo(logSettings)
	if options.Log, err = logSettings.Open(console); err != nil {
		return err
	}
	log := options.Log
	slog.SetDefault(log) // Libraries then write the same kind of line.
	if warning != nil {
		log.Warn(warning.Error())
	}
	if len(stray) > 0 {
		log.Warn(fmt.Sprintf("ignoring %s of the command line that no flag takes, as Flume does; look for a stray space", counted(len(stray), "word")))
	}
	options.Name, options.Components, options.Watch = f.name, a.extra, !f.noReload

	if err = a.supervise(cmd.Context(), *options, console); err == nil {
		return nil
	}
	for line := range strings.Lines(err.Error()) {
		log.Error(strings.TrimSpace(line))
	}
	if logSettings.Console {
		return errReported
	}
	return err
}

// supervise runs an agent until ctx ends, a signal stops it, or it is done.
func (a *app) supervise(ctx context.Context, options agent.Options, console *console) error {
	ctx, restoreSignals := a.manager.untilStop(ctx)
	defer restoreSignals()
	hangups := make(chan os.Signal, 1)
	// Under nohup, a logout must not bring in a file that --no-reload-conf keeps out.
	if options.Watch || !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangups, syscall.SIGHUP)
	}
	// The flow outlives whatever reads its log.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	tuning.Apply()
	var warnings monitor.Warnings
	options.Log = warnings.Tee(options.Log)
	began := time.Now()
	running, err := agent.Start(ctx, options)
	if errors.Is(err, context.Canceled) {
		if options.Once {
			return errors.New("stopped before all was read")
		}
		options.Log.Info("agent stopped before it had started; the next start goes on where this one was")
		return nil
	} else if err != nil {
		return err
	}
	watcher := monitor.Start(running, monitor.Options{Properties: options.Process.Properties, Version: version(), Log: options.Log, Warnings: &warnings})
	defer watcher.Close()
	if err := a.manager.started(); err != nil {
		options.Log.Warn("cannot tell the service manager that the agent has started", "error", err)
	}
	go tuning.Shrink(ctx, func() int64 { return eventsMoved(running.Counts()) })
	if options.Once {
		awaitDone(ctx, running, console)
		restoreSignals()
		err := running.Stop()
		printSummary(os.Stdout, running.Status(), time.Since(began), running.StateDir(), err != nil)
		return err
	}
	go func() {
		for range hangups {
			_ = running.Reload() // It logs the outcome.
		}
	}()
	<-ctx.Done()
	restoreSignals() // A second signal ends the process at once, which is as safe as kill -9.
	watcher.Stopping()
	options.Log.Info("agent stopping")
	if err := running.Stop(); err != nil {
		return err
	}
	options.Log.Info("agent stopped")
	return nil
}

// seconds is a flag's duration, in which a bare number counts seconds, as in Flume.
type seconds time.Duration

func (s *seconds) Type() string { return "seconds" }

func (s *seconds) String() string {
	if *s == 0 {
		return ""
	}
	return time.Duration(*s).String()
}

func (s *seconds) Set(text string) error {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("write a number of seconds, or a time such as 500ms or 2m")
	}
	*s = seconds(d)
	return nil
}

func eventsMoved(counts agent.Status) (events int64) {
	for _, source := range counts.Sources {
		events += source.Received
	}
	for _, sink := range counts.Sinks {
		events += sink.Delivered
	}
	return events
}
