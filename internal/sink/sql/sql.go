// Package sql is the sink that adds a row to a table for each event.
package sql

import (
	"context"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

// Spec describes the sink.
func Spec() component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type: "sql",
		Doc: "Adds a row for each event to a table of PostgreSQL, MySQL, MariaDB or SQLite, in bulk. An event whose row the database " +
			"refuses goes to dead letters. With `progressTable`, a crash repeats no row. See [SQL databases](../sql.md).",
		New: newSink,
	}
}

// sink gathers batches, and writes them in one short transaction while it gathers the next.
type sink struct {
	table    table
	gathered sqldb.Gatherer
}

func newSink(s *component.Settings) component.Sink {
	db := sqldb.Read(s, "")
	readName := func(key *component.Key) sqldb.Name {
		return component.Parse(key, "name", (*component.Key).Path, db.Dialect.ParseName)
	}
	k := &sink{table: table{
		db:      db,
		name:    readName(s.Key("table", "The table, which must exist: `name` or `schema.name`.").Required()),
		mapping: readMapping(s, db),
		progressTable: readName(s.Key("progressTable", "A table, such as `millrace_progress`, in which each transaction also notes what it covers. "+
			"That makes delivery exactly once. It is created if it is missing, and many sinks can share it.")),
	}}
	s.NoEffect("A transaction takes what has gathered in a tenth of a second, up to about 4 MiB.", "batchSize")
	if k.table.progressTable != nil {
		return exactSink{k}
	}
	return k
}

func (k *sink) Open(env component.SinkEnv) error {
	k.table.env = env
	return k.table.db.CheckFiles()
}

func (k *sink) Write(ctx context.Context, b *event.Batch) error { return k.gathered.Add(ctx, b) }

func (k *sink) Due() time.Time { return k.gathered.Due() }

func (k *sink) Prepare(context.Context, component.Cut) (component.Commit, error) {
	return k.gathered.Commit(k.table.store), nil
}

func (k *sink) Reset() {
	k.gathered.Drop()
	k.table.disconnect()
}

func (k *sink) Close() error {
	k.Reset()
	return nil
}

// Probe implements component.Prober.
func (k *sink) Probe(ctx context.Context) []component.Probe {
	defer k.table.disconnect()
	return []component.Probe{{Goal: "find the columns of " + k.table.name.String() + " in " + k.table.db.String(), Err: k.table.connect(ctx)}}
}

// exactSink is the sink with a progress table.
type exactSink struct{ *sink }

func (k exactSink) Recover(ctx context.Context, r component.Recovery) error {
	t := &k.table
	return t.progress.Recover(r, t.env.Notebook, func() (string, error) { return t.lastMark(ctx) })
}
