package hive

import (
	"context"

	"github.com/millrace-dev/millrace/internal/orc"
	"github.com/millrace-dev/millrace/internal/parquet"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
	"github.com/millrace-dev/millrace/internal/store"
)

const (
	// stripeMemory is what the ORC files of one delta may hold in memory together.
	stripeMemory = 16 << 20
	writeSize    = 64 << 10
)

// hidden returns the name of a file until it is whole. Hive and Spark pass over it.
func hidden(name string) string { return "." + name + ".tmp" }

// output is a file under its hidden name. It is created when it has bytes to write.
type output struct {
	ctx     context.Context
	files   store.Store
	folder  folder
	name    string
	handle  store.File
	pending []byte
}

func newOutput(ctx context.Context, files store.Store, in folder, name string) *output {
	return &output{ctx: ctx, files: files, folder: in, name: name}
}

func (o *output) Write(p []byte) (int, error) {
	if o.pending = append(o.pending, p...); len(o.pending) < writeSize {
		return len(p), nil
	}
	return len(p), o.flush()
}

func (o *output) flush() (err error) {
	if o.handle == nil {
		if err = o.files.MkdirAll(o.ctx, o.folder.path); err != nil {
			return err
		}
		handle, err := o.files.Create(o.ctx, o.folder.file(hidden(o.name)))
		if err != nil {
			return err
		}
		o.handle = handle
	}
	err = o.handle.Write(o.ctx, o.pending)
	o.pending = o.pending[:0]
	return err
}

func (o *output) close() error {
	if err := o.flush(); err != nil {
		return err
	}
	if err := o.handle.Close(o.ctx); err != nil {
		return err
	}
	o.handle, o.pending = nil, nil
	return nil
}

// abort does nothing after a close that succeeded.
func (o *output) abort() {
	if o.handle != nil {
		o.handle.Abort()
	}
}

// writeFile writes rows that have no ids to one hidden file.
func writeFile(ctx context.Context, files store.Store, to *target, name string, rows *staged) (err error) {
	out := newOutput(ctx, files, to.folder, name)
	defer out.abort()
	switch {
	case to.layout != nil:
		err = writeText(ctx, out, to, rows)
	case to.fields != nil:
		err = writeParquet(ctx, out, to, rows)
	default:
		err = writeORC(ctx, out, to, rows)
	}
	if err != nil {
		return err
	}
	return out.close()
}

func writeText(ctx context.Context, out *output, to *target, rows *staged) error {
	return rows.each(ctx, func(values []byte) (err error) {
		if out.pending, err = to.layout.AppendLine(out.pending, to.schema, values); err != nil || len(out.pending) < writeSize {
			return err
		}
		return out.flush()
	})
}

func writeParquet(ctx context.Context, out *output, to *target, rows *staged) error {
	w := parquet.NewWriter(out, to.fields, to.codec)
	if err := rows.each(ctx, func(values []byte) error { return row.ToParquet(w, values) }); err != nil {
		return err
	}
	return w.Close()
}

func writeORC(ctx context.Context, out *output, to *target, rows *staged) error {
	w := orc.NewWriter(out, to.schema, to.compression)
	err := rows.each(ctx, func(values []byte) error {
		err := row.ToORC(w.Root, values)
		if w.EndRow(len(values)); err != nil || w.Buffered() < stripeMemory {
			return err
		}
		return w.EndStripe()
	})
	if err != nil {
		return err
	}
	return w.Close()
}
