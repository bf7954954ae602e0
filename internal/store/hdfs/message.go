package hdfs

import (
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/millrace-dev/millrace/internal/wire/protobuf"
)

// A message's field numbers are those of Hadoop's .proto files.
type message = protobuf.Message

// maxFrame is Hadoop's default for ipc.maximum.response.length.
const maxFrame = 128 << 20

var errNotRPC = errors.New("the answer is not Hadoop's RPC; use the namenode's RPC port (that of fs.defaultFS, often 8020 or 9000), not its web port")

// frame returns the unit of Hadoop's RPC: a 4-byte length, then each part with its length.
func frame(parts ...message) []byte {
	framed := make([]byte, 4, 256)
	for _, part := range parts {
		framed = protowire.AppendBytes(framed, part)
	}
	binary.BigEndian.PutUint32(framed, uint32(len(framed)-4))
	return framed
}

// readFrame returns a frame's parts, of which the last may be absent.
func readFrame(r io.Reader) (parts [3]message, err error) {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return parts, err
	}
	length := binary.BigEndian.Uint32(prefix[:])
	if length == 0 || length > maxFrame {
		return parts, errNotRPC
	}
	rest := make([]byte, length)
	if _, err := io.ReadFull(r, rest); err != nil {
		return parts, err
	}
	for i := 0; i < len(parts) && len(rest) > 0; i++ {
		part, n := protowire.ConsumeBytes(rest)
		if n < 0 {
			return parts, errNotRPC
		}
		parts[i], rest = part[:len(part):len(part)], rest[n:]
	}
	return parts, nil
}
