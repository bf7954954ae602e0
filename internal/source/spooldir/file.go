package spooldir

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/logfile"
)

// identity is a file as it was when its reading began. Nothing past that size is read
// under it, so a last line without a newline is the same event every time.
type identity struct {
	// name is the path below the spool folder.
	name       string
	inode      uint64
	size       int64
	modified   time.Time
	head, tail logfile.Fingerprint
}

const identityMagic = "MRSF\x01"

func identify(name string, handle *logfile.File, info logfile.Info) (identity, error) {
	head, headErr := logfile.Head(handle, info.Size)
	tail, tailErr := logfile.Tail(handle, info.Size)
	return identity{name, info.Inode, info.Size, info.Modified, head, tail}, errors.Join(headErr, tailErr)
}

func (id *identity) encode() []byte {
	data := avrobin.AppendBytes([]byte(identityMagic), id.name)
	for _, number := range []int64{int64(id.inode), id.size, id.modified.UnixNano()} {
		data = avrobin.AppendLong(data, number)
	}
	return id.tail.Append(id.head.Append(data))
}

// decodeIdentity also returns the reader, for what follows the identity.
func decodeIdentity(data []byte) (identity, *avrobin.Reader) {
	rest, known := bytes.CutPrefix(data, []byte(identityMagic))
	r := &avrobin.Reader{Rest: rest}
	if !known {
		r.Fail(errors.New("it was written by another kind of source or a later version"))
	}
	return identity{
		name: string(r.Bytes()), inode: uint64(r.Long()), size: r.Long(), modified: time.Unix(0, r.Long()),
		head: logfile.ReadFingerprint(r), tail: logfile.ReadFingerprint(r),
	}, r
}

// untouched reports whether info shows the file just as it was.
func (id *identity) untouched(info logfile.Info) bool {
	return info.Inode == id.inode && info.Size == id.size && info.Modified.Equal(id.modified)
}

// begins reports whether content starts with what the file held.
func (id *identity) begins(content io.ReaderAt) bool {
	same, _ := logfile.Match(content, id.head, id.tail)
	return same
}

// state is how far a file has come.
type state int

const (
	// unread: in the queue, or being read.
	unread state = iota
	// read: waiting until its events are safe.
	read
	// stuck: left in place until it changes, is removed, or can be read or retired.
	stuck
)

// file is one stream and its file.
type file struct {
	identity
	stream component.Stream
	state  state
	// sent is the offset up to which events were put, and done how many bytes that took.
	sent, done int64
	// complete is set once the last event was put.
	complete bool
	// trouble is why the file is stuck, or was the last time.
	trouble error
	// bad is set if only a change of the file or the configuration can end the trouble.
	bad bool
}
