package netcat

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/test/harness"
)

// start runs a source that puts into out, and returns a connection to it.
func start(t *testing.T, out component.Emitter, settings ...string) (conn *net.TCPConn, stop func()) {
	return startCounting(t, out, new(component.Counters), settings...)
}

func startCounting(t *testing.T, out component.Emitter, counters *component.Counters, settings ...string) (conn *net.TCPConn, stop func()) {
	src := componenttest.New(t, Spec(), append(settings, "bind = 127.0.0.1", "port = 0")...)
	env, _ := componenttest.Env(t)
	env.Counters = counters
	if err := src.Open(component.SourceEnv{Env: env, Out: out}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = src.Run(ctx)
	}()
	stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	conn, err := net.DialTCP("tcp", nil, src.(*source).Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn, stop
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func lastAnswers(t *testing.T, conn *net.TCPConn) string {
	t.Helper()
	_ = conn.CloseWrite()
	answers, err := io.ReadAll(conn)
	if err != nil {
		t.Fatal(err)
	}
	return string(answers)
}

func TestReplaysFlume(t *testing.T) {
	type events = []componenttest.Event
	part := func(n, body string) componenttest.Event {
		return componenttest.Event{Headers: map[string]string{event.SplitHeader: n}, Body: body}
	}
	long := strings.Repeat("x", 512)
	departures := map[string]events{
		"crlf\r\n":               {{Body: "crlf"}},
		"bad \xff\n":             {{Body: "bad \xff"}},
		"no newline":             {{Body: "no newline"}},
		long + "\nnext\n":        {{Body: long}, {Body: "next"}},
		"ok\n1234567890\nnext\n": {{Body: "ok"}, part("1", "123456789"), part("2", "0"), {Body: "next"}},
	}
	type row struct {
		Config       map[string]any
		Input, Reply string
		Binary       []byte `json:"input_b64"`
		Events       events
	}
	for i, row := range componenttest.Rows[row](t, "testdata/flume.jsonl") {
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			t.Parallel()
			var settings []string
			delete(row.Config, "type")
			for key, value := range row.Config {
				settings = append(settings, fmt.Sprint(key, "=", value))
			}
			input := row.Input + string(row.Binary)
			if want, departs := departures[input]; departs {
				row.Events, row.Reply = want, strings.Repeat("OK\n", max(1, strings.Count(input, "\n")))
			}
			out := new(componenttest.Collector)
			conn, _ := start(t, out, settings...)
			send(t, conn, input)
			if got := lastAnswers(t, conn); got != row.Reply {
				t.Errorf("answered %q, want %q", got, row.Reply)
			}
			componenttest.SameEvents(t, out.Events(), row.Events)
		})
	}
}

func TestAnswersASenderThatWaitsForEachLine(t *testing.T) {
	out := new(componenttest.Collector)
	conn, _ := start(t, out, "encoding = GBK")
	answers := bufio.NewReader(conn)
	for range 100 {
		send(t, conn, "\xc8\xd5\xd6\xbe\n")
		if answer, err := answers.ReadString('\n'); answer != "OK\n" {
			t.Fatal(answer, err)
		}
	}
	if events := out.Events(); len(events) != 100 || events[99].Body != "日志" {
		t.Fatal(events)
	}
}

func TestSplitLineIsAnsweredOnce(t *testing.T) {
	out := new(componenttest.Collector)
	conn, _ := start(t, out, "max-line-length = 11")
	send(t, conn, "a\n"+strings.Repeat("x", 100))
	out.Await(t, 2)
	send(t, conn, "\nb\n")
	if got := lastAnswers(t, conn); got != "OK\nOK\nOK\n" {
		t.Fatalf("%q", got)
	}
}

// slowDisk gives receipts that hold until a result is sent.
type slowDisk struct {
	componenttest.Collector
	synced chan error
}

func (d *slowDisk) Put(b *event.Batch) component.Receipt {
	d.Collector.Put(b)
	return d
}

func (d *slowDisk) Wait() error { return <-d.synced }

func TestReadsOnWhileUnsyncedAndAnswersOnlyWhatIsSafe(t *testing.T) {
	out := &slowDisk{synced: make(chan error)}
	conn, _ := start(t, out)
	for i := range 3 {
		send(t, conn, "line\n")
		out.Await(t, i+1)
	}
	out.synced <- nil
	out.synced <- errors.New("stopped")
	out.synced <- nil
	if got := lastAnswers(t, conn); got != "OK\n" {
		t.Fatalf("%q", got)
	}
}

// counter is a channel that counts, and is slow enough to keep data waiting at the sender.
type counter struct {
	componenttest.Collector
	events atomic.Int64
}

func (c *counter) Put(b *event.Batch) component.Receipt {
	c.events.Add(int64(b.Len()))
	b.Release()
	time.Sleep(time.Millisecond)
	return c.Collector.Put(event.New(0))
}

func (c *counter) await(t *testing.T, want int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(want, " events have come"), func() bool { return c.events.Load() == int64(want) })
}

func TestSenderThatClosesWithoutReadingLosesNothing(t *testing.T) {
	const count = 200_000
	out := new(counter)
	conn, _ := start(t, out)
	send(t, conn, strings.Repeat(strings.Repeat("x", 99)+"\n", count))
	conn.Close()
	out.await(t, count)
}

func TestSenderThatIsHeldUpWithinALineLosesNothing(t *testing.T) {
	t.Parallel()
	const count = 200_000
	file := strings.Repeat(strings.Repeat("x", 99)+"\n", count)
	for _, first := range []int{150, 4096} {
		out := new(counter)
		conn, _ := start(t, out)
		send(t, conn, file[:first])
		out.await(t, first/100)
		time.Sleep(batchPatience + 50*time.Millisecond) // as for a slow disk
		send(t, conn, file[first:])
		conn.Close()
		out.await(t, count)
	}
}

func TestBulkSenderThatWaitsIsAnsweredAfterALongerSilence(t *testing.T) {
	t.Parallel()
	const count = bulkBytes/100 + 1
	conn, _ := start(t, new(counter))
	began := time.Now()
	send(t, conn, strings.Repeat(strings.Repeat("x", 99)+"\n", count))
	if _, err := io.ReadFull(conn, make([]byte, count*len("OK\n"))); err != nil || time.Since(began) < bulkPatience {
		t.Fatal(err, time.Since(began))
	}
}

func TestCloseWithAnswersUnreadIsReported(t *testing.T) {
	for unread, want := range map[int]int64{0: 0, 1: 1} {
		counters := new(component.Counters)
		conn, stop := startCounting(t, new(counter), counters)
		send(t, conn, "line\n")
		if _, err := io.ReadFull(conn, make([]byte, len("OK\n")-unread)); err != nil {
			t.Fatal(err)
		}
		conn.Close()
		for deadline := time.Now().Add(time.Minute); counters.ConnectionsClosed.Load() == 0 && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		if stop(); counters.Refused.Load() != want {
			t.Errorf("with %d bytes unread, %d are reported", unread, counters.Refused.Load())
		}
	}
}

func TestUnreadAnswersDoNotStopTheReader(t *testing.T) {
	const count = 4_000_000 // whose answers are more than the kernels hold
	out := new(counter)
	conn, _ := start(t, out)
	send(t, conn, "first\n")
	if _, err := io.ReadFull(conn, make([]byte, len("OK\n"))); err != nil {
		t.Fatal(err)
	}
	send(t, conn, strings.Repeat("\n", count))
	out.await(t, count+1)
	if got := len(lastAnswers(t, conn)); got != count*len("OK\n") {
		t.Fatalf("%d bytes of answers", got)
	}
}

func TestStopPutsAndAnswersWhatWasSent(t *testing.T) {
	out := new(componenttest.Collector)
	conn, stop := start(t, out)
	send(t, conn, "whole\n")
	out.Await(t, 1)
	send(t, conn, "late\nunfinished")
	stop()
	componenttest.SameEvents(t, out.Events(), []componenttest.Event{{Body: "whole"}, {Body: "late"}, {Body: "unfinished"}})
	if got := lastAnswers(t, conn); got != "OK\nOK\nOK\n" {
		t.Fatalf("%q", got)
	}
}
