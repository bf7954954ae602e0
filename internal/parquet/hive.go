package parquet

import (
	"encoding/binary"
	"math"
)

// The further types that Hive's tables have.
const (
	Int   Type = "int"
	Float Type = "float"
	// A Date counts days since 1970.
	Date Type = "date"
	// A Decimal has the Precision and Scale of its Field.
	Decimal Type = "decimal"
	// WallClock is INT96, the only timestamp that Hive reads before version 4.
	WallClock Type = "wallclock"
)

// decimalSize returns the fewest bytes that hold a number of digits and a sign.
func decimalSize(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// Int adds an Int or a Date.
func (c *Column) Int(value int32) {
	c.present.add(true)
	c.values = binary.LittleEndian.AppendUint32(c.values, uint32(value))
}

// Float adds a Float.
func (c *Column) Float(value float32) { c.Int(int32(math.Float32bits(value))) }

// Decimal adds the digits of a Decimal, as the halves of a 128-bit number.
func (c *Column) Decimal(high int64, low uint64) {
	var digits [16]byte
	binary.BigEndian.PutUint64(digits[:], uint64(high))
	binary.BigEndian.PutUint64(digits[8:], low)
	c.present.add(true)
	c.values = append(c.values, digits[len(digits)-decimalSize(c.Precision):]...)
}

// WallClock adds the time that a clock in UTC shows so long after 1970.
func (c *Column) WallClock(seconds, nanos int64) {
	const day, julianDayOf1970 = 24 * 60 * 60, 2_440_588
	seconds += julianDayOf1970 * day
	c.values = binary.LittleEndian.AppendUint64(c.values, uint64(seconds%day*1e9+nanos))
	c.Int(int32(seconds / day))
}
