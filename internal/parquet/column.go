package parquet

import (
	"encoding/binary"
	"math"
)

// Type is what a column holds.
type Type string

// The types. A Timestamp counts milliseconds since 1970 in UTC.
const (
	String    Type = "string"
	Binary    Type = "binary"
	Long      Type = "long"
	Double    Type = "double"
	Boolean   Type = "boolean"
	Timestamp Type = "timestamp"
)

func (t Type) physical() int {
	const boolean, int32Type, int64Type, int96, float, double, byteArray, fixedLength = 0, 1, 2, 3, 4, 5, 6, 7
	switch t {
	case Int, Date:
		return int32Type
	case WallClock:
		return int96
	case Float:
		return float
	case Decimal:
		return fixedLength
	case Boolean:
		return boolean
	case Long, Timestamp:
		return int64Type
	case Double:
		return double
	}
	return byteArray
}

// Field describes a column.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Precision and Scale are those of a Decimal.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
}

func (f Field) schemaElement() record {
	const optional, utf8, decimal, date, timestampMillis = 1, 0, 5, 6, 9
	element := record{}.i32(1, f.Type.physical())
	if f.Type == Decimal {
		element = element.i32(2, decimalSize(f.Precision))
	}
	element = element.i32(3, optional).binary(4, f.Name)
	switch f.Type {
	case Decimal:
		return element.i32(6, decimal).i32(7, f.Scale).i32(8, f.Precision)
	case Date:
		return element.i32(6, date)
	case String:
		return element.i32(6, utf8).nested(10, record{}.nested(1, record{}))
	case Timestamp:
		millisInUTC := record{}.field(1, thriftTrue).nested(2, record{}.nested(1, record{}))
		return element.i32(6, timestampMillis).nested(10, record{}.nested(8, millisInUTC))
	}
	return element
}

// Column takes values with the method for its Type, or with Null.
type Column struct {
	Field
	group
	// The page being filled.
	present, booleans bitList
	values            []byte
}

// group is a column's part of a row group.
type group struct {
	pages                        [][]byte
	plainSize, packedSize, nulls int64
	// The range of a Long or Timestamp lets a query skip the group.
	hasRange  bool
	low, high int64
}

type bitList struct {
	data  []byte
	count int
}

func (l *bitList) add(bit bool) {
	if l.count%8 == 0 {
		l.data = append(l.data, 0)
	}
	if bit {
		l.data[len(l.data)-1] |= 1 << (l.count % 8)
	}
	l.count++
}

// Null adds no value.
func (c *Column) Null() {
	c.present.add(false)
	c.nulls++
}

// Bytes adds a String, which must be UTF-8, or a Binary.
func (c *Column) Bytes(value []byte) {
	c.present.add(true)
	c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(value))), value...)
}

// Long adds a Long or a Timestamp.
func (c *Column) Long(value int64) {
	c.present.add(true)
	c.values = binary.LittleEndian.AppendUint64(c.values, uint64(value))
	if !c.hasRange {
		c.hasRange, c.low, c.high = true, value, value
	}
	c.low, c.high = min(c.low, value), max(c.high, value)
}

// Double adds a Double.
func (c *Column) Double(value float64) {
	c.present.add(true)
	c.values = binary.LittleEndian.AppendUint64(c.values, math.Float64bits(value))
}

// Boolean adds a Boolean.
func (c *Column) Boolean(value bool) {
	c.present.add(true)
	c.booleans.add(value)
}

// takePage appends the page: which rows have a value, as one bit-packed run after its
// length, and then the values.
func (c *Column) takePage(dst []byte) []byte {
	run := binary.AppendUvarint(nil, uint64(len(c.present.data))<<1|1)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(run)+len(c.present.data)))
	for _, part := range [][]byte{run, c.present.data, c.booleans.data, c.values} {
		dst = append(dst, part...)
	}
	c.present, c.booleans, c.values = bitList{data: c.present.data[:0]}, bitList{data: c.booleans.data[:0]}, c.values[:0]
	return dst
}

func (c *Column) statistics() record {
	statistics := record{}.i64(3, c.nulls)
	if c.hasRange {
		plain := func(n int64) string { return string(binary.LittleEndian.AppendUint64(nil, uint64(n))) }
		statistics = statistics.binary(5, plain(c.high)).binary(6, plain(c.low))
	}
	return statistics
}
