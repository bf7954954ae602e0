package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/internal/monitor"
)

type tapFlags struct {
	runningFlags
	rate, limit   int
	headers, json bool
}

func (a *app) tapCommand() *cobra.Command {
	var f tapFlags
	cmd := &cobra.Command{
		Use:   "tap COMPONENT",
		Short: "Show a sample of the events that pass a component",
		Long: "Tap shows the events that leave a source after its interceptors, enter a channel or are\n" +
			"given to a sink. It takes nothing from the flow and never holds it up. Control characters\n" +
			"are shown as escapes, and a body is cut at 4 KiB.",
		Example: "  millrace tap r1\n  millrace tap sink:k1 --headers --limit 5",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("one component is needed; write %s NAME, with a name that the status command shows", cmd.CommandPath())
			}
			return f.tap(cmd, args[0])
		},
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.rate, "rate", monitor.DefaultTapRate, "the most `events` to show in a second")
	flags.IntVar(&f.limit, "limit", 0, "exit after this many `events` (default: at Ctrl-C)")
	flags.BoolVar(&f.headers, "headers", false, "show each event's headers")
	flags.BoolVar(&f.json, "json", false, "print a line of JSON for each event")
	return cmd
}

func (f *tapFlags) tap(cmd *cobra.Command, component string) error {
	running, err := f.one(cmd.Context())
	if err != nil {
		return err
	}
	shown, greeted := 0, false
	return running.Tap(cmd.Context(), component, f.rate, func(line monitor.TapLine) bool {
		switch {
		case !greeted:
			greeted = true
			printLines(cmd.ErrOrStderr(), fmt.Sprintf("-- tapping %s of agent %s, up to %s a second", component, running.report.Agent, counted(f.rate, "event")))
		case line.Skipped > 0:
			printLines(cmd.ErrOrStderr(), "-- "+humanize.Comma(line.Skipped)+" more not shown")
		case line.Event != nil:
			f.print(cmd.OutOrStdout(), line.Event)
			shown++
		}
		return f.limit <= 0 || shown < f.limit
	})
}

func (f *tapFlags) print(to io.Writer, e *monitor.Event) {
	if f.json {
		line, _ := json.Marshal(e) // It holds only strings and a number.
		printLines(to, string(line))
		return
	}
	text := e.Body
	if e.Cut > 0 {
		text += fmt.Sprintf("... (%s more)", counted(e.Cut, "byte"))
	}
	if f.headers {
		for _, key := range slices.Sorted(maps.Keys(e.Headers)) {
			text += "\n    " + key + " = " + e.Headers[key]
		}
	}
	printLines(to, text+"\n")
}
