// Package parquet writes Parquet files whose columns are flat and may hold nulls.
//
// It keeps to what every reader knows: plain values in data pages of version 1. A general
// library would add a fifth to the memory of an idle agent.
package parquet

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/millrace-dev/millrace/internal/codec"
)

const (
	magic = "PAR1"
	// pageSize is how many bytes all columns together gather before they are compressed.
	pageSize = 1 << 20
	// groupSize is how many compressed bytes make a row group, which is held in memory.
	groupSize = 8 << 20
	// groupRows keeps a group that compresses very well small enough for its readers.
	groupRows = 1 << 20
)

// Codec is the compression of a file's pages.
type Codec string

// The codecs.
const (
	None   Codec = "none"
	Snappy Codec = "snappy"
	Gzip   Codec = "gzip"
	Zstd   Codec = "zstd"
)

func (c Codec) compress(dst, src []byte) []byte {
	switch c {
	case Snappy:
		return codec.AppendRawSnappy(dst, src)
	case Gzip:
		return codec.Gzip.Pack(dst, src)
	case Zstd:
		return codec.Zstd.Pack(dst, src)
	}
	return append(dst, src...)
}

func (c Codec) id() int { return map[Codec]int{Snappy: 1, Gzip: 2, Zstd: 6}[c] }

// Writer writes one file. Give each of its Columns one value, call EndRow, and so on.
type Writer struct {
	Columns []*Column

	dst    io.Writer
	codec  Codec
	offset int64
	err    error

	pageRows, groupRows int
	rows                int64
	groups              [][]byte
	page, packed        []byte
}

// NewWriter starts a file.
func NewWriter(dst io.Writer, fields []Field, c Codec) *Writer {
	w := &Writer{dst: dst, codec: c}
	for _, field := range fields {
		w.Columns = append(w.Columns, &Column{Field: field})
	}
	w.write([]byte(magic))
	return w
}

func (w *Writer) write(p []byte) {
	if w.err == nil {
		_, w.err = w.dst.Write(p)
	}
	w.offset += int64(len(p))
}

// EndRow follows the values of a row.
func (w *Writer) EndRow() error {
	w.pageRows++
	pending := w.pageRows
	for _, c := range w.Columns {
		pending += len(c.values)
	}
	if pending >= pageSize {
		if packed := w.endPages(); packed >= groupSize || w.groupRows >= groupRows {
			w.endGroup()
		}
	}
	return w.err
}

// The numbers of fields and enumerations below are those of parquet.thrift.
const (
	encodingPlain = 0
	encodingRLE   = 3
	dataPage      = 0
)

// endPages returns the size of the row group so far.
func (w *Writer) endPages() (size int64) {
	for _, c := range w.Columns {
		w.page = c.takePage(w.page[:0])
		w.packed = w.codec.compress(w.packed[:0], w.page)
		data := record{}.i32(1, w.pageRows).i32(2, encodingPlain).i32(3, encodingRLE).i32(4, encodingRLE)
		header := record{}.i32(1, dataPage).i32(2, len(w.page)).i32(3, len(w.packed)).nested(5, data).closed()
		c.pages = append(c.pages, slices.Concat(header, w.packed))
		c.packedSize += int64(len(header) + len(w.packed))
		c.plainSize += int64(len(header) + len(w.page))
		size += c.packedSize
	}
	w.pageRows, w.groupRows = 0, w.groupRows+w.pageRows
	return size
}

func (w *Writer) endGroup() {
	var chunks [][]byte
	var plainSize int64
	start := w.offset
	for _, c := range w.Columns {
		metadata := record{}.i32(1, c.Type.physical()).
			list(2, thriftI32, number(encodingPlain), number(encodingRLE)).
			list(3, thriftBinary, sized(c.Name)).
			i32(4, w.codec.id()).i64(5, int64(w.groupRows)).
			i64(6, c.plainSize).i64(7, c.packedSize).
			i64(9, w.offset).nested(12, c.statistics())
		chunks = append(chunks, record{}.i64(2, w.offset).nested(3, metadata).closed())
		plainSize += c.plainSize
		for _, page := range c.pages {
			w.write(page)
		}
		c.group = group{}
	}
	w.groups = append(w.groups, record{}.list(1, thriftStruct, chunks...).
		i64(2, plainSize).i64(3, int64(w.groupRows)).i64(5, start).i64(6, w.offset-start).closed())
	w.groupRows, w.rows = 0, w.rows+int64(w.groupRows)
}

// Close writes what is pending, and the footer.
func (w *Writer) Close() error {
	if w.pageRows > 0 {
		w.endPages()
	}
	if w.groupRows > 0 {
		w.endGroup()
	}
	schema := [][]byte{record{}.binary(4, "event").i32(5, len(w.Columns)).closed()}
	var orders [][]byte
	for _, c := range w.Columns {
		schema = append(schema, c.schemaElement().closed())
		orders = append(orders, record{}.nested(1, record{}).closed()) // as the type defines
	}
	described := record{}.i32(1, 1).list(2, thriftStruct, schema...).i64(3, w.rows).list(4, thriftStruct, w.groups...)
	if slices.ContainsFunc(w.Columns, func(c *Column) bool { return c.Type == WallClock }) {
		// Without it Hive 3 shifts these times to its own zone.
		described = described.list(5, thriftStruct, record{}.binary(1, "writer.time.zone").binary(2, "UTC").closed())
	}
	footer := described.binary(6, "millrace version 1").list(7, thriftStruct, orders...).closed()
	w.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return w.err
}
