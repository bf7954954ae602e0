package produce

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-dev/millrace/internal/kafka"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	// creationTime is how long a broker gets to make a topic on first use.
	creationTime = 10 * time.Second
	// A topic or partition that was missing is looked for again after this time.
	recheckAfter = 5 * time.Second
	maxTopics    = 10000
)

// undeliverable marks the error of one event, which would come again at every attempt.
type undeliverable struct{ error }

type topic struct {
	kafka.Topic
	checked time.Time
}

// topics knows which topics exist. Asking before anything of a batch is sent means that a
// missing topic repeats no event of another.
type topics struct {
	client *kafka.Client
	known  map[string]*topic
	// noneCreated means that the brokers have left a topic missing, so waiting for the
	// next one would only let senders stall the sink.
	noneCreated bool
}

// find returns a topic that can be written to. If an event chose the name, the topic's
// absence is that event's fault; otherwise everything waits for it.
func (ts *topics) find(ctx context.Context, name []byte, chosenByEvent bool) (*topic, error) {
	t := ts.known[string(name)]
	if t == nil {
		if err := kafka.CheckTopicName(string(name)); err != nil {
			return nil, undeliverable{err}
		}
		if ts.known == nil || len(ts.known) >= maxTopics {
			ts.known = map[string]*topic{}
		}
		t = &topic{Topic: kafka.Topic{Name: string(name)}}
		if err := ts.await(ctx, t); err != nil {
			return nil, err
		}
		ts.known[t.Name] = t
	} else if t.Err != nil {
		if err := ts.recheck(ctx, t); err != nil {
			return nil, err
		}
		ts.noneCreated = ts.noneCreated && t.Err != nil
	}
	if t.Err == nil {
		return t, nil
	}
	if chosenByEvent && (errors.Is(t.Err, kerr.UnknownTopicOrPartition) || !kerr.IsRetriable(t.Err)) {
		return nil, undeliverable{t.Problem()}
	}
	return nil, t.Problem()
}

func (ts *topics) await(ctx context.Context, t *topic) error {
	start := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err := ts.ask(ctx, t); err != nil || !kerr.IsRetriable(t.Err) {
			return err
		}
		if missing := errors.Is(t.Err, kerr.UnknownTopicOrPartition); missing && ts.noneCreated || time.Since(start) > creationTime {
			ts.noneCreated = missing
			return nil
		}
		if !wake.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

func (ts *topics) recheck(ctx context.Context, t *topic) error {
	if time.Since(t.checked) < recheckAfter {
		return nil
	}
	return ts.ask(ctx, t)
}

func (ts *topics) ask(ctx context.Context, t *topic) error {
	answers, err := ts.client.Topics(ctx, true, t.Name)
	if err != nil {
		return err
	}
	t.Topic, t.checked = answers[0], time.Now()
	return nil
}

func (ts *topics) checkPartition(ctx context.Context, t *topic, partition int32, chosenByEvent bool) error {
	if partition < t.Partitions {
		return nil
	}
	if err := ts.recheck(ctx, t); err != nil || partition < t.Partitions {
		return err
	}
	if t.Err != nil {
		return t.Problem()
	}
	err := fmt.Errorf("the topic %s has no partition %d; use one from 0 to %d, or add partitions", t.Name, partition, t.Partitions-1)
	if chosenByEvent {
		return undeliverable{err}
	}
	return err
}
