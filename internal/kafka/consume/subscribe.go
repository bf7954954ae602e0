package consume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/kafka"
	"github.com/millrace-dev/millrace/internal/wake"
)

// subscribe adds the topics that exist by now. missing says what is still waited for.
func (se *session) subscribe(ctx context.Context) (missing, err error) {
	names := se.Topics
	if se.Pattern != nil {
		names = nil
	}
	topics, err := se.client.Topics(ctx, se.create && names != nil, names...)
	if err != nil {
		return nil, err
	}
	found := map[string]kafka.Topic{}
	subscribed := se.client.GetConsumeTopics()
	var added []string
	for _, t := range topics {
		switch {
		case !se.wants(t.Name) || se.Pattern != nil && t.Internal && !se.internal:
		case t.Err != nil:
			missing = errors.Join(missing, t.Problem())
		default:
			if found[t.Name] = t; !slices.Contains(subscribed, t.Name) {
				added = append(added, t.Name)
			}
		}
	}
	if len(found) == 0 && missing == nil {
		missing = fmt.Errorf("no topic matches %s; the pattern must match a whole name", se.Pattern)
	}
	se.mu.Lock()
	if se.original == nil {
		se.original = found
	}
	// A pattern may match a new topic each day.
	for at, p := range se.partitions {
		if _, exists := found[at.topic]; !exists && missing == nil && se.Pattern != nil && se.claims[at] == nil {
			p.stream.Abandon()
			delete(se.partitions, at)
		}
	}
	se.mu.Unlock()
	se.client.AddConsumeTopics(added...)
	return missing, nil
}

func (se *session) keepSubscribing(ctx context.Context, missing error) {
	retry := backoff.Backoff{Log: se.env.Log, Activity: "find a topic", Limit: min(se.cluster.MetadataAge, 5*time.Second)}
	for missing != nil || se.Pattern != nil {
		pause := se.cluster.MetadataAge
		if missing != nil {
			pause = retry.Failed(missing)
		}
		if !wake.Sleep(ctx, pause) {
			return
		}
		// A broker that cannot be reached is reported elsewhere.
		if stillMissing, err := se.subscribe(ctx); err == nil {
			if missing = stillMissing; missing == nil {
				retry.Succeeded()
			}
		}
	}
}
