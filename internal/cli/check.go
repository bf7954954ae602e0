package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/config"
	"github.com/millrace-dev/millrace/internal/logging"
)

func (a *app) checkCommand() *cobra.Command {
	var flags configFlags
	var trying connectFlags
	cmd := &cobra.Command{
		Use:   "check -f FILE [-n AGENT]",
		Short: "Report every problem of a configuration",
		Long: "Check reports every problem of a configuration, with its file, line, cause and cure.\n" +
			"Without --connect it runs nothing, writes nothing and connects to nothing that is named there.\n" +
			"Without -n it checks every agent. It exits with status 0 unless there is an error.",
		RunE: func(cmd *cobra.Command, files []string) error {
			flags.files = append(flags.files, files...)
			return a.check(cmd, &flags, trying)
		},
	}
	flags.addTo(cmd)
	trying.addTo(cmd)
	return cmd
}

func (a *app) check(cmd *cobra.Command, flags *configFlags, trying connectFlags) error {
	r, err := a.read(cmd, flags, true)
	if err == nil {
		err = reportProblems(cmd, r.files, r.options)
	}
	if err != nil || !trying.connect {
		return err
	}
	return connect(cmd, r, trying.stateDir)
}

func reportProblems(cmd *cobra.Command, files []config.File, options config.Options) (err error) {
	agents := config.Agents(files)
	if options.Agent != "" || len(agents) == 0 {
		agents = []string{options.Agent}
	}
	// A line that belongs to no agent is found with each of them.
	type place struct {
		component.Position
		key string
	}
	foundWith := map[place]string{}
	for _, options.Agent = range agents {
		loaded := config.Load(cmd.Context(), files, options)
		for _, problem := range loaded.Problems {
			at := place{problem.Position, problem.Key}
			if first, found := foundWith[at]; !found || first == options.Agent {
				foundWith[at] = options.Agent
				fmt.Fprintln(cmd.OutOrStdout(), logging.Escape(problem.String()))
			}
		}
		printVerdict(cmd.OutOrStdout(), loaded)
		if loaded.Err() != nil {
			err = errReported
		}
	}
	return err
}

func printVerdict(to io.Writer, loaded *config.Config) {
	count := map[component.Severity]int{}
	for _, problem := range loaded.Problems {
		count[problem.Severity]++
	}
	flow, warnings := loaded.Flow, counted(count[component.Warning], "warning")
	switch {
	case flow.Agent == "":
	case count[component.Error] > 0:
		printLines(to, fmt.Sprintf("agent %s cannot run: %s, %s", flow.Agent, counted(count[component.Error], "error"), warnings))
	default:
		printLines(to, fmt.Sprintf("agent %s can run: %s, %s, %s; %s", flow.Agent,
			counted(len(flow.Sources), "source"), counted(len(flow.Channels), "channel"), counted(len(flow.Sinks), "sink"), warnings))
	}
}
