package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/agent"
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/config"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/monitor"
	"github.com/millrace-dev/millrace/internal/probe"
)

type connectFlags struct {
	connect  bool
	stateDir string
}

func (f *connectFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.connect, "connect", false, "also try each folder, port and destination, leaving nothing behind")
	cmd.Flags().StringVar(&f.stateDir, "state-dir", "", "for --connect, the agent's state `folder` (default: in the user's state directory)")
}

// connect tries out one agent on this host, with the values that its filters give.
func connect(cmd *cobra.Command, r reading, stateDir string) (err error) {
	r.options.Static = false
	loaded := config.Load(cmd.Context(), r.files, r.options)
	if err := loaded.Err(); err != nil {
		return err
	}
	if stateDir == "" {
		if stateDir, err = agent.DefaultStateDir(loaded.Flow.Agent, r.origins); err != nil {
			return err
		}
	}
	outcomes := append(probe.Flow(cmd.Context(), loaded.Flow), probe.Outcome{Subject: "the agent", Probe: probe.Folder(stateDir, "--state-dir")})
	for _, p := range monitor.Probe(r.options.Process.Properties) {
		outcomes = append(outcomes, probe.Outcome{Subject: "monitoring", Probe: p})
	}
	_, notRunning := monitor.Connect(cmd.Context(), stateDir)
	failures := 0
	for _, outcome := range outcomes {
		line, failed := describeOutcome(outcome, notRunning == nil)
		if printLines(cmd.OutOrStdout(), loaded.Hide(line)); failed {
			failures++
		}
	}
	if failures > 0 {
		printLines(cmd.OutOrStdout(), fmt.Sprintf("agent %s lacks something here: %d of %s failed", loaded.Flow.Agent, failures, counted(len(outcomes), "probe")))
		return errReported
	}
	printLines(cmd.OutOrStdout(), fmt.Sprintf("agent %s has what it needs: %s", loaded.Flow.Agent, counted(len(outcomes), "probe")))
	return nil
}

func describeOutcome(o probe.Outcome, running bool) (line string, failed bool) {
	severity := component.Error
	switch {
	case o.Err == nil:
		return fmt.Sprintf("ok: %s can %s", o.Subject, o.Goal), false
	case running && listen.IsPortBusy(o.Err):
		return fmt.Sprintf("note: %s did not get to %s, as the agent is running", o.Subject, o.Goal), false
	case o.Tolerable:
		severity = component.Warning
	}
	cause := strings.ReplaceAll(strings.TrimPrefix(o.Err.Error(), "cannot "+o.Goal+": "), "\n", "; ")
	line = fmt.Sprintf("%s: %s cannot %s: %s", severity, o.Subject, o.Goal, cause)
	// An error that has a cure of its own gives it after a semicolon.
	if meaning := monitor.Explain(o.Err); meaning != "" && !strings.Contains(cause, ";") {
		line += ". " + meaning
	}
	return line, severity == component.Error
}
