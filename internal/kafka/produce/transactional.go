package produce

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
)

// transactional delivers exactly once. Each commit is one transaction:
//
//  1. The ledger gets an intent: the commit's ranges, and a random token.
//  2. The transaction gets the records, and the token as the metadata of an offset of a
//     consumer group that has the transactional id for its name.
//  3. The ledger confirms the ranges and erases the intent, in one record.
//
// An intent that outlives a crash was carried out if Kafka has its token. The ranges
// themselves stay here, because those of many files would not fit in an offset's metadata.
type transactional struct {
	base
	id       string
	timeout  time.Duration
	gathered []*event.Batch
}

func (t *transactional) Recover(ctx context.Context, r component.Recovery) (err error) {
	var pending *intent
	for _, note := range r.Notes {
		switch note.Key {
		case idNote:
			t.id = cmp.Or(t.id, string(note.Value))
		case intentNote:
			if pending, err = decodeIntent(note.Value); err != nil {
				return err
			}
		}
	}
	if t.id == "" {
		id := "millrace-" + strings.ToLower(rand.Text())
		if err := t.env.Notebook.Record(component.Note{Key: idNote, Value: []byte(id)}); err != nil {
			return err
		}
		t.id = id
	}
	if pending == nil {
		return nil
	}
	if err := t.fence(ctx, pending.id); err != nil {
		return err
	}
	token, err := t.storedToken(ctx, pending)
	if err != nil {
		return fmt.Errorf("asking how the last transaction ended: %w%s", err, cure(err, pending.id))
	}
	if token == pending.token {
		r.Delivered(pending.ranges)
	}
	if pending.id != t.id {
		t.Reset()
	}
	return t.env.Notebook.Record(component.Note{Key: intentNote})
}

// fence connects under an id, which ends the transaction that its last user left open.
func (t *transactional) fence(ctx context.Context, id string) (err error) {
	// Later versions of this request are only for clusters with the newer transaction protocol.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	if t.line, err = t.connect(ctx, kgo.TransactionalID(id), kgo.TransactionTimeout(t.timeout), kgo.MaxVersions(versions)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	if _, _, err := t.line.client.ProducerID(ctx); err != nil {
		return fmt.Errorf("starting transactions: %w%s", err, cure(err, id))
	}
	return nil
}

func cure(err error, id string) string {
	switch {
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed), errors.Is(err, kerr.GroupAuthorizationFailed):
		return "; grant this user Write on the transactional id, and Read on the group, " + id
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch):
		return "; either it outlasted transaction.timeout.ms, or another producer has the transactional id " + id
	case errors.Is(err, kerr.CoordinatorNotAvailable):
		return "; on fewer than three brokers, lower transaction.state.log.replication.factor and transaction.state.log.min.isr"
	}
	return ""
}

// Write only gathers, since the transaction before may still be open.
func (t *transactional) Write(ctx context.Context, b *event.Batch) error {
	if t.line == nil {
		if err := t.fence(ctx, t.id); err != nil {
			return err
		}
	}
	t.gathered = append(t.gathered, b.Retain())
	return nil
}

func (t *transactional) Prepare(_ context.Context, cut component.Cut) (component.Commit, error) {
	line, batches := t.line, t.gathered
	if t.gathered = nil; len(batches) == 0 {
		return component.Commit{}, nil
	}
	return component.Commit{Sync: func(context.Context) ([]component.Note, error) {
		defer release(batches)
		defer t.timeSending(time.Now())
		if err := t.transact(line, batches, cut.Ranges); err != nil {
			return nil, fmt.Errorf("%w%s", err, cure(err, t.id))
		}
		return []component.Note{{Key: intentNote}}, nil
	}}, nil
}

func (t *transactional) transact(line *pipeline, batches []*event.Batch, ranges []event.Range) error {
	if err := line.client.BeginTransaction(); err != nil {
		return err
	}
	for _, b := range batches {
		if err := line.send(b); err != nil {
			return err
		}
	}
	mark := line.mark()
	var pending *intent
	if line.lastTopic != nil && len(ranges) > 0 {
		pending = &intent{id: t.id, token: rand.Text(), topic: line.lastTopic.Name, ranges: ranges}
		if err := t.env.Notebook.Record(component.Note{Key: intentNote, Value: pending.encode()}); err != nil {
			return err
		}
	}
	if err := line.await(mark); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(line.life, t.patience)
	defer cancel()
	// Once the transaction is committed, nothing brings its dead letters again.
	if letters, ok := t.env.DeadLetters.(interface{ Flush(context.Context) error }); ok {
		if err := letters.Flush(ctx); err != nil {
			return err
		}
	}
	// The client ends no transaction in which it has sent nothing.
	if sent := line.sent.Swap(false); sent && pending != nil {
		if err := storeToken(ctx, line.client.Client, pending); err != nil {
			return fmt.Errorf("marking a transaction: %w", err)
		}
	}
	if err := line.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("committing a transaction: %w", err)
	}
	return nil
}

func (t *transactional) Reset() {
	release(t.gathered)
	t.gathered = nil
	t.base.Reset()
}

func release(batches []*event.Batch) {
	for _, b := range batches {
		b.Release()
	}
}
