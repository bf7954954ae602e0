package javaregex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// escape reads what follows a backslash outside a class.
func (p *parser) escape() *node {
	r := p.ahead(0)
	if !strings.ContainsRune("123456789kAzZbBR", r) {
		set, single := p.escapedChars()
		if single {
			set = p.flags.fold().char(set[0].low)
		}
		return char(set)
	}
	p.pos++
	switch r {
	case 'A':
		return assert(textStart)
	case 'z':
		return assert(textEnd)
	case 'Z':
		return assert(p.lineAssertion(lastLineEnd, lastUnixLineEnd, lastLineEnd, lastUnixLineEnd))
	case 'b', 'B':
		if r == 'b' && p.ahead(0) == '{' && p.ahead(1) == 'g' {
			p.failf(`\b{g} is not supported; use \b`)
		}
		boundary := assert(wordBoundary)
		if p.flags&unicodeClasses != 0 {
			boundary = assert(unicodeWordBoundary)
		}
		boundary.negated = r == 'B'
		return boundary
	case 'R':
		crlf := sequence(char(between('\r', '\r')), char(between('\n', '\n')))
		lineBreak := &node{kind: kindChoice, subs: []*node{crlf, char(verticalSpace())}}
		if strings.ContainsRune("*+?{", p.peek()) {
			return wrap(kindAtomic, lineBreak) // Java never splits a CRLF that it repeats.
		}
		return lineBreak
	case 'k':
		var group int
		if p.accept('<') {
			group = p.names[p.groupName()]
		}
		if group == 0 {
			p.failf(`\k must be followed by the <name> of an earlier group`)
		}
		return p.backreference(group)
	}
	group := int(r - '0')
	for isDigit(p.peek()) && group*10+int(p.peek()-'0') <= p.groups {
		group = group*10 + int(p.next()-'0')
	}
	return p.backreference(group)
}

func (p *parser) backreference(group int) *node {
	if slices.Contains(p.openGroups, group) {
		p.failf("a back-reference inside its own group is not supported; move it behind the group")
	}
	return &node{kind: kindBackreference, group: group, fold: p.flags.fold()}
}

// escapedChars reads an escape that stands for a single character or for a class.
func (p *parser) escapedChars() (set runeSet, single bool) {
	r := p.ahead(0)
	p.pos = min(p.pos+1, len(p.pattern))
	if !isLetter(r) || !strings.ContainsRune("dswhvp", r|0x20) {
		r = p.escapedChar(r)
		return between(r, r), true
	}
	switch r | 0x20 {
	case 'd':
		set, _ = property("Digit", p.flags)
	case 's':
		set, _ = property("Space", p.flags)
	case 'w':
		if set = spans("09AZ__az"); p.flags&unicodeClasses != 0 {
			set = unicodeWord()
		}
	case 'h':
		set = horizontalSpace()
	case 'v':
		set = verticalSpace()
	case 'p':
		set = p.property()
	}
	if unicode.IsUpper(r) {
		set = set.not()
	}
	return set, false
}

func (p *parser) escapedChar(r rune) rune {
	if i := strings.IndexRune("aefnrt", r); i >= 0 {
		return rune("\a\x1b\f\n\r\t"[i])
	}
	switch {
	case r == '0':
		if p.peek() < '4' {
			return p.digits(8, 1, 3)
		}
		return p.digits(8, 1, 2)
	case r == 'x' && p.accept('{'):
		if r = p.digits(16, 1, maxPattern); !p.accept('}') {
			p.failf(`\x{ is not closed; add }`)
		}
		return r
	case r == 'x':
		return p.digits(16, 2, 2)
	case r == 'u':
		return p.utf16Char()
	case r == 'c' && p.peek() >= 0:
		return p.next() ^ 64
	case r == 'G', r == 'X', r == 'N':
		p.failf(`\%c is not supported; write the pattern without it`, r)
	case r == end, isLetter(r), isDigit(r):
		p.failf(`Java has no such escape here; write \\ for a backslash, which is \\\\ in a configuration file`)
	default:
		return unquoted(r)
	}
	return 0
}

func (p *parser) utf16Char() rune {
	r := p.digits(16, 4, 4)
	afterFirst := p.pos
	if utf16.IsSurrogate(r) && p.accept('\\') && p.accept('u') {
		if pair := utf16.DecodeRune(r, p.digits(16, 4, 4)); pair != unicode.ReplacementChar {
			return pair
		}
	}
	if p.err == nil {
		p.pos = afterFirst
	}
	return r
}

func (p *parser) digits(base, fewest, most int) (value rune) {
	count := 0
	for ; count < most && value <= unicode.MaxRune; count++ {
		digit := strings.IndexRune("0123456789abcdef"[:base], foldASCII.canonical(p.peek()))
		if digit < 0 {
			break
		}
		value = value*rune(base) + rune(digit)
		p.pos++
	}
	if count < fewest || value > unicode.MaxRune {
		p.failf(`bad character code; write it like \011, \x09, \u4e2d or \x{1F600}`)
		return 0
	}
	return value
}

func (p *parser) property() runeSet {
	var name string
	if !p.accept('{') {
		name = string(p.next())
	} else if length := slices.Index(p.pattern[p.pos:], '}'); length >= 0 {
		name = string(p.pattern[p.pos : p.pos+length])
		p.pos += length + 1
	}
	set, ok := property(name, p.flags)
	if !ok {
		p.failf(`this property is unknown or not supported; use one like \p{Alpha}, \p{Lu} or \p{IsHan}, or a range like [\u4e00-\u9fff]`)
	}
	return set
}
