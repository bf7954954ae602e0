package sqlitechannel

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

const (
	// The file is written anew when it has more than sparePages free, and fewer in use.
	sparePages  = 256
	shrinkAfter = time.Second

	readBytes = 1 << 20
	// inputPoll is how often a run with --once asks whether more will be written.
	inputPoll = 10 * time.Millisecond
)

// reader is the source that takes batches out. The database is one stream, in which an
// event's offset is its number.
type reader struct {
	*store
	env        component.SourceEnv
	streams    component.Streams
	stream     component.Stream
	inputEnded func() bool
	// position is the next event to put, and all batches up to deleted are gone.
	position, deleted int64
}

// AwaitInput makes a run with --once go on until ended reports that nothing more will be written.
func (r *reader) AwaitInput(ended func() bool) { r.inputEnded = ended }

func (r *reader) Open(env component.SourceEnv) (err error) {
	r.env = env
	if err := r.open(env.Name); err != nil {
		return err
	}
	if r.streams, err = env.OpenStreams(""); err != nil {
		return errors.Join(err, r.close())
	}
	for _, stream := range r.streams.Saved() {
		// A file that was put back from a copy would give old numbers to new events.
		if string(stream.Identity()) == r.id && stream.Safe() <= r.next.Load() {
			r.stream = stream
		} else {
			stream.Abandon()
		}
	}
	if r.stream == nil {
		r.stream = r.streams.Add([]byte(r.id), r.first.Load())
	}
	r.stream.Skip(r.first.Load())
	r.position = max(r.stream.Safe(), r.first.Load())
	r.first.Store(r.position)
	return nil
}

func (r *reader) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	ctx, finish := context.WithCancel(ctx)
	// Put waits while the sinks work, and room must be made meanwhile.
	group.Go(func() error { return r.sweep(ctx) })
	group.Go(func() error {
		defer finish()
		return r.read(ctx)
	})
	return group.Wait()
}

func (r *reader) read(ctx context.Context) error {
	for ctx.Err() == nil {
		ended := r.env.Once && (r.inputEnded == nil || r.inputEnded())
		if r.position < r.next.Load() {
			if err := r.putNext(); err != nil {
				return err
			}
			continue
		}
		var poll <-chan time.Time
		if ended {
			break
		} else if r.env.Once {
			poll = time.After(inputPoll)
		}
		select {
		case <-r.added:
		case <-poll:
		case <-ctx.Done():
		}
	}
	return nil
}

func (r *reader) putNext() error {
	if b := r.recent.take(r.position); b != nil {
		r.put(b)
		return nil
	}
	batches, err := r.fetch(r.position, func(ctx context.Context, conn sqldb.Conn, from, to int64) error {
		r.env.Counters.Dropped.Add(to - from)
		r.env.Log.Error("a batch is damaged; going on with the rest, and keeping it in the table damaged", "file", r.path, "events", to-from)
		return conn.Exec(ctx, "INSERT INTO damaged SELECT * FROM batches WHERE last = ?", integer(to))
	})
	for _, b := range batches {
		r.put(b)
	}
	return err
}

func (r *reader) put(b *event.Batch) {
	if b.Range.Stream = r.stream.ID(); b.Range.From < r.position {
		whole := b
		b = whole.Within(r.position, whole.Range.To)
		whole.Release()
	}
	r.position = b.Range.To
	r.env.Out.Put(b)
}

var errEnough = errors.New("enough")

// fetch returns the next batches, without a gap, from the one that has an event. What is
// damaged or missing comes as a batch without events, and is told to damaged.
func (s *store) fetch(position int64, damaged func(ctx context.Context, conn sqldb.Conn, from, to int64) error) (batches []*event.Batch, err error) {
	err = s.with(func(ctx context.Context, conn sqldb.Conn) error {
		size, lostUpTo := 0, s.next.Load()
		_, err := conn.Query(ctx, "SELECT * FROM batches WHERE last > ? ORDER BY last", []sqldb.Value{integer(position)}, func(row []sqldb.Value) error {
			last, events, head, bodies := number(row[0]), number(row[1]), row[3].Data, row[4].Data
			if lostUpTo = last - events; lostUpTo > position {
				return errEnough
			}
			b := event.New(len(bodies))
			b.Use(copy(b.Spare(len(bodies)), bodies))
			b.Range = event.Range{From: last - events, To: last}
			if lostUpTo = last; checksum(head, bodies) != number(row[2]) || b.Restore(head) != nil || int64(b.Len()) != events {
				b.Release()
				return errEnough
			}
			if batches, position, size = append(batches, b), last, size+b.Footprint(); size >= readBytes {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		} else if len(batches) > 0 {
			return nil
		}
		if err := damaged(ctx, conn, position, lostUpTo); err != nil {
			return err
		}
		batches = append(batches, event.New(0))
		batches[0].Range = event.Range{From: position, To: lostUpTo}
		return nil
	})
	return batches, err
}

// sweep deletes what the sinks have delivered.
func (r *reader) sweep(ctx context.Context) error {
	for shrink := time.After(shrinkAfter); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-r.full:
			r.streams.Hurry()
		case <-r.streams.Advanced():
			if err := r.deleteSafe(); err != nil {
				return err
			}
			if shrink == nil {
				shrink = time.After(shrinkAfter)
			}
		case <-shrink:
			shrink = nil
			if err := r.shrink(); err != nil {
				return err
			}
		}
	}
}

func (r *reader) deleteSafe() error {
	safe := r.stream.Safe()
	if safe <= r.deleted {
		return nil
	}
	if err := r.streams.Sync(); err != nil {
		return err
	}
	err := r.with(func(ctx context.Context, conn sqldb.Conn) error {
		if err := conn.Exec(ctx, "DELETE FROM batches WHERE last <= ?", integer(safe)); err != nil {
			return err
		}
		r.deleted = safe
		r.first.Store(safe)
		return nil
	})
	r.freed.Send()
	return err
}

// shrink does nothing while much is stored, since it would have to copy that. Free pages are used again.
func (s *store) shrink() error {
	return s.with(func(ctx context.Context, conn sqldb.Conn) error {
		worthwhile, err := sqldb.Int(ctx, conn, "SELECT freelist_count > ?1 AND page_count - freelist_count < ?1 FROM pragma_freelist_count, pragma_page_count",
			integer(sparePages))
		if err != nil || worthwhile == 0 {
			return err
		}
		return conn.Exec(ctx, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
	})
}

func (r *reader) Close() error { return errors.Join(r.deleteSafe(), r.shrink(), r.close()) }

// ReadStored lends use the batches of a stopped channel, and returns the database's path and how
// many events are damaged. After a crash the first batches may have been delivered.
func (r *reader) ReadStored(channel string, use func(*event.Batch) error) (path string, damaged int64, err error) {
	path = r.pathOf(channel)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return path, 0, r.CheckDerby()
	}
	if err := r.open(channel); err != nil {
		return path, 0, err
	}
	defer r.close()
	for position := r.first.Load(); position < r.next.Load() && err == nil; {
		var batches []*event.Batch
		batches, err = r.fetch(position, func(_ context.Context, _ sqldb.Conn, from, to int64) error {
			damaged += to - from
			return nil
		})
		for _, b := range batches {
			if position = b.Range.To; err == nil && b.Len() > 0 {
				err = use(b)
			}
			b.Release()
		}
	}
	return path, damaged, err
}
