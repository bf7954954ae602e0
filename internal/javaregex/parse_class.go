package javaregex

// class reads what follows a [. Its members unite, && intersects those unions, and a
// leading ^ negates the whole.
func (p *parser) class() runeSet {
	defer p.nest()()
	negated := p.ahead(0) == '^' && p.accept('^')
	set := p.classMembers(true)
	for p.peek() == '&' {
		p.pos += len("&&")
		if r := p.peek(); r == '&' || r == ']' {
			p.failf(`&& needs members on both sides; write \& for the character`)
		}
		set = set.without(p.classMembers(false).not())
	}
	if !p.accept(']') {
		p.failf(`a class is not closed; add ], or write \[ for the character`)
	}
	if negated {
		return set.not()
	}
	return set
}

func (p *parser) classMembers(opensClass bool) runeSet {
	var members []runeSet
	for r := p.peek(); r != end && (r != ']' || opensClass && len(members) == 0); r = p.peek() {
		if r == '&' && p.ahead(1) == '&' && len(members) > 0 {
			break
		}
		// Java's reading of these depends on accidents of its parser.
		if r == '&' && (p.ahead(1) == '&' || !opensClass || p.flags&comments != 0) {
			p.failf(`this & is ambiguous; write \& for the character, and put members on both sides of &&`)
		}
		if p.accept('[') {
			members = append(members, p.class())
		} else {
			members = append(members, p.classRange())
		}
	}
	return union(members...)
}

func (p *parser) classRange() runeSet {
	if p.ahead(0) == '\\' && p.ahead(1) == 'v' && p.ahead(2) == '-' {
		p.failf(`\v- is ambiguous; write \x0B- for a range, or \v\- for two members`)
	}
	low, single := p.classChars()
	if !single {
		return low
	}
	if p.peek() != '-' || p.ahead(1) == '[' || p.ahead(1) == ']' {
		return p.flags.fold().char(low[0].low)
	}
	p.pos++
	high, single := p.classChars()
	if !single || high[0].low < low[0].low {
		p.failf(`a range must rise from one character to another; write \- for the character`)
		return nil
	}
	return p.flags.fold().span(low[0].low, high[0].low)
}

func (p *parser) classChars() (set runeSet, single bool) {
	switch r := p.next(); r {
	case end:
		return nil, false
	case '\\':
		return p.escapedChars()
	default:
		return between(unquoted(r), unquoted(r)), true
	}
}
