package javaregex

import (
	"slices"
)

func (p *parser) group() *node {
	defer p.nest()()
	outerFlags := p.flags
	group := &node{kind: kindSequence}
	switch {
	case !p.accept('?'):
		group = p.openCapture()
	case p.accept('>'):
		group.kind = kindAtomic
	case p.peek() == '=', p.peek() == '!':
		group.kind, group.negated = kindLookahead, p.next() == '!'
	case p.accept('<'):
		if r := p.peek(); r == '=' || r == '!' {
			group.kind, group.negated = kindLookbehind, p.next() == '!'
			break
		}
		name := p.groupName()
		if p.names[name] != 0 {
			p.failf("two groups are named %s; rename one", name)
		}
		group = p.openCapture()
		p.names[name] = group.group
	default:
		if p.setFlags(); p.accept(')') {
			return nil
		} else if !p.accept(':') {
			p.failf("Java has no such group; name one as (?<name>...), and use the flags %s", flagLetters)
		}
	}
	group.subs = []*node{p.choice()}
	if !p.accept(')') {
		p.failf(`a group is not closed; add ), or write \( for the character`)
	}
	p.flags = outerFlags
	switch group.kind {
	case kindSequence:
		return group.subs[0]
	case kindCapture:
		p.openGroups = p.openGroups[:len(p.openGroups)-1]
	case kindLookbehind:
		if group.contains(kindBackreference) {
			p.failf("a look-behind cannot hold a back-reference; match that text in a group instead")
		}
	}
	return group
}

func (p *parser) openCapture() *node {
	p.groups++
	p.openGroups = append(p.openGroups, p.groups)
	return &node{kind: kindCapture, group: p.groups}
}

func (p *parser) groupName() string {
	var name []rune
	for r := p.peek(); isLetter(r) || len(name) > 0 && isDigit(r); r = p.peek() {
		name = append(name, p.next())
	}
	if len(name) == 0 || !p.accept('>') {
		p.failf("a group's name is a letter, then letters and digits, then >; rename it")
	}
	return string(name)
}

func (p *parser) setFlags() {
	for on := true; ; p.pos++ {
		r := p.peek()
		if r == '-' && on {
			on = false
			continue
		}
		index := slices.Index([]rune(flagLetters), r)
		if index < 0 {
			return
		}
		flag := flags(1) << index
		if flag == unicodeClasses {
			flag |= unicodeCase
		}
		if p.flags &^= flag; on {
			p.flags |= flag
		}
	}
}
