// Package charset converts text between UTF-8 and the charsets that Java names.
package charset

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/millrace-dev/millrace/component"
)

// Charset is a way to write text as bytes. The zero Charset is UTF-8.
type Charset struct {
	name     string
	encoding encoding.Encoding // nil for UTF-8
	lf, cr   string
	// marked is set for UTF-16 and UTF-32 of no stated byte order, which write a BOM.
	marked bool
}

// Read reads a key that names a charset. An absent key with no default gives UTF-8.
func Read(key *component.Key) Charset {
	return component.Parse(key, "charset", (*component.Key).Word, Lookup)
}

// Lookup returns the charset with the given Java or IANA name, in any letter case.
func Lookup(name string) (Charset, error) {
	plain := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	if plain == "utf8" {
		return Charset{}, nil
	}
	found := javaEncoding(strings.TrimPrefix(plain, "x"))
	if found == nil {
		found, _ = ianaindex.IANA.Encoding(name)
	}
	// The last two switch between modes, so a line cannot be read from its middle.
	if found == nil || found == japanese.ISO2022JP || found == simplifiedchinese.HZGB2312 {
		return Charset{}, fmt.Errorf("%q is not a supported charset; use a name such as UTF-8, GBK, GB18030, Big5, Shift_JIS, EUC-KR, UTF-16 or ISO-8859-1", name)
	}
	if found == unicode.UTF8 {
		return Charset{}, nil
	}
	c := newCharset(name, found)
	c.marked = plain == "utf16" || plain == "unicode" || plain == "utf32"
	return c, nil
}

func newCharset(name string, e encoding.Encoding) Charset {
	lf, _ := e.NewEncoder().String("\n")
	cr, _ := e.NewEncoder().String("\r")
	return Charset{name: name, encoding: e, lf: lf, cr: cr}
}

// javaEncoding knows the names that Java has and IANA lacks, or gives another meaning.
func javaEncoding(plain string) encoding.Encoding {
	switch plain {
	case "utf16", "unicode", "utf16be", "unicodebigunmarked":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "utf16le", "unicodelittleunmarked", "unicodelittle", "utf16lebom":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf32", "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "gbk", "gb2312", "euccn", "cp936", "ms936", "mswin936", "windows936":
		return simplifiedchinese.GBK
	case "gb18030", "gb180302000", "gb180302022":
		return simplifiedchinese.GB18030
	case "big5", "big5hkscs", "cp950", "ms950", "windows950":
		return traditionalchinese.Big5
	case "shiftjis", "sjis", "cp932", "ms932", "windows932", "windows31j":
		return japanese.ShiftJIS
	case "eucjp":
		return japanese.EUCJP
	case "euckr", "cp949", "ms949", "windows949", "ksc5601":
		return korean.EUCKR
	case "tis620", "ms874":
		return charmap.Windows874
	case "ascii":
		plain = "us-ascii"
	default:
		if number, ok := strings.CutPrefix(plain, "cp125"); ok {
			plain = "windows-125" + number
		} else if number, ok := strings.CutPrefix(strings.TrimPrefix(plain, "iso"), "8859"); ok {
			plain = "iso-8859-" + number
		} else {
			return nil
		}
	}
	found, _ := ianaindex.IANA.Encoding(plain)
	return found
}

// String returns the name by which the charset was looked up.
func (c Charset) String() string {
	if c.IsUTF8() {
		return "UTF-8"
	}
	return c.name
}

// IsUTF8 reports whether text in c needs no conversion.
func (c Charset) IsUTF8() bool { return c.encoding == nil }

// Unit returns the size in bytes of the charset's code unit, and so of a line feed.
func (c Charset) Unit() int { return max(len(c.lf), 1) }

// IndexLF returns where the first line feed in text starts, or -1. The text starts at
// a whole code unit.
func (c Charset) IndexLF(text []byte) int {
	if c.IsUTF8() || c.lf == "\n" {
		return bytes.IndexByte(text, '\n')
	}
	for from := 0; ; from++ {
		i := bytes.Index(text[from:], []byte(c.lf))
		if i < 0 {
			return -1
		}
		if from += i; from%len(c.lf) == 0 {
			return from
		}
	}
}

// TrimCR returns line without a carriage return at its end.
func (c Charset) TrimCR(line []byte) []byte {
	if c.IsUTF8() || c.cr == "\r" {
		return bytes.TrimSuffix(line, []byte{'\r'})
	}
	return bytes.TrimSuffix(line, []byte(c.cr))
}

// SniffSize is how many bytes Sniff may need.
const SniffSize = 4

// Sniff returns the charset of a text that was declared as c and starts with head, and
// the size of its byte order mark. A mark outranks the declaration, since one folder
// often holds files from several programs. Single-byte charsets have no mark: people
// choose them to pass bytes through.
func (c Charset) Sniff(head []byte) (actual Charset, mark int) {
	if _, singleByte := c.encoding.(*charmap.Charmap); singleByte {
		return c, 0
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	// Two bytes could be noise, so an undeclared UTF-16 must go on with a Latin letter.
	declared := c.Unit() == 2
	var name string
	switch {
	case starts("\xef\xbb\xbf"):
		return Charset{}, 3
	case c.Unit() == 4 && starts("\xff\xfe\x00\x00"):
		name = "UTF-32LE"
	case c.Unit() == 4 && starts("\x00\x00\xfe\xff"):
		name = "UTF-32BE"
	case starts("\xff\xfe") && (declared || len(head) >= 4 && head[2] != 0 && head[3] == 0):
		name = "UTF-16LE"
	case starts("\xfe\xff") && (declared || len(head) >= 4 && head[2] == 0 && head[3] != 0):
		name = "UTF-16BE"
	default:
		return c, 0
	}
	actual, _ = Lookup(name)
	return actual, actual.Unit()
}

// NeedsMore reports whether more bytes after head could change Sniff's answer.
func NeedsMore(head []byte) bool {
	if len(head) >= SniffSize {
		return false
	}
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", "\x00\x00\xfe"} {
		if n := min(len(head), len(mark)); string(head[:n]) == mark[:n] {
			return true
		}
	}
	return false
}
