package rpc_test

import (
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/rpc/rpctest"
	avrosink "github.com/millrace-dev/millrace/internal/sink/avro"
	thriftsink "github.com/millrace-dev/millrace/internal/sink/thrift"
	avrosource "github.com/millrace-dev/millrace/internal/source/avro"
	thriftsource "github.com/millrace-dev/millrace/internal/source/thrift"
	"github.com/millrace-dev/millrace/test/harness"
)

var (
	sources = map[string]component.Spec[component.Source]{"avro": avrosource.Spec(), "thrift": thriftsource.Spec()}
	sinks   = map[string]component.Spec[component.Sink]{"avro": avrosink.Spec(), "thrift": thriftsink.Spec()}
)

// testSink is an open sink. Its batches with a Range count as coming from a channel's log.
type testSink struct {
	component.Sink
	t        testing.TB
	dead     *componenttest.DeadLetters
	counters *component.Counters
	settled  int64
}

func openSink(t testing.TB, kind, address string, lines ...string) *testSink {
	t.Helper()
	env, dead := componenttest.Env(t)
	s := &testSink{Sink: componenttest.New(t, sinks[kind], slices.Concat(rpctest.SinkKeys(address), lines)...), t: t, dead: dead, counters: env.Counters}
	harness.Must(t, s.Open(component.SinkEnv{Env: env, Origin: func(b *event.Batch) (component.Origin, bool) {
		return component.Origin{Stream: b.Range.Stream, Settled: s.settled}, !b.Range.IsZero()
	}}))
	t.Cleanup(func() { s.Close() })
	return s
}

func (s *testSink) commit() error {
	return new(componenttest.Notebook).Commit(s.t.Context(), s.Sink, component.Cut{})
}

// deliver writes and commits, and resets after an error, as the agent does.
func (s *testSink) deliver(batches ...*event.Batch) (err error) {
	for _, b := range batches {
		if err = s.Write(s.t.Context(), b); err != nil {
			break
		}
	}
	if err == nil {
		err = s.commit()
	}
	if err != nil {
		s.Sink.(component.Resetter).Reset()
	}
	return err
}

func numbered(from, to int) *event.Batch {
	b := event.New(0)
	for _, body := range rpctest.Numbered(from, to) {
		b.Add([]byte(body))
	}
	return b
}

var testStream = event.StreamID{Issuer: 1 << 63, Serial: 7}

// logged returns numbered events whose offsets are their numbers.
func logged(from, to int) *event.Batch {
	b := numbered(from, to)
	b.Range = event.Range{Stream: testStream, From: int64(from), To: int64(to)}
	for i := range b.Len() {
		b.SetOffset(i, int64(from+i))
	}
	return b
}

func wantNumbered(t *testing.T, agent *rpctest.Agent, from, to int) {
	t.Helper()
	if got := componenttest.Bodies(agent.Events()); !slices.Equal(got, rpctest.Numbered(from, to)) {
		t.Fatalf("got %d events, want %d up to %d once and in order: %.300s", len(got), from, to, strings.Join(got, " "))
	}
}

func sameEvents(t *testing.T, got, want []componenttest.Event) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d events, want %d", len(got), len(want))
	}
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("event %d is %.200q, want %.200q", i, got[i], want[i])
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func awaitLog(t *testing.T, agent *rpctest.Agent, text string) {
	t.Helper()
	harness.Eventually(t, "the source logs "+text, func() bool { return strings.Contains(agent.Log(), text) })
}

func dial(t testing.TB, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	harness.Must(t, err)
	harness.Must(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// fakeReceiver serves the first connection to the address that it returns.
func fakeReceiver(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			serve(conn)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-done
	})
	return listener.Addr().String()
}

func exchange(t *testing.T, conn io.ReadWriter, request []byte, answerSize int) []byte {
	t.Helper()
	_, err := conn.Write(request)
	harness.Must(t, err)
	answer := make([]byte, answerSize)
	_, err = io.ReadFull(conn, answer)
	harness.Must(t, err)
	return answer
}
