package sql

import (
	"context"
	"fmt"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/spans"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

// chunkValues bounds the values that are worked out before they are loaded.
const chunkValues = 32 << 10

// table is the sink's work with the database. Only one transaction runs at a time.
type table struct {
	db                  *sqldb.Database
	name, progressTable sqldb.Name
	mapping             mapping
	env                 component.SinkEnv
	progress            sqldb.Progress

	conn   sqldb.Conn
	loader sqldb.Loader
	// values are the rows of events, side by side.
	values  []sqldb.Value
	events  []place
	refused []refusal
}

type place struct {
	batch *event.Batch
	index int
}

type refusal struct {
	place
	reason error
}

func (t *table) connect(ctx context.Context) (err error) {
	if t.conn, err = t.db.Connect(ctx); err != nil {
		return err
	}
	if err = t.describe(ctx); err != nil {
		return fmt.Errorf("cannot use the table %s in %s: %w", t.name, t.db, err)
	}
	return nil
}

func (t *table) describe(ctx context.Context) error {
	all, err := sqldb.Describe(ctx, t.conn, "* FROM "+t.db.Dialect.Table(t.name))
	if err != nil {
		return fmt.Errorf("%w; create it, and grant the user SELECT and INSERT on it", err)
	}
	columns := make([]sqldb.Column, len(t.mapping.Columns))
	for i := range columns {
		if columns[i], err = sqldb.FindColumn(all, t.mapping.Columns[i].Name); err != nil {
			return err
		}
		t.mapping.kinds[i] = columns[i].Kind
	}
	if t.loader, err = t.conn.Loader(ctx, t.name, columns); err == nil && t.progressTable != nil && !t.loader.Transactional() {
		return fmt.Errorf("its engine has no transactions; run ALTER TABLE %s ENGINE=InnoDB, or remove progressTable", t.name)
	}
	return err
}

func (t *table) disconnect() {
	if t.conn != nil {
		t.conn.Close()
		t.conn = nil
	}
}

// begin replaces a connection that the server has dropped while it was idle.
func (t *table) begin(ctx context.Context) error {
	if t.conn != nil && t.conn.Begin(ctx) == nil {
		return nil
	}
	t.disconnect()
	if err := t.connect(ctx); err != nil {
		return err
	}
	t.env.Counters.ConnectionsOpened.Add(1)
	return t.conn.Begin(ctx)
}

// store is one transaction.
func (t *table) store(ctx context.Context, batches []*event.Batch) (notes []component.Note, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.db.Timeout)
	defer cancel()
	if err := t.begin(ctx); err != nil {
		return nil, err
	}
	t.refused = nil
	if err = t.addAll(ctx, batches); err == nil && t.progressTable != nil {
		var mark string
		mark, notes = t.progress.Mark(storedRanges(batches, t.refused))
		err = t.storeMark(ctx, mark)
	}
	if err == nil {
		err = t.conn.Exec(ctx, "COMMIT")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the table %s in %s: %w", t.name, t.db, err)
	}
	for _, r := range t.refused {
		t.env.DeadLetters.Add(r.batch, r.index, r.reason)
	}
	return notes, nil
}

// storedRanges leaves out the refused events. Their dead letters become durable only after
// the transaction, so a crash in between must bring them again.
func storedRanges(batches []*event.Batch, refused []refusal) (stored []event.Range) {
	holes := map[*event.Batch]spans.Set{}
	for _, r := range refused {
		set, offset := holes[r.batch], r.batch.Offset(r.index)
		set.Add(offset, offset+1)
		holes[r.batch] = set
	}
	for _, b := range batches {
		for span := range holes[b].Gaps(b.Range.From, b.Range.To) {
			stored = event.AppendRange(stored, event.Range{Stream: b.Range.Stream, From: span.From, To: span.To})
		}
	}
	return stored
}

func (t *table) addAll(ctx context.Context, batches []*event.Batch) error {
	for _, b := range batches {
		for i := range b.Len() {
			var err error
			if t.values, err = t.mapping.appendRow(t.values, b, i); err != nil {
				t.refused = append(t.refused, refusal{place{b, i}, err})
				continue
			}
			if t.events = append(t.events, place{b, i}); len(t.values) >= chunkValues {
				if err := t.load(ctx); err != nil {
					return err
				}
			}
		}
	}
	return t.load(ctx)
}

// load adds the rows that are worked out. It finds a refused one by halving, and then widens
// its steps again, so that even a chunk of nothing but bad rows costs about one try for each.
func (t *table) load(ctx context.Context) error {
	defer func() {
		clear(t.values)
		clear(t.events)
		t.values, t.events, t.mapping.text = t.values[:0], t.events[:0], t.mapping.text[:0]
	}()
	width, step := len(t.mapping.Columns), len(t.events)
	// Some row before suspect is known to be bad.
	for at, suspect := 0, 0; at < len(t.events); {
		if at < suspect {
			step = max(1, (suspect-at)/2)
		}
		n, err := t.loader.Load(ctx, t.values[at*width:min(at+step, len(t.events))*width])
		switch {
		case err == nil:
			at, step = at+n, min(2*step, len(t.events))
		case !sqldb.IsRejection(err):
			return err
		case n > 1:
			suspect = at + n
		default:
			t.refused = append(t.refused, refusal{t.events[at], err})
			at, suspect, step = at+1, 0, 1
		}
	}
	return nil
}

// storeMark comes last in its transaction, and holds the lock that lastMark waits for.
func (t *table) storeMark(ctx context.Context, mark string) error {
	d := t.db.Dialect
	statement := fmt.Sprintf("INSERT INTO %s (id, mark) VALUES (%s, %s) ", d.Table(t.progressTable), d.Param(1), d.Param(2))
	if d == sqldb.MySQL {
		statement += "ON DUPLICATE KEY UPDATE mark = VALUES(mark)"
	} else {
		statement += "ON CONFLICT (id) DO UPDATE SET mark = excluded.mark"
	}
	return t.conn.Exec(ctx, statement, sqldb.TextValue(t.progress.ID), sqldb.TextValue(mark))
}

// lastMark returns the sink's mark once any transaction of an earlier connection has ended,
// since the server may still be committing one.
func (t *table) lastMark(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, t.db.Timeout)
	defer cancel()
	t.disconnect()
	if err := t.connect(ctx); err != nil {
		return "", err
	}
	t.env.Counters.ConnectionsOpened.Add(1)
	d, id := t.db.Dialect, sqldb.TextValue(t.progress.ID)
	name := d.Table(t.progressTable)
	create := "CREATE TABLE IF NOT EXISTS " + name + " (id VARCHAR(32) NOT NULL PRIMARY KEY, mark TEXT NOT NULL)"
	touch := fmt.Sprintf("INSERT INTO %s (id, mark) VALUES (%s, '') ON CONFLICT (id) DO UPDATE SET id = excluded.id", name, d.Param(1))
	if d == sqldb.MySQL {
		create = "CREATE TABLE IF NOT EXISTS " + name + " (id VARCHAR(32) NOT NULL PRIMARY KEY, mark LONGTEXT NOT NULL) ENGINE=InnoDB"
		touch = "INSERT INTO " + name + " (id, mark) VALUES (?, '') ON DUPLICATE KEY UPDATE id = id"
	}
	// A user may be allowed to use the table and not to create it.
	if _, err := sqldb.Describe(ctx, t.conn, "id, mark FROM "+name); err != nil {
		if err := t.conn.Exec(ctx, create); err != nil {
			return "", fmt.Errorf("cannot create the progress table in %s: %w; have an administrator run: %s", t.db, err, create)
		}
	}
	var mark string
	err := t.conn.Exec(ctx, touch, id)
	if err == nil {
		mark, err = sqldb.String(ctx, t.conn, fmt.Sprintf("SELECT mark FROM %s WHERE id = %s", name, d.Param(1)), id)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the progress table %s in %s: %w; grant the user SELECT, INSERT and UPDATE on it", t.progressTable, t.db, err)
	}
	return mark, nil
}
