package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-dev/millrace/agent"
	"github.com/millrace-dev/millrace/internal/logging"
)

// awaitDone returns when the agent is done or ctx ends, and shows progress on a terminal.
func awaitDone(ctx context.Context, running *agent.Agent, console *console) {
	var redraw <-chan time.Time
	if console.isTerminal {
		redraw = time.Tick(200 * time.Millisecond)
		defer console.show("")
	}
	bar := progress{sizes: map[string]int64{}}
	for {
		select {
		case <-ctx.Done():
			return
		case <-running.Done():
			return
		case <-redraw:
			console.show(bar.line(running.Status()))
		}
	}
}

// progress remembers every file that it has seen, since sources forget the finished ones.
type progress struct {
	sizes map[string]int64
	total int64
}

func (p *progress) line(status agent.Status) string {
	var read, delivered, left int64
	for _, source := range status.Sources {
		read += source.Received
		for _, file := range source.Files {
			p.total += file.Size - p.sizes[file.Path]
			p.sizes[file.Path] = file.Size
			left += file.Size - file.Done
		}
	}
	for _, sink := range status.Sinks {
		delivered += sink.Delivered
	}
	counts := fmt.Sprintf("%s read, %s delivered", humanize.Comma(read), humanize.Comma(delivered))
	if p.total == 0 {
		return counts
	}
	const width = 20
	done := min(max(p.total-left, 0), p.total)
	return fmt.Sprintf("[%-*s] %3d%% of %.1f MB, %s", width, strings.Repeat("#", int(width*done/p.total)),
		100*done/p.total, float64(p.total)/1e6, counts)
}

func printSummary(to io.Writer, status agent.Status, took time.Duration, stateDir string, failed bool) {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	row := func(kind, name, typeName string, count int64, verb string, notes ...string) {
		fmt.Fprintf(table, "%s %s\t%s\t%s %s%s\n", kind, logging.Escape(name), typeName, humanize.Comma(count), verb, strings.Join(notes, ""))
	}
	var read, written, dead int64
	for _, s := range status.Sources {
		row("source", s.Name, s.Type, s.Received, "read", note(s.Received-s.Accepted-s.DeadLetters, "filtered out"),
			note(s.DeadLetters, "sent to dead letters"), note(s.Counters.Refused.Load(), "refused"))
		read, dead = read+s.Received, dead+s.DeadLetters
	}
	for _, c := range status.Channels {
		if c.Undelivered+c.Dropped+c.Damaged > 0 {
			row("channel", c.Name, c.Type, c.Undelivered, "left", note(c.Dropped, "dropped"), note(c.Damaged, "damaged"))
		}
	}
	for _, s := range status.Sinks {
		row("sink", s.Name, s.Type, s.Delivered-s.DeadLetters, "delivered", note(s.DeadLetters, "sent to dead letters"))
		written, dead = written+s.Delivered, dead+s.DeadLetters
	}
	table.Flush()
	if dead > 0 {
		printLines(to, "The dead letters are under "+stateDir+".")
	}
	if read+written == 0 && !failed {
		fmt.Fprintln(to, "There was nothing new to read. What an earlier run delivered is not delivered again.")
	}
	fmt.Fprintf(to, "Finished in %v.\n", took.Round(time.Millisecond))
}

func note(count int64, what string) string {
	if count <= 0 {
		return ""
	}
	return ", " + humanize.Comma(count) + " " + what
}
