package consume

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	// commitInterval bounds how much a member that takes over from a dead one repeats.
	commitInterval   = 100 * time.Millisecond
	handOverInterval = 5 * time.Millisecond
)

func (se *session) keepCommitting(ctx context.Context) {
	retry := backoff.Backoff{Log: se.env.Log, Activity: "commit the group's offsets"}
	for {
		pause, advanced := commitInterval, se.streams.Advanced()
		switch err := se.commit(ctx); {
		case err == nil:
			retry.Succeeded()
		case ctx.Err() != nil || errors.Is(err, kerr.RebalanceInProgress):
			advanced = nil
		default:
			pause, advanced = retry.Failed(err), nil
		}
		if !wake.Sleep(ctx, pause) {
			return
		}
		if advanced != nil {
			select {
			case <-advanced:
			case <-ctx.Done():
				return
			}
		}
	}
}

// commit brings the group's offsets to where the claims are safe.
func (se *session) commit(ctx context.Context) error {
	if err := se.committing.Take(ctx); err != nil {
		return err
	}
	defer se.committing.Release()
	offsets := map[string]map[int32]kgo.EpochOffset{}
	moving, marks := map[*claim]*partition{}, map[string]string{}
	se.mu.Lock()
	for _, c := range se.claims {
		if safe := c.stream.Safe(); safe != c.committed || !c.marked {
			if offsets[c.topic] == nil {
				offsets[c.topic] = map[int32]kgo.EpochOffset{}
			}
			offsets[c.topic][c.number], moving[c] = kgo.EpochOffset{Epoch: -1, Offset: safe}, c.partition
			marks[c.topic] = c.mark()
		}
	}
	se.mu.Unlock()
	if len(moving) == 0 {
		return nil
	}
	if err := se.send(ctx, offsets, marks); err != nil {
		return err
	}
	se.mu.Lock()
	defer se.mu.Unlock()
	for c, p := range moving {
		c.committed, c.marked = offsets[c.topic][c.number].Offset, true
		p.reached = c.committed
		p.stream.SetIdentity(p.encode())
	}
	return nil
}

func (se *session) send(ctx context.Context, offsets map[string]map[int32]kgo.EpochOffset, marks map[string]string) (err error) {
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i := range topic.Partitions {
				topic.Partitions[i].Metadata = new(marks[topic.Topic])
			}
		}
		return nil
	})
	defer func(began time.Time) { se.env.Counters.Committing.Add(int64(time.Since(began))) }(time.Now())
	se.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = failure; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if failure := kerr.ErrorForCode(p.ErrorCode); failure != nil {
					err = fmt.Errorf("partition %d of %s: %w", p.Partition, topic.Topic, failure)
				}
			}
		}
	})
	return err
}

func (se *session) places() []place {
	se.mu.Lock()
	defer se.mu.Unlock()
	return slices.Collect(maps.Keys(se.claims))
}

func (se *session) onRevoked(ctx context.Context, _ *kgo.Client, revoked map[string][]int32) {
	se.mu.Lock()
	closing := se.closing
	se.joined = false
	se.mu.Unlock()
	if places := placesOf(revoked); !closing && len(places) > 0 {
		se.handOver(ctx, places)
		if err := se.commit(ctx); err != nil && ctx.Err() == nil {
			se.env.Log.Warn("offsets were not committed before a rebalance, so another member may repeat events", "error", err)
		}
		se.drop(places)
	}
}

// onLost drops every claim, since the client may not know of those that claim began.
func (se *session) onLost(context.Context, *kgo.Client, map[string][]int32) { se.drop(se.places()) }

// handOver stops reading partitions, and waits for what was read of them to become safe.
func (se *session) handOver(ctx context.Context, places []place) {
	settled := func() bool {
		se.mu.Lock()
		defer se.mu.Unlock()
		all := true
		for _, at := range places {
			if c := se.claims[at]; c != nil {
				c.revoked, all = true, all && c.stream.Safe() >= c.next
			}
		}
		return all
	}
	for deadline := time.After(se.handOverTime); !settled(); {
		se.streams.Hurry()
		select {
		case <-time.After(handOverInterval):
		case <-ctx.Done():
			return
		case <-deadline:
			se.env.Log.Warn("a rebalance cannot wait for the sinks any longer, so another member may repeat what they still hold")
			return
		}
	}
}

func (se *session) drop(places []place) {
	se.mu.Lock()
	defer se.mu.Unlock()
	se.joined = false
	for _, at := range places {
		if c := se.claims[at]; c != nil {
			c.revoked = true
			delete(se.claims, at)
		}
	}
}
