// Package jsonfields is the interceptor that checks JSON bodies and copies their fields to headers.
package jsonfields

import (
	"context"
	"errors"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/interceptor/internal/eventtime"
	"github.com/millrace-dev/millrace/internal/interceptor/internal/failure"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

// Spec describes the interceptor.
func Spec() component.Spec[component.Interceptor] {
	return component.Spec[component.Interceptor]{
		Type: "json",
		Doc: "Checks that the body is a JSON object or array, copies fields to headers, and takes the event's time " +
			"from a field. The body does not change.\n\n" +
			"A path is names and array indexes parted by dots: `user.id`, `items.0.sku`. For a dot in a name write `\\\\.`. " +
			"A string is copied without its quotes and any other value as it is written. " +
			"A field that is absent or null sets no header.",
		New: newExtractor,
	}
}

var errNoTime = errors.New("the field that timestamp names is absent or holds no time")

type extractor struct {
	// query has the path of each header, then that of the time if hasTime is set.
	query       jsontext.Query
	headers     []string
	hasTime     bool
	format      eventtime.Format
	onInvalid   failure.Policy
	validHeader string
}

func newExtractor(s *component.Settings) component.Interceptor {
	e := new(extractor)
	addPath := func(key *component.Key) bool {
		path := component.Parse(key, "JSON path", (*component.Key).Path, jsontext.ParsePath)
		if path != nil {
			e.query.Add(path)
		}
		return path != nil
	}
	for _, key := range s.Keys("headers.<name>", "The path of the field that sets the header <name>.") {
		if addPath(key) {
			e.headers = append(e.headers, key.Member())
		}
	}
	e.hasTime = addPath(s.Key("timestamp", "The path of the field that sets the `timestamp` header: a number or a date."))
	e.format = eventtime.ReadFormat(s)
	e.onInvalid = failure.Read(s.Key("onInvalid", "What becomes of an event that is not JSON, or lacks the time that `timestamp` asks for."), failure.Keep)
	e.validHeader = s.Key("validHeader", "A header to set to `true` or `false`, so that a selector can set invalid events aside.").Word()
	return e
}

func (e *extractor) Intercept(_ context.Context, env *component.Env, b *event.Batch) {
	r := run{extractor: e, times: e.format.Reader(b), fields: make([]jsontext.Field, e.query.Len())}
	if e.validHeader != "" {
		b.SetCommonHeader(e.validHeader, "true")
	}
	b.Filter(func(i int) bool {
		err := r.extract(b, i)
		if err != nil && e.validHeader != "" {
			b.SetHeader(i, e.validHeader, []byte("false"))
		}
		return e.onInvalid.Keeps(env, b, i, err)
	})
}

// run is the work on one batch.
type run struct {
	*extractor
	times  eventtime.Reader
	fields []jsontext.Field
	text   []byte
}

func (r *run) extract(b *event.Batch, i int) error {
	if err := r.query.Run(b.Body(i), r.fields); err != nil {
		return err
	}
	for n, header := range r.headers {
		if field := r.fields[n]; len(field) > 0 {
			r.text = field.AppendText(r.text[:0])
			b.SetHeader(i, header, r.text)
		}
	}
	if r.hasTime {
		r.text = r.fields[len(r.headers)].AppendText(r.text[:0])
		millis, ok := r.times.Field(r.text)
		if !ok {
			return errNoTime
		}
		eventtime.Set(b, i, event.TimestampHeader, millis)
	}
	return nil
}

func (e *extractor) Varies(header string) bool {
	return header == event.TimestampHeader && e.hasTime && e.format.DependsOnNow()
}
