// Package metastore is a client of Hive's metastore, for one who adds rows to tables.
//
// Field numbers are those of hive_metastore.thrift.
package metastore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/kerberos"
	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
	"github.com/millrace-dev/millrace/internal/wire/thriftsasl"
)

type fields = thriftrpc.Struct

// Options say how to reach a metastore.
type Options struct {
	// Addresses are the host and port of each of its servers.
	Addresses []string
	// User owns the transactions and, without Kerberos, the folders that the metastore makes.
	User   string
	Framed bool
	// Login is nil without Kerberos. Service is then the metastore's principal.
	Login   *kerberos.Login
	Service string
	// Timeout bounds each call. Zero or less sets no limit.
	Timeout time.Duration
}

// Client keeps one connection, and goes on to the next server when it fails. It is safe
// for concurrent use.
type Client struct {
	options Options

	mu     sync.Mutex
	conn   net.Conn
	server int // that conn leads to, or to try first
}

// New contacts nobody.
func New(options Options) *Client { return &Client{options: options} }

// Close drops the connection.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hangUp()
}

func (c *Client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// Exception is a refusal that a method declares.
type Exception struct {
	Method, Message string
	// field tells the exceptions of one method apart.
	field int
}

func (e *Exception) Error() string {
	// The metastore appends its stack trace to some messages.
	cause, _, _ := strings.Cut(e.Message, "\n")
	return fmt.Sprintf("the metastore refused %s: %.500s", e.Method, cause)
}

// threw reports whether err is the exception that its method declares as that field.
func threw(err error, field int) bool {
	var exception *Exception
	return errors.As(err, &exception) && exception.field == field
}

// call tries each server once, and a connection from earlier besides, since it may have
// been closed while idle. So a call may take effect twice.
func (c *Client) call(ctx context.Context, method string, args fields) (fields, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var failures error
	for untried := len(c.options.Addresses); untried > 0; {
		fresh := c.conn == nil
		result, err := c.try(ctx, method, args)
		if err == nil {
			return result, exceptionIn(result, method)
		} else if errors.Is(err, thriftrpc.ErrUnknownMethod) {
			return nil, err
		}
		if c.hangUp(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if fresh {
			failures = errors.Join(failures, c.explain(method, err))
			c.server, untried = (c.server+1)%len(c.options.Addresses), untried-1
		}
	}
	return nil, failures
}

func exceptionIn(result fields, method string) error {
	const mostExceptions = 4
	for field := 1; field <= mostExceptions; field++ {
		if exception := result.Child(field); exception != nil {
			return &Exception{Method: method, Message: exception.Text(1), field: field}
		}
	}
	return nil
}

func (c *Client) explain(method string, err error) error {
	cure := ""
	var network *net.OpError
	switch isNetwork := errors.As(err, &network); {
	case isNetwork && network.Op == "dial":
		cure = "; check that it runs, and hive.metastore"
	case isNetwork && network.Timeout():
		cure = "; raise callTimeout if it is only slow"
	case isNetwork, errors.Is(err, io.EOF), errors.Is(err, thriftrpc.ErrForeignReply):
		cure = "; check that this is the metastore's port, not HiveServer2's, and whether it needs Kerberos (hive.metastorePrincipal)"
	}
	return fmt.Errorf("calling %s on the metastore at %s: %w%s", method, c.options.Addresses[c.server], err, cure)
}

func (c *Client) try(ctx context.Context, method string, args fields) (fields, error) {
	var deadline time.Time
	if c.options.Timeout > 0 {
		deadline = time.Now().Add(c.options.Timeout)
	}
	fresh := c.conn == nil
	if fresh {
		var err error
		if c.conn, err = (&net.Dialer{Deadline: deadline}).DialContext(ctx, "tcp", c.options.Addresses[c.server]); err != nil {
			return nil, err
		}
	}
	conn := c.conn
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := conn.SetDeadline(deadline); err != nil {
		return nil, err
	}
	if fresh {
		if err := c.introduce(); err != nil {
			return nil, err
		}
	}
	return thriftrpc.Call(conn, c.options.Framed || c.options.Login != nil, method, args)
}

func (c *Client) introduce() error {
	if c.options.Login != nil {
		host, _, _ := net.SplitHostPort(c.options.Addresses[c.server])
		return thriftsasl.Greet(c.conn, *c.options.Login, c.options.Service, host)
	}
	_, err := thriftrpc.Call(c.conn, c.options.Framed, "set_ugi", fields{}.WithText(1, c.options.User).WithTexts(2))
	return err
}

// Version returns what the metastore says it is. Hive 1 to 3 all say 3.0.
func (c *Client) Version(ctx context.Context) (string, error) {
	result, err := c.call(ctx, "getVersion", nil)
	return result.Text(0), err
}
