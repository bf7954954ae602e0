package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/internal/monitor"
)

type statusFlags struct {
	runningFlags
	json, settings, web bool
	port                int
}

func (a *app) statusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whether logs are flowing, and if not, why",
		Long: "Status shows the agents that this user runs: rates, backlogs, errors and files.\n" +
			"It exits with status 1 if logs are stuck or no agent runs.",
		Example: "  millrace status\n  millrace status --web",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.web || f.port != 0 {
				return f.servePage(cmd)
			}
			return f.print(cmd)
		},
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.web, "web", false, "serve the live status page on loopback, and print its address")
	flags.IntVar(&f.port, "port", 0, "the `port` for --web (default: a free one)")
	flags.BoolVar(&f.settings, "settings", false, "also show the configuration in effect, without its secrets")
	flags.BoolVar(&f.json, "json", false, "print a line of JSON for each agent")
	return cmd
}

func (f *statusFlags) servePage(cmd *cobra.Command) error {
	running, err := f.one(cmd.Context())
	if err != nil {
		return err
	}
	return running.ServePage(cmd.Context(), f.port, func(address string) {
		printLines(cmd.OutOrStdout(), fmt.Sprintf("The page of agent %s is at this address until you press Ctrl-C:\n%s", running.report.Agent, address))
	})
}

func (f *statusFlags) print(cmd *cobra.Command) error {
	found, err := f.all(cmd.Context())
	for i, running := range found {
		if running.report.State == monitor.Stuck {
			err = errReported
		}
		if f.json {
			if err := json.NewEncoder(cmd.OutOrStdout()).Encode(running.report); err != nil {
				return err
			}
			continue
		}
		var text strings.Builder
		if i > 0 {
			text.WriteString("\n")
		}
		writeStatus(&text, running.report)
		if f.settings {
			text.WriteString("\n")
			for _, setting := range running.report.Private.Settings {
				fmt.Fprintf(&text, "%s = %s\n", setting.Key, setting.Value)
			}
		}
		printLines(cmd.OutOrStdout(), text.String())
	}
	return err
}

func writeStatus(to io.Writer, report monitor.Report) {
	fmt.Fprintf(to, "%s: %s (pid %d, up %s)\n", report.Agent, report.Headline, report.Private.PID, age(report.Uptime))
	for _, finding := range report.Findings {
		fmt.Fprintf(to, "\n! %s\n", finding.Title)
		lines := []string{finding.Effect}
		if finding.Error != nil {
			lines = []string{finding.Error.Meaning, finding.Error.Text, finding.Effect}
		}
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(to, "  %s\n", line)
			}
		}
	}
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCOMPONENT\tTYPE\tSTATE\tEVENTS/S\tEVENTS\tDETAILS")
	for _, c := range report.Components {
		fmt.Fprintf(table, "%s %s\t%s\t%s\t%s\t%s\t%s\n", c.Kind, c.Name, c.Type, c.State, perSecond(c.Rate), humanize.Comma(c.Events), details(c))
	}
	header := "\nCOMPONENT\tSIZE\tBEHIND\tFILE\n"
	for _, c := range report.Components {
		for _, file := range c.Files {
			fmt.Fprintf(table, "%s%s %s\t%s\t%s\t%s\n", header, c.Kind, c.Name, humanize.IBytes(uint64(file.Size)), humanize.IBytes(uint64(file.Behind)), file.Path)
			header = ""
		}
		if more := c.FileCount - len(c.Files); more > 0 {
			fmt.Fprintf(table, "%s %s\t\t\tand %s more\n", c.Kind, c.Name, humanize.Comma(int64(more)))
		}
	}
	table.Flush()
	if warnings := report.Private.Warnings; len(warnings) > 0 {
		fmt.Fprintf(to, "\nRECENT WARNINGS\n%s\n", strings.Join(warnings[:min(len(warnings), 5)], "\n"))
	}
}

func details(c monitor.Component) string {
	var text string
	switch {
	case c.Queue != nil:
		text = fmt.Sprintf("%.0f%% full, %s undelivered", 100*c.Queue.Fill, humanize.Comma(c.Queue.Backlog))
		if c.Queue.Oldest >= 1 {
			text += ", the oldest for " + age(c.Queue.Oldest)
		}
	case c.Kind == "sink":
		text = "from " + strings.Join(c.Channels, ", ")
	default:
		text = "to " + strings.Join(c.Channels, ", ")
		if c.BytesBehind > 0 {
			text += ", " + humanize.IBytes(uint64(c.BytesBehind)) + " behind"
		}
	}
	if c.Errors > 0 && c.LastError != nil {
		text += fmt.Sprintf(", %s, the last %s ago", counted(c.Errors, "error"), age(c.LastError.Age))
	}
	return text
}

func perSecond(rate float64) string {
	if rate < 10 {
		return fmt.Sprint(rate)
	}
	return humanize.Comma(int64(rate + 0.5))
}

func age(seconds float64) string { return monitor.Age(time.Duration(seconds) * time.Second) }
