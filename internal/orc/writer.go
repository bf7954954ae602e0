// Package orc writes ORC files.
//
// It keeps to what every reader since Hive 1.2 knows: direct encodings, no dictionaries and
// no indexes. Field numbers are those of orc_proto.proto.
package orc

import (
	"encoding/binary"
	"io"

	"github.com/millrace-dev/millrace/internal/wire/protobuf"
)

const (
	magic = "ORC"
	// So many rows, or bytes of rows, wait before they are encoded.
	batchRows, batchSize = 1024, 64 << 10
)

// Writer writes one file. Give Root one value, call EndRow, and so on. Rows stay in memory
// until EndStripe or Close, and nothing is written before that.
type Writer struct {
	Root *Column

	dst         io.Writer
	compression Compression
	columns     []*Column
	offset      uint64
	err         error

	stripes                  []message
	rows, stripeRows         uint64
	waitingRows, waitingSize int
	plainSize, packedSize    int
	scratch                  []byte
}

// NewWriter starts a file whose rows are of a Struct type.
func NewWriter(dst io.Writer, row *Type, compression Compression) *Writer {
	w := &Writer{dst: dst, compression: compression}
	w.Root = w.addColumn(row)
	return w
}

func (w *Writer) addColumn(t *Type) *Column {
	c := &Column{Type: t, id: len(w.columns)}
	w.columns = append(w.columns, c)
	for _, child := range t.Children {
		c.Columns = append(c.Columns, w.addColumn(child))
	}
	return c
}

// EndRow follows the values of a row, which take roughly size bytes.
func (w *Writer) EndRow(size int) {
	w.stripeRows++
	w.waitingRows, w.waitingSize = w.waitingRows+1, w.waitingSize+size
	if w.waitingRows >= batchRows || w.waitingSize >= batchSize {
		w.encode(false)
	}
}

func (w *Writer) encode(all bool) {
	w.waitingRows, w.waitingSize, w.plainSize = 0, 0, 0
	for _, c := range w.columns {
		w.plainSize += c.encode(w, all)
	}
}

// Buffered returns roughly how much memory EndStripe would free.
func (w *Writer) Buffered() int { return w.waitingSize + w.plainSize + w.packedSize + cap(w.scratch) }

func (w *Writer) write(p []byte) {
	if w.err == nil {
		_, w.err = w.dst.Write(p)
	}
	w.offset += uint64(len(p))
}

// EndStripe writes the rows that are in memory, if there are any.
func (w *Writer) EndStripe() error {
	if w.offset == 0 {
		w.write([]byte(magic))
	}
	if w.stripeRows == 0 {
		return w.err
	}
	w.encode(true)
	start := w.offset
	var footer, encodings message
	for _, c := range w.columns {
		for _, s := range c.streams() {
			from := w.offset
			for _, chunk := range s.packed {
				w.write(chunk)
			}
			footer = footer.With(1, message{}.WithNumber(1, s.kind).WithNumber(2, uint64(c.id)).WithNumber(3, w.offset-from))
		}
		const direct = 0
		encodings = encodings.With(2, message{}.WithNumber(1, direct))
		*c = Column{Type: c.Type, Columns: c.Columns, id: c.id, values: c.values, nulls: c.nulls}
	}
	dataLength := w.offset - start
	footerLength := w.writePacked(append(footer, encodings...).WithText(3, "UTC"))
	w.stripes = append(w.stripes, message{}.WithNumber(1, start).WithNumber(2, 0).WithNumber(3, dataLength).WithNumber(4, footerLength).WithNumber(5, w.stripeRows))
	w.rows, w.stripeRows, w.plainSize, w.packedSize, w.scratch = w.rows+w.stripeRows, 0, 0, 0, nil
	return w.err
}

func (w *Writer) writePacked(m message) (length uint64) {
	packed := w.compression.pack(nil, m)
	w.write(packed)
	return uint64(len(packed))
}

// Property is a piece of a file's metadata.
type Property struct{ Name, Value string }

// Close writes the last stripe and the footer.
func (w *Writer) Close(properties ...Property) error {
	if err := w.EndStripe(); err != nil {
		return err
	}
	footer := message{}.WithNumber(1, uint64(len(magic))).WithNumber(2, w.offset)
	for _, stripe := range w.stripes {
		footer = footer.With(3, stripe)
	}
	for _, c := range w.columns {
		footer = footer.With(4, c.describe())
	}
	for _, p := range properties {
		footer = footer.With(5, message{}.WithText(1, p.Name).WithText(2, p.Value))
	}
	footer = footer.WithNumber(6, w.rows)
	for _, c := range w.columns {
		footer = footer.With(7, message{}.WithNumber(1, uint64(c.values)).WithNumber(10, uint64(min(c.nulls, 1))))
	}
	const noIndex = 0
	footerLength := w.writePacked(footer.WithNumber(8, noIndex))

	// Before this version of the writer, readers match columns by position and not by name.
	const hasColumnNames = 4
	postscript := message{}.WithNumber(1, footerLength).WithNumber(2, uint64(w.compression)).WithNumber(3, chunkSize).
		With(4, []byte{0, 12}).WithNumber(5, 0).WithNumber(6, hasColumnNames).WithText(8000, magic)
	w.write(append(postscript, byte(len(postscript))))
	return w.err
}

func (c *Column) describe() message {
	m := message{}.WithNumber(1, uint64(c.Kind))
	var ids []byte
	for _, child := range c.Columns {
		ids = binary.AppendUvarint(ids, uint64(child.id))
	}
	if ids != nil {
		m = m.With(2, ids)
	}
	for _, name := range c.Names {
		m = m.WithText(3, name)
	}
	switch c.Kind {
	case Varchar, Char:
		return m.WithNumber(4, uint64(c.Length))
	case Decimal:
		return m.WithNumber(5, uint64(c.Precision)).WithNumber(6, uint64(c.Scale))
	}
	return m
}

type message = protobuf.Message
