package http

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// slowestLink, in bytes per second, gives a large request more time.
	slowestLink = 100 << 10
	// answerBytes is how much of an answer is read. After a longer one the connection is closed.
	answerBytes = 1 << 20
	// A connection that has been idle for checkAfter is checked before it is used. After
	// closeAfter it is replaced, since a firewall may have forgotten it without a word.
	checkAfter = 20 * time.Millisecond
	closeAfter = 30 * time.Second
	// glance is how long to wait for bytes that have arrived already, if there are any.
	glance = time.Millisecond
)

// client makes one request at a time over one connection, on the caller's goroutine.
// http.Transport passes each among three, which takes several times the CPU time.
type client struct {
	address                        string
	tls                            *tls.Config // nil for plain HTTP
	connectTimeout, requestTimeout time.Duration

	conn     net.Conn
	lastUsed time.Time
	unread   io.LimitedReader
	in       *bufio.Reader
	out      *bufio.Writer
}

func addressOf(endpoint *url.URL) (string, error) {
	port := cmp.Or(endpoint.Port(), map[string]string{"http": "80", "https": "443"}[endpoint.Scheme])
	return httpguts.PunycodeHostPort(net.JoinHostPort(endpoint.Hostname(), port))
}

func (c *client) connect(ctx context.Context) (err error) {
	dialer := &net.Dialer{Timeout: c.connectTimeout}
	dial := dialer.DialContext
	if c.tls != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: c.tls}).DialContext
	}
	if c.conn, err = dial(ctx, "tcp", c.address); err != nil {
		return err
	}
	c.unread.R = c.conn
	// Without ReadFrom the writer passes a large body on in its own, larger pieces.
	c.in, c.out = bufio.NewReader(&c.unread), bufio.NewWriterSize(struct{ io.Writer }{c.conn}, 64<<10)
	return nil
}

func (c *client) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// usable tells whether the server has neither closed the connection nor said anything unasked.
func (c *client) usable() bool {
	idle := time.Since(c.lastUsed)
	switch {
	case c.conn == nil || idle > closeAfter || c.in.Buffered() > 0:
		return false
	case idle < checkAfter:
		return true
	}
	_ = c.conn.SetReadDeadline(time.Now().Add(glance))
	_, err := c.in.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// do returns the status of the answer. A server may close a connection just as it is used
// again, so a request that gets no byte of an answer on an old one is repeated on a new one.
func (c *client) do(ctx context.Context, request *http.Request) (status int, err error) {
	if c.usable() {
		status, err = c.exchange(ctx, request)
		if err == nil || c.unread.N < answerBytes || errors.Is(err, os.ErrDeadlineExceeded) || ctx.Err() != nil {
			return status, err
		}
		request.Body, _ = request.GetBody() // It is in memory.
	}
	c.close()
	if err := c.connect(ctx); err != nil {
		return 0, err
	}
	return c.exchange(ctx, request)
}

func (c *client) exchange(ctx context.Context, request *http.Request) (status int, err error) {
	conn := c.conn
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	c.unread.N = answerBytes
	_ = conn.SetDeadline(time.Now().Add(c.requestTimeout + time.Duration(request.ContentLength/slowestLink)*time.Second))
	sendErr := cmp.Or(request.Write(c.out), c.out.Flush())
	if sendErr != nil {
		// A server may refuse a request before it has read all of it.
		_ = conn.SetReadDeadline(time.Now().Add(checkAfter))
	}
	status, reusable, err := c.readAnswer(request)
	if c.lastUsed = time.Now(); !stop() || !reusable || sendErr != nil {
		c.close()
	}
	if err != nil {
		return 0, cmp.Or(ctx.Err(), sendErr, err)
	}
	return status, nil
}

func (c *client) readAnswer(request *http.Request) (status int, reusable bool, err error) {
	for {
		answer, err := http.ReadResponse(c.in, request) //nolint:bodyclose // Close would only read on, and wait for that.
		if err != nil {
			return 0, false, err
		}
		if answer.StatusCode == http.StatusSwitchingProtocols || answer.Close && answer.StatusCode >= http.StatusOK {
			return answer.StatusCode, false, nil
		}
		if answer.StatusCode >= http.StatusOK {
			_, err := io.Copy(io.Discard, answer.Body) // frees the connection; the status has decided
			return answer.StatusCode, err == nil, nil
		}
	}
}
