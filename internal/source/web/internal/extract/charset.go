package extract

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// Browsers heed a late meta element too, and pages rely on that.
const metaWindow = 64 << 10

// Text is a decoded page.
type Text struct {
	UTF8 []byte
	// Doubt says why the decoding may be wrong.
	Doubt   string
	charset encoding.Encoding
}

// CharsetName names the charset that the page was read in.
func (t Text) CharsetName() string {
	name, _ := htmlindex.Name(t.charset)
	return name
}

// Charset returns the encoding that a name means on the web.
func Charset(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(name)
	if err != nil || found == encoding.Replacement {
		return nil, fmt.Errorf("%q is not a charset of the web; use a name such as UTF-8, GBK, Big5, Shift_JIS or ISO-8859-1", name)
	}
	if found == simplifiedchinese.GBK {
		found = simplifiedchinese.GB18030 // as browsers read it
	}
	return found, nil
}

// Decode goes by a byte order mark, the chosen charset (which may be nil), the Content-Type
// and a meta element, in that order.
func (r *Rules) Decode(page []byte, contentType string, chosen encoding.Encoding) Text {
	charset, page := cutMark(page)
	if charset == nil {
		charset = chosen
	}
	if charset == nil {
		charset = charsetIn(contentType)
	}
	if charset == nil && !r.JSON {
		charset = charsetInMeta(page[:min(len(page), metaWindow)])
	}
	var text Text
	if charset == nil || charset == unicode.UTF8 {
		if utf8.Valid(page) {
			return Text{UTF8: page, charset: unicode.UTF8}
		}
		text.Doubt = "the page has bytes that are not UTF-8; if its text looks wrong, set charset, such as charset = GBK"
		if charset == nil && !mostlyUTF8(page) {
			charset = charmap.Windows1252
		} else {
			charset = unicode.UTF8
		}
	}
	text.UTF8, _ = charset.NewDecoder().Bytes(page) // Decoders replace what they cannot read.
	text.charset = charset
	return text
}

// mostlyUTF8 tells a page that has a few cut characters from one in another charset.
func mostlyUTF8(page []byte) bool {
	var good, bad int
	for _, r := range string(page) {
		if r == utf8.RuneError {
			bad++
		} else if r >= utf8.RuneSelf {
			good++
		}
	}
	return good > bad
}

func cutMark(page []byte) (encoding.Encoding, []byte) {
	for mark, name := range map[string]string{"\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"} {
		if rest, found := bytes.CutPrefix(page, []byte(mark)); found {
			charset, _ := Charset(name)
			return charset, rest
		}
	}
	return nil, page
}

func isUnicode(charset encoding.Encoding) bool {
	name, _ := htmlindex.Name(charset)
	return strings.HasPrefix(name, "utf-")
}

// charsetIn is laxer than mime.ParseMediaType, as browsers are.
func charsetIn(contentType string) encoding.Encoding {
	_, name, _ := strings.Cut(strings.ToLower(contentType), "charset")
	name = strings.TrimLeft(name, ` ="'`)
	charset, _ := Charset(name[:strings.IndexAny(name+";", `;, "'`)])
	return charset
}

func charsetInMeta(head []byte) encoding.Encoding {
	for tokens := html.NewTokenizer(bytes.NewReader(head)); tokens.Next() != html.ErrorToken; {
		tag, more := tokens.TagName()
		if string(tag) != "meta" {
			continue
		}
		attributes := map[string]string{}
		for more {
			var key, value []byte
			key, value, more = tokens.TagAttr()
			attributes[string(key)] = string(value)
		}
		charset, _ := Charset(attributes["charset"])
		if charset == nil && strings.EqualFold(attributes["http-equiv"], "content-type") {
			charset = charsetIn(attributes["content"])
		}
		if charset != nil && isUnicode(charset) {
			return unicode.UTF8 // A tag that reads as ASCII is not in UTF-16.
		} else if charset != nil {
			return charset
		}
	}
	return nil
}
