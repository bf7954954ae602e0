package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/agent"
	"github.com/millrace-dev/millrace/internal/deadletter"
	"github.com/millrace-dev/millrace/internal/logging"
	"github.com/millrace-dev/millrace/internal/plan"
	"github.com/millrace-dev/millrace/internal/replay"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// letterFlags choose an agent's dead letters.
type letterFlags struct {
	stateFlags
	sources, sinks []string
}

func (f *letterFlags) addTo(cmd *cobra.Command) {
	f.stateFlags.addTo(cmd)
	cmd.Flags().StringSliceVar(&f.sources, "source", nil, "only the letters of these `sources`")
	cmd.Flags().StringSliceVar(&f.sinks, "sink", nil, "only the letters of these `sinks`")
}

func (f *letterFlags) wants(origin deadletter.Origin) bool {
	return len(f.sources)+len(f.sinks) == 0 ||
		origin.Kind == "source" && slices.Contains(f.sources, origin.Name) || origin.Kind == "sink" && slices.Contains(f.sinks, origin.Name)
}

func (f *letterFlags) sayNone(cmd *cobra.Command) {
	which := ""
	if len(f.sources)+len(f.sinks) > 0 {
		which = " of those components"
	}
	printLines(cmd.ErrOrStderr(), fmt.Sprintf("There are no dead letters%s under %s.", which, f.stateDir))
}

func (a *app) deadLetterCommand() *cobra.Command {
	return commandGroup("deadletter", "Show and replay the events that could not be handled", a.listCommand(), a.replayCommand())
}

func (a *app) listCommand() *cobra.Command {
	var f letterFlags
	var printer eventPrinter
	cmd := &cobra.Command{
		Use:   "list {-f FILE [-n AGENT] | --state-dir DIR}",
		Short: "Print each dead letter with its time, origin and reason",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.stateDir == "" {
				if _, err := a.loadState(cmd, &f.stateFlags); err != nil {
					return err
				}
			}
			printer.start(cmd)
			err := listLetters(&f, &printer)
			if errors.Is(err, errEnough) {
				err = nil
			}
			if err == nil && printer.printed == 0 {
				f.sayNone(cmd)
			}
			return errors.Join(err, printer.out.Flush())
		},
	}
	f.addTo(cmd)
	printer.addTo(cmd)
	return cmd
}

func listLetters(f *letterFlags, printer *eventPrinter) error {
	paths, failure := deadletter.Paths(vfs.OS, f.stateDir)
	for _, path := range paths {
		file, err := deadletter.Load(vfs.OS, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // a replay has just taken it
		} else if err != nil {
			return err
		}
		before := printer.printed
		for letter, err := range file.Letters() {
			switch {
			case err != nil:
				printLines(printer.remarks, "error: "+err.Error())
				err, failure = nil, errReported
			case !f.wants(letter.Origin):
			case printer.json:
				err = printer.printJSON(letter)
			default:
				prefix := fmt.Sprintf("%s %s %s: %s: ", letter.Time.Format(time.RFC3339), letter.Kind, letter.Name, letter.Reason)
				err = printer.printText(prefix, letter.Headers, letter.Body)
			}
			if err != nil {
				return err
			}
		}
		if deadletter.IsClaimed(path) && printer.printed > before {
			printLines(printer.remarks, "warning: the replay of "+path+" is not finished; the next one skips what it has delivered")
		}
	}
	return failure
}

func (a *app) replayCommand() *cobra.Command {
	var f letterFlags
	options := replay.Options{Disk: vfs.OS, Wanted: f.wants, Patience: agent.DefaultStopTimeout}
	cmd := &cobra.Command{
		Use:   "replay -f FILE [-n AGENT]",
		Short: "Take dead letters back to where they failed",
		Long: "Replay gives a sink's letters to that sink alone, and takes a source's through its interceptors and\n" +
			"selector to the sinks of its channels. The agent may be running. Letters are removed once they are\n" +
			"delivered; those that fail again become new letters. It exits with status 0 if none is left.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Flow, err = a.loadState(cmd, &f.stateFlags); err != nil {
				return err
			}
			if err := checkInterceptorNames(options.Flow, options.SkipInterceptors); err != nil {
				return err
			}
			// Not the agent's own settings, which may name the file that it logs to.
			options.Log = slog.New(logging.NewHandler(cmd.ErrOrStderr(), slog.LevelWarn))
			options.StateDir = f.stateDir
			return replayLetters(cmd, &f, options)
		},
	}
	f.addTo(cmd)
	cmd.Flags().StringSliceVar(&options.SkipInterceptors, "skip-interceptors", nil, "the `names` of interceptors that a source's letters must not pass twice")
	cmd.Flags().Var((*seconds)(&options.Patience), "stop-timeout", "how long to bear with a failing sink")
	return cmd
}

func checkInterceptorNames(flow plan.Flow, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(flow.Sources, func(s plan.Source) bool {
			return slices.ContainsFunc(s.Interceptors, func(i plan.Interceptor) bool { return i.Name == name })
		}) {
			return fmt.Errorf("--skip-interceptors names %s, which no source of agent %s has", name, flow.Agent)
		}
	}
	return nil
}

func replayLetters(cmd *cobra.Command, f *letterFlags, options replay.Options) error {
	ctx, restoreSignals := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	results, err := replay.Run(ctx, options)
	if len(results) == 0 && err == nil {
		f.sayNone(cmd)
	}
	complete := true
	for _, r := range results {
		if complete = complete && r.Err == nil && r.FailedAgain == 0; r.Err != nil {
			printLines(cmd.ErrOrStderr(), fmt.Sprintf("error: the replay for %s %s is not finished, and no letter is lost: %v", r.Kind, r.Name, r.Err))
			continue
		}
		printLines(cmd.OutOrStdout(), fmt.Sprintf("%s %s: %s replayed%s", r.Kind, r.Name, humanize.Comma(r.Read), note(r.FailedAgain, "failed again")))
	}
	if err == nil && !complete {
		return errReported
	}
	return err
}
