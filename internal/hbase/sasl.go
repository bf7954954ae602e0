package hbase

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/millrace-dev/millrace/internal/kerberos"
)

const (
	// withoutSASL stands in for a token's size when the server has no security.
	withoutSASL = -88
	maxToken    = 128 << 10
)

// authenticate logs in with SASL GSSAPI. Each token is a frame, and the server puts a
// status before its own.
func (s *server) authenticate() error {
	host, _, _ := net.SplitHostPort(s.address)
	service := strings.Replace(s.ServerPrincipal, "/_HOST", "/"+strings.ToLower(host), 1)
	security, greeting, err := s.Account.Greet(service)
	if err != nil {
		return err
	}
	if err := s.send(greeting); err != nil {
		return err
	}
	challenge, err := readChallenge(s.input)
	if refusal := (*exception)(nil); errors.As(err, &refusal) {
		s.Account.Forget() // The server's key may have changed.
		return fmt.Errorf("it refuses a ticket for %s (%w); check hbase.regionserver.kerberos.principal in hbase-site.xml", service, err)
	} else if err != nil {
		return err
	}
	answer, err := security.Agree(challenge, s.LeastProtection)
	if err != nil {
		return fmt.Errorf("agreeing on hbase.rpc.protection: %w", err)
	}
	if err := s.send(answer); err != nil {
		return err
	}
	if security.Protection > kerberos.Authentication {
		s.security, s.input = security, &unwrapper{input: s.input, security: security}
	}
	return nil
}

func readChallenge(r io.Reader) ([]byte, error) {
	status, err := readNumber(r)
	if err != nil {
		return nil, err
	}
	size, err := readNumber(r)
	if err != nil {
		return nil, err
	} else if size == withoutSASL {
		return nil, errors.New("it does not use Kerberos; remove kerberosPrincipal and kerberosKeytab, and check hbase.security.authentication in hbase-site.xml")
	}
	token, err := readSized(r, size, maxToken, nil)
	if err != nil || status == 0 {
		return token, err
	}
	size, _ = readNumber(r) // The text may be absent.
	text, _ := readSized(r, size, maxToken, nil)
	return nil, newException(string(token), string(text))
}

func (s *server) wrap(framed net.Buffers) (net.Buffers, error) {
	token, err := s.security.Wrap(bytes.Join(framed, nil))
	return frame(token), err
}

// unwrapper reads the stream that a series of wrapped frames holds.
type unwrapper struct {
	input    io.Reader
	security *kerberos.Context
	plain    []byte
}

func (u *unwrapper) Read(p []byte) (int, error) {
	for len(u.plain) == 0 {
		token, err := readFrame(u.input, nil)
		if err != nil {
			return 0, err
		}
		if u.plain, err = u.security.Unwrap(token); err != nil {
			return 0, err
		}
	}
	n := copy(p, u.plain)
	u.plain = u.plain[n:]
	return n, nil
}
