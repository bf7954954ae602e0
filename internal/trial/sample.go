package trial

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/lines"
)

// maxSampleBytes keeps a sample within one batch.
const maxSampleBytes = 64 << 20

// fileSource is a source that can say how it would read a file.
type fileSource interface {
	Sampling(path string) lines.Sampling
}

// pageSource is a source that can say which events a saved page would give.
type pageSource interface {
	Preview(ctx context.Context, page io.Reader, url string) (b *event.Batch, remarks []string, err error)
}

// events returns the sample as the source would read it, and fills in the report's More and Remarks.
func (s Sample) events(ctx context.Context, source component.Source, report *Report) (b *event.Batch, err error) {
	if pages, ok := source.(pageSource); ok {
		if b, report.Remarks, err = pages.Preview(ctx, s.Text, s.URL); err != nil {
			return nil, err
		}
		report.More = b.Len() > s.Limit
		b.Filter(func(i int) bool { return i < s.Limit })
		for i := range b.Len() {
			b.SetOffset(i, int64(i+1))
		}
		b.Range.To++
		return b, nil
	}
	if s.URL != "" {
		return nil, errors.New("--url is only for a web source; leave it out")
	}
	var how lines.Sampling
	if files, ok := source.(fileSource); ok {
		how = files.Sampling(s.Path)
	}
	b, report.More, err = read(s.Text, how, s.Limit)
	for _, header := range how.Headers {
		b.SetCommonHeader(header.Key, header.Value)
	}
	return b, err
}

// read returns the first events of a sample as one batch, each with its number as its
// offset, and reports whether there are more.
func read(text io.Reader, how lines.Sampling, limit int) (sample *event.Batch, more bool, err error) {
	sample = event.New(0)
	reader := lines.NewReader(how.Options)
	var joiner *lines.Joiner
	if how.Starts != nil {
		joiner = lines.NewJoiner(how.Starts, event.MaxBody, 0)
	}
	take := func(b *event.Batch, last bool) {
		if joiner != nil {
			b = joiner.Join(b, last)
		}
		if b == nil {
			return
		}
		defer b.Release()
		for i := 0; i < b.Len() && !more; i++ {
			if more = sample.Len() == limit || len(sample.Slab()) > maxSampleBytes; !more {
				added := sample.Add(b.Body(i))
				sample.SetOffset(added, int64(added+1))
			}
		}
	}
	for err == nil && !more {
		var b *event.Batch
		b, err = reader.Read(text)
		take(b, false)
	}
	if errors.Is(err, io.EOF) {
		var b *event.Batch
		b, err = reader.Flush()
		take(b, true)
	}
	if more {
		err = nil
	}
	sample.Range = event.Range{Stream: event.StreamID{Issuer: 1}, To: int64(sample.Len() + 1)}
	return sample, more, err
}
