package row

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/orc"
)

const secondsPerDay = 24 * 60 * 60

var (
	errMisfit  = errors.New("does not fit its type")
	errNotUTF8 = errors.New("is not UTF-8; set the source's charset")
)

func isText(t *Type) bool { return t.Kind == orc.String || t.Kind == orc.Varchar || t.Kind == orc.Char }

// appendScalar appends the value that text stands for. After an error the result is not to be used.
func appendScalar(row []byte, t *Type, text []byte) ([]byte, error) {
	row = append(row, present)
	switch t.Kind {
	case orc.Binary:
		return avrobin.AppendBytes(row, text), nil
	case orc.String, orc.Varchar, orc.Char:
		if !utf8.Valid(text) {
			return row, errNotUTF8
		}
		if t.Kind != orc.String {
			text = fitText(t, text)
		}
		return avrobin.AppendBytes(row, text), nil
	}
	row, ok := appendNumeric(row, t, strings.TrimSpace(jsontext.View(text)))
	if !ok {
		return row, errMisfit
	}
	return row, nil
}

func fitText(t *Type, text []byte) []byte {
	if len(text) > t.Length {
		size := 0
		for range t.Length {
			_, width := utf8.DecodeRune(text[size:])
			size += width
		}
		text = text[:size]
	}
	if t.Kind == orc.Char {
		return bytes.TrimRight(text, " ")
	}
	return text
}

func appendNumeric(row []byte, t *Type, text string) (_ []byte, ok bool) {
	switch t.Kind {
	case orc.Boolean:
		if strings.EqualFold(text, "true") {
			return avrobin.AppendLong(row, 1), true
		}
		return avrobin.AppendLong(row, 0), strings.EqualFold(text, "false")
	case orc.Float, orc.Double:
		value, ok := parseDouble(text, floatBits(t))
		return binary.LittleEndian.AppendUint64(row, math.Float64bits(value)), ok
	case orc.Decimal:
		value, ok := parseDecimal(text, t.Precision, t.Scale)
		return avrobin.AppendLongs(row, int64(value.high), int64(value.low)), ok
	case orc.Date:
		c := clock{rest: text}
		days := c.date()
		return avrobin.AppendLong(row, days), !c.failed && (c.rest == "" || c.take(' ') || c.take('T'))
	case orc.Timestamp:
		seconds, nanos, ok := parseTimestamp(text)
		return avrobin.AppendLongs(row, seconds, nanos), ok
	}
	value, ok := parseWhole(text)
	spare := 64 - 8<<(t.Kind-orc.Byte)
	return avrobin.AppendLong(row, value), ok && value<<spare>>spare == value
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text string) (digits, rest string) {
	size := 0
	for size < len(text) && text[size]-'0' <= 9 {
		size++
	}
	return text[:size], text[size:]
}

// parseWhole drops a fraction, as Hive does.
func parseWhole(text string) (int64, bool) {
	negative, text := cutSign(text)
	digits, rest := cutDigits(text)
	fraction := ""
	if rest != "" && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	var value uint64
	for i := range len(digits) {
		if value > 1<<63/10 {
			return 0, false
		}
		value = 10*value + uint64(digits[i]-'0')
	}
	ok := rest == "" && len(digits)+len(fraction) > 0
	if negative {
		return -int64(value), ok && value <= 1<<63
	}
	return int64(value), ok && value < 1<<63
}

func floatBits(t *Type) int {
	if t.Kind == orc.Float {
		return 32
	}
	return 64
}

// parseDouble takes what Java takes.
func parseDouble(text string, bits int) (float64, bool) {
	switch _, word := cutSign(text); {
	case word == "NaN":
		return math.NaN(), true
	case word == "Infinity":
	case word == "" || word[0]-'0' > 9 && word[0] != '.' || strings.Contains(word, "_"):
		return 0, false
	case strings.IndexByte("fFdD", text[len(text)-1]) >= 0:
		text = text[:len(text)-1]
	}
	value, err := strconv.ParseFloat(text, bits)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

func (r *reader) double() float64 {
	if value := r.Fixed(8); r.Err == nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	return 0
}

// clock reads the parts of a date and a time.
type clock struct {
	rest   string
	failed bool
}

func (c *clock) take(separator byte) bool {
	if c.rest == "" || c.rest[0] != separator {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *clock) number(mostDigits, low, high int) (value int) {
	var digits string
	digits, c.rest = cutDigits(c.rest)
	for i := range min(len(digits), mostDigits) {
		value = 10*value + int(digits[i]-'0')
	}
	c.failed = c.failed || digits == "" || len(digits) > mostDigits || value < low || value > high
	return value
}

func (c *clock) after(separator byte, low, high int) int {
	c.failed = !c.take(separator) || c.failed
	return c.number(2, low, high)
}

// date lets February 30 run into March, as Hive does.
func (c *clock) date() (days int64) {
	year, month, day := c.number(4, 0, 9999), c.after('-', 1, 12), c.after('-', 1, 31)
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func parseTimestamp(text string) (seconds, nanos int64, ok bool) {
	c := clock{rest: text}
	if seconds = c.date() * secondsPerDay; c.take(' ') || c.take('T') {
		seconds += int64(3600*c.number(2, 0, 23) + 60*c.after(':', 0, 59) + c.after(':', 0, 59))
		if c.take('.') {
			digits := len(c.rest)
			for nanos = int64(c.number(9, 0, 1e9)); digits < 9; digits++ {
				nanos *= 10
			}
		}
	}
	return seconds, nanos, !c.failed && c.rest == ""
}
