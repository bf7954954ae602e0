package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/logging"
	"github.com/millrace-dev/millrace/internal/trial"
)

type trialFlags struct {
	configFlags
	source  string
	url     string
	headers []string
	limit   int
}

func (a *app) testCommand() *cobra.Command {
	var flags trialFlags
	cmd := &cobra.Command{
		Use:   "test -f FILE SAMPLE",
		Short: "Show what a configuration would do with sample lines",
		Long: "Test passes the lines of SAMPLE, or of standard input if that is -, through a source's\n" +
			"interceptors and selector. For each it shows the body, the headers, the channels and the\n" +
			"file or topic that it would reach, or what dropped it. It writes and connects to nothing.\n" +
			"A TAILDIR or spooldir source lends its charset and file headers; give others with --header.\n" +
			"For a web source SAMPLE is a saved page, and each of its items is an event.",
		Example: "  millrace test -f agent.conf /var/log/app.log\n" +
			"  echo '{\"type\":\"click\"}' | millrace test -f agent.conf --source r1 -\n" +
			"  millrace test -f crawler.conf saved.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("one sample is needed; write %s -f FILE SAMPLE, with - for standard input", cmd.CommandPath())
			}
			return a.test(cmd, &flags, args[0])
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVarP(&flags.source, "source", "s", "", "the `source`, if the agent has several")
	cmd.Flags().StringArrayVarP(&flags.headers, "header", "H", nil, "a header that the events arrive with, as `name=value`; may be repeated")
	cmd.Flags().StringVar(&flags.url, "url", "", "the `URL` that a saved page is from (default: the web source's first)")
	cmd.Flags().IntVar(&flags.limit, "limit", 20, "the most `events` to try")
	return cmd
}

func (a *app) test(cmd *cobra.Command, flags *trialFlags, name string) error {
	sample := trial.Sample{Text: cmd.InOrStdin(), URL: flags.url, Limit: flags.limit}
	if flags.limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	for _, header := range flags.headers {
		key, value, isPair := strings.Cut(header, "=")
		if !isPair {
			return fmt.Errorf("--header %s has no value; write it as name=value", header)
		}
		sample.Headers = append(sample.Headers, event.Header{Key: key, Value: value})
	}
	loaded, err := a.load(cmd, &flags.configFlags)
	if err != nil {
		return err
	}
	for _, problem := range loaded.Problems {
		if problem.Severity == component.Warning {
			printLines(cmd.ErrOrStderr(), problem.String())
		}
	}
	if sample.Path, err = filepath.Abs(name); err != nil {
		return err
	}
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return fmt.Errorf("cannot read the sample: %w", err)
		}
		defer file.Close()
		sample.Text = file
	}
	report, err := trial.Run(cmd.Context(), loaded.Flow, flags.source, sample, slog.New(logging.NewHandler(cmd.ErrOrStderr(), slog.LevelInfo)))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	printReport(out, report)
	return out.Flush()
}

func printReport(to io.Writer, report trial.Report) {
	var passed, dropped, dead int
	for _, outcome := range report.Outcomes {
		title := fmt.Sprint("event ", outcome.Number)
		if outcome.Number == 0 {
			title = "added event"
		}
		switch {
		case outcome.DeadLetter != nil:
			title += fmt.Sprintf(": sent to dead letters by %s: %v", outcome.StoppedBy, outcome.DeadLetter)
			dead++
		case outcome.StoppedBy != "":
			title += ": dropped by " + outcome.StoppedBy
			dropped++
		default:
			passed++
		}
		fmt.Fprintln(to, logging.Escape(title))
		row := func(label, text string) { fmt.Fprintf(to, "  %-7s %s\n", label, logging.Escape(text)) }
		row("body", outcome.Body)
		for _, header := range outcome.Headers {
			row("header", describeHeader(header))
		}
		for _, way := range outcome.Ways {
			row("to", describeWay(way))
		}
		fmt.Fprintln(to)
	}
	for _, remark := range report.Remarks {
		fmt.Fprintln(to, logging.Escape(remark))
	}
	fmt.Fprintf(to, "%d passed, %d dropped, %d to dead letters\n", passed, dropped, dead)
	if report.More {
		fmt.Fprintln(to, "the sample goes on; raise --limit to see more")
	}
}

func describeHeader(header event.Header) string {
	text := header.Key + " = " + header.Value
	if millis, err := strconv.ParseInt(header.Value, 10, 64); err == nil && header.Key == event.TimestampHeader {
		text += time.UnixMilli(millis).Format(" (2006-01-02 15:04:05.000 -07:00)")
	}
	return text
}

func describeWay(way trial.Way) string {
	text := "channel " + way.Channel
	if way.Optional {
		text += " (optional)"
	}
	if way.Sink != "" {
		text += fmt.Sprintf(", sink %s (%s)", way.Sink, way.SinkType)
	}
	if way.Destination != "" {
		text += ": " + way.Destination
	}
	return text
}
