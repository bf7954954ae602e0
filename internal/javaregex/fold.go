package javaregex

import (
	"unicode"
)

// fold is how letter case is compared.
type fold uint8

const (
	exactCase fold = iota
	foldASCII
	foldUnicode
)

// canonical returns the form in which two characters that differ only in case are equal.
func (f fold) canonical(r rune) rune {
	switch {
	case f == foldUnicode:
		return unicode.ToLower(unicode.ToUpper(r))
	case f == foldASCII && 'A' <= r && r <= 'Z':
		return r + 'a' - 'A'
	}
	return r
}

// char returns the characters that r matches.
func (f fold) char(r rune) runeSet {
	if f == foldUnicode && unicode.ToUpper(r) == f.canonical(r) {
		return between(r, r)
	}
	return f.widen(between(r, r), func(other rune) bool { return f.canonical(other) == f.canonical(r) })
}

// span returns the characters that the range low-high matches.
func (f fold) span(low, high rune) runeSet {
	set := between(low, high)
	return f.widen(set, func(other rune) bool { return set.has(unicode.ToUpper(other)) || set.has(f.canonical(other)) })
}

// widen adds to set those letters with case that belong.
func (f fold) widen(set runeSet, belongs func(rune) bool) runeSet {
	var cased, more runeSet
	switch f {
	case exactCase:
		return set
	case foldASCII:
		cased = spans("AZaz")
	case foldUnicode:
		for _, r := range unicode.CaseRanges {
			cased = append(cased, runeRange{rune(r.Lo), rune(r.Hi)})
		}
	}
	for _, letters := range cased {
		for r := letters.low; r <= letters.high; r++ {
			if belongs(r) {
				more = append(more, runeRange{r, r})
			}
		}
	}
	return union(set, more)
}
