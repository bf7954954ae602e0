package expression

import (
	"fmt"

	"github.com/expr-lang/expr/vm"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

// scope is what an expression can name. Its strings point into the batch, whose slab and
// header text are only ever appended to while an interceptor runs.
type scope struct {
	Body    string            `expr:"body"`
	Headers map[string]string `expr:"headers"`
}

// machine runs an interceptor's expressions on one event at a time.
type machine struct {
	programs []*program // any filter comes first
	setsBody bool
	vm       vm.VM

	batch *event.Batch
	index int
	// scope has Headers only if an expression needs them all.
	scope   scope
	newBody []byte

	// query has every path that the expressions look for in the body, so that one scan,
	// when the first is wanted, finds them all.
	query   jsontext.Query
	fields  []jsontext.Field
	scanned bool
	scanErr error
}

// edit changes the headers of event i and leaves its body in m.newBody. After an error
// nothing has changed.
func (m *machine) edit(b *event.Batch, i int) (passes bool, err error) {
	m.turnTo(b, i)
	for _, p := range m.programs {
		result, err := p.run(&m.vm, &m.scope)
		if err != nil {
			return false, err
		}
		if p.role == asFilter {
			if passes, _ := result.(bool); !passes {
				return false, nil
			}
		} else if err := p.result.set(result); err != nil {
			return false, fmt.Errorf("%s: %w", p.key, err)
		} else if len(p.result.text) > len(m.scope.Body)+event.MaxBody {
			return false, fmt.Errorf("%s: the result is over 16 MiB longer than the body", p.key)
		}
	}
	for _, p := range m.programs {
		switch {
		case !p.result.isSet:
		case p.role == asHeader:
			b.SetHeader(i, p.header, p.result.text)
		case p.role == asBody:
			m.newBody = p.result.text
		}
	}
	return true, nil
}

func (m *machine) turnTo(b *event.Batch, i int) {
	if m.scope.Headers != nil && (m.batch == nil || !b.Uniform()) {
		clear(m.scope.Headers)
		for name, text := range b.Headers(i) {
			m.scope.Headers[jsontext.View(name)] = jsontext.View(text)
		}
	}
	m.batch, m.index, m.newBody, m.scanned = b, i, b.Body(i), false
	m.scope.Body = jsontext.View(m.newBody)
}

func (m *machine) scan() error {
	if !m.scanned {
		m.scanned, m.scanErr = true, m.query.Run(jsontext.Bytes(m.scope.Body), m.fields)
	}
	return m.scanErr
}

// rest lets go of the batch, and of the room for any huge result.
func (m *machine) rest() {
	m.batch, m.newBody, m.scope.Body, m.vm = nil, nil, "", vm.VM{}
	clear(m.scope.Headers)
	clear(m.fields)
	for _, p := range m.programs {
		p.result = value{}
	}
}
