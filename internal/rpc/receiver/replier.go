package receiver

import (
	"io"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/wake"
)

// answers are those that are owed for the calls of one batch.
type answers struct {
	tickets []rpc.Ticket
	receipt component.Receipt // nil if nothing was put
}

// write waits until the batch is safe, and answers. If it never will be, the sender is
// left without an answer, which it takes for "unknown".
func (a answers) write(w io.Writer, service rpc.Service) error {
	if a.receipt != nil && a.receipt.Wait() != nil {
		return listen.ErrStopped
	}
	const usualAnswer = 40
	out := make([]byte, 0, usualAnswer*len(a.tickets))
	for _, t := range a.tickets {
		out = service.AppendReply(out, t)
	}
	_, err := w.Write(out)
	return err
}

// maxOwed is how many batches of one connection may wait for the disk.
const maxOwed = 128

// replier writes answers in order, beside the reading of further calls.
type replier struct {
	owed chan answers
	done chan struct{}
	err  error // set before done is closed
}

func startReplier(w io.Writer, service rpc.Service) *replier {
	r := &replier{owed: make(chan answers, maxOwed), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for a := range r.owed {
			if r.err = a.write(w, service); r.err != nil {
				return
			}
		}
	}()
	return r
}

func (r *replier) add(a answers) error {
	if wake.Closed(r.done) {
		return r.err
	}
	select {
	case r.owed <- a:
		return nil
	case <-r.done:
		return r.err
	}
}

// finish waits for what is owed. The replier may be nil.
func (r *replier) finish() {
	if r != nil {
		close(r.owed)
		<-r.done
	}
}
