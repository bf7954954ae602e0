package orc

import (
	"encoding/binary"
	"math"
)

// Kind is what a column holds, numbered as in the file.
type Kind int

// The kinds. Unions are left out.
const (
	Boolean Kind = iota
	Byte
	Short
	Int
	Long
	Float
	Double
	String
	Binary
	Timestamp
	List
	Map
	Struct
	_
	Decimal
	Date
	Varchar
	Char
)

// Type describes a column.
type Type struct {
	Kind Kind
	// Length is that of a Varchar or Char. Precision and Scale are those of a Decimal.
	Length, Precision, Scale int
	// Children are a List's item, a Map's key and value, or a Struct's fields, which have Names.
	Children []*Type
	Names    []string
}

// Column takes values with the method for its Kind, or with Null.
type Column struct {
	*Type
	// Columns are those of the Type's Children. They get nothing for a null.
	Columns []*Column

	id int
	// Of the file, and of the stripe.
	values, nulls int64
	stripeHasNull bool

	// Values wait here until enough have gathered to find runs in.
	presence, booleans bitList
	bytes              []byte
	numbers, extras    []int64
	// extra has lengths, scales or nanoseconds.
	present, data, extra stream
}

func (c *Column) add() {
	c.presence.add(true)
	c.values++
}

// Null adds no value.
func (c *Column) Null() {
	c.presence.add(false)
	c.nulls++
	c.stripeHasNull = true
}

// Struct adds a Struct. Give each of its Columns one value.
func (c *Column) Struct() { c.add() }

// Items adds a List or a Map. Give each of its Columns count values.
func (c *Column) Items(count int) {
	c.add()
	c.extras = append(c.extras, int64(count))
}

// Long adds any whole number, a Boolean as 0 or 1, or a Date as days since 1970.
func (c *Column) Long(value int64) {
	switch c.add(); c.Kind {
	case Boolean:
		c.booleans.add(value != 0)
	case Byte:
		c.bytes = append(c.bytes, byte(value))
	default:
		c.numbers = append(c.numbers, value)
	}
}

// Double adds a Float or a Double.
func (c *Column) Double(value float64) {
	if c.add(); c.Kind == Float {
		c.data.plain = binary.LittleEndian.AppendUint32(c.data.plain, math.Float32bits(float32(value)))
	} else {
		c.data.plain = binary.LittleEndian.AppendUint64(c.data.plain, math.Float64bits(value))
	}
}

// Bytes adds any text, or a Binary.
func (c *Column) Bytes(value []byte) {
	c.Items(len(value))
	c.data.plain = append(c.data.plain, value...)
}

// Decimal adds the digits of a Decimal at the column's Scale, as the halves of a 128-bit number.
func (c *Column) Decimal(high int64, low uint64) {
	c.Items(c.Scale)
	sign := uint64(high >> 63)
	top, bottom := (uint64(high)<<1|low>>63)^sign, low<<1^sign
	for top != 0 {
		c.data.plain = append(c.data.plain, byte(bottom)|0x80)
		top, bottom = top>>7, top<<57|bottom>>7
	}
	c.data.plain = binary.AppendUvarint(c.data.plain, bottom)
}

// Timestamp adds the time that a clock in UTC shows so long after 1970. The format cannot
// tell the last second of 1969 from the first of 1970, unless it has no milliseconds.
func (c *Column) Timestamp(seconds, nanos int64) {
	const year2015 = 1_420_070_400
	if seconds < 0 && nanos >= 1e6 {
		seconds++ // Java rounds toward zero, and readers undo that.
	}
	// The low three bits count the zeros that are left off, less one.
	zeros := int64(0)
	if nanos != 0 && nanos%100 == 0 {
		for nanos, zeros = nanos/100, 1; nanos%10 == 0 && zeros < 7; zeros++ {
			nanos /= 10
		}
	}
	c.add()
	c.numbers, c.extras = append(c.numbers, seconds-year2015), append(c.extras, nanos<<3|zeros)
}

// encode moves the waiting values to their streams, and returns the size of what is not compressed.
func (c *Column) encode(w *Writer, all bool) (plainSize int) {
	c.present.plain = c.presence.drain(c.present.plain, all)
	// A column has only one of these three.
	c.data.plain = c.booleans.drain(c.data.plain, all)
	c.data.plain = appendByteRuns(c.data.plain, c.bytes)
	c.data.plain = appendIntegerRuns(c.data.plain, c.numbers, true)
	c.extra.plain = appendIntegerRuns(c.extra.plain, c.extras, c.Kind == Decimal)
	c.bytes, c.numbers, c.extras = c.bytes[:0], c.numbers[:0], c.extras[:0]
	for _, s := range [...]*stream{&c.present, &c.data, &c.extra} {
		s.pack(w, all)
		plainSize += cap(s.plain)
	}
	return plainSize + 8*(cap(c.numbers)+cap(c.extras))
}

type namedStream struct {
	kind uint64
	*stream
}

// streams returns those that a reader expects, even if they are empty.
func (c *Column) streams() (streams []namedStream) {
	const present, data, length, secondary = 0, 1, 2, 5
	if c.stripeHasNull {
		streams = append(streams, namedStream{present, &c.present})
	}
	switch c.Kind {
	case Struct:
		return streams
	case List, Map:
		return append(streams, namedStream{length, &c.extra})
	case String, Binary, Varchar, Char:
		return append(streams, namedStream{data, &c.data}, namedStream{length, &c.extra})
	case Decimal, Timestamp:
		return append(streams, namedStream{data, &c.data}, namedStream{secondary, &c.extra})
	}
	return append(streams, namedStream{data, &c.data})
}
