package javatime

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// AppendDate formats t by one of Java's patterns, of whose letters it knows those that are
// numbers. An error depends on the pattern alone.
func AppendDate(dst []byte, t time.Time, pattern string) ([]byte, error) {
	const letters = "yMdDHmsS"
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	values := [len(letters)]int{year, int(month), day, t.YearDay(), hour, minute, second, t.Nanosecond() / int(time.Millisecond)}
	for rest, quoted := pattern, false; rest != ""; {
		letter, width := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			dst, width = append(dst, '\''), 2
		case letter == '\'':
			quoted = !quoted
		case quoted || letter >= utf8.RuneSelf || !unicode.IsLetter(rune(letter)):
			dst = append(dst, letter)
		default:
			width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			field := strings.IndexByte(letters, letter)
			if field < 0 || letter == 'M' && width > 2 {
				return nil, fmt.Errorf("%s cannot stand in the date pattern %s; use yyyy, MM, dd, DDD, HH, mm, ss and SSS, and put other letters in single quotes", rest[:width], pattern)
			}
			value := values[field]
			if letter == 'y' && width == 2 {
				value %= 100
			}
			dst = appendPadded(dst, value, width)
		}
		rest = rest[width:]
	}
	return dst, nil
}

func appendPadded(dst []byte, value, width int) []byte {
	var room [20]byte
	digits := strconv.AppendInt(room[:0], int64(value), 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}
