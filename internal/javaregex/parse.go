package javaregex

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

const (
	maxPattern = 64 << 10
	maxNesting = 200
)

type flags uint8

const (
	caseInsensitive flags = 1 << iota
	unixLines
	multiline
	dotAll
	unicodeCase
	comments
	unicodeClasses
)

// flagLetters are in the order of the flags.
const flagLetters = "idmsuxU"

func (f flags) fold() fold {
	switch {
	case f&caseInsensitive == 0:
		return exactCase
	case f&unicodeCase == 0:
		return foldASCII
	}
	return foldUnicode
}

// end is what the parser reads past the last character.
const end rune = math.MinInt32

// parser reads the syntax of Java 17. After an error it sees only the end of the
// pattern, so that its methods unwind without checking.
type parser struct {
	// pattern holds a character between \Q and \E as its complement, which is negative
	// and so equals nothing that has a meaning.
	pattern    []rune
	pos        int
	flags      flags
	depth      int
	groups     int
	openGroups []int
	names      map[string]int
	err        error
}

func parse(pattern string) (*node, *parser) {
	p := &parser{names: map[string]int{}}
	switch {
	case len(pattern) > maxPattern:
		p.err = fmt.Errorf("the pattern is longer than %d bytes; split it among several", maxPattern)
	case !utf8.ValidString(pattern):
		p.err = fmt.Errorf("the pattern %q is not UTF-8; save the file as UTF-8", pattern)
	default:
		p.pattern = unquote([]rune(pattern))
	}
	root := p.choice()
	if p.peek() != end {
		p.failf("this ) closes no group; write \\) for the character")
	}
	return root, p
}

func unquote(pattern []rune) []rune {
	var out []rune
	quoting := false
	for i := 0; i < len(pattern); i++ {
		escapes := pattern[i] == '\\' && i+1 < len(pattern)
		switch {
		case escapes && !quoting && pattern[i+1] == 'Q', escapes && quoting && pattern[i+1] == 'E':
			quoting = !quoting
			i++
		case quoting:
			out = append(out, ^pattern[i])
		case escapes:
			out = append(out, '\\', pattern[i+1])
			i++
		default:
			out = append(out, pattern[i])
		}
	}
	return out
}

func unquoted(r rune) rune { return max(r, ^r) }

func (p *parser) failf(format string, args ...any) {
	if p.err == nil {
		var seen strings.Builder
		for _, r := range p.pattern[max(p.pos-30, 0):p.pos] {
			seen.WriteRune(unquoted(r))
		}
		place := "at its start"
		if p.pos > 0 {
			place = fmt.Sprintf("at the end of %#q", seen.String())
		}
		p.err = fmt.Errorf("bad pattern, %s: %s", place, fmt.Sprintf(format, args...))
	}
	p.pos = len(p.pattern)
}

// ahead returns a coming character, even if it is a blank or a comment.
func (p *parser) ahead(n int) rune {
	if p.pos+n >= len(p.pattern) {
		return end
	}
	return p.pattern[p.pos+n]
}

func (p *parser) peek() rune {
	for p.flags&comments != 0 {
		if r := p.ahead(0); r == '#' {
			for r != end && r != '\n' && (p.flags&unixLines != 0 || !isLineEnd(r)) {
				p.pos++
				r = p.ahead(0)
			}
		} else if r == ' ' || '\t' <= r && r <= '\r' {
			p.pos++
		} else {
			break
		}
	}
	return p.ahead(0)
}

func (p *parser) next() rune {
	r := p.peek()
	p.pos = min(p.pos+1, len(p.pattern))
	return r
}

func (p *parser) accept(r rune) bool {
	if p.peek() != r {
		return false
	}
	p.pos++
	return true
}

func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > maxNesting {
		p.failf("brackets are nested more than %d deep; flatten them", maxNesting)
	}
	return func() { p.depth-- }
}

func (p *parser) choice() *node {
	branches := []*node{p.sequence()}
	for p.accept('|') {
		branches = append(branches, p.sequence())
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return &node{kind: kindChoice, subs: branches}
}

func (p *parser) sequence() *node {
	var parts []*node
	for r := p.peek(); r != end && r != '|' && r != ')'; r = p.peek() {
		if atom := p.atom(); atom != nil {
			parts = append(parts, p.quantified(atom))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return sequence(parts...)
}

// atom returns nil for a group that only sets flags.
func (p *parser) atom() *node {
	if p.peek() == '{' {
		return sequence() // Java lets a count repeat nothing.
	}
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return char(p.class())
	case '\\':
		return p.escape()
	case '^':
		return assert(p.lineAssertion(textStart, textStart, lineStart, unixLineStart))
	case '$':
		return assert(p.lineAssertion(lastLineEnd, lastUnixLineEnd, lineEnd, unixLineEnd))
	case '.':
		switch {
		case p.flags&dotAll != 0:
			return char(anyRune())
		case p.flags&unixLines != 0:
			return char(between('\n', '\n').not())
		}
		return char(lineEnds().not())
	case '*', '+', '?':
		p.failf(`%c has nothing to repeat; write .%[1]c for any text, or \%[1]c for the character`, r)
		return nil
	default:
		return char(p.flags.fold().char(unquoted(r)))
	}
}

func (p *parser) lineAssertion(plain, unix, perLine, perUnixLine assertion) assertion {
	switch p.flags & (multiline | unixLines) {
	case 0:
		return plain
	case unixLines:
		return unix
	case multiline:
		return perLine
	}
	return perUnixLine
}

func (p *parser) quantified(atom *node) *node {
	low, high := 0, unbounded
	switch {
	case p.accept('*'):
	case p.accept('+'):
		low = 1
	case p.accept('?'):
		high = 1
	case p.accept('{'):
		low, high = p.counts()
	default:
		return atom
	}
	if atom.kind == kindCapture && high > 1 {
		if _, longest := atom.length(); longest == 0 {
			p.failf("repeating a group that matches no characters is not supported; remove the count")
		}
	}
	switch {
	case p.accept('?'):
		return repeat(atom, low, high, lazy)
	case p.accept('+'):
		return repeat(atom, low, high, possessive)
	}
	return repeat(atom, low, high, greedy)
}

func (p *parser) counts() (low, high int) {
	valid := isDigit(p.ahead(0))
	low = p.number()
	if high = low; p.accept(',') {
		if high = unbounded; isDigit(p.peek()) {
			high = p.number()
		}
	}
	if !valid || high < low || !p.accept('}') {
		p.failf(`{ must start a count such as {2} or {1,3}; write \{ for the character`)
		return 1, 1
	}
	return low, high
}

func (p *parser) number() int {
	var value int64
	for isDigit(p.peek()) {
		if value = value*10 + int64(p.next()-'0'); value > unbounded {
			p.failf("the count is too large; write * or + for any number")
			return 1
		}
	}
	return int(value)
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
