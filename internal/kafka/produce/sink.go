package produce

import (
	"context"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
)

// base is what the sinks with and without transactions have in common.
type base struct {
	*config
	env    component.SinkEnv
	warned warnings
	line   *pipeline // nil until connected
}

func (b *base) Open(env component.SinkEnv) error {
	b.env = env
	return b.cluster.Open(env.Log)
}

// Destination returns the topic of an event, for a trial.
func (b *base) Destination(batch *event.Batch, i int) string {
	name, ok := header(batch, i, b.TopicHeader)
	if !ok {
		name, _ = b.Topic.NewEvaluator().Run(batch, i)
	}
	return string(name)
}

// timeSending is deferred with the time at which a wait for the brokers began.
func (b *base) timeSending(began time.Time) { b.env.Counters.Sending.Add(int64(time.Since(began))) }

func (b *base) Reset() {
	b.line.close()
	b.line = nil
}

func (b *base) Close() error {
	b.Reset()
	return nil
}

// sink delivers at least once.
type sink struct{ base }

func (s *sink) Write(ctx context.Context, b *event.Batch) (err error) {
	if s.line == nil {
		if s.line, err = s.connect(ctx); err != nil {
			return err
		}
	}
	return s.line.send(b)
}

func (s *sink) Flush(context.Context) error {
	if s.line != nil {
		s.line.hurry()
	}
	return nil
}

func (s *sink) Prepare(context.Context, component.Cut) (component.Commit, error) {
	line := s.line
	if line == nil {
		return component.Commit{}, nil
	}
	mark := line.mark()
	return component.Commit{Sync: func(context.Context) ([]component.Note, error) {
		defer s.timeSending(time.Now())
		return nil, line.await(mark)
	}}, nil
}
