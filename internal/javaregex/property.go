package javaregex

import (
	"strings"
	"unicode"
)

func lineEnds() runeSet      { return spans("\n\n\r\r\u0085\u0085\u2028\u2029") }
func verticalSpace() runeSet { return spans("\n\r\u0085\u0085\u2028\u2029") }

func horizontalSpace() runeSet {
	return spans("\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000")
}

// property returns the class that \p{name} stands for.
func property(name string, f flags) (set runeSet, ok bool) {
	anyCase := f&caseInsensitive != 0
	if kind, value, isPair := strings.Cut(name, "="); isPair {
		switch strings.ToLower(kind) {
		case "sc", "script":
			return script(value)
		case "blk", "block":
			return block(value)
		case "gc", "general_category":
			return plainProperty(value, anyCase)
		}
		return nil, false
	}
	if rest, isBlock := strings.CutPrefix(name, "In"); isBlock {
		return block(rest)
	}
	if rest, hasIs := strings.CutPrefix(name, "Is"); hasIs {
		if set, ok = binaryProperty(rest, anyCase); !ok {
			set, ok = unicodePOSIX(rest, anyCase)
		}
		if !ok {
			set, ok = plainProperty(rest, anyCase)
		}
		if !ok {
			set, ok = script(rest)
		}
		return set, ok
	}
	if f&unicodeClasses != 0 {
		if set, ok = unicodePOSIX(name, anyCase); ok {
			return set, true
		}
	}
	return plainProperty(name, anyCase)
}

func plainProperty(name string, anyCase bool) (runeSet, bool) {
	if anyCase {
		switch name {
		case "Lu", "Ll", "Lt":
			name = "LC"
		case "Lower", "Upper":
			name = "Alpha"
		}
	}
	if pairs := asciiPOSIX(name); pairs != "" {
		return spans(pairs), true
	}
	if table := unicode.Categories[name]; table != nil {
		return fromTables(table), true
	}
	switch name {
	case "all":
		return anyRune(), true
	case "L1":
		return between(0, 0xFF), true
	case "LD", "javaLetterOrDigit":
		return fromTables(unicode.L, unicode.Nd), true
	case "javaDigit":
		return fromTables(unicode.Nd), true
	case "javaSpaceChar":
		return fromTables(unicode.Z), true
	case "javaISOControl":
		return fromTables(unicode.Cc), true
	case "javaWhitespace":
		return union(fromTables(unicode.Z).without(spans("\u00a0\u00a0\u2007\u2007\u202f\u202f")), spans("\t\r\x1c\x1f")), true
	case "javaDefined":
		return binaryProperty("Assigned", anyCase)
	case "javaLowerCase", "javaUpperCase", "javaTitleCase", "javaAlphabetic", "javaIdeographic", "javaLetter":
		return binaryProperty(strings.TrimPrefix(name, "java"), anyCase)
	}
	return nil, false
}

func asciiPOSIX(name string) (pairs string) {
	return map[string]string{
		"ASCII": "\x00\x7f", "Alnum": "09AZaz", "Alpha": "AZaz", "Blank": "\t\t  ", "Cntrl": "\x00\x1f\x7f\x7f",
		"Digit": "09", "Graph": "!~", "Lower": "az", "Print": " ~", "Punct": "!/:@[`{~", "Space": "\t\r  ",
		"Upper": "AZ", "XDigit": "09AFaf",
	}[name]
}

func alphabetic() runeSet { return fromTables(unicode.L, unicode.Nl, unicode.Other_Alphabetic) }

func unicodeWord() runeSet {
	return union(alphabetic(), fromTables(unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control))
}

func binaryProperty(name string, anyCase bool) (runeSet, bool) {
	name = strings.ToUpper(name)
	if anyCase && (name == "LOWERCASE" || name == "UPPERCASE" || name == "TITLECASE") {
		return fromTables(unicode.LC, unicode.Other_Lowercase, unicode.Other_Uppercase), true
	}
	switch name {
	case "ALPHABETIC":
		return alphabetic(), true
	case "ASSIGNED":
		return fromTables(unicode.Cn).not(), true
	case "CONTROL":
		return fromTables(unicode.Cc), true
	case "HEXDIGIT", "HEX_DIGIT":
		return fromTables(unicode.Nd, unicode.Hex_Digit), true
	case "IDEOGRAPHIC":
		return fromTables(unicode.Ideographic), true
	case "JOINCONTROL", "JOIN_CONTROL":
		return fromTables(unicode.Join_Control), true
	case "LETTER":
		return fromTables(unicode.L), true
	case "LOWERCASE":
		return fromTables(unicode.Ll, unicode.Other_Lowercase), true
	case "UPPERCASE":
		return fromTables(unicode.Lu, unicode.Other_Uppercase), true
	case "TITLECASE":
		return fromTables(unicode.Lt), true
	case "NONCHARACTERCODEPOINT", "NONCHARACTER_CODE_POINT":
		return fromTables(unicode.Noncharacter_Code_Point), true
	case "PUNCTUATION":
		return fromTables(unicode.P), true
	case "WHITESPACE", "WHITE_SPACE":
		return fromTables(unicode.White_Space), true
	case "WORD":
		return unicodeWord(), true
	}
	return nil, false
}

func unicodePOSIX(name string, anyCase bool) (runeSet, bool) {
	graphic := func() runeSet { return fromTables(unicode.Z, unicode.Cc, unicode.Cs, unicode.Cn).not() }
	switch name = strings.ToUpper(name); name {
	case "DIGIT":
		return fromTables(unicode.Nd), true
	case "ALNUM":
		return union(alphabetic(), fromTables(unicode.Nd)), true
	case "BLANK":
		return union(fromTables(unicode.Zs), between('\t', '\t')), true
	case "GRAPH":
		return graphic(), true
	case "PRINT":
		return union(graphic(), fromTables(unicode.Zs)), true
	}
	return binaryProperty(map[string]string{
		"ALPHA": "Alphabetic", "LOWER": "Lowercase", "UPPER": "Uppercase", "SPACE": "WhiteSpace",
		"PUNCT": "Punctuation", "XDIGIT": "HexDigit", "CNTRL": "Control",
	}[name], anyCase)
}

func script(name string) (runeSet, bool) {
	for known, table := range unicode.Scripts {
		if strings.EqualFold(known, name) {
			return fromTables(table), true
		}
	}
	return nil, false
}

// block knows the Unicode blocks of the most widely written scripts. Go has no table of them.
func block(name string) (runeSet, bool) {
	r, ok := map[string]runeRange{
		"BASICLATIN": {0, 0x7F}, "LATIN1SUPPLEMENT": {0x80, 0xFF}, "LATINEXTENDEDA": {0x100, 0x17F},
		"LATINEXTENDEDB": {0x180, 0x24F}, "COMBININGDIACRITICALMARKS": {0x300, 0x36F}, "GREEK": {0x370, 0x3FF},
		"CYRILLIC": {0x400, 0x4FF}, "HEBREW": {0x590, 0x5FF}, "ARABIC": {0x600, 0x6FF}, "DEVANAGARI": {0x900, 0x97F},
		"THAI": {0xE00, 0xE7F}, "TIBETAN": {0xF00, 0xFFF}, "HANGULJAMO": {0x1100, 0x11FF},
		"GENERALPUNCTUATION": {0x2000, 0x206F}, "CJKRADICALSSUPPLEMENT": {0x2E80, 0x2EFF},
		"CJKSYMBOLSANDPUNCTUATION": {0x3000, 0x303F}, "HIRAGANA": {0x3040, 0x309F}, "KATAKANA": {0x30A0, 0x30FF},
		"BOPOMOFO": {0x3100, 0x312F}, "CJKUNIFIEDIDEOGRAPHSEXTENSIONA": {0x3400, 0x4DBF},
		"CJKUNIFIEDIDEOGRAPHS": {0x4E00, 0x9FFF}, "HANGULSYLLABLES": {0xAC00, 0xD7AF},
		"CJKCOMPATIBILITYIDEOGRAPHS": {0xF900, 0xFAFF}, "CJKCOMPATIBILITYFORMS": {0xFE30, 0xFE4F},
		"HALFWIDTHANDFULLWIDTHFORMS": {0xFF00, 0xFFEF}, "EMOTICONS": {0x1F600, 0x1F64F},
		"CJKUNIFIEDIDEOGRAPHSEXTENSIONB": {0x20000, 0x2A6DF},
	}[strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToUpper(name))]
	return runeSet{r}, ok
}
