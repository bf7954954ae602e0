// Package pathtemplate fills in Flume's escapes, such as %Y, %{header} and %[localhost],
// in the name of a folder, a file or a topic.
//
// Headers come from senders. Before the result is used as a path, pass it to Confine.
package pathtemplate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/hostinfo"
)

// Options say which time the time escapes show. The zero value is the event's own
// time, unrounded, in the local zone.
type Options struct {
	// Zone is nil for the local zone.
	Zone *time.Location
	// RoundUnit is time.Second, time.Minute or time.Hour, or zero for no rounding. That
	// field of the wall clock is rounded down to a multiple of RoundValue.
	RoundUnit  time.Duration
	RoundValue int
	// UseClock takes the time of writing in place of the event's.
	UseClock bool
}

// Template is a compiled text with escapes. It is safe for concurrent use.
type Template struct {
	parts   []part
	options Options
	// step is the length of the wall-clock periods within which the time escapes do not
	// change. It is zero if there are none.
	step time.Duration
}

type partKind int

const (
	literalPart partKind = iota
	timePart
	headerPart
	hostPart
)

type part struct {
	kind partKind
	text string // the literal, the letter, or the name in brackets
	host func() string
}

// Compile reads a template. As in Flume, a % that starts no escape is plain text, and an
// unknown letter stands for nothing; Unknown lists those.
func Compile(text string, options Options) (*Template, error) {
	t := &Template{options: options}
	for text != "" {
		var p part
		p, text = cutPart(text)
		if p.kind == hostPart && p.host == nil {
			return nil, fmt.Errorf("%%[%s] is not an escape; use %%[localhost], %%[IP] or %%[FQDN], or %%{%[1]s} for a header", p.text)
		}
		if step := stepOf(p.text[0]); p.kind == timePart && step > 0 && (t.step == 0 || step < t.step) {
			t.step = step
		}
		t.parts = append(t.parts, p)
	}
	if t.step >= time.Second {
		t.step = max(t.step, options.RoundUnit)
	}
	return t, nil
}

// cutPart takes one escape, or a stretch of plain text, from the front of text.
func cutPart(text string) (p part, rest string) {
	if len(text) > 1 && text[0] == '%' {
		switch c := text[1]; {
		case c == '%':
			return part{kind: literalPart, text: "%"}, text[2:]
		case isWordByte(c):
			return part{kind: timePart, text: text[1:2]}, text[2:]
		case c == '{':
			if name, rest, ok := cutName(text[2:], ".-", '}'); ok {
				return part{kind: headerPart, text: name}, rest
			}
		case c == '[':
			if name, rest, ok := cutName(text[2:], "", ']'); ok {
				return part{kind: hostPart, text: name, host: hostProperty(name)}, rest
			}
		}
	}
	end := len(text)
	if at := strings.IndexByte(text[1:], '%'); at >= 0 {
		end = 1 + at
	}
	return part{kind: literalPart, text: text[:end]}, text[end:]
}

func cutName(text, alsoAllowed string, closer byte) (name, rest string, ok bool) {
	end := 0
	for end < len(text) && (isWordByte(text[end]) || strings.IndexByte(alsoAllowed, text[end]) >= 0) {
		end++
	}
	if end == 0 || end == len(text) || text[end] != closer {
		return "", "", false
	}
	return text[:end], text[end+1:], true
}

func hostProperty(name string) func() string {
	switch strings.ToLower(name) {
	case "localhost":
		return hostinfo.Name
	case "ip":
		return hostinfo.Address
	case "fqdn":
		return hostinfo.FQDN
	}
	return nil
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// Unknown returns the escapes that stand for nothing, such as "%F", to warn of.
func (t *Template) Unknown() []string {
	var unknown []string
	for _, p := range t.parts {
		if p.kind == timePart && stepOf(p.text[0]) == 0 {
			unknown = append(unknown, "%"+p.text)
		}
	}
	return unknown
}

// UsesHeaders reports whether the template has a %{header}.
func (t *Template) UsesHeaders() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.kind == headerPart })
}

// UsesTime reports whether the template has a time escape.
func (t *Template) UsesTime() bool { return t.step > 0 }

// SplitFolder parts a path into the folder that no event can change, with its last slash,
// and the template of the rest.
func SplitFolder(path string) (folder, rest string) {
	var fixed strings.Builder
	rest = path
	for text := path; text != ""; {
		var p part
		if p, text = cutPart(text); p.kind != literalPart {
			break
		}
		fixed.WriteString(p.text)
		if slash := strings.LastIndexByte(p.text, '/'); slash >= 0 {
			after := len(p.text) - slash - 1
			folder, rest = fixed.String()[:fixed.Len()-after], path[len(path)-len(text)-after:]
		}
	}
	return folder, rest
}
