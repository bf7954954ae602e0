package elasticsearch

import (
	"bytes"
	"errors"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

const timeField = "@timestamp"

var (
	errNotText   = errors.New("the event is not UTF-8 text; set its source's character set, or invalidUTF8 = replace")
	errNotObject = errors.New("the body is not a JSON object, which serializer = json needs")
)

// documents turns events into documents.
type documents struct {
	name string
	// bodyField opens a document. It is empty if the body is the document.
	bodyField string
	// appendRest appends the members that follow the body, each after a comma.
	appendRest func(d *documents, dst []byte, b *event.Batch, i int) []byte
	parseJSON  bool
	// stamped gives a time to documents that would have none.
	stamped, replace bool

	// millis is the present event's time, and rest what appendRest made of it.
	millis int64
	rest   []byte
	query  jsontext.Query
	found  [1]jsontext.Field
}

func readDocuments(s *component.Settings, stamped bool) *documents {
	wrapper := func(name, bodyField string, appendRest func(*documents, []byte, *event.Batch, int) []byte) func(*component.Settings) *documents {
		return func(s *component.Settings) *documents {
			return &documents{name: name, bodyField: `{"` + bodyField + `":`, appendRest: appendRest,
				parseJSON: s.Key("parseJson", "Whether a body or header that is a JSON object is stored as that object. "+
					"One field cannot hold both objects and text, so turn it off for mixed input.").Default("true").Bool()}
		}
	}
	d, found := component.Part(s.Key("serializer", "The layout of a document.").Default("logstash"), "serializer.", component.Specs[*documents]{
		{Type: "logstash", Aliases: []string{flumePackage + "ElasticSearchLogStashEventSerializer"},
			Doc: "The body is `@message`, the time `@timestamp`, and the headers are under `@fields`. The headers `source`, `type`, `host` " +
				"and `src_path` are also `@source`, `@type`, `@source_host` and `@source_path`.",
			New: wrapper("logstash", "@message", (*documents).appendLogstash)},
		{Type: "dynamic", Aliases: []string{flumePackage + "ElasticSearchDynamicSerializer"},
			Doc: "The body is `body`, and each header is a field beside it.",
			New: wrapper("dynamic", "body", (*documents).appendDynamic)},
		{Type: "json", Doc: "The body, a JSON object, is the document. Headers are left out.",
			New: func(*component.Settings) *documents { return &documents{name: "json"} }},
	})
	if !found {
		d = new(documents)
	}
	d.stamped = stamped
	d.replace = s.Key("invalidUTF8", "What becomes of an event that is not UTF-8: a dead letter, or a document with U+FFFD for the bad bytes.").
		Default("reject").Choice("reject", "replace") == "replace"
	d.query.Add(jsontext.Path{timeField})
	return d
}

// look gets ready for event i, and returns its time. It must be called for each event of a
// batch, in order.
func (d *documents) look(b *event.Batch, i int) (millis int64) {
	if i == 0 || !b.Uniform() {
		if d.millis = timeOf(b, i); d.appendRest != nil {
			d.rest = append(d.appendRest(d, d.rest[:0], b, i), '}')
		}
	}
	return d.millis
}

// append appends the document, on one line, of the event that was looked at.
func (d *documents) append(dst, body []byte) ([]byte, error) {
	start := len(dst)
	if d.bodyField != "" {
		dst = append(d.appendValue(append(dst, d.bodyField...), body), d.rest...)
	} else {
		object := d.asObject(body)
		if object == nil {
			return dst, errNotObject
		}
		if dst = jsontext.AppendOnOneLine(dst, object); d.stamped && d.found[0] == nil {
			dst = bytes.TrimRight(dst[:len(dst)-1], " ")
			if dst[len(dst)-1] != '{' {
				dst = append(dst, ',')
			}
			dst = append(d.appendTime(dst), '}')
		}
	}
	switch {
	case utf8.Valid(dst[start:]):
		return dst, nil
	case d.replace:
		return append(dst[:start], bytes.ToValidUTF8(dst[start:], []byte("\ufffd"))...), nil
	}
	return dst, errNotText
}

// asObject returns text without what surrounds it if it is a JSON object, or else nil.
func (d *documents) asObject(text []byte) []byte {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	if len(text) == 0 || text[0] != '{' || d.query.Run(text, d.found[:]) != nil {
		return nil
	}
	return text
}

func (d *documents) appendValue(dst, text []byte) []byte {
	if d.parseJSON {
		if object := d.asObject(text); object != nil {
			return jsontext.AppendOnOneLine(dst, object)
		}
	}
	return jsontext.AppendString(dst, text)
}

func (d *documents) appendTime(dst []byte) []byte {
	// Only RFC 3339 as such is formatted quickly, and it has no fixed fraction.
	t := time.UnixMilli(d.millis).UTC()
	dst = t.AppendFormat(append(dst, `"`+timeField+`":"`...), time.RFC3339)
	ms := t.Nanosecond() / int(time.Millisecond)
	return append(dst[:len(dst)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z', '"')
}

func (d *documents) appendHeaders(dst []byte, b *event.Batch, i int) []byte {
	for key, value := range b.Headers(i) {
		if len(dst) == 0 || dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		dst = d.appendValue(append(jsontext.AppendString(dst, key), ':'), value)
	}
	return dst
}

func (d *documents) appendDynamic(dst []byte, b *event.Batch, i int) []byte {
	if _, has := b.Header(i, timeField); d.stamped && !has {
		dst = d.appendTime(append(dst, ','))
	}
	return d.appendHeaders(dst, b, i)
}

func (d *documents) appendLogstash(dst []byte, b *event.Batch, i int) []byte {
	dst = d.appendTime(append(dst, ','))
	for _, copied := range [...]struct{ header, field string }{
		{"source", "@source"}, {"type", "@type"}, {"host", "@source_host"}, {"src_path", "@source_path"},
	} {
		if value := headerText(b, i, copied.header); len(bytes.TrimSpace(value)) > 0 && len(bytes.TrimSpace(headerText(b, i, copied.field))) == 0 {
			dst = d.appendValue(append(append(append(dst, `,"`...), copied.field...), `":`...), value)
		}
	}
	return append(d.appendHeaders(append(dst, `,"@fields":{`...), b, i), '}')
}

func headerText(b *event.Batch, i int, name string) []byte {
	if value, ok := b.Header(i, name); ok {
		return value
	}
	return nil
}

// timeOf passes over a time that no date field takes, such as one in nanoseconds.
func timeOf(b *event.Batch, i int) int64 {
	const year10000 = 253402300800000
	for _, name := range [...]string{event.TimestampHeader, timeField} {
		text := jsontext.View(bytes.TrimSpace(headerText(b, i, name)))
		if len(text) > 4 && text[4] == '-' {
			if t, err := time.Parse(time.RFC3339, text); err == nil && t.Unix() >= 0 && t.UnixMilli() < year10000 {
				return t.UnixMilli()
			}
		} else if text != "" {
			if millis, err := strconv.ParseUint(text, 10, 63); err == nil && millis < year10000 {
				return int64(millis)
			}
		}
	}
	return b.Arrival
}
