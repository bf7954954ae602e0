package row

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace-dev/millrace/internal/orc"
)

// Bucketing finds the bucket of a row, as Hive's joins and samples expect it.
type Bucketing struct {
	schema  *Type
	columns []int
	count   int32
	murmur  bool
}

// NewBucketing returns that of a table. Version is its bucketing_version, which is 2 for a
// table that Hive 3 made.
func NewBucketing(schema *Type, columns []string, count int, version string) (*Bucketing, error) {
	b := &Bucketing{schema: schema, count: int32(max(count, 1)), murmur: version == "2"}
	for _, name := range columns {
		i := indexOf(schema.Names, name)
		if i < 0 {
			return nil, fmt.Errorf("it is clustered by %s, which is not a column of these rows", name)
		}
		if t := schema.Children[i]; t.Children != nil || slices.Contains([]orc.Kind{orc.Binary, orc.Decimal, orc.Timestamp}, t.Kind) {
			return nil, fmt.Errorf("it is clustered by the %s column %s; cluster it by a number, a text or a date", kindNames[t.Kind], name)
		}
		b.columns = append(b.columns, i)
	}
	return b, nil
}

// Of returns the number of a row's bucket.
func (b *Bucketing) Of(row []byte) int {
	var hash int32
	for _, column := range b.columns {
		var r reader
		r.Rest = row
		r.skipEach(b.schema.Children[:column])
		if hash *= 31; r.tag() != null {
			hash += b.hash(&r, b.schema.Children[column].Kind)
		}
	}
	return int(hash & math.MaxInt32 % b.count)
}

func (b *Bucketing) hash(r *reader, kind orc.Kind) int32 {
	var value uint64
	size := 4
	switch kind {
	case orc.String, orc.Varchar, orc.Char:
		return b.hashText(r.Bytes(), kind)
	case orc.Boolean, orc.Byte:
		return int32(r.Long())
	case orc.Short:
		value, size = uint64(r.Long()), 2
	case orc.Long:
		value, size = uint64(r.Long()), 8
	case orc.Float:
		// Hive 3 turns the bits back into a float before it hashes them.
		whole := int32(math.Float32bits(float32(r.double())))
		if value = uint64(whole); b.murmur {
			value = uint64(math.Float32bits(float32(whole)))
		}
	case orc.Double:
		number := r.double()
		if value, size = math.Float64bits(number), 8; math.IsNaN(number) {
			value = 0x7ff8 << 48 // Java's one NaN
		}
		if b.murmur {
			value = math.Float64bits(float64(int64(value)))
		}
	default:
		value = uint64(r.Long())
	}
	switch {
	case b.murmur:
		var data [8]byte
		binary.BigEndian.PutUint64(data[:], value)
		return murmur3(data[8-size:])
	case size == 8:
		return int32(value>>32 ^ value)
	}
	return int32(value)
}

func (b *Bucketing) hashText(text []byte, kind orc.Kind) (hash int32) {
	if b.murmur {
		return murmur3(text)
	}
	if kind != orc.String {
		hash = 1
	}
	for _, c := range text {
		hash = 31*hash + int32(int8(c))
	}
	return hash
}

// murmur3 is Hive's: it has a seed of its own, and takes the last bytes as signed.
func murmur3(data []byte) int32 {
	scramble := func(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }
	hash, size := uint32(104729), uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		hash = bits.RotateLeft32(hash^scramble(binary.LittleEndian.Uint32(data)), 13)*5 + 0xe6546b64
	}
	var tail uint32
	for i, c := range data {
		tail ^= uint32(int8(c)) << (8 * i)
	}
	hash ^= scramble(tail) ^ size
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return int32(hash ^ hash>>16)
}
