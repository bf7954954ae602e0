package listen

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/test/harness"
)

func open(t *testing.T, limits Limits) (*Server, component.Env) {
	t.Parallel()
	env, _ := componenttest.Env(t)
	server, err := Open(env, Config{Host: "127.0.0.1", Ports: []int{0}, Limits: limits})
	if err != nil {
		t.Fatal(err)
	}
	return server, env
}

// background runs serve until the returned function is called or the test ends.
func background(t *testing.T, serve func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { serve(ctx) })
	t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func dial(t *testing.T, address net.Addr, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial(address.Network(), address.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
	return conn
}

func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatal("the connection was not closed:", err)
	}
}

func TestBusyPortNamesTheCure(t *testing.T) {
	server, env := open(t, Limits{})
	defer server.Close()
	_, err := Open(env, Config{Host: "127.0.0.1", Ports: []int{0, server.Addrs()[0].Port}})
	if err == nil || !strings.Contains(err.Error(), server.Addrs()[0].String()) || !strings.Contains(err.Error(), "choose another port") {
		t.Fatal(err)
	}
}

func TestConnectionsPastTheLimitAreTurnedAway(t *testing.T) {
	server, env := open(t, Limits{Connections: 1})
	background(t, func(ctx context.Context) { server.Serve(ctx, (*Conn).Await) })
	first := dial(t, server.Addrs()[0], "")
	expectClosed(t, dial(t, server.Addrs()[0], ""))
	first.Close()
	harness.Eventually(t, "the connection is closed", func() bool { return env.Counters.ConnectionsClosed.Load() == 1 })
	dial(t, server.Addrs()[0], "")
	harness.Eventually(t, "a new connection is open", func() bool { return env.Counters.ConnectionsOpened.Load() == 2 })
	if refused := env.Counters.Refused.Load(); refused != 1 {
		t.Error(refused)
	}
}

func TestIdleConnectionIsClosed(t *testing.T) {
	server, _ := open(t, Limits{Idle: time.Millisecond})
	background(t, func(ctx context.Context) { server.Serve(ctx, (*Conn).Await) })
	expectClosed(t, dial(t, server.Addrs()[0], ""))
}

func TestFullChannelHoldsFewSendersAndAStopReadsThemAll(t *testing.T) {
	const senders, size = 3 * turns, 1000
	server, _ := open(t, Limits{})
	var reading, received atomic.Int64
	room := make(chan struct{})
	stop := background(t, func(ctx context.Context) {
		server.Serve(ctx, func(c *Conn) error {
			return c.Pump(func() (int, error) {
				if reading.Add(1) > turns {
					t.Error("too many connections hold a batch")
				}
				defer reading.Add(-1)
				n, err := c.Read(make([]byte, 300))
				<-room
				received.Add(int64(n))
				return 0, err
			})
		})
	})
	for range senders {
		dial(t, server.Addrs()[0], strings.Repeat("x", size))
	}
	harness.Eventually(t, "all connections are read", func() bool { return server.env.Counters.ConnectionsOpened.Load() == senders && reading.Load() == turns })
	time.AfterFunc(10*time.Millisecond, func() { close(room) })
	stop()
	if got := received.Load(); got != senders*size {
		t.Errorf("read %d of %d bytes", got, senders*size)
	}
}

func TestLargeRequestsLeaveRoomForSmallOnes(t *testing.T) {
	server := new(Server)
	conn := func() *Conn { return &Conn{socket: &socket{server: server}} }
	large := conn()
	if err := errors.Join(large.Reserve(MemoryBudget/4*3), conn().Reserve(smallRequest)); err != nil {
		t.Fatal(err)
	}
	if err := conn().Reserve(smallRequest + 1); !errors.Is(err, ErrBusy) {
		t.Fatal(err)
	}
	large.Release()
	if err := conn().Reserve(MemoryBudget / 2); err != nil {
		t.Fatal(err)
	}
}

func TestEveryDatagramIsPassedOnOrCounted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux counts a socket's drops")
	}
	env, _ := componenttest.Env(t)
	u, err := OpenUDP(env, "127.0.0.1", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer u.Close()
	datagram := strings.Repeat("x", 8000)
	conn, sent := dial(t, u.Addr(), datagram), int64(1)
	flood := func() {
		for range 2 * kernelQueue / len(datagram) {
			_, _ = io.WriteString(conn, datagram)
			sent++
		}
	}
	flood() // nobody reads yet, so the kernel drops

	var received atomic.Int64
	room := make(chan struct{})
	background(t, func(ctx context.Context) {
		_ = u.Serve(ctx, func(datagrams []Datagram) {
			<-room
			for _, d := range datagrams {
				if string(d.Data) == datagram && d.Sender.String() == conn.LocalAddr().String() {
					received.Add(1)
				}
			}
		})
	})
	harness.Eventually(t, "the queue is full", func() bool {
		flood()
		u.mu.Lock()
		defer u.mu.Unlock()
		return u.queued+len(datagram)+datagramOverhead > DatagramQueue
	})
	flood()
	close(room)
	harness.Eventually(t, "every datagram is counted", func() bool { return received.Load()+env.Counters.Dropped.Load() == sent })
}
