package http

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const answerOK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// rawPeer calls answer once it has a request's head, until that says to close the connection.
func rawPeer(t *testing.T, answer func(net.Conn, *http.Request) (keep bool)) (endpoint string, connections *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	connections = new(atomic.Int32)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			go func() {
				defer conn.Close()
				for in := bufio.NewReader(conn); ; {
					if request, err := http.ReadRequest(in); err != nil || !answer(conn, request) {
						return
					}
				}
			}()
		}
	}()
	return "endpoint = http://" + listener.Addr().String(), connections
}

func TestEachEventArrivesOnceWhateverBecomesOfTheConnection(t *testing.T) {
	for name, test := range map[string]struct {
		answer      string
		keep        bool
		connections int32
	}{
		"kept":               {answerOK, true, 1},
		"chunked":            {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", true, 1},
		"after a hint":       {"HTTP/1.1 100 Continue\r\n\r\n" + answerOK, true, 1},
		"closed with notice": {"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n", true, 3},
		"closed without":     {answerOK, false, 3},
		"HTTP/1.0":           {"HTTP/1.0 200 OK\r\n\r\nok", false, 3},
		"answered twice":     {answerOK + "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n", true, 3},
		"cut in the body":    {answerOK[:len(answerOK)-1], false, 3},
		"endless":            {"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n" + strings.Repeat("x", answerBytes), true, 3},
	} {
		t.Run(name, func(t *testing.T) {
			p := new(peer)
			endpoint, connections := rawPeer(t, func(conn net.Conn, r *http.Request) bool {
				p.ServeHTTP(httptest.NewRecorder(), r)
				_, _ = io.WriteString(conn, test.answer)
				return test.keep
			})
			k, _ := open(t, endpoint)
			write(t, k, batch("a", "b", "c"))
			p.expect(t, "a", "b", "c")
			if got := connections.Load(); got != test.connections {
				t.Errorf("%d connections, want %d", got, test.connections)
			}
		})
	}
}

func TestFarewellOfAnIdleConnectionIsNoAnswer(t *testing.T) {
	p, answered := new(peer), make(chan net.Conn, 2)
	endpoint, _ := rawPeer(t, func(conn net.Conn, r *http.Request) bool {
		p.ServeHTTP(httptest.NewRecorder(), r)
		_, _ = io.WriteString(conn, answerOK)
		answered <- conn
		return true
	})
	k, dead := open(t, endpoint, "rollback.4xx = false")
	write(t, k, batch("a"))
	_, _ = io.WriteString(<-answered, "HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n")
	k.client.lastUsed = time.Now().Add(-checkAfter)
	write(t, k, batch("b"))
	if p.expect(t, "a", "b"); len(dead.All()) > 0 {
		t.Error(dead.All())
	}
}

func TestRefusalBeforeTheEndOfARequestIsHeard(t *testing.T) {
	endpoint, _ := rawPeer(t, func(conn net.Conn, _ *http.Request) bool {
		_, _ = io.WriteString(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
		return false
	})
	k, dead := open(t, endpoint, "rollback.413 = false", "backoff.413 = false")
	if write(t, k, batch(strings.Repeat("x", 15<<20))); len(dead.All()) != 1 {
		t.Error("the event is no dead letter")
	}
}

func TestSilenceEndsWithTheTimeoutOrTheContext(t *testing.T) {
	asked := make(chan struct{}, 2)
	endpoint, connections := rawPeer(t, func(_ net.Conn, r *http.Request) bool {
		_, _ = io.Copy(io.Discard, r.Body)
		asked <- struct{}{}
		return true
	})
	k, _ := open(t, endpoint, "requestTimeout = 3600000")
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-asked; cancel() }()
	if err := k.Write(ctx, batch("a")); !errors.Is(err, context.Canceled) || connections.Load() != 1 {
		t.Error(err, connections.Load())
	}
	k, _ = open(t, endpoint, "requestTimeout = 10")
	if err := k.Write(t.Context(), batch("a")); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error(err)
	}
}
