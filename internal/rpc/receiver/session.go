package receiver

import (
	"bytes"
	"errors"
	"io"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/zlibconn"
)

// largeCall is the footprint above which a call counts against the memory budget until it is put.
const largeCall = event.FullSize

// session serves one connection.
type session struct {
	source  *Source
	conn    *listen.Conn
	stream  Stream
	service rpc.Service

	gathered gathering
	// replier is started for a sender that does not wait, so that reading need not either.
	replier *replier
	heard   bool // a whole call has arrived
}

func (s *session) run() error {
	var err error
	for err == nil {
		if err = s.stream.Await(); err == nil {
			err = s.readBurst()
		}
	}
	s.replier.finish()
	if s.replier != nil || !listen.Ended(err) {
		s.conn.HangUp() // More calls may be on their way.
	}
	if errors.Is(err, rpc.ErrFull) {
		return nil
	}
	return err
}

// readBurst serves calls until none is partly read, so that an idle connection holds no buffer.
func (s *session) readBurst() error {
	in := newInput(s.stream.Ready())
	defer in.release()
	defer s.conn.Release()
	for {
		readErr := in.fill(s.stream)
		refused, err := s.gather(in)
		if flushErr := s.flush(); flushErr != nil {
			return flushErr
		}
		if err != nil {
			return s.refuse(refused, err)
		}
		switch unread := len(in.unread()); {
		case unread > 0 && errors.Is(readErr, io.EOF):
			return errors.New("the sender left in the middle of a call")
		case unread == 0 || readErr != nil:
			return readErr
		}
	}
}

// gather takes in the calls that are complete. With an error it returns the call to blame.
func (s *session) gather(in *input) (rpc.Ticket, error) {
	call := &in.call
	for {
		call.Reset()
		size, err := s.service.Next(in.unread(), call)
		if err != nil {
			return call.Ticket, s.explain(in.unread(), err)
		}
		if size == 0 {
			return rpc.Ticket{}, s.conn.Reserve(len(in.unread()))
		}
		// A few bytes on the wire can be a whole event or header in a batch.
		const entrySize = 32
		footprint := size + entrySize*(len(call.Events)+call.HeaderCount)
		if footprint > largeCall {
			if err := s.conn.Reserve(footprint); err != nil {
				return call.Ticket, err
			}
		}
		if !s.gathered.accepts(call, size) {
			if err := s.flush(); err != nil {
				return rpc.Ticket{}, err
			}
		}
		if call.Err != nil {
			s.conn.Refuse(call.Err)
		}
		s.gathered.add(call, size, len(in.unread()))
		s.heard = true
		in.skip(size)
		if footprint > largeCall {
			if err := s.flush(); err != nil { // while the claim stands
				return rpc.Ticket{}, err
			}
		}
	}
}

// explain names the mistake of a sender whose first bytes are of a well-known kind.
func (s *session) explain(data []byte, err error) error {
	switch {
	case s.heard:
	case bytes.HasPrefix(data, []byte{0x16, 3}):
		return errors.New("the sender uses TLS and this source does not; set the same ssl on both sides")
	case zlibconn.Starts(data):
		return errors.New("the sender uses deflate and this source does not; set the same compression-type on both sides")
	case bytes.HasPrefix(data, []byte("GET ")), bytes.HasPrefix(data, []byte("POST ")):
		return errors.New("the sender speaks HTTP; point it at an http source")
	}
	return err
}

// refuse tells the sender why its connection ends.
func (s *session) refuse(call rpc.Ticket, reason error) error {
	if !errors.Is(reason, rpc.ErrFull) && !errors.Is(reason, listen.ErrBusy) && !listen.Ended(reason) {
		call.Err = reason
		_ = s.answer(answers{tickets: []rpc.Ticket{call}}) // The reason matters more.
	}
	return reason
}

// flush puts the gathered calls and has them answered.
func (s *session) flush() error {
	g := s.gathered
	if s.gathered = (gathering{}); len(g.tickets) == 0 {
		return nil
	}
	a, env := answers{tickets: g.tickets}, &s.source.Env
	env.Counters.Appends.Add(g.appends)
	env.Counters.BatchAppends.Add(g.batchAppends)
	var err error
	if g.batch != nil {
		if !g.batch.Range.IsZero() {
			env.Out.Settle(g.batch.Range.Stream, g.settled)
		}
		a.receipt, err = env.Out.Offer(g.batch)
	}
	if err == nil {
		env.Counters.AppendsAccepted.Add(g.appends)
		env.Counters.BatchAppendsAccepted.Add(g.batchAppends)
		return s.answer(a)
	}

	s.source.full.Warn(env.Log, "told a sender to try later; look at why the sinks are behind", "sender", s.conn.Sender().String(), "reason", err)
	for i, t := range a.tickets {
		if t.Err == nil && t.Method != rpc.Greeting {
			a.tickets[i].Err = rpc.ErrFull
		}
	}
	if err := s.answer(a); err != nil || !s.service.Pipelined() {
		return err
	}
	// Storing the calls that are already on their way would put them out of order.
	return rpc.ErrFull
}

func (s *session) answer(a answers) error {
	if !s.service.Pipelined() {
		return a.write(s.stream, s.service)
	}
	if s.replier == nil {
		s.replier = startReplier(s.stream, s.service)
	}
	return s.replier.add(a)
}
