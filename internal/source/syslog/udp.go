package syslog

import (
	"bytes"
	"net/netip"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/wire/syslog"
)

type udpSource struct {
	listen.UDPSource
	options options
	decoder *charset.Decoder

	sender        netip.Addr
	senderHeaders event.Headers
}

func (s *udpSource) put(datagrams []listen.Datagram) {
	b := event.New(listen.Size(datagrams))
	w := newBuilder(&s.options, b, s.decoder)
	s.sender = netip.Addr{}
	for _, d := range datagrams {
		if d.Sender.Addr() != s.sender {
			s.sender = d.Sender.Addr()
			s.senderHeaders = s.options.senderHeaders(s.senderHeaders[:0], s.sender)
		}
		// Python's and some C libraries' senders end a message with NUL.
		for rest := bytes.TrimSuffix(d.Data, []byte{0}); len(rest) > 0; {
			var message []byte
			if message, rest = cutMessage(rest); len(message) == 0 {
				continue
			}
			start := len(b.Slab())
			b.Use(copy(b.Spare(len(message)), message))
			i := w.add(syslog.Frame{Start: start, End: start + len(message)})
			for _, header := range s.senderHeaders {
				b.SetHeader(i, header.Key, []byte(header.Value))
			}
		}
	}
	w.done()
	if b.Len() == 0 {
		b.Release()
		return
	}
	s.Env.Out.Put(b)
}

// cutMessage cuts a datagram before the next line that starts with a priority.
func cutMessage(data []byte) (message, rest []byte) {
	end := 0
	for line := range bytes.Lines(data) {
		if end += len(line); syslog.HasPriority(data[end:]) {
			break
		}
	}
	return bytes.TrimRight(data[:end], "\r\n"), data[end:]
}
