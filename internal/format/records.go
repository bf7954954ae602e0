package format

import (
	"bytes"
	"context"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/avrofile"
)

// Records returns a format for a sink that stages rows of its own: an Avro file of the
// bodies as bytes. The events of a file have the same value of a header, which the file's
// metadata keeps under that header's name.
func Records(header string) *Format {
	return &Format{name: nameAvro, setUp: func(e *Encoder) { e.layout = &records{header: header} }}
}

type records struct {
	header  string
	value   []byte
	started bool
}

func (r *records) encode(_ context.Context, e *Encoder, b *event.Batch, from, to int) (int, error) {
	const blockSize, longestLength = 256 << 10, 5
	for i := from; i < to; i++ {
		if i == from || !b.Uniform() {
			value, _ := b.Header(i, r.header)
			if !r.started {
				start := avrofile.NewHeader(`"bytes"`, avrofile.Snappy)
				start.Metadata = map[string]string{r.header: string(value)}
				r.value, r.started = bytes.Clone(value), true
				e.startAvro(start, blockSize)
			} else if !bytes.Equal(value, r.value) {
				return i, nil
			}
		}
		body := b.Body(i)
		k := e.room(longestLength + len(body))
		k.records.data = avrobin.AppendBytes(k.records.data, body)
		k.count++
	}
	return to, nil
}
