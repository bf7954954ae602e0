package hdfs

import (
	"bytes"
	"context"
	"net"
	"time"

	library "github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/encoding/protowire"
)

// serveFunc answers one of the library's calls to the namenode.
type serveFunc func(method string, request message) (message, error)

// relay is what the library takes for its connection to a namenode. The library writes
// one whole frame at a time, and reads the answer before it writes the next.
type relay struct {
	net.Conn // Never used: the library is given no namenode timeouts.
	serve    serveFunc
	answer   bytes.Reader
	failure  error
}

func (r *relay) Write(framed []byte) (int, error) {
	parts, _ := readFrame(bytes.NewReader(framed))
	if method := parts[1].Text(1); method != "" { // The rest is the library's greeting.
		const success = 0
		var body message
		body, r.failure = r.serve(method, parts[2])
		id := protowire.DecodeZigZag(parts[0].Number(3))
		r.answer.Reset(frame(message{}.WithNumber(1, uint64(id)).WithNumber(2, success), body))
	}
	return len(framed), nil
}

// Read is where a failure is told, since the library passes an error in reading on unchanged.
func (r *relay) Read(p []byte) (int, error) {
	if r.failure != nil {
		return 0, r.failure
	}
	return r.answer.Read(p)
}

func (r *relay) Close() error { return nil }

// serverDefaults is the answer to getServerDefaults.
type serverDefaults struct {
	answer  message
	fetched time.Time
}

func (d *serverDefaults) blockSize() int64       { return int64(d.answer.Child(1).Number(1)) }
func (d *serverDefaults) replication() int64     { return int64(d.answer.Child(1).Number(4)) }
func (d *serverDefaults) encryptsTransfer() bool { return d.answer.Child(1).Flag(6) }

func (s *Store) serverDefaults(ctx context.Context) (*serverDefaults, error) {
	if known := s.defaults.Load(); known != nil && time.Since(known.fetched) < time.Minute {
		return known, nil
	}
	answer, err := s.call(ctx, "getServerDefaults", nil)
	if err != nil {
		return nil, err
	}
	fresh := &serverDefaults{answer, time.Now()}
	s.defaults.Store(fresh)
	return fresh, nil
}

// newClient returns a library client for one file. It opens no connection of its own to a
// namenode, and those to datanodes end with life.
func (s *Store) newClient(life context.Context, defaults *serverDefaults, serve serveFunc) (*library.Client, error) {
	options := library.ClientOptions{
		Addresses: []string{s.authority}, User: s.name, UseDatanodeHostname: s.datanodesByName,
		DataTransferProtection: s.transferProtection, SkipSaslForPrivilegedDatanodePorts: true,
		NamenodeDialFunc: func(context.Context, string, string) (net.Conn, error) {
			return &relay{serve: func(method string, request message) (message, error) {
				if method == "getServerDefaults" {
					return defaults.answer, nil
				}
				return serve(method, request)
			}}, nil
		},
		DatanodeDialFunc: func(_ context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: min(dialTimeout, s.namenodes.timeout)}).DialContext(life, network, address)
			if err != nil {
				return nil, err
			}
			context.AfterFunc(life, func() { conn.Close() })
			// The library sets no deadline for its SASL handshake, and replaces this one after it.
			return conn, conn.SetDeadline(time.Now().Add(s.namenodes.timeout))
		},
	}
	if defaults.encryptsTransfer() {
		options.DataTransferProtection, options.SkipSaslForPrivilegedDatanodePorts = library.DataTransferProtectionPrivacy, false
	}
	return library.NewClient(options)
}
