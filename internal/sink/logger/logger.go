// Package logger is the sink that writes events to the agent's own log.
package logger

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/javamap"
	"github.com/millrace-dev/millrace/internal/logging"
)

const hexBytes = 16

// Spec describes the logger sink.
func Spec() component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "logger",
		Aliases: []string{"org.apache.flume.sink.LoggerSink"},
		Doc: "Writes each event to the agent's log at level INFO, for trying a flow out: its headers, its first 16 bytes in hex, " +
			"and its body as text. Control characters and bytes that are not UTF-8 appear as escapes such as `\\t` and `\\xFF`.",
		New: func(s *component.Settings) component.Sink {
			limit := s.Key("maxBytesToLog", "How many bytes of each body to show; unset or 0 shows all.").IntBetween(0, math.MaxInt32)
			if limit == 0 {
				limit = math.MaxInt32
			}
			return &sink{limit: limit}
		},
	}
}

type sink struct {
	log   *slog.Logger
	limit int
}

func (s *sink) Open(env component.SinkEnv) error {
	s.log = env.Log
	return nil
}

func (s *sink) Write(ctx context.Context, b *event.Batch) error {
	if !s.log.Enabled(ctx, slog.LevelInfo) {
		return nil
	}
	var line, headers []byte
	now, hint := time.Now(), logging.More(ctx)
	for i := range b.Len() {
		if i == 0 || !b.Uniform() {
			headers = javamap.AppendHeaders(headers[:0], b, i)
		}
		line = appendReadable(append(line[:0], "Event: { headers:"...), headers)
		line = s.appendBody(append(line, " body:"...), b.Body(i))
		if i == b.Len()-1 {
			hint = ctx
		}
		// The Logger's own methods would look up the time and the caller for each event.
		_ = s.log.Handler().Handle(hint, slog.NewRecord(now, slog.LevelInfo, string(append(line, " }"...)), 0))
	}
	return nil
}

func (s *sink) appendBody(dst, body []byte) []byte {
	if len(body) == 0 {
		return dst
	}
	const digits = "0123456789ABCDEF"
	end := min(len(body), s.limit)
	for i := range hexBytes {
		if i < end {
			dst = append(dst, ' ', digits[body[i]>>4], digits[body[i]&15])
		} else {
			dst = append(dst, "   "...)
		}
	}
	for back := 1; back < utf8.UTFMax && 0 < end && end < len(body) && !utf8.RuneStart(body[end]); back++ {
		end--
	}
	return appendReadable(append(dst, ' '), body[:end])
}

// appendReadable escapes whatever could forge a line of the log or steer a terminal.
func appendReadable(dst, text []byte) []byte {
	for len(text) > 0 {
		plain := 0
		for plain < len(text) && text[plain]-' ' <= '~'-' ' {
			plain++
		}
		if dst, text = append(dst, text[:plain]...), text[plain:]; len(text) == 0 {
			break
		}
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '\t':
			dst = append(dst, `\t`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case r == '\n':
			dst = append(dst, `\n`...)
		case size == 1:
			dst = fmt.Appendf(dst, `\x%02X`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			dst = fmt.Appendf(dst, `\u%04X`, r)
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

func (*sink) Prepare(context.Context, component.Cut) (component.Commit, error) {
	return component.Commit{}, nil
}

func (*sink) Close() error { return nil }
