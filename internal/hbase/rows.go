package hbase

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
)

const (
	maxKey = math.MaxInt16
	// maxRow leaves room under the default of hbase.ipc.max.request.size.
	maxRow = 250 << 20
	// A cell starts with three sizes of 4 bytes (all that follows, its key, its value)
	// and one of 2 (its row's key).
	cellHead = 14
	// cellTail ends a cell's key: "let the server choose the time", and the type Put.
	cellTail = "\x7f\xff\xff\xff\xff\xff\xff\xff\x04"
)

// Rows are puts to one column family, kept as the KeyValue cells that go over the wire.
type Rows struct {
	Family string

	cells []byte
	rows  []row
	open  row
	// refused holds the reasons for rows that HBase will never take.
	refused map[int]error
}

type row struct {
	start, end     int
	cells, largest int
	// settled means stored or refused.
	settled bool
}

// Add gives the open row a cell. All cells of a row have the same key.
func (r *Rows) Add(key, qualifier, value []byte) {
	if len(key) > maxKey || len(r.cells)-r.open.start > maxRow {
		return // End refuses the row.
	}
	keySize := 2 + len(key) + 1 + len(r.Family) + len(qualifier) + len(cellTail)
	size := 8 + keySize + len(value)
	c := binary.BigEndian.AppendUint32(r.cells, uint32(size))
	c = binary.BigEndian.AppendUint32(c, uint32(keySize))
	c = binary.BigEndian.AppendUint32(c, uint32(len(value)))
	c = append(binary.BigEndian.AppendUint16(c, uint16(len(key))), key...)
	c = append(append(c, byte(len(r.Family))), r.Family...)
	r.cells = append(append(append(c, qualifier...), cellTail...), value...)
	r.open.cells++
	r.open.largest = max(r.open.largest, 4+size)
}

// End closes the open row, or drops it and says why HBase could not take it.
func (r *Rows) End(key []byte) (err error) {
	r.open.end = len(r.cells)
	switch {
	case len(key) == 0:
		err = errors.New("the row key is empty")
	case len(key) > maxKey:
		err = fmt.Errorf("the row key has %d bytes, and HBase allows %d", len(key), maxKey)
	case r.open.cells == 0:
		err = errors.New("the row has no column")
	case r.open.end-r.open.start > maxRow:
		err = fmt.Errorf("the row has more than %d MiB", maxRow>>20)
	}
	if err == nil {
		r.rows = append(r.rows, r.open)
	} else {
		r.cells = r.cells[:r.open.start]
	}
	r.open = row{start: len(r.cells)}
	return err
}

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.rows) }

// Full reports whether the rows are enough for a call.
func (r *Rows) Full() bool { return len(r.rows) >= callRows || len(r.cells) >= callBytes }

// Refused returns, after Put, the reason for each row that HBase will never take, by its index.
func (r *Rows) Refused() map[int]error { return r.refused }

// Clear removes all rows.
func (r *Rows) Clear() {
	*r = Rows{Family: r.Family, cells: emptied(r.cells), rows: r.rows[:0]}
}

// emptied keeps one huge event from holding memory for good.
func emptied(buffer []byte) []byte {
	if cap(buffer) > 4*callBytes {
		return nil
	}
	return buffer[:0]
}

func (r *Rows) key(i int) []byte {
	at := r.rows[i].start + cellHead
	return r.cells[at : at+int(binary.BigEndian.Uint16(r.cells[at-2:]))]
}

// Cells yields the cells of all rows.
func (r *Rows) Cells() iter.Seq[Cell] { return cellsIn(r.cells) }

// Cell is one value of a row.
type Cell struct{ Key, Qualifier, Value []byte }

// cellsIn yields the cells of a block, up to the first that is damaged.
func cellsIn(block []byte) iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for rest := block; len(rest) > cellHead; {
			number := func(at int) int64 { return int64(binary.BigEndian.Uint32(rest[at:])) }
			end, value, family := 4+number(0), 12+number(4), cellHead+int64(binary.BigEndian.Uint16(rest[12:]))
			valueEnd, tail := value+number(8), value-int64(len(cellTail))
			if end > int64(len(rest)) || valueEnd > end || family >= tail {
				return
			}
			qualifier := family + 1 + int64(rest[family])
			if qualifier > tail || !yield(Cell{rest[cellHead:family], rest[qualifier:tail], rest[value:valueEnd]}) {
				return
			}
			rest = rest[end:]
		}
	}
}
