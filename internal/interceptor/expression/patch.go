package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"

	"github.com/millrace-dev/millrace/internal/javaregex"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

// patcher compiles the patterns and paths that an expression holds, so that a bad one is
// found at the start and none is read for each event.
//
// It also gives the usual ways of looking at an event shortcuts: functions without
// arguments that read the machine. The library allocates for every call with arguments,
// and for every mention of body or headers.
type patcher struct {
	machine *machine
	config  *conf.Config
	problem error

	headerUses, headerShortcuts int
}

// attach is an expr.Option.
func (p *patcher) attach(config *conf.Config) {
	p.config = config
	expr.Patch(p)(config)
}

// Visit sees a node after its children.
func (p *patcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "headers" || n.Value == "$env" {
			p.headerUses++
		}
	case *ast.MemberNode:
		p.header(node, n)
	case *ast.BinaryNode:
		if n.Operator == "matches" {
			p.matches(node, n)
		} else {
			p.textTest(node, n)
		}
	case *ast.CallNode:
		if isName(n.Callee, "json") && len(n.Arguments) == 2 {
			p.jsonField(node, n)
		} else if m := p.machine; isName(n.Callee, "isJSON") && len(n.Arguments) == 1 && isName(n.Arguments[0], "body") {
			shortcut[bool](p, node, func(...any) (any, error) { return m.scan() == nil, nil })
		}
	}
}

func isName(node ast.Node, name string) bool {
	identifier, ok := node.(*ast.IdentifierNode)
	return ok && identifier.Value == name
}

// shortcut replaces a node by a call of read, which returns a T.
func shortcut[T any](p *patcher, node *ast.Node, read func(...any) (any, error)) {
	name := fmt.Sprint("shortcut ", len(p.config.Functions)) // No expression can spell it.
	expr.Function(name, read, new(func() T))(p.config)
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}})
}

func (p *patcher) header(node *ast.Node, n *ast.MemberNode) {
	name, isWrittenOut := n.Property.(*ast.StringNode)
	if m := p.machine; isWrittenOut && isName(n.Node, "headers") && !n.Optional && !n.Method {
		p.headerShortcuts++
		shortcut[string](p, node, func(...any) (any, error) {
			if text, found := m.batch.Header(m.index, name.Value); found {
				return jsontext.View(text), nil
			}
			return "", nil
		})
	}
}

func (p *patcher) textTest(node *ast.Node, n *ast.BinaryNode) {
	test := map[string]func(text, part string) bool{
		"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	}[n.Operator]
	part, isWrittenOut := n.Right.(*ast.StringNode)
	if m := p.machine; test != nil && isWrittenOut && isName(n.Left, "body") {
		shortcut[bool](p, node, func(...any) (any, error) { return test(m.scope.Body, part.Value), nil })
	}
}

func (p *patcher) matches(node *ast.Node, n *ast.BinaryNode) {
	pattern, isWrittenOut := n.Right.(*ast.StringNode)
	if !isWrittenOut {
		p.problem = errors.New("matches needs a pattern in quotes; for text that varies use contains")
		return
	}
	re, err := javaregex.Compile(pattern.Value)
	switch m := p.machine; {
	case err != nil:
		p.problem = err
	case isName(n.Left, "body"):
		shortcut[bool](p, node, func(...any) (any, error) { return find(re, m.scope.Body) })
	default:
		ast.Patch(node, &ast.CallNode{
			Callee: &ast.IdentifierNode{Value: matchesFunction}, Arguments: []ast.Node{n.Left, &ast.ConstantNode{Value: re}},
		})
	}
}

func (p *patcher) jsonField(node *ast.Node, n *ast.CallNode) {
	text, isWrittenOut := n.Arguments[1].(*ast.StringNode)
	if !isWrittenOut {
		return
	}
	path, err := jsontext.ParsePath(text.Value)
	switch m := p.machine; {
	case err != nil:
		p.problem = err
	case isName(n.Arguments[0], "body"):
		index := m.query.Add(path)
		m.fields = append(m.fields, nil)
		shortcut[any](p, node, func(...any) (any, error) {
			if err := m.scan(); err != nil {
				return nil, helperError{err}
			}
			return valueOf(m.fields[index])
		})
	default:
		ast.Patch(&n.Arguments[1], &ast.ConstantNode{Value: queryOf(path)})
	}
}
