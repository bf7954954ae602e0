// Package receiver is the body of the Avro, Thrift and Scribe sources. It reads calls,
// puts those that arrived together as one batch, and answers each once it is safe.
package receiver

import (
	"io"
	"strconv"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

// Stream is a sender's connection, above any TLS and compression. Its methods mean
// what those of a listen.Conn do.
type Stream interface {
	io.ReadWriter
	Await() error
	Ready() int
}

// Source is a component.Source for a protocol.
type Source struct {
	listen.Source
	NewService func() rpc.Service
	// Check, if set, can keep the source from opening.
	Check func() error
	// Wrap, if set, logs a sender in or puts further layers on its connection.
	Wrap func(*listen.Conn) (Stream, error)

	full listen.Complaints
}

// ReadListen declares the keys that the Avro and Thrift sources share. It returns them
// with the limit of one call's size.
func ReadListen(s *component.Settings) (config listen.Config, maxRequest int) {
	config = listen.Config{
		Host:   s.Key("bind", "The name or address to listen on; 0.0.0.0 is every address.").Required().Word(),
		Ports:  []int{s.Key("port", "The TCP port to listen on.").Required().Port()},
		Limits: ReadLimits(s),
		TLS:    tlsconfig.ReadServer(s),
	}
	maxRequest = s.Key("maxRequestBytes", "The size of the largest call that is accepted, after inflating.").
		Default(strconv.Itoa(rpc.MaxRequest)).IntBetween(1024, rpc.MaxRequest)
	s.NoEffect("Every connection is served at once; maxConnections limits them.", "threads")
	return config, maxRequest
}

// ReadLimits declares the limits on connections. Idle ones stay by default, as in Flume:
// a sender may fail the call that finds its connection closed.
func ReadLimits(s *component.Settings) listen.Limits { return listen.ReadLimits(s, 0) }

// Open binds the port.
func (s *Source) Open(env component.SourceEnv) error {
	if s.Check != nil {
		if err := s.Check(); err != nil {
			return err
		}
	}
	s.Handle = s.serve
	return s.Source.Open(env)
}

func (s *Source) serve(conn *listen.Conn) (err error) {
	var stream Stream = conn
	if s.Wrap != nil {
		if stream, err = s.Wrap(conn); err != nil {
			if !listen.Ended(err) {
				conn.HangUp()
			}
			return err
		}
	}
	return (&session{source: s, conn: conn, stream: stream, service: s.NewService()}).run()
}
