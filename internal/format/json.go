package format

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

var jsonSpec = component.Spec[*Format]{
	Type: "json",
	Doc: "Writes each event as one line, `{\"headers\":{\"name\":\"value\"},\"body\":\"text\"}`. " +
		"A body that is not UTF-8 is written in Base64, as `body_base64`.",
	New: func(s *component.Settings) *Format {
		embed := s.Key("embedBody", "Whether a body that is JSON is written as that JSON rather than as a string.").Default("false").Bool()
		return stateless(nameLines, jsonLines{embed})
	},
}

type jsonLines struct{ embed bool }

func (j jsonLines) encode(_ context.Context, e *Encoder, b *event.Batch, from, to int) (int, error) {
	start := newBuffer(0)
	defer start.release()
	for i := from; i < to; i++ {
		if i == from || !b.Uniform() {
			start.data = jsontext.AppendHeaders(append(start.data[:0], `{"headers":`...), b, i)
		}
		body := b.Body(i)
		const punctuation = 32
		k := e.room(len(start.data) + len(body) + len(body)/2 + punctuation)
		line := k.records.data
		line = append(line, start.data...)
		switch {
		case !utf8.Valid(body):
			line = append(base64.StdEncoding.AppendEncode(append(line, `,"body_base64":"`...), body), '"')
		case j.embed && json.Valid(body):
			line = jsontext.AppendOnOneLine(append(line, `,"body":`...), body)
		default:
			line = jsontext.AppendString(append(line, `,"body":`...), body)
		}
		line = append(line, "}\n"...)
		k.records.data = line
		k.count++
	}
	return to, nil
}
