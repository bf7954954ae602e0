package hdfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// These tests cover what a real cluster cannot be made to do on cue.

func listen(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// fakeNamenode hangs up on each call whose header accept refuses, and answers the rest.
func fakeNamenode(t *testing.T, accept func(header message) bool) string {
	return listen(t, func(conn net.Conn) {
		_, _ = io.ReadFull(conn, make([]byte, len("hrpc...")))
		_, _ = readFrame(conn) // the user
		for {
			parts, err := readFrame(conn)
			if err != nil || !accept(parts[0]) {
				return
			}
			_, _ = conn.Write(frame(message{}.WithNumber(1, uint64(protowire.DecodeZigZag(parts[0].Number(3)))), nil))
		}
	})
}

func hung(t *testing.T) string { return listen(t, func(net.Conn) { <-t.Context().Done() }) }

func healthy(t *testing.T) string { return fakeNamenode(t, func(message) bool { return true }) }

func client(t *testing.T, timeout time.Duration, addresses ...string) *namenodes {
	n := newNamenodes(addresses, &identity{user: "flume"}, timeout)
	t.Cleanup(n.close)
	return n
}

func TestLostAnswerIsAskedForUnderTheSameID(t *testing.T) {
	headers := make(chan message, 2)
	record := func(answers bool) string {
		return fakeNamenode(t, func(header message) bool { headers <- header; return answers })
	}
	if _, err := client(t, time.Minute, record(false), record(true)).call(t.Context(), prompt, "rename2", nil); err != nil {
		t.Fatal(err)
	}
	first, second := <-headers, <-headers
	if first.Number(3) != second.Number(3) || first.Text(4) != second.Text(4) || first.Number(5) == second.Number(5) {
		t.Errorf("the headers are %x and %x", first, second)
	}
}

func TestHungNamenodeCostsOneCall(t *testing.T) {
	n := client(t, 50*time.Millisecond, hung(t), healthy(t))
	if _, err := n.call(t.Context(), prompt, "mkdirs", nil); err == nil || !strings.Contains(err.Error(), n.addresses[0]+": no answer within hdfs.callTimeout") {
		t.Fatalf("got %v", err)
	}
	n.timeout = time.Minute
	if _, err := n.call(t.Context(), prompt, "mkdirs", nil); err != nil {
		t.Error(err)
	}
}

func TestCancellingEndsACallWithNoTimeout(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	address := fakeNamenode(t, func(message) bool { cancel(); <-t.Context().Done(); return false })
	if _, err := client(t, forever, address).call(ctx, patient, "fsync", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWebPortIsRecognised(t *testing.T) {
	web := httptest.NewServer(nil)
	defer web.Close()
	_, err := client(t, time.Minute, web.Listener.Addr().String()).call(t.Context(), prompt, "mkdirs", about("/\n"))
	if err == nil || !strings.Contains(err.Error(), "not its web port") {
		t.Errorf("got %v", err)
	}
}

func TestHungDatanodeIsSuspectedAndALiveOneIsNot(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a probe to time out")
	}
	t.Parallel()
	live := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	pipeline := []datanode{{address: live}, {address: hung(t)}}
	var s suspects
	if silent := s.examine(t.Context(), pipeline); len(silent) != 1 || silent[0].address == live || len(s.current(t.Context())) != 1 {
		t.Errorf("got %v", silent)
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(frame(message{}.WithNumber(2, 1).WithText(4, "a.B").WithText(5, "c\n\tat d"), about("/")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < 4 || data[0] != 0 || data[1] != 0 {
			return // only slow, since the length is believed
		}
		parts, err := readFrame(bytes.NewReader(data))
		if err != nil {
			return
		}
		_ = exceptionIn(parts[0])
		if all := parts[1].Children(1); len(all) > 0 && !bytes.Equal(all[0], parts[1].Child(1)) {
			t.Errorf("%x reads in two ways", parts[1])
		}
	})
}
