package hbase

import (
	"context"
	"math/rand/v2"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/hbase"
	"github.com/millrace-dev/millrace/internal/hostinfo"
)

// table is the part of hbase.Client that the sink uses.
type table interface {
	Put(ctx context.Context, rows *hbase.Rows) error
	Increment(ctx context.Context, i hbase.Increment) error
	Close()
}

// sink gathers one load while the one before it is being sent. Only one is sent at a
// time, so that puts to the same row keep their order.
type sink struct {
	options    hbase.Options
	family     string
	serializer serializer

	env   component.SinkEnv
	table table
	keys  keyMaker

	gathering, spare *load
	sending          *sending
	// doubtful is the load whose sending failed. HBase may have any part of it, so when its
	// batches come back it is sent as it was, with the same keys and nonce.
	doubtful *load
	// settled counts the events that are stored or dead letters since the last Reset.
	settled, salvaged int64
}

// load is the rows of some whole batches.
type load struct {
	batches []*event.Batch
	rows    hbase.Rows
	// places has the event of each row.
	places   []place
	rejected []rejection
	nonce    [2]uint64
	stored   bool
	// returned counts the batches of a doubtful load that have come back.
	returned int
}

type place struct{ batch, index int32 }

type rejection struct {
	place
	reason error
}

type sending struct {
	load   *load
	cancel context.CancelFunc
	done   chan struct{}
	err    error // is set before done is closed
}

func (k *sink) Open(env component.SinkEnv) error {
	k.env, k.options.Counters = env, env.Counters
	k.table, k.keys = &hbase.Client{Options: k.options}, newKeyMaker(hostinfo.Name())
	return nil
}

func (k *sink) Write(ctx context.Context, b *event.Batch) error {
	if k.doubtful != nil {
		if isSame(b, k.doubtful.batches[k.doubtful.returned]) {
			return k.resend(ctx, b)
		}
		k.recycle(&k.doubtful) // Another sink has taken it.
	}
	if k.gathering == nil {
		if k.gathering, k.spare = k.spare, nil; k.gathering == nil {
			k.gathering = &load{rows: hbase.Rows{Family: k.family}}
		}
	}
	if k.serialize(k.gathering, b); k.gathering.rows.Full() {
		return k.Flush(ctx)
	}
	return nil
}

// isSame allows for a file channel, which reads a batch anew when it comes back.
func isSame(a, b *event.Batch) bool {
	return a == b || !a.Range.IsZero() && a.Range == b.Range && a.Len() == b.Len()
}

func (k *sink) serialize(l *load, b *event.Batch) {
	stream := b.Range.Stream
	if origin, ok := k.env.Origin(b); ok {
		stream = origin.Stream
	}
	k.keys.begin(b, stream)
	for i := range b.Len() {
		at := place{int32(len(l.batches)), int32(i)}
		if err := k.serializer.add(&l.rows, &k.keys, b, i); err != nil {
			l.rejected = append(l.rejected, rejection{at, err})
		} else {
			l.places = append(l.places, at)
		}
	}
	l.batches = append(l.batches, b.Retain())
}

func (k *sink) resend(ctx context.Context, b *event.Batch) error {
	l := k.doubtful
	if !l.stored {
		if err := k.store(ctx, l); err != nil {
			return err
		}
	}
	k.settled += int64(b.Len())
	if l.returned++; l.returned == len(l.batches) {
		k.recycle(&k.doubtful)
	}
	return nil
}

// Flush starts to send what has gathered, once the load before it is stored.
func (k *sink) Flush(ctx context.Context) error {
	if k.gathering == nil {
		return nil
	}
	if err := k.land(); err != nil {
		return err
	}
	s := &sending{load: k.gathering, done: make(chan struct{})}
	ctx, s.cancel = context.WithCancel(ctx)
	k.sending, k.gathering = s, nil
	go func() {
		defer close(s.done)
		s.err = k.store(ctx, s.load)
	}()
	return nil
}

// store counts the rows only when they are all there, as Flume does.
func (k *sink) store(ctx context.Context, l *load) error {
	if err := k.table.Put(ctx, &l.rows); err != nil {
		return err
	}
	refused := l.rows.Refused()
	if key, qualifier := k.serializer.counter(); key != "" && l.rows.Len() > len(refused) {
		if l.nonce == [2]uint64{} {
			l.nonce = [2]uint64{rand.Uint64() | 1, rand.Uint64() | 1}
		}
		count := hbase.Increment{Key: key, Family: k.family, Qualifier: qualifier, Amount: int64(l.rows.Len() - len(refused)), Nonce: l.nonce}
		if err := k.table.Increment(ctx, count); err != nil {
			return err
		}
	}
	for row, reason := range refused {
		l.rejected = append(l.rejected, rejection{l.places[row], reason})
	}
	for _, r := range l.rejected {
		k.env.DeadLetters.Add(l.batches[r.batch], int(r.index), r.reason)
	}
	l.stored = true
	return nil
}

// land waits for the load that is being sent, if there is one.
func (k *sink) land() error {
	s := k.sending
	if s == nil {
		return nil
	}
	<-s.done
	s.cancel()
	if k.sending = nil; s.err != nil {
		k.doubtful = s.load
		return s.err
	}
	for _, b := range s.load.batches {
		k.settled += int64(b.Len())
	}
	k.recycle(&s.load)
	return nil
}

// recycle takes the load out of a field, if it holds one.
func (k *sink) recycle(field **load) {
	l := *field
	if l == nil {
		return
	}
	for _, b := range l.batches {
		b.Release()
	}
	l.rows.Clear()
	*l = load{rows: l.rows, places: l.places[:0]}
	k.spare, *field = l, nil
}

func (k *sink) Prepare(ctx context.Context, _ component.Cut) (component.Commit, error) {
	if err := k.Flush(ctx); err != nil || k.sending == nil {
		return component.Commit{}, err
	}
	s := k.sending
	return component.Commit{Sync: func(context.Context) ([]component.Note, error) {
		<-s.done
		return nil, s.err
	}}, nil
}

func (k *sink) Reset() {
	if k.sending != nil {
		k.sending.cancel()
		_ = k.land() // The agent has its cause already.
	}
	k.recycle(&k.gathering)
	k.table.Close()
	k.salvaged, k.settled = k.settled, 0
}

func (k *sink) Salvage() int64 { return k.salvaged }

func (k *sink) Close() error {
	k.Reset()
	k.recycle(&k.doubtful)
	return nil
}
