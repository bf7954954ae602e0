// Package codec writes the streams of Hadoop's compression codecs.
//
// A stream is a chain of members that are compressed independently. That lets all cores
// work on one file, keeps no state for a file between members, and lets a file be cut
// after any member.
package codec

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

// ErrDamaged means that bytes are not a member of the codec's stream.
var ErrDamaged = errors.New("the compressed data is damaged")

// Codec is one of Hadoop's codecs. It is safe for concurrent use.
type Codec struct {
	// Name is the word for the codec in configurations.
	Name string
	// Class is the Java class that reads it.
	Class string
	// Extension is the ending by which Hadoop recognises its files.
	Extension string
	// MemberSize is how much input to give Pack at once for good speed and ratio.
	MemberSize int
	// Header goes before the first member of a file, and Trailer after the last.
	Header, Trailer string

	pack   func(dst, src []byte) []byte
	unpack func(dst io.Writer, src *bufio.Reader) error
}

const hadoopPackage = "org.apache.hadoop.io.compress."

// The codecs.
var (
	Gzip = &Codec{Name: "gzip", Class: hadoopPackage + "GzipCodec", Extension: ".gz",
		MemberSize: 256 << 10, pack: packGzip, unpack: unpackGzip}
	Deflate = &Codec{Name: "deflate", Class: hadoopPackage + "DeflateCodec", Extension: ".deflate",
		MemberSize: 256 << 10, pack: packZlib, unpack: unpackZlib}
	Default = &Codec{Name: "default", Class: hadoopPackage + "DefaultCodec", Extension: ".deflate",
		MemberSize: 256 << 10, pack: packZlib, unpack: unpackZlib}
	Bzip2 = &Codec{Name: "bzip2", Class: hadoopPackage + "BZip2Codec", Extension: ".bz2",
		MemberSize: 850_000, pack: packBzip2, unpack: unpackBzip2}
	Snappy = &Codec{Name: "snappy", Class: hadoopPackage + "SnappyCodec", Extension: ".snappy",
		MemberSize: 256 << 10, pack: snappyChunks.pack, unpack: snappyChunks.unpack}
	LZ4 = &Codec{Name: "lz4", Class: hadoopPackage + "Lz4Codec", Extension: ".lz4",
		MemberSize: 256 << 10, pack: lz4Chunks.pack, unpack: lz4Chunks.unpack}
	Zstd = &Codec{Name: "zstd", Class: hadoopPackage + "ZStandardCodec", Extension: ".zst",
		MemberSize: 256 << 10, pack: packZstd, unpack: unpackZstd}
	LZO = &Codec{Name: "lzo", Class: "com.hadoop.compression.lzo.LzoCodec", Extension: ".lzo_deflate",
		MemberSize: 256 << 10, pack: lzoChunks.pack, unpack: lzoChunks.unpack}
	Lzop = &Codec{Name: "lzop", Class: "com.hadoop.compression.lzo.LzopCodec", Extension: ".lzo",
		MemberSize: 256 << 10, pack: packLzop, unpack: unpackLzop, Header: lzopHeader, Trailer: lzopTrailer}
)

// All returns every codec.
func All() []*Codec { return []*Codec{Gzip, Deflate, Default, Bzip2, Snappy, LZ4, Zstd, LZO, Lzop} }

// Find returns the codec with the given name, Java class, or class without its package
// or its "Codec", in any letter case. It returns nil if there is none.
func Find(name string) *Codec {
	for _, c := range All() {
		simple := c.Class[strings.LastIndexByte(c.Class, '.')+1:]
		for _, known := range []string{c.Name, c.Class, simple, strings.TrimSuffix(simple, "Codec")} {
			if strings.EqualFold(known, name) {
				return c
			}
		}
	}
	return nil
}

// Pack appends src to dst as one member. It appends nothing for an empty src, since
// Hadoop takes some empty members for the end of the file.
func (c *Codec) Pack(dst, src []byte) []byte {
	if len(src) == 0 {
		return dst
	}
	return c.pack(dst, src)
}

// PackAlways is Pack for containers in which a member cannot be left out. It suits gzip,
// bzip2 and zstd, which have empty members.
func (c *Codec) PackAlways(dst, src []byte) []byte { return c.pack(dst, src) }

// Unpack writes to dst what the next member holds, and takes no byte after it from src.
func (c *Codec) Unpack(dst io.Writer, src *bufio.Reader) error { return c.unpack(dst, src) }
