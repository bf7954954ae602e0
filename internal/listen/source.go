package listen

import (
	"context"
	"net"

	"github.com/millrace-dev/millrace/component"
)

// Source is a component.Source and Prober for TCP, to be embedded in one with a protocol.
type Source struct {
	Config Config
	// Handle serves a connection, as for Server.Serve.
	Handle func(*Conn) error
	// Env is set by Open.
	Env component.SourceEnv

	server *Server
}

// Open binds the ports.
func (s *Source) Open(env component.SourceEnv) (err error) {
	s.Env = env
	s.server, err = Open(env.Env, s.Config)
	return err
}

// Addr returns the first bound address.
func (s *Source) Addr() *net.TCPAddr { return s.server.Addrs()[0] }

// Run serves senders until ctx ends and every handler has returned.
func (s *Source) Run(ctx context.Context) error {
	s.server.Serve(ctx, s.Handle)
	return nil
}

// Close gives up the ports.
func (s *Source) Close() error { return s.server.Close() }

// Probe implements component.Prober.
func (s *Source) Probe(context.Context) []component.Probe { return Probe(s.Config) }

// UDPSource is Source for UDP.
type UDPSource struct {
	Host string
	Port int
	// Handle puts datagrams, as for UDP.Serve.
	Handle func([]Datagram)
	// Env is set by Open.
	Env component.SourceEnv

	socket *UDP
}

// Open binds the port.
func (s *UDPSource) Open(env component.SourceEnv) (err error) {
	s.Env = env
	s.socket, err = OpenUDP(env.Env, s.Host, s.Port)
	return err
}

// Addr returns the bound address.
func (s *UDPSource) Addr() *net.UDPAddr { return s.socket.Addr() }

// Run passes datagrams to Handle until ctx ends.
func (s *UDPSource) Run(ctx context.Context) error { return s.socket.Serve(ctx, s.Handle) }

// Close gives up the port.
func (s *UDPSource) Close() error { return s.socket.Close() }

// Probe implements component.Prober.
func (s *UDPSource) Probe(context.Context) []component.Probe {
	socket, err := OpenUDP(unheard(), s.Host, s.Port)
	if err == nil {
		socket.Close()
	}
	return []component.Probe{{Goal: "listen on UDP " + joinAddress(s.Host, s.Port), Err: err}}
}
