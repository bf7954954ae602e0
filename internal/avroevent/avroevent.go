// Package avroevent converts between a batch's events and Flume's Avro record
// {headers: map<string>, body: bytes}, as used in Avro RPC, Kafka and Avro files.
package avroevent

import (
	"errors"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
)

// MaxHeaders is how many headers Decode accepts for one event.
const MaxHeaders = 1024

// ErrTooManyHeaders means that an event has more than MaxHeaders.
var ErrTooManyHeaders = errors.New("an event has more than 1024 headers")

// AppendRange appends events [from, to) one after the other.
func AppendRange(dst []byte, b *event.Batch, from, to int) []byte {
	var shared []byte
	for i := from; i < to; i++ {
		if shared != nil {
			dst = append(dst, shared...)
		} else {
			start := len(dst)
			if dst = AppendHeaders(dst, b, i); b.Uniform() {
				shared = dst[start:]
			}
		}
		dst = avrobin.AppendBytes(dst, b.Body(i))
	}
	return dst
}

// AppendHeaders appends the part of event i that comes before its body.
func AppendHeaders(dst []byte, b *event.Batch, i int) []byte {
	count := int64(0)
	for range b.Headers(i) {
		count++
	}
	if count > 0 {
		dst = avrobin.AppendLong(dst, count)
		for key, value := range b.Headers(i) {
			dst = avrobin.AppendBytes(avrobin.AppendBytes(dst, key), value)
		}
	}
	return append(dst, 0)
}

// Decode adds a copy of the event at the start of src to b, and returns the bytes after
// it. After an error b is unchanged.
func Decode(b *event.Batch, src []byte) (rest []byte, err error) {
	r := avrobin.Reader{Rest: src}
	room := int64(MaxHeaders)
	for count := r.Count(); count > 0; count = r.Count() {
		if room -= count; room < 0 {
			return nil, ErrTooManyHeaders
		}
		for range 2 * count {
			r.Bytes()
		}
	}
	body := r.Bytes()
	if r.Err != nil {
		return nil, r.Err
	}

	i := b.Add(body)
	headers := avrobin.Reader{Rest: src}
	for count := headers.Count(); count > 0; count = headers.Count() {
		for range count {
			b.SetRawHeader(i, headers.Bytes(), headers.Bytes())
		}
	}
	return r.Rest, nil
}
