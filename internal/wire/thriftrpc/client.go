package thriftrpc

import (
	"errors"
	"fmt"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/rpc"
)

const (
	// JavaFrameLimit is the longest message that Thrift's Java library, and so Flume, takes.
	JavaFrameLimit = 16_384_000

	maxReply = 1 << 20
)

var errNotThrift = errors.New("the other side does not speak framed Thrift; check its type, port, ssl and kerberos")

// Client is the sending end of one connection.
type Client struct {
	encoding Encoding
	called   uint32 // belongs to AppendCall
	answered uint32 // belongs to NextReply
}

// NewClient returns a Client for a new connection.
func (e Encoding) NewClient() rpc.Client { return &Client{encoding: e} }

// AppendCall implements rpc.Client. Thrift has no place for the origin.
func (c *Client) AppendCall(dst []byte, spans []rpc.Span, _ rpc.Origin) []byte {
	e := c.encoding
	c.called++
	dst, start := e.openMessage(dst, envelope{messageType: typeCall, name: []byte("appendBatch"), serial: c.called})
	dst = e.appendList(e.appendField(dst, 1, kindList), kindStruct, rpc.Count(spans))
	for _, span := range spans {
		var shared []byte
		for i := span.From; i < span.To; i++ {
			at := len(dst)
			if shared != nil {
				dst = append(dst, shared...)
			} else if dst = e.appendHeaders(dst, span.Batch, i); span.Batch.Uniform() {
				shared = dst[at:]
			}
			dst = append(appendBytes(e, e.appendField(dst, 2, kindString), span.Batch.Body(i)), byte(kindStop))
		}
	}
	return closeMessage(dst, start)
}

func (e Encoding) appendHeaders(dst []byte, b *event.Batch, i int) []byte {
	count := 0
	for range b.Headers(i) {
		count++
	}
	dst = e.appendStringMap(e.appendField(dst, 1, kindMap), count)
	for key, value := range b.Headers(i) {
		dst = appendBytes(e, appendBytes(e, dst, key), value)
	}
	return dst
}

// NextReply implements rpc.Client.
func (c *Client) NextReply(data []byte) (int, rpc.Reply, error) {
	message, size, err := nextFrame(data, maxReply)
	if err != nil {
		return 0, rpc.Reply{}, errNotThrift
	} else if size == 0 {
		return 0, rpc.Reply{}, nil
	}
	c.answered++
	r := reader{encoding: c.encoding, rest: message}
	v := r.envelope()
	reply := rpc.Reply{Err: errNotThrift}
	for id, k := r.field(0); k != kindStop; id, k = r.field(id) {
		switch {
		case v.messageType == typeException && id == 1 && k == kindString:
			reply.Err = rpc.Remote(r.bytes())
		case v.messageType == typeReply && v.serial == c.answered && id == 0 && k == kindI32:
			reply.Err = errorOf(r.i32())
		default:
			r.skip(k, 0)
		}
	}
	return size, reply, r.err
}

func errorOf(status int32) error {
	switch status {
	case statusOK:
		return nil
	case statusFailed:
		return rpc.ErrFull
	}
	return fmt.Errorf("the receiver answered with status %d; see its log", status)
}
