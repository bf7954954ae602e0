//go:build linux

package soak

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/test/harness"
)

// Each feed makes 500 lines a second.
const (
	writeInterval = 100 * time.Millisecond
	linesPerWrite = 50
)

// load plays the programs that write to one agent.
type load struct {
	t                   *testing.T
	home                *harness.Home
	logs                []*rotatingLog
	spool, netcat, http *feed
	netcatAt, httpAt    string
	connection          net.Conn
	// writing counts the goroutines that may yet write or send.
	writing atomic.Int64
}

func newLoad(t *testing.T, home *harness.Home) *load {
	l := &load{t: t, home: home, spool: &feed{name: "spool"}, netcat: &feed{name: "netcat"}, http: &feed{name: "http"}}
	netcatPort, httpPort := harness.FreePort(t), harness.FreePort(t)
	home.Env = append(home.Env, fmt.Sprint("NETCAT_PORT=", netcatPort), fmt.Sprint("HTTP_PORT=", httpPort))
	l.netcatAt, l.httpAt = fmt.Sprint("127.0.0.1:", netcatPort), fmt.Sprint("http://127.0.0.1:", httpPort)
	home.Mkdir("spool")
	// A rotated kept.log stays in its pattern, a left.log leaves it, and a copied.log is truncated.
	for _, name := range []string{"kept", "left", "copied"} {
		l.logs = append(l.logs, &rotatingLog{feed: &feed{name: name}, path: home.Write("logs/"+name+".log", ""), copies: name == "copied"})
	}
	return l
}

func (l *load) files() []*feed {
	return []*feed{l.logs[0].feed, l.logs[1].feed, l.logs[2].feed, l.spool}
}

func (l *load) senders() []*feed { return []*feed{l.netcat, l.http} }

// run writes until writing ends. A sender repeats its last lines until retrying ends.
func (l *load) run(writing, retrying context.Context, group *sync.WaitGroup) {
	repeat := func(interval time.Duration, write func() error) {
		l.writing.Add(1)
		group.Go(func() {
			defer l.writing.Add(-1)
			every(writing, interval, func() {
				if err := write(); err != nil {
					l.t.Error(err)
				}
			})
		})
	}
	for _, log := range l.logs {
		repeat(writeInterval, log.write)
	}
	repeat(5*writeInterval, l.spoolFile)
	repeat(writeInterval, func() error { return sendUntilAcknowledged(retrying, l.netcat, l.sendToNetcat) })
	repeat(writeInterval, func() error { return sendUntilAcknowledged(retrying, l.http, l.post) })
}

func (l *load) spoolFile() error {
	text, end := l.spool.next(5 * linesPerWrite)
	draft := l.home.Path("spool/.draft")
	return errors.Join(os.WriteFile(draft, text, 0o644), os.Rename(draft, l.home.Path(fmt.Sprint("spool/", end))))
}

func sendUntilAcknowledged(ctx context.Context, f *feed, send func([]byte) error) error {
	text, end := f.next(linesPerWrite)
	for {
		err := send(text)
		if err == nil || ctx.Err() != nil {
			return err
		}
		// A refused connection has carried nothing, so it is no excuse for a repeat.
		if failure := new(net.OpError); !errors.As(err, &failure) || failure.Op != "dial" {
			f.resend(end-linesPerWrite, end)
		}
		time.Sleep(writeInterval)
	}
}

func (l *load) sendToNetcat(text []byte) (err error) {
	if l.connection == nil {
		if l.connection, err = net.Dial("tcp", l.netcatAt); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil || rand.N(50) == 0 {
			l.connection.Close()
			l.connection = nil
		}
	}()
	if err := l.connection.SetDeadline(time.Now().Add(harness.Patience)); err != nil {
		return err
	}
	if _, err := l.connection.Write(text); err != nil {
		return err
	}
	answers := bufio.NewReader(l.connection)
	for range linesPerWrite {
		if answer, err := answers.ReadString('\n'); answer != "OK\n" {
			return errors.Join(fmt.Errorf("netcat answered %q", answer), err)
		}
	}
	return nil
}

func (l *load) post(text []byte) error {
	request, err := http.NewRequest(http.MethodPost, l.httpAt, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Close = rand.N(50) == 0
	response, err := (&http.Client{Timeout: harness.Patience}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// rotatingLog is rotated as logrotate does it: app.log.1 is always the newest.
type rotatingLog struct {
	*feed
	path   string
	copies bool
	writes int
	// ends holds, for each rotated file from the oldest, the number after its last line.
	ends []int
}

func (l *rotatingLog) write() error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	text, end := l.next(linesPerWrite)
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if l.writes++; time.Duration(l.writes)*writeInterval < min(*duration/3, 5*time.Second) {
		return nil
	}
	l.writes = 0
	return l.rotate(end)
}

func (l *rotatingLog) rotate(end int) (err error) {
	numbered := func(n int) string { return fmt.Sprint(l.path, ".", n) }
	// Exactly once is promised only for a file that still exists.
	for len(l.ends) > 2 && l.arrived(l.ends[0]) {
		err = errors.Join(err, os.Remove(numbered(len(l.ends))))
		l.ends = l.ends[1:]
	}
	for n := len(l.ends); n > 0; n-- {
		err = errors.Join(err, os.Rename(numbered(n), numbered(n+1)))
	}
	l.ends = append(l.ends, end)
	if !l.copies {
		return errors.Join(err, os.Rename(l.path, numbered(1)), os.WriteFile(l.path, nil, 0o644))
	}
	content, readErr := os.ReadFile(l.path)
	return errors.Join(err, readErr, os.WriteFile(numbered(1), content, 0o644), os.Truncate(l.path, 0))
}
