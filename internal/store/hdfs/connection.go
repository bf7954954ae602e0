package hdfs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/kerberos"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	dialTimeout    = 10 * time.Second
)

// Call ids with a meaning of their own.
const (
	contextCall = -3
	saslCall    = -33
)

var errHungUp = errors.New("the namenode closed the connection")

// connection carries any number of calls at once to one namenode.
type connection struct {
	address  string
	clientID []byte
	// life ends, with the cause, when the connection has failed.
	life context.Context
	fail context.CancelCauseFunc
	// outgoing is not buffered, so that a call that was given up is never sent later.
	outgoing chan []byte

	mu      sync.Mutex
	waiting map[int32]chan<- reply

	socket   net.Conn
	input    *bufio.Reader
	security *kerberos.Context // nil unless messages are wrapped
}

type reply struct{ header, body message }

// connect returns at once. Calls wait until the connection is made or has failed.
func connect(parent context.Context, address string, clientID []byte, who *identity) *connection {
	c := &connection{address: address, clientID: clientID, outgoing: make(chan []byte), waiting: map[int32]chan<- reply{}}
	c.life, c.fail = context.WithCancelCause(parent)
	go func() { c.fail(c.run(who)) }()
	return c
}

func (c *connection) run(who *identity) (err error) {
	if c.socket, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(c.life, "tcp", c.address); err != nil {
		return err
	}
	context.AfterFunc(c.life, func() { c.socket.Close() })
	c.input = bufio.NewReader(c.socket)
	if err := who.introduce(c); err != nil {
		return err
	}
	go func() { c.fail(c.deliverReplies()) }()
	for {
		select {
		case request := <-c.outgoing:
			if err := c.send(request); err != nil {
				// The namenode may have said why it hung up, and that is the better cause.
				wake.Sleep(c.life, time.Second)
				return err
			}
		case <-c.life.Done():
			return nil
		}
	}
}

func (c *connection) deliverReplies() error {
	const fatal = 2
	for {
		answer, err := c.receive()
		if err != nil {
			return err
		}
		if answer.header.Number(2) == fatal {
			return exceptionIn(answer.header)
		}
		c.mu.Lock()
		select {
		case c.waiting[int32(answer.header.Number(1))] <- answer:
		default: // The caller has given up.
		}
		c.mu.Unlock()
	}
}

// exchange makes one call. The namenode knows a repeated call by its id, and answers it
// without doing it again.
func (c *connection) exchange(ctx context.Context, id, attempt int32, method string, request message) (message, error) {
	answered := make(chan reply, 1)
	c.mu.Lock()
	c.waiting[id] = answered
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		delete(c.waiting, id)
		c.mu.Unlock()
	}()

	framed := frame(c.header(id, attempt), message{}.WithText(1, method).WithText(2, clientProtocol).WithNumber(3, 1), request)
	for outgoing := c.outgoing; ctx.Err() == nil; {
		select {
		case outgoing <- framed:
			outgoing = nil
		case answer := <-answered:
			return answer.body, exceptionIn(answer.header)
		case <-c.life.Done():
			return nil, context.Cause(c.life)
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

func (c *connection) header(id, attempt int32) message {
	const protocolBuffers, finalPacket = 2, 0
	return message{}.WithNumber(1, protocolBuffers).WithNumber(2, finalPacket).WithSigned(3, id).With(4, c.clientID).WithSigned(5, attempt)
}

func (c *connection) send(framed []byte) error {
	if c.security != nil {
		token, err := c.security.Wrap(framed)
		if err != nil {
			return err
		}
		framed = frame(c.header(saslCall, -1), saslMessage(saslWrap).With(3, token))
	}
	_, err := c.socket.Write(framed)
	return err
}

func (c *connection) receive() (reply, error) {
	parts, err := readFrame(c.input)
	if errors.Is(err, io.EOF) {
		err = errHungUp
	}
	if err != nil || c.security == nil {
		return reply{parts[0], parts[1]}, err
	}
	if err := exceptionIn(parts[0]); err != nil {
		return reply{}, err
	}
	plain, err := c.security.Unwrap(parts[1].Child(3))
	if err != nil {
		return reply{}, err
	}
	parts, err = readFrame(bytes.NewReader(plain))
	return reply{parts[0], parts[1]}, err
}
