package syslog

import (
	"errors"
	"io"
	"net"
	"strconv"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/wire/syslog"
)

type tcpSource struct {
	listen.Source
	options      options
	limit        int
	charset      charset.Charset
	portCharsets map[int]charset.Charset
	portHeader   string
}

// stream is the state of one connection.
type stream struct {
	*tcpSource
	framer  syslog.Framer
	headers event.Headers
	held    []byte // the start of a message
}

func (s *tcpSource) newStream(port int) *stream {
	encoding, own := s.portCharsets[port]
	if !own {
		encoding = s.charset
	}
	st := &stream{tcpSource: s, framer: syslog.Framer{Limit: s.limit, Decoder: encoding.NewDecoder(charset.Keep)}}
	if s.portHeader != "" {
		st.headers = append(st.headers, event.Header{Key: s.portHeader, Value: strconv.Itoa(port)})
	}
	return st
}

func (s *tcpSource) serve(c *listen.Conn) error {
	st := s.newStream(c.LocalAddr().(*net.TCPAddr).Port)
	st.headers = s.options.senderHeaders(st.headers, c.Sender().AddrPort().Addr().Unmap())
	err := c.Pump(func() (int, error) {
		err := st.read(c)
		return len(st.held), err
	})
	if len(st.held) > 0 {
		b := event.New(len(st.held))
		st.put(b, copy(b.Spare(0), st.held), true, !errors.Is(err, io.EOF))
	}
	return err
}

func (st *stream) read(c *listen.Conn) error {
	const long = 16 << 10
	held := len(st.held)
	if held < long {
		b := event.New(min(held+c.Ready(), event.FullSize))
		n, err := c.Read(b.Spare(0)[copy(b.Spare(0), st.held):])
		st.put(b, held+n, false, false)
		return err
	}
	// Copying a long message to a new slab after every read would take quadratic time.
	st.held = append(st.held, make([]byte, min(c.Ready(), event.FullSize))...)
	n, err := c.Read(st.held[held:])
	if st.held = st.held[:held+n]; st.framer.HasNext(st.held) {
		b := event.New(len(st.held))
		st.put(b, copy(b.Spare(0), st.held), false, false)
	}
	return err
}

// put makes events of the first size spare bytes of b, and holds what is unfinished.
// If cut, the sender had more to say.
func (st *stream) put(b *event.Batch, size int, atEnd, cut bool) {
	b.Use(size)
	text, at := b.Slab(), 0
	w := newBuilder(&st.options, b, st.framer.Decoder)
	for {
		frame, used := st.framer.Next(text[at:], atEnd)
		if used == 0 {
			break
		}
		if frame.End > frame.Start {
			frame.Start, frame.End, frame.Cut = at+frame.Start, at+frame.End, frame.Cut || cut
			w.add(frame)
		}
		at += used
	}
	w.done()
	if cap(st.held) > 4*max(size-at, 256) {
		st.held = nil
	}
	st.held = append(st.held[:0], text[at:]...)
	if b.Len() == 0 {
		b.Release()
		return
	}
	for _, header := range st.headers {
		b.SetCommonHeader(header.Key, header.Value)
	}
	st.Env.Out.Put(b)
}
