package sql

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

const (
	pollsPerAudit  = 12
	statusInterval = time.Second
)

type source struct {
	config
	env  component.SourceEnv
	book *book
	// position is the key up to which all rows have been put.
	position  position
	selection *selection
	page      page
	limit     int

	audit        audit
	warnedOfFall bool
	// statusStale means that the cursor has moved since statusAt, when the status file was written.
	statusStale bool
	statusAt    time.Time
}

func (r *source) Open(env component.SourceEnv) error {
	r.env, r.limit = env, min(firstLimit, r.maxRows)
	if err := r.db.CheckFiles(); err != nil {
		return err
	}
	streams, err := env.OpenStreams("")
	if err != nil {
		return err
	}
	if r.book, err = openBook(streams); err != nil {
		return err
	}
	at, err := r.chooseCursor(r.book.cursor)
	if err != nil {
		return err
	}
	if old := r.book.cursor; at != old {
		if old != nil && old.Column != "" {
			env.Log.Warn("the table, query, column or status file has changed, so the saved position is given up",
				"column", old.Column, "position", old.After.Value, "start", at.Start)
		}
		r.book.dropSaved()
	}
	r.book.cursor = at
	r.book.storeCursor()
	r.moveTo(at.After)
	if r.status == nil {
		return nil
	}
	if r.status.foreign {
		env.Log.Warn("the status file is of another table or query, and is replaced; give each source its own", "file", r.status.path)
	}
	// Only once the file exists may its absence mean that someone has deleted it.
	r.statusStale = true
	if err := r.advance(true); err != nil {
		return err
	}
	at.InStatusFile = true
	r.book.storeCursor()
	return nil
}

func (r *source) chooseCursor(saved *cursor) (*cursor, error) {
	if saved != nil && !r.accepts(saved) {
		saved = nil
	}
	if r.status != nil {
		if err := r.status.read(&r.config); err != nil {
			return nil, err
		}
		saved = r.status.choose(&r.config, saved)
	}
	if saved == nil || saved.Column == "" && r.status == nil {
		return r.cursorAt(r.start), nil
	}
	return saved, nil
}

func (r *source) moveTo(p position) {
	r.position, r.audit = p, audit{tally{after: p}, tally{after: p}}
}

func (r *source) Run(ctx context.Context) error {
	err := r.run(ctx)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the stop broke a query off
	}
	return err
}

func (r *source) run(ctx context.Context) (err error) {
	if r.selection, err = openSelection(ctx, &r.config, r.book.cursor); err != nil {
		return err
	}
	defer r.selection.conn.Close()
	r.env.Counters.ConnectionsOpened.Add(1)
	if err = r.resume(ctx); err == nil {
		err = r.follow(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot read from %s: %w", r.db, err)
	}
	return nil
}

// resume finds a new cursor's position, and reads again the pages that an earlier run left.
func (r *source) resume(ctx context.Context) (err error) {
	s, at := r.selection, r.book.cursor
	if at.Column == "" {
		if at.After, err = s.locate(ctx, &r.config, at); err != nil {
			return err
		}
		at.Column = s.increasing.Name
		r.book.storeCursor()
		r.moveTo(at.After)
	}
	r.env.Log.Info("reading", "database", r.db.String(), "column", at.Column, "after", r.position.Value)
	r.setColumns()
	for last, found := r.book.savedEnd(r.position); found; last, found = r.book.savedEnd(r.position) {
		if err := r.readAll(ctx, last); err != nil {
			return err
		}
	}
	if r.book.dropSaved() {
		r.env.Log.Warn("rows that were on their way at the last stop have changed since, so some are delivered twice")
	}
	return nil
}

func (r *source) setColumns() {
	r.encoder.setColumns(r.selection.columns, r.db.Dialect == sqldb.PostgreSQL || r.selection.inUTC())
}

func (r *source) follow(ctx context.Context) error {
	for polls := 1; ; polls++ {
		next := time.Now().Add(r.interval)
		if err := r.poll(ctx); err != nil || r.env.Once {
			return err
		}
		if polls%pollsPerAudit == 0 {
			if err := r.checkBehind(ctx); err != nil {
				return err
			}
		}
		if err := r.sleep(ctx, time.Until(next)); err != nil {
			return err
		}
	}
}

func (r *source) poll(ctx context.Context) error {
	horizon, err := r.selection.horizon(ctx, r.position)
	if err != nil || horizon.isStart() {
		return err
	}
	if err := r.sleep(ctx, r.lag); err != nil {
		return err
	}
	if err := r.selection.describe(ctx); err != nil {
		return err
	}
	r.setColumns()
	for r.position != horizon {
		end, err := r.settle(ctx, horizon)
		if err == nil {
			err = r.readUpTo(ctx, end)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sleep keeps the cursor up to date meanwhile.
func (r *source) sleep(ctx context.Context, length time.Duration) error {
	for end := time.After(length); ; {
		var statusDue <-chan time.Time
		if r.statusStale {
			statusDue = time.After(time.Until(r.statusAt.Add(statusInterval)))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-end:
			return nil
		case <-r.book.streams.Advanced():
		case <-statusDue:
		}
		if err := r.advance(false); err != nil {
			return err
		}
	}
}

// advance moves the cursor past what is safe. The status file follows soon, or now.
func (r *source) advance(now bool) error {
	r.statusStale = (r.book.advance() || r.statusStale) && r.status != nil
	if !r.statusStale || !now && time.Since(r.statusAt) < statusInterval {
		return nil
	}
	if err := r.book.streams.Sync(); err != nil {
		return err
	}
	err := r.status.write(&r.config, r.env.Name, r.book.cursor)
	r.statusStale, r.statusAt = err != nil, time.Now()
	return err
}

func (r *source) Close() error { return r.advance(true) }

// Probe implements component.Prober.
func (r *source) Probe(ctx context.Context) []component.Probe {
	at, err := r.chooseCursor(nil)
	if err == nil {
		var s *selection
		if s, err = openSelection(ctx, &r.config, at); err == nil {
			s.conn.Close()
		}
	}
	return []component.Probe{{Goal: "find the rows and their increasing column in " + r.db.String(), Err: err}}
}
