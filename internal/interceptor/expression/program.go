package expression

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// program is an expression, compiled for one machine.
type program struct {
	expression
	code         *vm.Program
	readsHeaders bool
	result       value
}

// add compiles an expression, which then runs after those that the machine has.
func (m *machine) add(x expression) (*program, error) {
	patcher := &patcher{machine: m}
	options := append(functions(), expr.Env(scope{}), patcher.attach, expr.DisableBuiltin("now"))
	if x.role == asFilter {
		options = append(options, expr.AsBool())
	}
	code, err := expr.Compile(x.source, options...)
	switch located, isLocated := errors.AsType[*file.Error](err); {
	case patcher.problem != nil:
		return nil, patcher.problem
	case isLocated:
		return nil, fmt.Errorf(`%s, at character %d; an expression can name body and headers, and needs its text in quotes, as in body contains "ERROR"`,
			located.Message, located.Column+1)
	case err != nil:
		return nil, err
	}
	if patcher.headerUses > patcher.headerShortcuts {
		m.scope.Headers = map[string]string{}
	}
	p := &program{expression: x, code: code, readsHeaders: patcher.headerUses > 0}
	m.programs, m.setsBody = append(m.programs, p), m.setsBody || x.role == asBody
	return p, nil
}

func (p *program) run(machine *vm.VM, s *scope) (any, error) {
	result, err := machine.Run(p.code, s)
	if err == nil {
		return result, nil
	}
	// The library's messages can quote the event, and the reason for a dead letter is logged.
	cause, place := "a value has the wrong type or form, or is missing or too large", 0
	if located := (*file.Error)(nil); errors.As(err, &located) {
		place = located.Column + 1
	}
	if own := (helperError{}); errors.As(err, &own) {
		cause = own.Error()
	}
	return nil, fmt.Errorf("%s, at character %d: %s", p.key, place, cause)
}

// value is a result as text.
type value struct {
	text  []byte
	isSet bool
}

func (v *value) set(result any) error {
	v.text, v.isSet = v.text[:0], result != nil
	switch result := result.(type) {
	case nil:
	case string:
		v.text = append(v.text, result...)
	case int:
		v.text = strconv.AppendInt(v.text, int64(result), 10)
	case float64:
		v.text = strconv.AppendFloat(v.text, result, 'f', -1, 64)
	case bool:
		v.text = strconv.AppendBool(v.text, result)
	case time.Time:
		v.text = strconv.AppendInt(v.text, result.UnixMilli(), 10)
	default:
		text := bytes.NewBuffer(v.text)
		encoder := json.NewEncoder(text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(result); err != nil {
			return err
		}
		v.text = bytes.TrimSuffix(text.Bytes(), []byte("\n"))
	}
	return nil
}
