// Package listen accepts senders for the network sources, within limits that keep one
// sender from harming the rest.
//
// A source embeds a Source, and sets its Config and Handle in Spec.New. The handler loops:
// Conn.Await without a buffer, take a buffer, read a request, put it, answer, and give the
// buffer back.
package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

const (
	handshakeLimit = 10 * time.Second

	// A stop reads all that the kernel has received. It then reads on while senders
	// send, since their own kernels may hold more, but only within these bounds.
	stopQuiet = 50 * time.Millisecond
	stopGrace = time.Second
	stopBytes = 32 << 20
	// stopWrites is how long after the stop began an answer may wait for its reader.
	stopWrites = 5 * time.Second
)

// Limits bound the connections of one source.
type Limits struct {
	// Connections is how many may be open at once. Zero is no limit.
	Connections int
	// Idle is how long Await waits. Zero is for ever.
	Idle time.Duration
}

// ReadLimits declares the keys maxConnections and idleTimeout. A protocol without
// acknowledgements wants an idle default of zero: its sender loses the first line
// that it writes to a closed connection.
func ReadLimits(s *component.Settings, idle time.Duration) Limits {
	return Limits{
		Connections: s.Key("maxConnections", "How many senders may be connected at once; more are turned away.").
			Default("10000").IntBetween(1, 1<<24),
		Idle: max(0, s.Key("idleTimeout", "How long a connection may stay silent before it is closed; 0 is for ever.").
			Default(strconv.Itoa(int(idle.Seconds()))).Seconds()),
	}
}

// Config says where and how to listen.
type Config struct {
	// Host is a name or an address of this host. Empty means every address.
	Host  string
	Ports []int
	Limits
	// TLS is nil for plain TCP.
	TLS *tlsconfig.Server
	// LateTLS leaves the handshake to the handler's call of Conn.Secure, for a protocol
	// that may have a layer beneath TLS.
	LateTLS bool
	// Admit, if set, is asked about each sender before anything is read from it.
	Admit func(ctx context.Context, sender *net.TCPAddr) error
}

// Server is a source's listening sockets and their connections.
type Server struct {
	config    Config
	env       component.Env
	tls       *tls.Config
	listeners []*net.TCPListener
	refusals  Complaints
	reserved  atomic.Int64
	turn      chan struct{}

	stoppedAt atomic.Pointer[time.Time]
	readLate  atomic.Int64 // bytes that arrived after the stop began

	mu      sync.Mutex
	sockets map[*socket]struct{}
}

// Open loads the TLS files and binds every port, or none.
func Open(env component.Env, config Config) (*Server, error) {
	s := &Server{config: config, env: env, turn: make(chan struct{}, turns), sockets: map[*socket]struct{}{}}
	var err error
	if s.tls, err = config.TLS.Load(); err != nil {
		return nil, err
	}
	for _, port := range config.Ports {
		address := joinAddress(config.Host, port)
		listener, err := net.Listen("tcp", address)
		if err != nil {
			s.Close()
			return nil, explainBind("TCP", address, err)
		}
		s.listeners = append(s.listeners, listener.(*net.TCPListener))
	}
	for _, address := range s.Addrs() {
		env.Log.Info("listening", "address", address.String(), "tls", s.tls != nil)
	}
	return s, nil
}

// Addrs returns the bound addresses, in the order of Config.Ports.
func (s *Server) Addrs() []*net.TCPAddr {
	addresses := make([]*net.TCPAddr, len(s.listeners))
	for i, listener := range s.listeners {
		addresses[i] = listener.Addr().(*net.TCPAddr)
	}
	return addresses
}

// Close gives up the ports.
func (s *Server) Close() error {
	for _, listener := range s.listeners {
		listener.Close()
	}
	return nil
}

// Serve calls handle in a goroutine of its own for each connection, and closes the
// connection when it returns. An error from handle is counted and logged as a refusal,
// unless it only says that the sender left or that the source is stopping.
//
// When ctx ends, reads go on until they have yielded what had been received, and then
// fail with ErrStopped. Serve returns when every handler has. It is called once.
func (s *Server) Serve(ctx context.Context, handle func(*Conn) error) {
	var running sync.WaitGroup
	for _, listener := range s.listeners {
		running.Go(func() {
			defer listener.Close()
			for {
				tcp, ok := s.accept(listener)
				if !ok {
					return
				}
				if sock := s.track(tcp); sock != nil {
					running.Go(func() { s.serve(ctx, sock, handle) })
				}
			}
		})
	}
	<-ctx.Done()
	s.stoppedAt.Store(new(time.Now()))
	for _, listener := range s.listeners {
		_ = listener.SetDeadline(time.Now())
	}
	s.mu.Lock()
	for sock := range s.sockets {
		sock.interrupt()
	}
	s.mu.Unlock()
	running.Wait()
}

// accept returns the next connection. After a stop it still returns those that the
// kernel has accepted, since their senders may have written already.
func (s *Server) accept(listener *net.TCPListener) (*net.TCPConn, bool) {
	for {
		stoppedAt := s.stoppedAt.Load()
		if stoppedAt != nil {
			if time.Since(*stoppedAt) > stopGrace {
				return nil, false
			}
			_ = listener.SetDeadline(time.Now().Add(stopQuiet))
		}
		tcp, err := listener.AcceptTCP()
		switch {
		case err == nil:
			return tcp, true
		case stoppedAt != nil, errors.Is(err, net.ErrClosed):
			return nil, false
		case !errors.Is(err, os.ErrDeadlineExceeded):
			s.refusals.Warn(s.env.Log, "cannot accept a connection; if files have run out, raise `ulimit -n`", "error", err)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// track returns nil if there is no room for the connection.
func (s *Server) track(tcp *net.TCPConn) *socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.config.Connections; limit > 0 && len(s.sockets) >= limit {
		s.refuse(tcp.RemoteAddr(), fmt.Errorf("%d connections are open; raise maxConnections, or set idleTimeout", limit))
		tcp.Close()
		return nil
	}
	sock := newSocket(s, tcp)
	s.sockets[sock] = struct{}{}
	s.env.Counters.ConnectionsOpened.Add(1)
	return sock
}

func (s *Server) serve(ctx context.Context, sock *socket, handle func(*Conn) error) {
	c := &Conn{Conn: sock, socket: sock}
	err := s.greet(ctx, c)
	if err == nil {
		err = handle(c)
	}
	if err != nil && !Ended(err) {
		s.refuse(c.RemoteAddr(), err)
	}
	c.Release()
	s.mu.Lock()
	delete(s.sockets, sock)
	s.mu.Unlock()
	c.Close()
	s.env.Counters.ConnectionsClosed.Add(1)
}

func (s *Server) greet(ctx context.Context, c *Conn) error {
	if s.config.Admit != nil {
		if err := s.config.Admit(ctx, c.Sender()); err != nil {
			return err
		}
	}
	if s.tls == nil || s.config.LateTLS {
		return nil
	}
	secure := tls.Server(c.socket, s.tls)
	c.Conn, c.secure = secure, true
	return s.handshake(ctx, secure)
}

// Secure runs the TLS handshake that Config.LateTLS has left, over a transport that
// leads to c.
func (c *Conn) Secure(transport net.Conn) (net.Conn, error) {
	secure := tls.Server(transport, c.socket.server.tls)
	return secure, c.socket.server.handshake(context.Background(), secure)
}

func (s *Server) handshake(ctx context.Context, secure *tls.Conn) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handshakeLimit)
	defer cancel()
	// A handshake grows a large stack, which the connection's goroutine would keep.
	done := make(chan error)
	go func() { done <- secure.HandshakeContext(ctx) }()
	err := <-done
	if err == nil || Ended(err) {
		return err
	}
	s.env.Counters.ConnectionsFailed.Add(1)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return errors.New("this port needs TLS, and the sender spoke plain text; turn TLS on at the sender")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the TLS handshake stalled for %v; if the sender is Flume 1.9 or older, set exclude-protocols = TLSv1.3 here", handshakeLimit)
	}
	return fmt.Errorf("TLS handshake: %w", err)
}

func (s *Server) refuse(sender net.Addr, reason error) {
	s.env.Counters.Refused.Add(1)
	s.refusals.Warn(s.env.Log, "refused input", "sender", sender.String(), "reason", reason)
}
