package hbase

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/millrace-dev/millrace/internal/kerberos"
	"github.com/millrace-dev/millrace/internal/wire/protobuf"
)

// A message's field numbers are those of HBase's .proto files.
type message = protobuf.Message

const (
	dialTimeout = 10 * time.Second
	// maxFrame is the default of hbase.ipc.max.request.size. Answers are far smaller.
	maxFrame = 256 << 20
)

// server is the connection to one region server. It carries one call at a time.
type server struct {
	*Options
	address string

	socket   net.Conn
	input    io.Reader
	security *kerberos.Context // nil unless messages are wrapped
	calls    uint32
	received []byte
}

// call returns the answer and its cells, which are valid until the next call.
func (s *server) call(ctx context.Context, method string, request message, cells []byte) (message, []byte, error) {
	reused := s.socket != nil
	answer, err := s.exchange(ctx, method, request, cells)
	if err != nil {
		s.Counters.ConnectionsFailed.Add(1)
		s.close()
		switch {
		case ctx.Err() != nil:
			err = fmt.Errorf("no answer yet: %w", ctx.Err())
		case errors.Is(err, os.ErrDeadlineExceeded):
			err = fmt.Errorf("no answer within %v", s.Timeout)
		case reused:
			err = staleError{err}
		}
	} else {
		err = answer.exception()
	}
	if err != nil {
		return nil, nil, s.blame(err)
	}
	return answer.body, answer.cells, nil
}

func (s *server) blame(err error) error { return fmt.Errorf("region server %s: %w", s.address, err) }

func (s *server) exchange(ctx context.Context, method string, request message, cells []byte) (answer reply, err error) {
	isNew := s.socket == nil
	if isNew {
		if s.socket, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", s.address); err != nil {
			return answer, err
		}
		s.Counters.ConnectionsOpened.Add(1)
		s.input, s.security = bufio.NewReader(s.socket), nil
	}
	socket := s.socket
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	if err := socket.SetDeadline(time.Now().Add(s.Timeout)); err != nil {
		return answer, err
	}
	if isNew {
		if err := s.introduce(); err != nil {
			return answer, err
		}
	}

	s.calls = (s.calls + 1) % (1 << 30)
	// With the timeout a server drops a call that has waited until it was given up.
	header := message{}.WithNumber(1, uint64(s.calls)).WithText(3, method).WithFlag(4, true).WithNumber(7, uint64(s.Timeout.Milliseconds()))
	if len(cells) > 0 {
		header = header.With(5, message{}.WithNumber(1, uint64(len(cells))))
	}
	sendErr := s.send(protowire.AppendVarint(protowire.AppendBytes(nil, header), uint64(len(request))), request, cells)
	// A server that hangs up may have said why, and that is the better cause.
	switch answer, err = s.receive(); {
	case err == nil && sendErr == nil && answer.header.Number(1) == uint64(s.calls):
		return answer, nil
	case err == nil && answer.exception() != nil:
		return answer, answer.exception()
	case sendErr != nil:
		return answer, sendErr
	case err == nil:
		return answer, errNotRPC
	}
	return answer, err
}

// introduce opens the protocol on a new connection.
func (s *server) introduce() error {
	const version, simple, withKerberos = 0, 80, 81
	opening := []byte{'H', 'B', 'a', 's', version, simple}
	if s.Account != nil {
		opening[len(opening)-1] = withKerberos
	}
	if _, err := s.socket.Write(opening); err != nil {
		return err
	}
	header := message{}.WithText(2, "ClientService").WithText(3, "org.apache.hadoop.hbase.codec.KeyValueCodec")
	if s.Account == nil {
		header = header.With(1, message{}.WithText(1, s.User))
	} else if err := s.authenticate(); err != nil {
		return err
	}
	return s.send(header)
}

// send writes the parts as one frame, which starts with its size.
func (s *server) send(parts ...[]byte) error {
	framed := frame(parts...)
	if s.security != nil {
		var err error
		if framed, err = s.wrap(framed); err != nil {
			return err
		}
	}
	_, err := framed.WriteTo(s.socket)
	return err
}

func frame(parts ...[]byte) net.Buffers {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	return append(net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(size))}, parts...)
}

func (s *server) receive() (answer reply, err error) {
	if s.received, err = readFrame(s.input, emptied(s.received)); err != nil {
		return answer, err
	}
	return parseReply(s.received)
}

func readNumber(r io.Reader) (int32, error) {
	var number [4]byte
	_, err := io.ReadFull(r, number[:])
	if errors.Is(err, io.EOF) {
		err = errHungUp
	}
	return int32(binary.BigEndian.Uint32(number[:])), err
}

func readFrame(r io.Reader, buffer []byte) ([]byte, error) {
	size, err := readNumber(r)
	if err != nil {
		return nil, err
	}
	return readSized(r, size, maxFrame, buffer)
}

func readSized(r io.Reader, size, limit int32, buffer []byte) ([]byte, error) {
	if size < 0 || size > limit {
		return nil, errNotRPC
	}
	buffer = append(buffer[:0], make([]byte, size)...)
	_, err := io.ReadFull(r, buffer)
	return buffer, err
}

func (s *server) close() {
	if s.socket != nil {
		s.socket.Close()
		s.socket = nil
		s.Counters.ConnectionsClosed.Add(1)
	}
}

type reply struct {
	header, body message
	cells        []byte
}

func parseReply(frame []byte) (reply, error) {
	header, headerSize := protowire.ConsumeBytes(frame)
	if headerSize < 0 {
		return reply{}, errNotRPC
	}
	if thrown := message(header).Child(2); thrown != nil {
		return reply{header: header}, nil
	}
	body, bodySize := protowire.ConsumeBytes(frame[headerSize:])
	if bodySize < 0 {
		return reply{}, errNotRPC
	}
	return reply{header, body, frame[headerSize+bodySize:]}, nil
}

func (r reply) exception() error {
	if thrown := r.header.Child(2); thrown != nil {
		return newException(thrown.Text(1), thrown.Text(2))
	}
	return nil
}
