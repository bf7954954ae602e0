// Package trial shows what a flow would do with sample events. It opens no component, so it
// writes nothing and connects to nothing.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/plan"
	"github.com/millrace-dev/millrace/internal/route"
)

// Sample is text to try, an event to a line, or a saved page.
type Sample struct {
	Text io.Reader
	// Path is the absolute path that a source of files takes the text to have.
	Path string
	// URL is where a source of pages takes the text to be from. It may be empty.
	URL string
	// Headers are given to every event, over those of the source.
	Headers event.Headers
	// Limit is the most events to read.
	Limit int
}

// Report is what would become of a sample.
type Report struct {
	Outcomes []Outcome
	// More is set if the sample goes on past the limit.
	More bool
	// Remarks are what the source has to say of the sample as a whole.
	Remarks []string
}

// Outcome is what would become of one event.
type Outcome struct {
	// Number counts the sample's events from 1. It is 0 for one that an interceptor added.
	Number int
	// Body and Headers are as the last step to see the event left or found them.
	Body    string
	Headers event.Headers
	// StoppedBy names the step that the event did not pass, if any.
	StoppedBy string
	// DeadLetter is the reason, if that step sent the event to dead letters.
	DeadLetter error
	Ways       []Way
}

// Way leads through a channel to one of its sinks.
type Way struct {
	Channel  string
	Optional bool
	// Sink is empty for a channel without one.
	Sink, SinkType string
	// Destination is the file or topic, if the sink can tell.
	Destination string
}

// destined is a sink that can say, without being open, where an event would go.
type destined interface {
	Destination(b *event.Batch, i int) string
}

// Run tries a sample on the named source, which may be left out if the flow has only one.
func Run(ctx context.Context, flow plan.Flow, sourceName string, sample Sample, log *slog.Logger) (Report, error) {
	source, err := choose(flow.Sources, sourceName)
	if err != nil {
		return Report{}, err
	}
	var report Report
	b, err := sample.events(ctx, source.New(), &report)
	if err != nil {
		return Report{}, fmt.Errorf("cannot read the sample: %w", err)
	}
	defer b.Release()
	b.Arrival = time.Now().UnixMilli()
	for _, header := range sample.Headers {
		b.SetCommonHeader(header.Key, header.Value)
	}
	var outcomes []Outcome
	for _, step := range source.Interceptors {
		outcomes = append(outcomes, intercept(ctx, step, b, log)...)
	}
	outcomes = append(outcomes, deliver(flow, source, b)...)
	slices.SortStableFunc(outcomes, func(a, b Outcome) int { return a.Number - b.Number })
	report.Outcomes = outcomes
	return report, nil
}

func choose(sources []plan.Source, name string) (plan.Source, error) {
	var names []string
	for _, source := range sources {
		if source.Name == name || name == "" && len(sources) == 1 {
			return source, nil
		}
		names = append(names, source.Name)
	}
	if len(sources) == 0 {
		return plan.Source{}, errors.New("the agent has no source to try the sample on")
	}
	return plan.Source{}, fmt.Errorf("choose one of the agent's sources with --source: %s", strings.Join(names, ", "))
}

func outcomeOf(b *event.Batch, i int) Outcome {
	headers := b.CopyHeaders(i)
	slices.SortFunc(headers, func(a, b event.Header) int { return strings.Compare(a.Key, b.Key) })
	return Outcome{Number: int(b.Offset(i)), Body: string(b.Body(i)), Headers: headers}
}

// deadLetters holds the reason for each event's number.
type deadLetters struct {
	mu      sync.Mutex
	reasons map[int]error
}

func (d *deadLetters) Add(b *event.Batch, i int, reason error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reasons[int(b.Offset(i))] = reason
}

// intercept runs one step, and returns the events that did not pass it.
func intercept(ctx context.Context, step plan.Interceptor, b *event.Batch, log *slog.Logger) (stopped []Outcome) {
	if b.Len() == 0 {
		return nil
	}
	before := b.Clone()
	defer before.Release()
	dead := &deadLetters{reasons: map[int]error{}}
	env := component.Env{Name: step.Name, Log: log.With("interceptor", step.Name), Counters: new(component.Counters), DeadLetters: dead}
	step.New().Intercept(ctx, &env, b)
	passed := map[int64]bool{}
	for i := range b.Len() {
		passed[b.Offset(i)] = true
	}
	for i := range before.Len() {
		if !passed[before.Offset(i)] {
			outcome := outcomeOf(before, i)
			outcome.StoppedBy, outcome.DeadLetter = fmt.Sprintf("interceptor %s (%s)", step.Name, step.Type), dead.reasons[outcome.Number]
			stopped = append(stopped, outcome)
		}
	}
	return stopped
}

func deliver(flow plan.Flow, source plan.Source, b *event.Batch) (outcomes []Outcome) {
	router := route.New(source.Selector, source.Channels)
	sinks := make([]destined, len(flow.Sinks))
	for n, sink := range flow.Sinks {
		sinks[n], _ = sink.New().(destined)
	}
	for i := range b.Len() {
		outcome := outcomeOf(b, i)
		for _, target := range router.Targets(b, i) {
			channel := Way{Channel: source.Channels[target.Channel], Optional: !target.Required}
			waysBefore := len(outcome.Ways)
			for n, sink := range flow.Sinks {
				if way := channel; sink.Channel == channel.Channel {
					if way.Sink, way.SinkType = sink.Name, sink.Type; sinks[n] != nil {
						way.Destination = sinks[n].Destination(b, i)
					}
					outcome.Ways = append(outcome.Ways, way)
				}
			}
			if len(outcome.Ways) == waysBefore {
				outcome.Ways = append(outcome.Ways, channel)
			}
		}
		if len(outcome.Ways) == 0 {
			outcome.StoppedBy = "the selector"
			outcome.DeadLetter = fmt.Errorf("no channel is mapped to this event's header %q; add a mapping or selector.default", source.Selector.Header)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}
