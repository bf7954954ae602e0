package http

import (
	"bufio"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-dev/millrace/internal/listen"
)

const (
	maxHead = 32 << 10
	// maxSkipped is how much of a refused body is read so that the connection can go on.
	maxSkipped = 256 << 10
)

// refusal is an error with a status other than 400.
type refusal struct {
	status int
	error
}

func tooLarge(reason error) refusal { return refusal{http.StatusRequestEntityTooLarge, reason} }

// requestReader is lent to a connection while it has requests.
type requestReader struct {
	*bufio.Reader
	limited io.LimitedReader
}

var readers = sync.Pool{New: func() any {
	r := new(requestReader)
	r.Reader = bufio.NewReader(&r.limited)
	return r
}}

func (s *source) serve(c *listen.Conn) error {
	for open := true; open; {
		if err := c.Await(); err != nil {
			return err
		}
		r := readers.Get().(*requestReader)
		r.limited.R = c
		for open = s.exchange(c, r); open && r.Buffered() > 0; {
			open = s.exchange(c, r)
		}
		r.limited.R = nil
		r.Reset(&r.limited)
		readers.Put(r)
	}
	return nil
}

// exchange answers one request, and reports whether the connection can take another.
func (s *source) exchange(c *listen.Conn, r *requestReader) bool {
	r.limited.N = maxHead
	// Some senders follow a body with a line end.
	if next, err := r.Peek(1); err == nil && (next[0] == '\r' || next[0] == '\n') {
		_, _ = r.Discard(1)
		return true
	}
	request, err := http.ReadRequest(r.Reader)
	switch {
	case err == nil:
	case r.limited.N <= 0:
		return hangUp(c, refusal{http.StatusRequestHeaderFieldsTooLarge, fmt.Errorf("the request's head is over %d KiB", maxHead>>10)})
	case listen.Ended(err):
		return false
	case errors.Is(err, listen.ErrStalled):
		return hangUp(c, err)
	default: // its text may quote a header with a secret
		return hangUp(c, errors.New("this is not a whole HTTP/1 request; if the sender uses TLS, set ssl = true"))
	}
	r.limited.N = math.MaxInt64

	invite := request.ProtoAtLeast(1, 1) && strings.EqualFold(request.Header.Get("Expect"), "100-continue")
	if err = s.screen(request); err != nil && (invite || request.ContentLength > maxSkipped) {
		return hangUp(c, err)
	}
	if err == nil {
		if invite {
			_, _ = io.WriteString(c, "HTTP/1.1 100 Continue\r\n\r\n") // reading will show a failure
		}
		err = s.take(c, request)
		c.Release()
	}
	if err != nil && (errors.Is(err, listen.ErrStalled) || !skipBody(request)) {
		return hangUp(c, err)
	}
	if request.Method == http.MethodHead {
		return hangUp(c, err) // so that the text of the answer cannot be taken for the next one
	}
	closing := request.Close || c.Stopping()
	return answer(c, err, closing) && !closing
}

func skipBody(request *http.Request) bool {
	_, err := io.CopyN(io.Discard, request.Body, maxSkipped+1)
	return errors.Is(err, io.EOF)
}

// screen refuses what can be refused without reading the body.
func (s *source) screen(request *http.Request) error {
	if s.token != nil {
		scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
		digest := sha256.Sum256([]byte(strings.TrimSpace(token)))
		if subtle.ConstantTimeCompare(digest[:], s.token[:]) == 0 || !strings.EqualFold(scheme, "Bearer") {
			return refusal{http.StatusUnauthorized, errors.New("the bearer token is missing or wrong")}
		}
	}
	switch request.Method {
	case http.MethodPost, http.MethodGet:
	case http.MethodOptions, http.MethodTrace:
		return refusal{http.StatusForbidden, errUsePost}
	default:
		return refusal{http.StatusMethodNotAllowed, errUsePost}
	}
	if request.ContentLength > int64(s.maxRequest) {
		return errOver(s.maxRequest)
	}
	return nil
}

var errUsePost = errors.New("send events with POST")

// take puts a request's events into the channel, and waits until they are safe there.
func (s *source) take(c *listen.Conn, request *http.Request) error {
	p := &payload{conn: c, request: request, limit: s.maxRequest}
	err := p.read()
	if err == nil {
		err = s.handler(p)
	}
	if err == nil {
		err = p.admit(p.batch.Len())
	}
	if err != nil || p.batch.Len() == 0 {
		p.batch.Release()
		return err
	}
	s.Env.Counters.BatchAppends.Add(1)
	receipt, err := s.Env.Out.Offer(p.batch)
	if err == nil {
		err = receipt.Wait()
	}
	if err != nil {
		return refusal{http.StatusServiceUnavailable, err}
	}
	s.Env.Counters.BatchAppendsAccepted.Add(1)
	return nil
}

func hangUp(c *listen.Conn, reason error) bool {
	if answer(c, reason, true) {
		c.HangUp()
	}
	return false
}

func statusOf(reason error) int {
	if refused, ok := errors.AsType[refusal](reason); ok {
		return refused.status
	}
	switch {
	case errors.Is(reason, listen.ErrBusy), errors.Is(reason, listen.ErrStopped):
		return http.StatusServiceUnavailable
	case errors.Is(reason, listen.ErrStalled):
		return http.StatusRequestTimeout
	}
	return http.StatusBadRequest
}

// answer sends 200 for a nil reason, and reports whether the answer was sent.
func answer(c *listen.Conn, reason error, closing bool) bool {
	status, text, headers := http.StatusOK, "", "Connection: keep-alive\r\n"
	if closing {
		headers = "Connection: close\r\n"
	}
	if reason != nil {
		c.Refuse(reason)
		status, text = statusOf(reason), reason.Error()+"\n"
		headers += "Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n"
	}
	switch status {
	case http.StatusUnauthorized:
		headers += "WWW-Authenticate: Bearer\r\n"
	case http.StatusMethodNotAllowed:
		headers += "Allow: POST, GET\r\n"
	case http.StatusServiceUnavailable:
		headers += "Retry-After: 1\r\n"
	}
	_, err := io.WriteString(c, "HTTP/1.1 "+strconv.Itoa(status)+" "+http.StatusText(status)+"\r\n"+
		headers+"Content-Length: "+strconv.Itoa(len(text))+"\r\n\r\n"+text)
	return err == nil
}
