package hive

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/internal/orc"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
	"github.com/millrace-dev/millrace/internal/store"
)

// delta is a transaction's folder, with an ORC file for each bucket that gets rows.
type delta struct {
	files  store.Store
	target *target
	// Before Hive 3 the write id is the transaction's, and a row's bucket is a plain number.
	writeID     int64
	beforeHive3 bool
}

type bucket struct {
	*orc.Writer
	file *output
	// id is the bucket as a row's id has it.
	id, rows int64
	// keyIndex lists the id of the last row of each stripe.
	keyIndex    []byte
	indexedRows int64
	buffered    int
}

// write returns the names of the files, which are still hidden.
func (d *delta) write(ctx context.Context, rows *staged) (names []string, err error) {
	buckets := map[int]*bucket{}
	defer func() {
		for _, b := range buckets {
			b.file.abort()
		}
	}()
	buffered := 0
	err = rows.each(ctx, func(values []byte) error {
		number := d.target.bucketing.Of(values)
		b := buckets[number]
		if b == nil {
			b = d.newBucket(ctx, number)
			buckets[number] = b
		}
		if err := d.insert(b, values); err != nil {
			return err
		}
		if buffered, b.buffered = buffered+b.Buffered()-b.buffered, b.Buffered(); buffered < stripeMemory {
			return nil
		}
		largest := slices.MaxFunc(slices.Collect(maps.Values(buckets)), func(a, b *bucket) int { return a.buffered - b.buffered })
		buffered, largest.buffered = buffered-largest.buffered, 0
		d.index(largest)
		err := cmp.Or(largest.EndStripe(), largest.file.flush())
		largest.file.pending = nil // There may be hundreds of buckets.
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, b := range buckets {
		if err := d.finish(b); err != nil {
			return nil, err
		}
		names = append(names, b.file.name)
	}
	if d.beforeHive3 {
		return names, nil
	}
	version := newOutput(ctx, d.files, d.target.folder, "_orc_acid_version")
	defer version.abort()
	if _, err := io.WriteString(version, acidVersion); err != nil {
		return nil, err
	}
	return append(names, version.name), version.close()
}

const acidVersion = "2"

func (d *delta) newBucket(ctx context.Context, number int) *bucket {
	b := &bucket{id: int64(number), file: newOutput(ctx, d.files, d.target.folder, fmt.Sprintf("bucket_%05d", number))}
	if !d.beforeHive3 {
		const codecVersion = 1
		b.id = codecVersion<<29 | b.id<<16
	}
	integer, long := &orc.Type{Kind: orc.Int}, &orc.Type{Kind: orc.Long}
	b.Writer = orc.NewWriter(b.file, &orc.Type{
		Kind:     orc.Struct,
		Names:    []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"},
		Children: []*orc.Type{integer, long, integer, long, long, d.target.schema},
	}, d.target.compression)
	return b
}

func (d *delta) insert(b *bucket, values []byte) error {
	const insertOperation = 0
	b.Root.Struct()
	for i, value := range [...]int64{insertOperation, d.writeID, b.id, b.rows, d.writeID} {
		b.Root.Columns[i].Long(value)
	}
	err := row.ToORC(b.Root.Columns[5], values)
	b.rows++
	b.EndRow(len(values))
	return err
}

// index notes that a stripe is about to end.
func (d *delta) index(b *bucket) {
	if b.rows > b.indexedRows {
		b.keyIndex, b.indexedRows = fmt.Appendf(b.keyIndex, "%d,%d,%d;", d.writeID, b.id, b.rows-1), b.rows
	}
}

func (d *delta) finish(b *bucket) error {
	d.index(b)
	properties := []orc.Property{
		{Name: "hive.acid.key.index", Value: string(b.keyIndex)},
		{Name: "hive.acid.stats", Value: fmt.Sprintf("%d,0,0", b.rows)},
	}
	if !d.beforeHive3 {
		properties = append(properties, orc.Property{Name: "hive.acid.version", Value: acidVersion})
	}
	if err := b.Close(properties...); err != nil {
		return err
	}
	return b.file.close()
}
