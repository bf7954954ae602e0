package netcat

import (
	"bytes"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/listen"
)

// One unread OK is enough for a sender's close to reset the connection, and so destroy
// the end of its data. The first OK therefore waits until the sender seems to wait for
// it, by being silent for long enough. From then on OKs leave at once.
const (
	// linePatience is for a first single line.
	linePatience = 10 * time.Millisecond
	// batchPatience adds up the silences within one batchBytes of data.
	batchPatience = 250 * time.Millisecond
	batchBytes    = 16 << 10
	// bulkPatience is for a sender of more than bulkBytes at a stretch. That is likely a file,
	// and a slow disk or a lost packet must not pass for waiting.
	bulkPatience = 2 * time.Second
	bulkBytes    = 256 << 10
	// A sender that stops in the middle of a line is held up, unless it has failed to flush.
	midLinePatience = 30 * time.Second

	answersPerWrite = 16 << 10
)

// acknowledger answers a connection's lines without ever making its reader wait. It has
// goroutines only while there is work. The nil acknowledger answers nothing.
type acknowledger struct {
	conn *listen.Conn
	ok   []byte

	// These belong to the reader.
	timer      *time.Timer
	quietSince time.Time
	midLine    bool
	quiet      time.Duration // within the last batchBytes
	bytes      int
	total      int
	lines      int

	released atomic.Bool
	writes   atomic.Int64
	working  sync.WaitGroup

	mu               sync.Mutex
	debts            []debt
	safe             int // lines that may be answered
	waiting, writing bool
	failed, aborted  bool
}

type debt struct {
	receipt component.Receipt
	lines   int
}

func newAcknowledger(conn *listen.Conn, encoding charset.Charset) *acknowledger {
	return &acknowledger{conn: conn, ok: encoding.NewEncoder().Append(nil, []byte("OK\n"))}
}

// owe has lines answered once the receipt allows it.
func (a *acknowledger) owe(receipt component.Receipt, lines, size int) {
	a.lines, a.total = a.lines+lines, min(a.total+size, 2*bulkBytes)
	if a.bytes += size; a.bytes >= batchBytes {
		a.bytes, a.quiet = 0, 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.debts = append(a.debts, debt{receipt, lines})
	if !a.waiting {
		a.waiting = true
		a.working.Go(a.awaitReceipts)
	}
}

// listen starts timing the sender's silence, and heard ends it.
func (a *acknowledger) listen(midLine bool) {
	if a == nil || a.released.Load() || a.lines == 0 {
		return
	}
	a.quietSince, a.midLine = time.Now(), midLine
	a.timer = time.AfterFunc(a.patience(), func() {
		if a.conn.Pending() == 0 { // or else the delay is ours
			a.release()
		}
	})
}

func (a *acknowledger) patience() time.Duration {
	switch {
	case a.midLine:
		return midLinePatience
	case a.total > bulkBytes:
		return bulkPatience - a.quiet
	case a.lines == 1:
		return linePatience
	}
	return batchPatience - a.quiet
}

func (a *acknowledger) heard() {
	if a == nil || a.timer == nil {
		return
	}
	if a.timer.Stop() && !a.midLine {
		a.quiet += time.Since(a.quietSince)
	}
	a.timer = nil
}

func (a *acknowledger) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.released.Swap(true) {
		a.startWriting()
	}
}

func (a *acknowledger) awaitReceipts() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.debts) > 0 {
		next := a.debts[0]
		a.debts[0], a.debts = debt{}, a.debts[1:]
		a.mu.Unlock()
		err := next.receipt.Wait()
		a.mu.Lock()
		// OKs are told apart only by their order, so none may follow a missing one.
		if a.failed = a.failed || err != nil; !a.failed {
			a.safe += next.lines
			a.startWriting()
		}
	}
	a.debts, a.waiting = nil, false
}

func (a *acknowledger) startWriting() {
	if !a.writing && a.safe > 0 && a.released.Load() {
		a.writing = true
		a.working.Go(a.write)
	}
}

func (a *acknowledger) write() {
	a.mu.Lock()
	defer a.mu.Unlock()
	var answers []byte
	for a.safe > 0 {
		count := min(a.safe, answersPerWrite)
		a.safe -= count
		a.mu.Unlock()
		if len(answers) < count*len(a.ok) {
			answers = bytes.Repeat(a.ok, count)
		}
		_, err := a.conn.WritePatiently(answers[:count*len(a.ok)])
		a.writes.Add(1)
		a.mu.Lock()
		if err != nil {
			a.failed, a.safe, a.aborted = true, 0, listen.Aborted(err)
		}
	}
	a.writing = false
}

// cutOff reports, when reading has ended with readErr, whether the sender closed the
// connection with answers unread. A write may have been the one to learn of it.
func (a *acknowledger) cutOff(readErr error) bool {
	if a == nil || !a.released.Load() {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.aborted || listen.Aborted(readErr)
}

// finish sends the last answers, or closes the connection if the sender takes none.
func (a *acknowledger) finish() {
	if a == nil {
		return
	}
	a.heard()
	a.release()
	done := make(chan struct{})
	go func() {
		a.working.Wait()
		close(done)
	}()
	for {
		writes := a.writes.Load()
		select {
		case <-done:
			return
		case <-time.After(listen.StallLimit):
			if a.writes.Load() == writes {
				a.conn.Close()
				return
			}
		}
	}
}
