package jsontext

import (
	"bytes"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/event"
)

// AppendHeaders appends the headers of event i as an object.
func AppendHeaders(dst []byte, b *event.Batch, i int) []byte {
	dst = append(dst, '{')
	empty := len(dst)
	for key, value := range b.Headers(i) {
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		dst = AppendString(append(AppendString(dst, AsUTF8(key)), ':'), AsUTF8(value))
	}
	return append(dst, '}')
}

// AsUTF8 replaces the bytes that are not UTF-8.
func AsUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\ufffd"))
}
