package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
)

// A file is a header and a row of frames, with numbers in little-endian order:
//
//	header: magic (8 bytes), version (4), generation (8), salt (4), checksum (4)
//	frame:  length (4), checksum (4), content
//
// The first frame is a snapshot of the whole state, and the others are changes to it.
// Frames' checksums start from the salt, so that what an earlier generation left in
// the file never passes for a frame. Two lengths are marks with no content.
const (
	version    = 1
	headerSize = 28
	frameSize  = 8

	// markSealed follows each sync. A bad frame before one is damage, not a torn write.
	markSealed = math.MaxUint32
	// markSuperseded ends a file once the next generation is durable in the other.
	markSuperseded = math.MaxUint32 - 1
)

func checksum(salt uint32, parts ...[]byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, part := range parts {
		salt = crc32.Update(salt, table, part)
	}
	return salt
}

func appendHeader(dst []byte, magic string, generation uint64, salt uint32) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint32(append(dst, magic...), version)
	dst = binary.LittleEndian.AppendUint64(dst, generation)
	dst = binary.LittleEndian.AppendUint32(dst, salt)
	return binary.LittleEndian.AppendUint32(dst, checksum(0, dst[start:]))
}

func appendFrame(dst []byte, salt, length uint32, content []byte) []byte {
	return append(appendFrameHead(dst, salt, length, content), content...)
}

func appendFrameHead(dst []byte, salt, length uint32, content []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, length)
	return binary.LittleEndian.AppendUint32(dst, checksum(salt, dst[len(dst)-4:], content))
}

func appendRecord(dst []byte, salt uint32, record []byte) []byte {
	return appendFrame(dst, salt, uint32(len(record)), record)
}

// generation is what one file holds. It is usable if it has a record.
type generation struct {
	number  uint64
	salt    uint32
	records [][]byte
	// end is where the good frames stop.
	end                         int
	sealed, superseded, damaged bool
}

func parse(content []byte, magic string) (generation, error) {
	if len(content) < headerSize || string(content[:8]) != magic ||
		binary.LittleEndian.Uint32(content[24:]) != checksum(0, content[:24]) {
		return generation{}, nil
	}
	if found := binary.LittleEndian.Uint32(content[8:]); found != version {
		return generation{}, fmt.Errorf("it has format version %d, which needs a newer Millrace", found)
	}
	g := generation{number: binary.LittleEndian.Uint64(content[12:]), salt: binary.LittleEndian.Uint32(content[20:]), end: headerSize}
	everSealed := false
	for rest := content[g.end:]; len(rest) >= frameSize; rest = content[g.end:] {
		length := binary.LittleEndian.Uint32(rest)
		size := length
		if length >= markSuperseded {
			size = 0
		}
		if uint64(size) > uint64(len(rest)-frameSize) {
			break
		}
		record := rest[frameSize:][:size]
		if binary.LittleEndian.Uint32(rest[4:]) != checksum(g.salt, rest[:4], record) {
			break
		}
		if length == markSuperseded {
			g.superseded = true
			break
		}
		if g.sealed = length == markSealed; !g.sealed {
			g.records = append(g.records, record)
		}
		everSealed = everSealed || g.sealed
		g.end += frameSize + len(record)
	}
	// The reserved size is durable from the first sync on.
	cutShort := everSealed && len(content) < reservedSize
	g.damaged = cutShort || bytes.Contains(content[g.end:], appendFrame(nil, g.salt, markSealed, nil))
	return g, nil
}
