// Package logfile opens files that other programs write and rotate, and knows them again.
package logfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/avrobin"
)

// ClockStep is the coarsest step in which file systems record times.
const ClockStep = 2 * time.Second

// Info describes a file. Symbolic links are followed.
type Info struct {
	// Inode is the file's number on its volume. It outlives a rename, but passes to another
	// file after a delete. Device tells volumes apart only until they are mounted anew.
	Inode, Device uint64
	Size          int64
	Modified      time.Time
	Regular, Dir  bool
	// Deleted is set for an open file that has no name left.
	Deleted bool
	// OnlyName is set by Stat if it knows that the path is no link, and the file has no other.
	OnlyName bool
}

// SameFile reports whether both describe one file.
func (i Info) SameFile(other Info) bool { return i.Inode == other.Inode && i.Device == other.Device }

// Unchanged reports whether both describe one file with, by all signs, one content.
func (i Info) Unchanged(other Info) bool {
	return i.SameFile(other) && i.Size == other.Size && i.Modified.Equal(other.Modified)
}

// Descriptor is a File or an os.File.
type Descriptor interface{ Fd() uintptr }

// Writing says whether a program has a file open for writing.
type Writing int

// The answers of Writers.
const (
	MaybeWriting Writing = iota
	NotWriting
	StillWriting
)

const (
	// HeadSize is how much of a file's start its fingerprint covers.
	HeadSize = 1024
	// TailSize is the same for the bytes before an offset.
	TailSize = 256
)

// Fingerprint is a checksum of a part of a file. The zero Fingerprint matches any file.
type Fingerprint struct {
	Offset, Length int64
	Sum            uint64
}

// Of returns the fingerprint of content, which lies at offset.
func Of(content []byte, offset int64) Fingerprint {
	// Two checksums that processors compute in hardware make one of 64 bits.
	sum := uint64(crc32.ChecksumIEEE(content))<<32 | uint64(crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)))
	return Fingerprint{offset, int64(len(content)), sum}
}

// Head returns the fingerprint of the start of a file of the given size.
func Head(file io.ReaderAt, size int64) (Fingerprint, error) {
	return take(file, 0, min(size, HeadSize))
}

// Tail returns the fingerprint of the bytes before end.
func Tail(file io.ReaderAt, end int64) (Fingerprint, error) {
	length := min(end, TailSize)
	return take(file, end-length, length)
}

var buffers = sync.Pool{New: func() any { return new([HeadSize]byte) }}

func take(file io.ReaderAt, offset, length int64) (Fingerprint, error) {
	buffer := buffers.Get().(*[HeadSize]byte)
	defer buffers.Put(buffer)
	content := buffer[:length]
	if n, err := file.ReadAt(content, offset); n < len(content) {
		return Fingerprint{}, err
	}
	return Of(content, offset), nil
}

// End returns the offset after the part.
func (f Fingerprint) End() int64 { return f.Offset + f.Length }

// Match reports whether file has all of the parts.
func Match(file io.ReaderAt, parts ...Fingerprint) (bool, error) {
	for _, part := range parts {
		if part.Length == 0 {
			continue
		}
		found, err := take(file, part.Offset, part.Length)
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if found != part {
			return false, err
		}
	}
	return true, nil
}

// Append appends the fingerprint's stored form.
func (f Fingerprint) Append(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(avrobin.AppendLong(avrobin.AppendLong(dst, f.Offset), f.Length), f.Sum)
}

// ReadFingerprint reads what Append wrote.
func ReadFingerprint(r *avrobin.Reader) Fingerprint {
	f := Fingerprint{Offset: r.Long(), Length: r.Long()}
	sum := r.Fixed(8)
	if r.Err != nil || f.Offset < 0 || f.Length < 0 || f.Length > HeadSize {
		r.Fail(avrobin.ErrInvalid)
		return Fingerprint{}
	}
	f.Sum = binary.LittleEndian.Uint64(sum)
	return f
}
