// Package netcat is the source that takes lines from TCP connections.
package netcat

import (
	"cmp"
	"errors"
	"math"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/lines"
	"github.com/millrace-dev/millrace/internal/listen"
)

// Spec describes the netcat source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "netcat",
		Aliases: []string{"org.apache.flume.source.NetcatSource"},
		Doc: "Makes an event of each line that arrives over TCP, and answers `OK` once it is in the channel, synced if that is a file channel. " +
			"A full channel slows the sender. Set `ack-every-event = false` for senders that never read: when such a program closes " +
			"a connection with answers unread, its system discards what it has not yet sent.",
		New:     configure,
		Listens: true,
	}
}

var errAnswersUnread = errors.New("the sender closed the connection without reading its OKs, so its last lines may be lost; " +
	"set ack-every-event = false, or have the sender read them")

type source struct {
	listen.Source
	options lines.Options
	answers bool
}

func configure(s *component.Settings) component.Source {
	src := new(source)
	src.Handle = src.serve
	src.Config = listen.Config{
		Host:   s.Key("bind", "The name or address of this host to listen on; 0.0.0.0 is all of them.").Required().Word(),
		Ports:  []int{s.Key("port", "The TCP port to listen on.").Required().Port()},
		Limits: listen.ReadLimits(s, 0),
	}
	src.answers = s.Key("ack-every-event", "Answer each line with OK.").Default("true").Bool()
	src.options.Charset = charset.Read(s.Key("encoding", "The charset that senders use; events are UTF-8.").Default("UTF-8"))
	limit := s.Key("max-line-length", "The most characters in a line, counting its end; a longer one is split and marked. Unset is 16 MiB.")
	if length := limit.IntBetween(2, math.MaxInt32); length > 0 {
		src.options.MaxChars, src.options.MaxBytes = length-1, listen.MemoryBudget/2
	}
	return src
}

func (s *source) serve(c *listen.Conn) error {
	reader := lines.NewReader(s.options)
	var acks *acknowledger
	if s.answers {
		acks = newAcknowledger(c, s.options.Charset)
	}
	midLine := false
	put := func(b *event.Batch) {
		if b == nil {
			return
		}
		size, ended := b.Range.To-b.Range.From, linesEnded(b, midLine, reader.Splitting())
		b.Range, midLine = event.Range{}, reader.Splitting()
		if receipt := s.Env.Out.Put(b); acks != nil {
			acks.owe(receipt, ended, int(size))
		}
	}
	err := c.Pump(func() (int, error) {
		acks.heard()
		reader.Expect(int64(c.Ready()))
		b, err := reader.Read(c)
		put(b)
		acks.listen(reader.Held() > 0 || midLine)
		return reader.Held(), err
	})
	if errors.Is(err, listen.ErrBusy) {
		acks.finish()
		_, _ = c.Write(s.options.Charset.NewEncoder().Append(nil, []byte("FAILED: "+err.Error()+"\n")))
		c.HangUp()
		return err
	}
	if acks.cutOff(err) {
		c.Refuse(errAnswersUnread)
	}
	last, flushErr := reader.Flush()
	put(last)
	acks.finish()
	return cmp.Or(flushErr, err)
}

// linesEnded counts the lines that end in b, given whether b starts and ends within one.
func linesEnded(b *event.Batch, startsWithin, endsWithin bool) int {
	count := b.Len()
	if !b.Uniform() {
		for i := range b.Len() {
			if part, split := b.Header(i, event.SplitHeader); split && string(part) != "1" {
				count--
			}
		}
	}
	if startsWithin {
		count++
	}
	if endsWithin {
		count--
	}
	return count
}
