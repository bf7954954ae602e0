package sqlitechannel

import (
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/probe"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

// fullAfter is how long the writer waits for room before it reports that there is none.
const fullAfter = 3 * time.Second

// writer is the sink that adds batches, in one transaction with their source ranges.
type writer struct {
	*store
	env      component.SinkEnv
	gathered sqldb.Gatherer
	progress sqldb.Progress
	// committing counts the events of the transaction that runs.
	committing   atomic.Int64
	head, bodies []byte
}

func (w *writer) Open(env component.SinkEnv) error {
	w.env = env
	return w.open(env.Name)
}

func (w *writer) Recover(_ context.Context, r component.Recovery) error {
	return w.progress.Recover(r, w.env.Notebook, func() (mark string, err error) {
		err = w.with(func(ctx context.Context, conn sqldb.Conn) (err error) {
			mark, err = sqldb.String(ctx, conn, "SELECT mark FROM channel")
			return err
		})
		return mark, err
	})
}

func (w *writer) Write(ctx context.Context, b *event.Batch) error {
	if w.Capacity > 0 {
		if err := w.awaitRoom(ctx, int64(b.Len())); err != nil {
			return err
		}
	}
	err := w.gathered.Add(ctx, b)
	if w.Capacity > 0 && 2*w.gathered.Events >= w.Capacity {
		w.gathered.Hurry()
	}
	return err
}

// awaitRoom admits any batch into an empty database. What has only gathered cannot be taken
// out, so it is never waited for.
func (w *writer) awaitRoom(ctx context.Context, events int64) error {
	for {
		held := w.committing.Load() + w.Stored()
		if held == 0 || held+w.gathered.Events+events <= w.Capacity {
			return nil
		}
		w.full.Send()
		select {
		case <-w.freed:
		case <-time.After(fullAfter):
			return fmt.Errorf("the channel is full, with %d events; see to its sinks, or raise maximum.capacity", held)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *writer) Due() time.Time { return w.gathered.Due() }

func (w *writer) Prepare(_ context.Context, cut component.Cut) (component.Commit, error) {
	w.committing.Store(w.gathered.Events)
	return w.gathered.Commit(func(_ context.Context, batches []*event.Batch) ([]component.Note, error) {
		defer w.freed.Send()
		defer w.committing.Store(0)
		mark, notes := w.progress.Mark(cut.Ranges)
		return notes, w.with(func(ctx context.Context, conn sqldb.Conn) error { return w.insert(ctx, conn, batches, mark) })
	}), nil
}

func (w *writer) insert(ctx context.Context, conn sqldb.Conn, batches []*event.Batch, mark string) error {
	if err := conn.Begin(ctx); err != nil {
		return err
	}
	next := w.next.Load()
	for _, b := range batches {
		bodies, adjacent := b.Run(0, b.Len())
		if adjacent < b.Len() {
			w.bodies = b.AppendLines(w.bodies[:0], 0, b.Len())
			bodies = w.bodies
		}
		w.head, next = b.AppendIndex(w.head[:0]), next+int64(b.Len())
		err := conn.Exec(ctx, "INSERT INTO batches VALUES (?, ?, ?, ?, ?)", integer(next), integer(int64(b.Len())), integer(checksum(w.head, bodies)),
			sqldb.Value{Kind: sqldb.Binary, Data: w.head}, sqldb.Value{Kind: sqldb.Binary, Data: bodies})
		if err != nil {
			return err
		}
	}
	if err := conn.Exec(ctx, "UPDATE channel SET next = ?, mark = ?", integer(next), sqldb.TextValue(mark)); err != nil {
		return err
	}
	if err := conn.Exec(ctx, "COMMIT"); err != nil {
		return err
	}
	w.recent.add(batches, w.next.Load())
	w.next.Store(next)
	w.added.Send()
	return nil
}

func checksum(head, bodies []byte) int64 {
	return int64(crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, bodies))
}

func (w *writer) Reset() { w.gathered.Drop() }

func (w *writer) Close() error {
	w.gathered.Drop()
	return w.close()
}

// Probe implements component.Prober.
func (w *writer) Probe(context.Context) []component.Probe {
	p := probe.Folder(filepath.Dir(w.pathOf("")), "driver.url")
	if err := w.CheckDerby(); err != nil {
		p.Err = err
	}
	return []component.Probe{p}
}
