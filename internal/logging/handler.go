// Package logging writes the agent's log, one readable line for each message:
//
//	2024-02-09 07:05:03.004 WARN  sink k1: cannot deliver error="connection refused"
package logging

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// Handler is a slog.Handler. Whatever a message holds, it stays on one line and cannot
// command a terminal.
type Handler struct {
	*output
	// subject names the component, and fields are the other attributes, both formatted.
	subject, fields []byte
	group           string
}

type output struct {
	level slog.Level
	mu    sync.Mutex
	to    io.Writer
	// held is the lines that wait for one without More.
	held []byte
	// stamp is the text of stamped, which a run of messages often shares.
	stamp   []byte
	stamped time.Time
}

const mostHeld = 64 << 10

type moreKey struct{}

// More marks messages after which the caller at once logs another, so that they can share a Write.
// The last message of such a run must be logged without it.
func More(ctx context.Context) context.Context { return context.WithValue(ctx, moreKey{}, true) }

// NewHandler returns a handler that writes messages from level up, each whole in one Write.
func NewHandler(to io.Writer, level slog.Level) *Handler {
	return &Handler{output: &output{level: level, to: to}}
}

// Enabled implements slog.Handler.
func (h *Handler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

// WithAttrs implements slog.Handler.
func (h *Handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	next := *h
	next.subject, next.fields = slices.Clip(h.subject), slices.Clip(h.fields)
	for _, attr := range attrs {
		if h.group == "" && slices.Contains([]string{"source", "interceptor", "channel", "sink"}, attr.Key) {
			next.subject = AppendEscaped(next.subject, attr.Key+" "+attr.Value.String()+": ")
		} else {
			next.fields = appendField(next.fields, h.group, attr)
		}
	}
	return &next
}

// WithGroup implements slog.Handler.
func (h *Handler) WithGroup(name string) slog.Handler {
	next := *h
	next.group += name + "."
	return &next
}

// Handle implements slog.Handler.
func (h *Handler) Handle(ctx context.Context, record slog.Record) error {
	// Values are formatted outside the lock, since a value's own code may log.
	fields := slices.Clip(h.fields)
	for attr := range record.Attrs {
		fields = appendField(fields, h.group, attr)
	}
	level := record.Level.String()

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stamp == nil || !record.Time.Equal(h.stamped) {
		h.stamp, h.stamped = record.Time.AppendFormat(h.stamp[:0], "2006-01-02 15:04:05.000 "), record.Time
	}
	line := h.held
	line = append(line, h.stamp...)
	line = append(append(line, level...), "      "[min(len(level), len("ERROR")):]...)
	line = AppendEscaped(append(line, h.subject...), record.Message)
	line = append(append(line, fields...), '\n')
	if len(line) < mostHeld && ctx.Value(moreKey{}) != nil {
		h.held = line
		return nil
	}
	if h.held = line[:0]; cap(line) > 2*mostHeld {
		h.held = nil
	}
	_, err := h.to.Write(line)
	return err
}

func appendField(line []byte, group string, attr slog.Attr) []byte {
	value := attr.Value.Resolve()
	if value.Kind() == slog.KindGroup {
		if attr.Key != "" {
			group += attr.Key + "."
		}
		for _, member := range value.Group() {
			line = appendField(line, group, member)
		}
		return line
	}
	line = append(AppendEscaped(append(line, ' '), group+attr.Key), '=')
	text := value.String()
	if text != "" && !strings.ContainsAny(text, " \t\n\"") {
		return AppendEscaped(line, text)
	}
	// Backslashes are not doubled, so that a Windows path can be read and copied.
	return append(AppendEscaped(append(line, '"'), strings.ReplaceAll(text, `"`, `\"`)), '"')
}

// AppendEscaped appends text with Go's escapes for control characters, for those that
// reorder or break a line, and for bytes that are not UTF-8.
func AppendEscaped(out []byte, text string) []byte {
	plain := 0
	for at := 0; at < len(text); {
		if c := text[at]; c >= ' ' && c <= '~' {
			at++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(text[at : at+size])
			out = append(append(out, text[plain:at]...), quoted[1:len(quoted)-1]...)
			plain = at + size
		}
		at += size
	}
	return append(out, text[plain:]...)
}

// Escape is AppendEscaped for text that is printed outside the log.
func Escape(text string) string { return string(AppendEscaped(nil, text)) }
