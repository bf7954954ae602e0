package thriftrpc

import "encoding/binary"

var compactOfKind = [...]byte{kindI32: 5, kindString: 8, kindList: 9, kindMap: 11, kindStruct: 12}

func (e Encoding) appendUnsigned(dst []byte, n uint32) []byte {
	if e == Compact {
		return binary.AppendUvarint(dst, uint64(n))
	}
	return binary.BigEndian.AppendUint32(dst, n)
}

func (e Encoding) appendI32(dst []byte, n int32) []byte {
	if e == Compact {
		return binary.AppendVarint(dst, int64(n))
	}
	return binary.BigEndian.AppendUint32(dst, uint32(n))
}

func appendBytes[T string | []byte](e Encoding, dst []byte, value T) []byte {
	return append(e.appendUnsigned(dst, uint32(len(value))), value...)
}

// appendField appends the header of field 0, or of one that directly follows field id-1.
func (e Encoding) appendField(dst []byte, id byte, k kind) []byte {
	switch {
	case e == Binary:
		return append(dst, byte(k), 0, id)
	case id == 0:
		return append(dst, compactOfKind[k], 0)
	}
	return append(dst, 1<<4|compactOfKind[k])
}

func (e Encoding) appendList(dst []byte, item kind, count int) []byte {
	switch {
	case e == Binary:
		dst = append(dst, byte(item))
	case count < 15:
		return append(dst, byte(count)<<4|compactOfKind[item])
	default:
		dst = append(dst, 15<<4|compactOfKind[item])
	}
	return e.appendUnsigned(dst, uint32(count))
}

func (e Encoding) appendStringMap(dst []byte, count int) []byte {
	if e == Binary {
		return e.appendUnsigned(append(dst, byte(kindString), byte(kindString)), uint32(count))
	}
	if dst = e.appendUnsigned(dst, uint32(count)); count > 0 {
		dst = append(dst, compactOfKind[kindString]<<4|compactOfKind[kindString])
	}
	return dst
}
