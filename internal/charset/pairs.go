package charset

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// pairTable holds what the library makes of each character of two bytes: its UTF-8, with
// the length in the top byte. Zero stands for anything else. Looking up Chinese text here
// is several times as fast as the library.
type pairTable [1 << 15]uint32

var pairTables sync.Map // of *pairTable, by encoding.Encoding

// pairTableOf returns nil for a charset that has no such characters among ASCII ones.
func pairTableOf(c Charset) *pairTable {
	if _, singleByte := c.encoding.(*charmap.Charmap); singleByte || c.lf != "\n" {
		return nil
	}
	table, found := pairTables.Load(c.encoding)
	if !found {
		table, _ = pairTables.LoadOrStore(c.encoding, newPairTable(c.encoding))
	}
	return table.(*pairTable)
}

func newPairTable(e encoding.Encoding) *pairTable {
	table, decoder := new(pairTable), e.NewDecoder()
	pair, text := make([]byte, 2), make([]byte, 4*utf8.UTFMax)
	for i := range table {
		binary.BigEndian.PutUint16(pair, 0x8000|uint16(i))
		made, used, _ := decoder.Transform(text, pair, true)
		if r, size := utf8.DecodeRune(text[:made]); used == 2 && size == made && size < 4 && r != utf8.RuneError {
			table[i] = binary.LittleEndian.Uint32(text)&0xffffff | uint32(size)<<24
		}
	}
	return table
}

// append appends the start of text that is ASCII or in the table, and returns the rest.
func (t *pairTable) append(dst, text []byte) (out, rest []byte) {
	out = slices.Grow(dst, len(text)+len(text)/2+word)
	at, made := 0, len(out)
	out = out[:cap(out)]
	for at < len(text) {
		first := text[at]
		if first >= utf8.RuneSelf {
			if at+1 == len(text) {
				break
			}
			character := t[uint(first&0x7f)<<8|uint(text[at+1])]
			if character == 0 {
				break
			}
			binary.LittleEndian.PutUint32(out[made:made+4], character)
			at, made = at+2, made+int(character>>24)
			continue
		}
		if len(text)-at < word {
			out[made] = first
			at, made = at+1, made+1
			continue
		}
		// Whatever follows the ASCII in this word is overwritten next.
		bytes := binary.LittleEndian.Uint64(text[at : at+word])
		binary.LittleEndian.PutUint64(out[made:made+word], bytes)
		plain := bits.TrailingZeros64(bytes&highBits) / 8
		at, made = at+plain, made+plain
	}
	return out[:made], text[at:]
}
