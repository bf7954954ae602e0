package consume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/kafka"
)

const (
	// A run with Once looks this often whether it is finished, and gives up on a group
	// or partition from which nothing has come for oncePatience.
	onceInterval = 50 * time.Millisecond
	oncePatience = 2 * time.Minute
	// maxSpan is how far an event's offset may lie past the start of its batch.
	maxSpan = 1<<32 - 1
)

// session is one client's membership of the group.
type session struct {
	*source
	client   *kafka.Client
	decoder  decoder
	appetite appetite

	stopChores context.CancelFunc
	chores     sync.WaitGroup
	// committing is held across a commit, so that none overtakes another.
	committing backoff.Turn
	// fetched passes the group's offsets from one of the client's callbacks to the next.
	fetched map[place]groupOffset

	// The source's lock guards the rest.
	claims map[place]*claim
	// assigned counts the partitions that the group has given, and claims has or will have.
	assigned        int
	joined, closing bool
}

func (s *source) connect(ctx context.Context) (*session, error) {
	se := &session{source: s, claims: map[place]*claim{}, committing: backoff.NewTurn(), decoder: decoder{Layout: s.Layout, dead: s.env.DeadLetters}}
	se.appetite.most, se.appetite.mostPerPartition = s.fetchBytes, s.partitionFetchBytes
	var err error
	se.client, err = s.cluster.Connect(ctx, append(slices.Clip(s.options),
		kgo.WithPools(&pools{appetite: &se.appetite}), kgo.WithHooks(&se.appetite),
		kgo.OnPartitionsAssigned(se.onAssigned), kgo.OnOffsetsFetched(se.onOffsetsFetched), kgo.AdjustFetchOffsetsFn(se.claim),
		kgo.OnPartitionsRevoked(se.onRevoked), kgo.OnPartitionsLost(se.onLost),
	)...)
	if err != nil {
		return nil, err
	}
	se.appetite.start(se.client.Client)
	missing, err := se.subscribe(ctx)
	if err == nil && s.env.Once {
		err = missing
	}
	if err != nil {
		se.client.Close()
		return nil, err
	}
	var life context.Context
	life, se.stopChores = context.WithCancel(context.Background())
	se.chores.Go(func() { se.keepCommitting(life) })
	se.chores.Go(func() { se.keepSubscribing(life, missing) })
	return se, nil
}

// consume puts records until ctx ends, or until the session must be replaced.
func (se *session) consume(ctx context.Context) error {
	retry := backoff.Backoff{Log: se.env.Log, Activity: "read from Kafka"}
	for heard := time.Now(); ctx.Err() == nil; {
		if se.env.Once && se.isFinished() {
			return nil
		} else if se.env.Once && time.Since(heard) > oncePatience {
			return errors.Join(fmt.Errorf("nothing has come from Kafka for %v", oncePatience), se.client.Trouble())
		}
		deliveries, err := se.poll(ctx)
		se.appetite.adjust(se.client.Client)
		for _, d := range deliveries {
			se.put(ctx, d)
			heard = time.Now()
		}
		switch {
		case err == nil && len(deliveries) > 0:
			retry.Succeeded()
		case err == nil:
		case se.env.Once || needsNewClaim(err):
			return err
		default:
			retry.Failed(err) // the client does the waiting, and the other partitions go on
		}
	}
	return nil
}

func needsNewClaim(err error) bool {
	return errors.Is(err, kerr.OffsetOutOfRange) || errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.InconsistentTopicID) ||
		errors.Is(err, kerr.FencedInstanceID)
}

// delivery is what one fetch brought for one claim.
type delivery struct {
	claim   *claim
	records []*kgo.Record
}

// poll ties records to their claims before it lets a rebalance go on. A full channel
// then holds up no other member, and records of an ended claim cannot pass for the next's.
func (se *session) poll(ctx context.Context) (deliveries []delivery, err error) {
	if se.env.Once {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, onceInterval)
		defer cancel()
	}
	began := time.Now()
	fetches := se.client.PollFetches(ctx)
	se.env.Counters.Fetching.Add(int64(time.Since(began)))
	if fetches.Empty() {
		se.env.Counters.EmptyFetches.Add(1)
	}
	defer se.client.AllowRebalance()
	se.mu.Lock()
	defer se.mu.Unlock()
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for _, p := range topic.Partitions {
				c := se.claims[place{topic.Topic, p.Partition}]
				if c != nil && !c.sameLog(identity{clusterID: c.clusterID, topicID: topic.TopicID}) {
					p.Records, p.Err = nil, kerr.InconsistentTopicID
				}
				if c != nil && len(p.Records) > 0 {
					deliveries = append(deliveries, delivery{c, p.Records})
				}
				if p.Err != nil && topic.Topic != "" {
					err = errors.Join(err, fmt.Errorf("partition %d of %s: %w", p.Partition, topic.Topic, p.Err))
				} else if p.Err != nil && !errors.Is(p.Err, ctx.Err()) {
					err = errors.Join(err, fmt.Errorf("group %s: %w", se.group, p.Err))
				}
			}
		}
	}
	return deliveries, err
}

// put passes records on in batches whose ranges leave no gap, although a compacted log
// and aborted transactions do.
func (se *session) put(ctx context.Context, d delivery) {
	defer recycle(d.records)
	for records := d.records; len(records) > 0 && ctx.Err() == nil; {
		span, count, size, ok := se.advance(d.claim, records)
		if !ok {
			return
		}
		b := event.New(size)
		b.Range = span
		se.decoder.decode(b, records[:count])
		se.env.Out.Put(b)
		records = records[count:]
	}
}

// advance moves the claim past the records of one batch, unless it has been revoked.
func (se *session) advance(c *claim, records []*kgo.Record) (span event.Range, count, size int, ok bool) {
	se.mu.Lock()
	defer se.mu.Unlock()
	if c.revoked {
		return span, 0, 0, false
	}
	first := records[0].Offset
	if first < c.next {
		se.env.Log.Warn("the brokers have lost records that were read, and use their offsets again", "topic", c.topic, "partition", c.number, "offset", first)
		c.partition = se.restart(c.identity, first)
	}
	span = event.Range{Stream: c.stream.ID(), From: c.next, To: first}
	for _, r := range records {
		const perEvent = 1 // its newline
		if r.Offset-span.From > maxSpan || count > 0 && (size+len(r.Value)+perEvent > event.FullSize || count >= event.FullSize/32) {
			break
		}
		span.To, count, size = r.Offset+1, count+1, size+len(r.Value)+perEvent
	}
	c.next = span.To
	return span, count, size, true
}

// isFinished reports whether every partition has been read to where it ended at its claim.
func (se *session) isFinished() bool {
	se.mu.Lock()
	defer se.mu.Unlock()
	for _, c := range se.claims {
		if c.revoked || c.next < c.end {
			return false
		}
	}
	return se.joined && len(se.claims) == se.assigned
}

// close commits what is safe, and leaves the group.
func (se *session) close() error {
	se.stopChores()
	se.chores.Wait()
	se.mu.Lock()
	se.closing = true
	se.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), farewellTime)
	defer cancel()
	defer se.client.Close()
	if err := se.commit(ctx); err != nil {
		return fmt.Errorf("the group's offsets are behind, which matters only if another agent goes on: %w", err)
	}
	_ = se.client.LeaveGroupContext(ctx) // otherwise the group notices after session.timeout.ms
	return nil
}
