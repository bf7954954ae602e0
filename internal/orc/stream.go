package orc

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/millrace-dev/millrace/internal/codec"
)

// chunkSize is the most that is compressed as one, and what a reader sets aside for a stream.
const chunkSize = 128 << 10

// Compression is numbered as in the file.
type Compression int

// The compressions.
const (
	None   Compression = 0
	Zlib   Compression = 1
	Snappy Compression = 2
	Zstd   Compression = 5
)

var deflaters sync.Pool

func appendDeflated(dst, src []byte) []byte {
	w, ok := deflaters.Get().(*flate.Writer)
	if !ok {
		w, _ = flate.NewWriter(nil, flate.BestSpeed)
	}
	defer deflaters.Put(w)
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	_, _ = w.Write(src) // A Buffer cannot fail.
	_ = w.Close()
	return out.Bytes()
}

// pack appends src in chunks. Each follows three bytes: its length, doubled, plus one if it
// is stored as it is.
func (c Compression) pack(dst, src []byte) []byte {
	if c == None {
		return append(dst, src...)
	}
	for len(src) > 0 {
		chunk := src[:min(len(src), chunkSize)]
		src, dst = src[len(chunk):], append(dst, 0, 0, 0)
		start := len(dst)
		switch c {
		case Snappy:
			dst = codec.AppendRawSnappy(dst, chunk)
		case Zstd:
			dst = codec.Zstd.Pack(dst, chunk)
		default:
			dst = appendDeflated(dst, chunk)
		}
		header := (len(dst) - start) << 1
		if len(dst)-start >= len(chunk) {
			dst, header = append(dst[:start], chunk...), len(chunk)<<1|1
		}
		dst[start-3], dst[start-2], dst[start-1] = byte(header), byte(header>>8), byte(header>>16)
	}
	return dst
}

// stream gathers one of a column's streams for a stripe, and compresses it as it goes.
type stream struct {
	plain  []byte
	packed [][]byte
}

// pack compresses whole chunks, or all that there is.
func (s *stream) pack(w *Writer, all bool) {
	size := len(s.plain)
	if !all {
		size -= size % chunkSize
	}
	if size > 0 {
		w.scratch = w.compression.pack(w.scratch[:0], s.plain[:size])
		s.packed = append(s.packed, bytes.Clone(w.scratch))
		w.packedSize += len(w.scratch)
		s.plain = s.plain[:copy(s.plain, s.plain[size:])]
	}
}

// The first run-length encoding of ORC, which every reader knows, has runs and lists.
// A run starts with its length less three, and a list with its length, negated.
const (
	shortestRun = 3
	longestRun  = 127 + shortestRun
	longestList = 128
)

// appendRuns encodes values. A run has a constant step from minStep to maxStep.
func appendRuns[T byte | int64](dst []byte, values []T, minStep, maxStep int64, appendRun func([]byte, T, int64) []byte, appendList func([]byte, []T) []byte) []byte {
	listed := 0
	endList := func(end int) {
		for listed < end {
			list := values[listed:min(end, listed+longestList)]
			dst, listed = appendList(append(dst, byte(-len(list))), list), listed+len(list)
		}
	}
	for i := 0; i+shortestRun <= len(values); {
		step := int64(values[i+1]) - int64(values[i])
		end := i + 2
		for step >= minStep && step <= maxStep && end < len(values) && end-i < longestRun && int64(values[end])-int64(values[end-1]) == step {
			end++
		}
		if end-i < shortestRun {
			i++
			continue
		}
		endList(i)
		dst = appendRun(append(dst, byte(end-i-shortestRun)), values[i], step)
		i, listed = end, end
	}
	endList(len(values))
	return dst
}

func appendByteRuns(dst, values []byte) []byte {
	return appendRuns(dst, values, 0, 0,
		func(dst []byte, value byte, _ int64) []byte { return append(dst, value) },
		func(dst, list []byte) []byte { return append(dst, list...) })
}

func appendIntegerRuns(dst []byte, values []int64, signed bool) []byte {
	appendList := func(dst []byte, list []int64) []byte {
		for _, value := range list {
			if signed {
				value = value<<1 ^ value>>63
			}
			dst = binary.AppendUvarint(dst, uint64(value))
		}
		return dst
	}
	first := make([]int64, 1)
	return appendRuns(dst, values, -128, 127, func(dst []byte, value, step int64) []byte {
		first[0] = value
		return appendList(append(dst, byte(step)), first)
	}, appendList)
}

// bitList holds bits from the top of each byte down.
type bitList struct {
	data  []byte
	count uint
}

func (l *bitList) add(bit bool) {
	if l.count%8 == 0 {
		l.data = append(l.data, 0)
	}
	if bit {
		l.data[len(l.data)-1] |= 0x80 >> (l.count % 8)
	}
	l.count++
}

// drain encodes the whole bytes, or all.
func (l *bitList) drain(dst []byte, all bool) []byte {
	if l.count %= 8; all {
		l.count = 0
	}
	whole := len(l.data) - int(min(l.count, 1))
	dst = appendByteRuns(dst, l.data[:whole])
	l.data = l.data[:copy(l.data, l.data[whole:])]
	return dst
}
