package javaregex

import (
	"cmp"
	"slices"
	"sort"
	"unicode"
	"unicode/utf8"
)

// runeSet is a sorted list of ranges that neither overlap nor touch.
type runeSet []runeRange

type runeRange struct{ low, high rune }

func between(low, high rune) runeSet { return runeSet{{low, high}} }

func anyRune() runeSet { return between(0, unicode.MaxRune) }

// spans reads pairs of characters as ranges: "09af" is [0-9a-f].
func spans(pairs string) runeSet {
	var set runeSet
	for pair := range slices.Chunk([]rune(pairs), 2) {
		set = append(set, runeRange{pair[0], pair[1]})
	}
	return union(set)
}

func fromTables(tables ...*unicode.RangeTable) runeSet {
	var set runeSet
	add := func(low, high, stride rune) {
		if stride == 1 {
			set = append(set, runeRange{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			set = append(set, runeRange{r, r})
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return union(set)
}

// union also accepts ranges in any order.
func union(sets ...runeSet) runeSet {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b runeRange) int { return cmp.Compare(a.low, b.low) })
	merged := all[:0]
	for _, r := range all {
		if last := len(merged) - 1; last >= 0 && r.low <= merged[last].high+1 {
			merged[last].high = max(merged[last].high, r.high)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s runeSet) not() runeSet {
	var others runeSet
	var next rune
	for _, r := range s {
		if r.low > next {
			others = append(others, runeRange{next, r.low - 1})
		}
		next = r.high + 1
	}
	if next <= unicode.MaxRune {
		others = append(others, runeRange{next, unicode.MaxRune})
	}
	return others
}

func (s runeSet) without(other runeSet) runeSet { return union(s.not(), other).not() }

func (s runeSet) has(r rune) bool { return s.covers(r, r) }

func (s runeSet) covers(low, high rune) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].high >= low })
	return i < len(s) && s[i].low <= low && high <= s[i].high
}

// literal returns the bytes that are the only way to match s, if there are such.
func (s runeSet) literal() (text string, ok bool) {
	if len(s) != 1 || s[0].low != s[0].high || s[0].low == utf8.RuneError || !utf8.ValidRune(s[0].low) {
		return "", false
	}
	return string(s[0].low), true
}

// leadBytes returns the bytes with which a member can start.
func (s runeSet) leadBytes() byteSet {
	var set byteSet
	for _, r := range s {
		set.addRange(leadByte(r.low), leadByte(r.high))
	}
	if s.has(utf8.RuneError) {
		set.addRange(utf8.RuneSelf, 0xFF)
	}
	return set
}

func leadByte(r rune) byte {
	if !utf8.ValidRune(r) {
		r = 0xD7FF // Surrogates would be encoded beside it.
	}
	return string(r)[0]
}

// startsRune reports whether decoding text from its start would stop at pos.
func startsRune(text []byte, pos int) bool {
	if pos == len(text) || utf8.RuneStart(text[pos]) {
		return true
	}
	for lead := pos - 1; lead >= max(pos-utf8.UTFMax+1, 0); lead-- {
		if utf8.RuneStart(text[lead]) {
			_, size := utf8.DecodeRune(text[lead:])
			return lead+size <= pos
		}
	}
	return true
}
