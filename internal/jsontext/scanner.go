package jsontext

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// scanner follows RFC 8259, but does not check that strings are UTF-8. Its methods take the
// position of what they read, and return the position after it, or bad.
type scanner struct {
	text   []byte
	fields []Field
}

const bad = -1

// at returns 0 for a position that is bad or past the end.
func (s *scanner) at(pos int) byte {
	if uint(pos) < uint(len(s.text)) {
		return s.text[pos]
	}
	return 0
}

func (s *scanner) skipSpace(pos int) int {
	for c := s.at(pos); c <= ' ' && (c == ' ' || c == '\t' || c == '\n' || c == '\r'); c = s.at(pos) {
		pos++
	}
	return pos
}

// value notes the fields that wanted asks for, unless that is nil.
func (s *scanner) value(pos int, wanted *node, depth int) (end int) {
	switch s.at(pos) {
	case '"':
		end, _ = s.string(pos)
	case '{':
		end = s.object(pos, wanted, depth+1)
	case '[':
		end = s.array(pos, wanted, depth+1)
	case 't':
		end = s.word(pos, "true")
	case 'f':
		end = s.word(pos, "false")
	case 'n':
		return s.word(pos, "null")
	default:
		end = s.number(pos)
	}
	if wanted != nil && end != bad {
		for _, path := range wanted.ends {
			s.fields[path] = s.text[pos:end]
		}
	}
	return end
}

func (s *scanner) object(pos int, wanted *node, depth int) int {
	if pos = s.skipSpace(pos + 1); depth > maxDepth {
		return bad
	} else if s.at(pos) == '}' {
		return pos + 1
	}
	for s.at(pos) == '"' {
		end, hasEscapes := s.string(pos)
		colon := s.skipSpace(end)
		if s.at(colon) != ':' {
			break
		}
		var member *node
		if wanted != nil {
			if hasEscapes {
				var name [64]byte
				member = wanted.member(View(Field(s.text[pos:end]).AppendText(name[:0])))
			} else {
				member = wanted.member(View(s.text[pos+1 : end-1]))
			}
			if member != nil {
				s.forget(member)
			}
		}
		if pos = s.skipSpace(s.value(s.skipSpace(colon+1), member, depth)); s.at(pos) == '}' {
			return pos + 1
		} else if s.at(pos) != ',' {
			break
		}
		pos = s.skipSpace(pos + 1)
	}
	return bad
}

// forget drops what an earlier member of the same name gave.
func (s *scanner) forget(n *node) {
	for _, path := range n.ends {
		s.fields[path] = nil
	}
	for _, child := range n.children {
		s.forget(child)
	}
}

func (s *scanner) array(pos int, wanted *node, depth int) int {
	if pos = s.skipSpace(pos + 1); depth > maxDepth {
		return bad
	} else if s.at(pos) == ']' {
		return pos + 1
	}
	for index := 0; ; index++ {
		var item *node
		if wanted != nil {
			item = wanted.item(index)
		}
		if pos = s.skipSpace(s.value(pos, item, depth)); s.at(pos) == ']' {
			return pos + 1
		} else if s.at(pos) != ',' {
			return bad
		}
		pos = s.skipSpace(pos + 1)
	}
}

func (s *scanner) string(pos int) (end int, hasEscapes bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for pos++; ; {
		// Eight bytes at a time, up to a quote, a backslash or a control character.
		for pos+8 <= len(s.text) {
			word := binary.LittleEndian.Uint64(s.text[pos:])
			special := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')) &^ word & highs
			if special != 0 {
				pos += bits.TrailingZeros64(special) / 8
				break
			}
			pos += 8
		}
		switch c := s.at(pos); {
		case c == '"':
			return pos + 1, hasEscapes
		case c < ' ':
			return bad, false
		case c != '\\':
			pos++
		case strings.IndexByte(escaped, s.at(pos+1)) >= 0:
			pos, hasEscapes = pos+2, true
		case s.at(pos+1) == 'u' && pos+6 <= len(s.text) && hexRune(View(s.text[pos+2:pos+6])) >= 0:
			pos, hasEscapes = pos+6, true
		default:
			return bad, false
		}
	}
}

func (s *scanner) word(pos int, word string) int {
	if !strings.HasPrefix(View(s.text[pos:]), word) {
		return bad
	}
	return pos + len(word)
}

func (s *scanner) number(pos int) int {
	if s.at(pos) == '-' {
		pos++
	}
	if s.at(pos) == '0' {
		pos++
	} else {
		pos = s.digits(pos)
	}
	if s.at(pos) == '.' {
		pos = s.digits(pos + 1)
	}
	if s.at(pos)|0x20 == 'e' {
		if pos++; s.at(pos) == '+' || s.at(pos) == '-' {
			pos++
		}
		pos = s.digits(pos)
	}
	return pos
}

func (s *scanner) digits(start int) int {
	pos := start
	for s.at(pos)-'0' <= 9 {
		pos++
	}
	if pos == start {
		return bad
	}
	return pos
}
