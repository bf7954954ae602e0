// Package expression is the interceptor that filters and edits events by expressions.
package expression

import (
	"context"
	"runtime"
	"slices"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/interceptor/internal/failure"
)

// Spec describes the interceptor.
func Spec() component.Spec[component.Interceptor] {
	return component.Spec[component.Interceptor]{
		Type: "expr",
		Doc: "Filters events, sets headers and rewrites the body with [expr](https://expr-lang.org) expressions. " +
			"All of them see the event as it arrived: its `body`, and its `headers`, where one that is absent reads as \"\".\n\n" +
			"Besides the language's own functions, such as `split`, `trim`, `lower`, `int` and `toJSON`, there are:\n\n" +
			"| Function | Gives |\n|---|---|\n" +
			"| `isJSON(text)` | whether the text is a JSON object or array |\n" +
			"| `json(text, \"user.id\")` | a field, or `nil` if it is absent; an error if the text is not JSON |\n" +
			"| `field(text, \"\\t\", 2)` | one part of a split text, counted from 0, or `nil` if there are too few |\n" +
			"| `md5(text)`, `sha1(text)`, `sha256(text)` | the digest in hexadecimal |\n" +
			"| `crc32(text)` | the checksum as a number, to spread or sample events |\n\n" +
			"`text matches \"pattern\"` takes a Java pattern, which must be written out. There is no `now()`, " +
			"because an event that is read again after a crash must give the same result.",
		New: newEditor,
	}
}

// editor lends each batch a machine of its own, since a machine holds the event at hand.
type editor struct {
	expressions []expression
	onError     failure.Policy
	// derived are the headers that are made from other headers.
	derived []string
	idle    chan *machine
}

// role is what becomes of an expression's result.
type role int

const (
	asFilter role = iota
	asHeader
	asBody
)

// expression is one as the configuration gives it.
type expression struct {
	key, source string
	role        role
	header      string // for asHeader
}

func newEditor(s *component.Settings) component.Interceptor {
	e := &editor{idle: make(chan *machine, runtime.GOMAXPROCS(0)+1)}
	first, count := new(machine), 0
	read := func(key *component.Key, x expression) {
		if key.IsSet() {
			count++
		}
		p := component.Parse(key, "expression", (*component.Key).Text, func(source string) (*program, error) {
			x.source = source
			return first.add(x)
		})
		if p == nil {
			return
		}
		if e.expressions = append(e.expressions, x); x.role == asHeader && p.readsHeaders {
			e.derived = append(e.derived, x.header)
		}
	}
	read(s.Key("filter", "A condition. Events for which it is false are dropped."), expression{key: "filter", role: asFilter})
	for _, key := range s.Keys("headers.<name>", "The value of the header <name>; `nil` leaves the header as it is.") {
		read(key, expression{key: "headers." + key.Member(), role: asHeader, header: key.Member()})
	}
	read(s.Key("body", "The new body; `nil` leaves it as it is. A map or an array is written as JSON."), expression{key: "body", role: asBody})
	e.onError = failure.Read(s.Key("onError", "What becomes of an event on which an expression fails. If kept, it is unchanged."), failure.DeadLetter)
	if count == 0 {
		s.Errorf("has no expression; set filter, body or headers.<name>")
	}
	e.idle <- first
	return e
}

// Varies is true of a header that is made from others, since those may vary.
func (e *editor) Varies(name string) bool { return slices.Contains(e.derived, name) }

func (e *editor) Intercept(_ context.Context, env *component.Env, b *event.Batch) {
	m := e.borrow()
	defer e.giveBack(m)
	keeps := func(i int) bool {
		passes, err := m.edit(b, i)
		return e.onError.Keeps(env, b, i, err) && (passes || err != nil)
	}
	if !m.setsBody {
		b.Filter(keeps)
		return
	}
	b.Rewrite(func(dst []byte, i int) ([]byte, bool) {
		keep := keeps(i)
		return append(dst, m.newBody...), keep
	})
}

func (e *editor) borrow() *machine {
	select {
	case m := <-e.idle:
		return m
	default:
	}
	m := new(machine)
	for _, x := range e.expressions {
		_, _ = m.add(x) // The first machine has compiled it.
	}
	return m
}

func (e *editor) giveBack(m *machine) {
	m.rest()
	select {
	case e.idle <- m:
	default:
	}
}
