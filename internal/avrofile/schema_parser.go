package avrofile

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// parser builds the nodes and, as it goes, the specification's Parsing Canonical Form.
type parser struct {
	named        map[string]*node
	canonical    []byte
	nodes, depth int
}

func (p *parser) emit(format string, args ...any) {
	p.canonical = fmt.Appendf(p.canonical, format, args...)
}

func (p *parser) separate(index int) {
	if index > 0 {
		p.emit(",")
	}
}

func (p *parser) parse(tree any, namespace string) (*node, error) {
	p.nodes++
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	// Each use of a name is spelt out with its namespace, which may be long.
	if len(p.canonical) > 4*MaxSchemaSize {
		return nil, errors.New("its names are too long")
	}
	switch tree := tree.(type) {
	case string:
		return p.reference(tree, namespace)
	case []any:
		return p.union(tree, namespace)
	case map[string]any:
		switch typeName, _ := tree["type"].(string); typeName {
		case "":
			return nil, errors.New(`an object's "type" is missing or not a string`)
		case "record", "error", "enum", "fixed":
			return p.definition(typeName, tree, namespace)
		case "array":
			return p.collection(&node{kind: kindArray, name: typeName}, "items", tree, namespace)
		case "map":
			return p.collection(&node{kind: kindMap, name: typeName}, "values", tree, namespace)
		default:
			return p.reference(typeName, namespace)
		}
	}
	return nil, errors.New("a type is missing, or is not a name, an object or a list")
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func (p *parser) reference(name, namespace string) (*node, error) {
	for _, n := range []*node{primitive(name), p.named[fullName(name, namespace)], p.named[name]} {
		if n != nil {
			p.emit(`"%s"`, n.name)
			return n, nil
		}
	}
	return nil, fmt.Errorf("the type %.100q is not defined before its use", name)
}

func (p *parser) union(branches []any, namespace string) (*node, error) {
	n := &node{kind: kindUnion}
	seen := map[string]bool{}
	p.emit("[")
	for i, tree := range branches {
		p.separate(i)
		branch, err := p.parse(tree, namespace)
		if err != nil {
			return nil, err
		}
		if branch.kind == kindUnion || seen[branch.name] {
			return nil, errors.New("a union holds another union, or one type twice")
		}
		seen[branch.name], n.parts = true, append(n.parts, branch)
	}
	p.emit("]")
	return n, nil
}

func (p *parser) collection(n *node, attribute string, tree map[string]any, namespace string) (*node, error) {
	p.emit(`{"type":"%s","%s":`, n.name, attribute)
	part, err := p.parse(tree[attribute], namespace)
	p.emit("}")
	n.parts = []*node{part}
	return n, err
}

func (p *parser) definition(typeName string, tree map[string]any, namespace string) (*node, error) {
	name, _ := tree["name"].(string)
	if own, ok := tree["namespace"].(string); ok {
		namespace = own
	}
	n := &node{name: fullName(name, namespace)}
	if name == "" || p.named[n.name] != nil || primitive(n.name) != nil {
		return nil, fmt.Errorf("the name %.100q of a %s is empty or taken", name, typeName)
	}
	p.named[n.name] = n
	p.emit(`{"name":"%s",`, n.name)
	defer p.emit("}")

	var err error
	switch typeName {
	case "fixed":
		size, ok := tree["size"].(float64)
		if n.kind, n.size = kindFixed, int64(size); !ok || size < 0 || size > math.MaxInt32 || size != float64(n.size) {
			err = errors.New(`its "size" is not a number of bytes`)
		}
		p.emit(`"type":"fixed","size":%d`, n.size)
	case "enum":
		err = p.symbols(n, tree["symbols"])
	default:
		return n, p.fields(n, tree["fields"])
	}
	if err != nil {
		return nil, fmt.Errorf("%.100s: %w", n.name, err)
	}
	return n, nil
}

func (p *parser) symbols(n *node, tree any) error {
	symbols, ok := tree.([]any)
	if !ok {
		return errors.New(`its "symbols" are not a list`)
	}
	n.kind, n.size = kindEnum, int64(len(symbols))
	seen := map[string]bool{"": true}
	p.emit(`"type":"enum","symbols":[`)
	for i, item := range symbols {
		symbol, _ := item.(string)
		if seen[symbol] {
			return fmt.Errorf("the symbol %.100q is empty or repeated", symbol)
		}
		seen[symbol] = true
		p.separate(i)
		p.emit(`"%s"`, symbol)
	}
	p.emit("]")
	return nil
}

func (p *parser) fields(n *node, tree any) error {
	fields, ok := tree.([]any)
	if !ok {
		return fmt.Errorf(`the "fields" of %.100s are not a list`, n.name)
	}
	n.kind = kindRecord
	namespace := n.name[:max(strings.LastIndexByte(n.name, '.'), 0)]
	seen := map[string]bool{"": true}
	p.emit(`"type":"record","fields":[`)
	for i, item := range fields {
		field, _ := item.(map[string]any)
		name, _ := field["name"].(string)
		if seen[name] {
			return fmt.Errorf("the name %.100q of a field of %.100s is empty or repeated", name, n.name)
		}
		seen[name] = true
		p.separate(i)
		p.emit(`{"name":"%s","type":`, name)
		part, err := p.parse(field["type"], namespace)
		if err != nil {
			return err
		}
		p.emit("}")
		n.parts = append(n.parts, part)
	}
	p.emit("]")
	return nil
}
