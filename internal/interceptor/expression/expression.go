// Package expression is the interceptor that filters and edits events by expressions.
package expression

import (
	"context"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/vm"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/interceptor/internal/failure"
	"github.com/millrace-dev/millrace/internal/jsontext"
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

type editor struct {
	filter, body *program
	headers      []header
	needsHeaders bool
	onError      failure.Policy
}

type header struct {
	name  string
	value *program
}

func newEditor(s *component.Settings) component.Interceptor {
	e, count := new(editor), 0
	read := func(key *component.Key, name string, isCondition bool) *program {
		if key.IsSet() {
			count++
		}
		p := component.Parse(key, "expression", (*component.Key).Text, func(source string) (*program, error) {
			return compile(name, source, isCondition)
		})
		e.needsHeaders = e.needsHeaders || p != nil && p.readsHeaders
		return p
	}
	e.filter = read(s.Key("filter", "A condition. Events for which it is false are dropped."), "filter", true)
	for _, key := range s.Keys("headers.<name>", "The value of the header <name>; `nil` leaves the header as it is.") {
		if value := read(key, "headers."+key.Member(), false); value != nil {
			e.headers = append(e.headers, header{key.Member(), value})
		}
	}
	e.body = read(s.Key("body", "The new body; `nil` leaves it as it is. A map or an array is written as JSON."), "body", false)
	e.onError = failure.Read(s.Key("onError", "What becomes of an event on which an expression fails. If kept, it is unchanged."), failure.DeadLetter)
	if count == 0 {
		s.Errorf("has no expression; set filter, body or headers.<name>")
	}
	return e
}

// Varies is true of a header that is made from others, since those may vary.
func (e *editor) Varies(name string) bool {
	return slices.ContainsFunc(e.headers, func(h header) bool { return h.name == name && h.value.readsHeaders })
}

func (e *editor) Intercept(_ context.Context, env *component.Env, b *event.Batch) {
	r := run{editor: e, batch: b, values: make([]value, len(e.headers)+1)}
	if e.needsHeaders {
		r.scope.Headers = map[string]string{}
	}
	keeps := func(i int) bool {
		passes, err := r.edit(i)
		return e.onError.Keeps(env, b, i, err) && (passes || err != nil)
	}
	if e.body == nil {
		b.Filter(keeps)
		return
	}
	b.Rewrite(func(dst []byte, i int) ([]byte, bool) {
		keep := keeps(i)
		return append(dst, r.body...), keep
	})
}

// scope is what an expression can name. Its strings point into the batch, whose slab and
// header text are only ever appended to while an interceptor runs.
type scope struct {
	Body    string            `expr:"body"`
	Headers map[string]string `expr:"headers"`
}

// run is the work on one batch.
type run struct {
	*editor
	batch   *event.Batch
	machine vm.VM
	scope   scope
	values  []value // of the headers, then the body
	body    []byte
}

// edit changes the headers of event i and leaves its new body in r.body. After an error
// nothing has changed.
func (r *run) edit(i int) (passes bool, err error) {
	r.body = r.batch.Body(i)
	r.scope.Body = jsontext.View(r.body)
	if r.needsHeaders && (i == 0 || !r.batch.Uniform()) {
		clear(r.scope.Headers)
		for name, text := range r.batch.Headers(i) {
			r.scope.Headers[jsontext.View(name)] = jsontext.View(text)
		}
	}
	if r.filter != nil {
		result, err := r.filter.run(&r.machine, &r.scope)
		if passes, _ = result.(bool); !passes {
			return false, err
		}
	}
	for n, h := range r.headers {
		if err := r.evaluate(h.value, &r.values[n]); err != nil {
			return false, err
		}
	}
	if body := &r.values[len(r.headers)]; r.editor.body != nil {
		if err := r.evaluate(r.editor.body, body); err != nil {
			return false, err
		} else if body.isSet {
			r.body = body.text
		}
	}
	for n, h := range r.headers {
		if r.values[n].isSet {
			r.batch.SetHeader(i, h.name, r.values[n].text)
		}
	}
	return true, nil
}

func (r *run) evaluate(p *program, into *value) error {
	result, err := p.run(&r.machine, &r.scope)
	if err != nil {
		return err
	}
	if err := into.set(result); err != nil {
		return fmt.Errorf("%s: %w", p.key, err)
	}
	if len(into.text) > len(r.scope.Body)+event.MaxBody {
		return fmt.Errorf("%s: the result is over 16 MiB longer than the body", p.key)
	}
	return nil
}
