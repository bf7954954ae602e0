package elasticsearch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

const (
	// restTime is how often a host that failed is looked at. Until it answers it is tried last.
	restTime = 5 * time.Second
	// An answer may quote the request's values, and adds a reason for each document.
	answerSlack, answerPerDocument = 1 << 20, 4 << 10
)

var errTooLarge = errors.New("the request is too large")

// cluster posts requests to whichever of its hosts works. It is safe for concurrent use.
type cluster struct {
	hosts                          []*host
	tls                            *tlsconfig.Client
	header                         http.Header
	query                          string
	compress                       bool
	connectTimeout, requestTimeout time.Duration
	// repeatable means that a request does no harm if it arrives twice.
	repeatable bool

	turn    atomic.Uint32
	zippers sync.Pool
}

type host struct {
	url           *url.URL
	authorization string
	transport     *http.Transport
	// failedAt is nil unless the last request failed, and proven is set if it was taken.
	failedAt atomic.Pointer[time.Time]
	proven   atomic.Bool
}

func (c *cluster) open(connections int) error {
	forHost, err := c.tls.Load()
	if err != nil {
		return err
	}
	for _, h := range c.hosts {
		h.transport = &http.Transport{
			DialContext:            (&net.Dialer{Timeout: c.connectTimeout}).DialContext,
			TLSHandshakeTimeout:    c.connectTimeout,
			ExpectContinueTimeout:  time.Second,
			IdleConnTimeout:        30 * time.Second,
			MaxIdleConnsPerHost:    connections,
			MaxResponseHeaderBytes: 1 << 20,
			DisableCompression:     true,
		}
		if forHost != nil {
			h.transport.TLSClientConfig = forHost(h.url.Hostname())
		}
	}
	return nil
}

func (c *cluster) close() {
	for _, h := range c.hosts {
		h.transport.CloseIdleConnections()
	}
}

// bulk offers count documents to each host in turn until one answers for all of them, and
// returns those that it did not store. intact says that the transport is done with body.
func (c *cluster) bulk(ctx context.Context, env *component.Env, body []byte, count int) (refusals []refusal, intact bool, err error) {
	limit := int64(len(body) + answerSlack + count*answerPerDocument)
	if c.compress {
		body = c.zip(body)
	}
	var failures []string
	var news bool
	for _, h := range c.inTurn(ctx) {
		answer, err := c.post(ctx, h, body, limit)
		if err == nil {
			refusals, err = readAnswer(answer, count, c.repeatable)
		}
		h.proven.Store(err == nil)
		if err == nil {
			h.failedAt.Store(nil)
			if news {
				env.Log.Warn("a host fails; the others take its share", "error", strings.Join(failures, "; "))
			}
			return refusals, len(failures) == 0, nil
		}
		if errors.Is(err, errTooLarge) || ctx.Err() != nil {
			return nil, false, err
		}
		env.Counters.ConnectionsFailed.Add(1)
		news = h.failedAt.Swap(new(time.Now())) == nil || news
		failures = append(failures, fmt.Sprintf("%s: %v", h.url.Host, err))
	}
	return nil, false, errors.New(strings.Join(failures, "; "))
}

func (c *cluster) inTurn(ctx context.Context) []*host {
	var working, resting []*host
	for _, h := range c.hosts {
		at := h.failedAt.Load()
		if at == nil {
			working = append(working, h)
			continue
		}
		resting = append(resting, h)
		if time.Since(*at) >= restTime && h.failedAt.CompareAndSwap(at, new(time.Now())) {
			go h.revive(ctx)
		}
	}
	first := c.turn.Add(1) % uint32(max(len(working), 1))
	return append(append(working[first:len(working):len(working)], working[:first]...), resting...)
}

// revive risks no events on a host that may hang, which would hold a commit up.
func (h *host) revive(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, restTime)
	defer cancel()
	err := h.greet(ctx)
	if refused, ok := errors.AsType[*statusError](err); err == nil || ok && refused.status < http.StatusInternalServerError {
		h.failedAt.Store(nil)
	}
}

func (c *cluster) zip(body []byte) []byte {
	zipper, _ := c.zippers.Get().(*gzip.Writer)
	if zipper == nil {
		zipper, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	defer c.zippers.Put(zipper)
	zipped := bytes.NewBuffer(make([]byte, 0, len(body)/4))
	zipper.Reset(zipped)
	_, _ = zipper.Write(body) // A buffer cannot fail.
	_ = zipper.Close()
	return zipped.Bytes()
}

func (c *cluster) post(ctx context.Context, h *host, body []byte, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url.JoinPath("_bulk").String()+"?"+c.query, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	if c.compress {
		request.Header.Set("Content-Encoding", "gzip")
	}
	if c.repeatable {
		// This is not sent. It lets the transport replace a connection that had gone stale.
		request.Header["Idempotency-Key"] = nil
	}
	if !h.proven.Load() {
		// A server that refuses a large body may hang up on it, and its answer is then lost.
		// Without Close the body would follow a refusal, and be read as the next request.
		request.Header.Set("Expect", "100-continue")
		request.Close = true
	}
	return h.ask(request, limit)
}

// ask returns the body of an answer with status 200.
func (h *host) ask(request *http.Request, limit int64) ([]byte, error) {
	if h.authorization != "" {
		request.Header.Set("Authorization", h.authorization)
	}
	response, err := h.transport.RoundTrip(request)
	if err != nil {
		return nil, h.explain(err)
	}
	defer response.Body.Close()
	answer := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), answerSlack)+bytes.MinRead))
	_, err = answer.ReadFrom(io.LimitReader(response.Body, limit))
	switch response.StatusCode {
	case http.StatusOK:
		return answer.Bytes(), err
	case http.StatusRequestEntityTooLarge:
		return nil, fmt.Errorf("%w for %s", errTooLarge, h.url.Host)
	}
	return nil, newStatusError(response.StatusCode, gjson.GetBytes(answer.Bytes(), "error"))
}

func (h *host) explain(err error) error {
	switch text := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w; if the server is only slow, raise connectTimeout or requestTimeout", err)
	case strings.Contains(text, "does not look like a TLS handshake"):
		return fmt.Errorf("%w; if the port has no TLS, write http:// in hostNames", err)
	case strings.Contains(text, "malformed HTTP"):
		return fmt.Errorf("%w; this may be a transport port, so give the node's HTTP port in hostNames, usually 9200", err)
	case h.url.Scheme == "http" && (errors.Is(err, io.EOF) || strings.Contains(text, "read: connection reset")):
		return fmt.Errorf("the server hung up (%w); if it has TLS, write https:// in hostNames", err)
	}
	return err
}
