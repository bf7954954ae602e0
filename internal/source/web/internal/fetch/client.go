// Package fetch is the one way from the web source to the network. It keeps every request
// to the allowed hosts, to robots.txt, to a pace and to a size.
package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/source/web/internal/robots"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

const (
	maxRedirects = 10
	maxURL       = 8 << 10
	// A request that meets a Retry-After of at most shortWait is made up to maxTries times.
	maxTries  = 3
	shortWait = time.Minute
)

// Options are the rules for a Client.
type Options struct {
	// Starts are the URLs whose hosts are allowed, and get Header. A URL's user goes to its own host.
	Starts []*url.URL
	// Hosts are allowed too, and get no secrets.
	Hosts        []Host
	Header       http.Header
	UserAgent    string
	IgnoreRobots bool
	Delay        time.Duration
	Timeout      time.Duration
	MaxBytes     int
	TLS          tlsconfig.ForHost
	Log          *slog.Logger
}

// Client makes one request at a time.
type Client struct {
	Options
	sites map[origin]*site
	// paces are by host, since http and https are usually one server.
	paces map[Host]*pace
}

// Request is what a page asks for. Its Header holds nothing from the configuration.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
}

// Response is a whole answer, decompressed.
type Response struct {
	URL    *url.URL
	Status int
	Header http.Header
	Body   []byte
}

// NewClient returns a client that has yet to connect.
func NewClient(options Options) *Client {
	return &Client{Options: options, sites: map[origin]*site{}, paces: map[Host]*pace{}}
}

// Get follows redirects. It asks for the header of each URL on the way.
func (c *Client) Get(ctx context.Context, u *url.URL, header func(*url.URL) http.Header) (*Response, error) {
	return follow(u, func(u *url.URL) (*Response, error) {
		return c.Do(ctx, Request{Method: http.MethodGet, URL: u, Header: header(u)})
	})
}

func follow(u *url.URL, get func(*url.URL) (*Response, error)) (*Response, error) {
	at := u
	for hop := range maxRedirects + 1 {
		response, err := get(at)
		if err != nil && hop > 0 {
			return nil, Errorf(u, KindOf(err), "redirects to %w", err)
		}
		if err != nil || !response.redirects() {
			return response, err
		}
		if at, err = at.Parse(response.Header.Get("Location")); err != nil {
			return nil, Errorf(u, Lasting, "redirects to something that is not a URL")
		}
		at.RawQuery = EscapeQuery(at.RawQuery)
	}
	return nil, Errorf(u, Lasting, "redirects more than %d times; the site may want a login", maxRedirects)
}

func (r *Response) redirects() bool {
	return slices.Contains([]int{301, 302, 303, 307, 308}, r.Status) && r.Header.Get("Location") != ""
}

// EscapeQuery escapes the bytes that a browser would, and that net/url leaves as they are.
func EscapeQuery(query string) string {
	const hex = "0123456789ABCDEF"
	out := make([]byte, 0, len(query))
	for _, c := range []byte(query) {
		if c <= ' ' || c > '~' || c == '"' || c == '<' || c == '>' {
			out = append(out, '%', hex[c>>4], hex[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// Do makes a request if the rules allow it, and follows no redirect.
func (c *Client) Do(ctx context.Context, request Request) (*Response, error) {
	s, err := c.siteOf(request.URL)
	if err != nil {
		return nil, err
	}
	if err := c.askRobots(ctx, s, request.URL); err != nil {
		return nil, err
	}
	response, err := c.sendPatiently(ctx, s, request, c.MaxBytes)
	if err == nil && len(response.Body) > c.MaxBytes {
		return nil, Errorf(request.URL, Lasting, "is larger than %d bytes; raise maxPageBytes if that is expected", c.MaxBytes)
	}
	return response, err
}

func (c *Client) askRobots(ctx context.Context, s *site, u *url.URL) error {
	if c.IgnoreRobots {
		return nil
	}
	if time.Since(s.robotsRead) > robotsLife {
		rules, err := c.readRobots(ctx, &url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/robots.txt"})
		if err != nil {
			return Errorf(u, KindOf(err), "is not fetched until robots.txt can be read: %w", err)
		}
		if rules.Delay > c.Delay && rules.Delay != s.robots.Delay {
			c.Log.Info("robots.txt asks for a longer pause between requests", "host", HostOf(u), "pause", rules.Delay)
		}
		s.robots, s.robotsRead = rules, time.Now()
	}
	if pattern, forbidden := s.robots.Forbids(u); forbidden {
		return Errorf(u, OffLimits, "robots.txt forbids it with \"Disallow: %.100s\"; ask the site's owner, or set obeyRobots = false if the site is yours", pattern)
	}
	return nil
}

func (c *Client) readRobots(ctx context.Context, u *url.URL) (robots.Rules, error) {
	response, err := follow(u, func(u *url.URL) (*Response, error) {
		s, err := c.siteOf(u)
		if err != nil {
			return nil, err
		}
		return c.sendPatiently(ctx, s, Request{Method: http.MethodGet, URL: u}, robots.MaxSize)
	})
	if err != nil {
		return robots.Rules{}, err
	}
	switch err := response.Err(); {
	case err == nil:
		return robots.Parse(string(response.Body), c.UserAgent), nil
	case KindOf(err) == Passing:
		return robots.Rules{}, err
	}
	return robots.Rules{}, nil // A site without the file allows everything.
}

func (c *Client) sendPatiently(ctx context.Context, s *site, request Request, limit int) (*Response, error) {
	for try := 1; ; try++ {
		if left := time.Until(s.pace.barredUntil); left > shortWait {
			return nil, Errorf(request.URL, Passing, "the site has asked, with Retry-After, for no requests before %s", s.pace.barredUntil.Format(time.DateTime))
		}
		if err := s.pace.wait(ctx, max(c.Delay, s.robots.Delay)); err != nil {
			return nil, err
		}
		response, err := c.send(ctx, s, request, limit)
		if s.pace.last = time.Now(); err != nil || !s.pace.heed(response) || try == maxTries {
			return response, err
		}
	}
}

// send reads one byte more than limit, if there is one.
func (c *Client) send(ctx context.Context, s *site, request Request, limit int) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	u := request.URL
	wire, err := http.NewRequestWithContext(ctx, request.Method, u.String(), bytes.NewReader(request.Body))
	if err != nil {
		return nil, Errorf(u, Lasting, "cannot be requested")
	}
	maps.Copy(wire.Header, request.Header)
	wire.Header.Set("User-Agent", c.UserAgent)
	s.addSecrets(wire)

	answer, err := s.transport.RoundTrip(wire)
	if err != nil {
		return nil, c.explain(ctx, u, err)
	}
	defer answer.Body.Close()
	s.keepCookies(u, answer.Cookies())
	response := &Response{URL: u, Status: answer.StatusCode, Header: answer.Header}
	if response.redirects() {
		return response, nil
	}
	if coding := answer.Header.Get("Content-Encoding"); slices.Contains([]string{"br", "zstd", "deflate"}, strings.ToLower(coding)) {
		return nil, Errorf(u, Lasting, "the answer is compressed with %s, though only gzip was offered; tell the site's owner", coding)
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(answer.ContentLength, 0), int64(limit))+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(answer.Body, int64(limit)+1)); err != nil {
		return nil, c.explain(ctx, u, err)
	}
	response.Body = body.Bytes()
	return response, nil
}

func (c *Client) explain(ctx context.Context, u *url.URL, err error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return Errorf(u, Passing, "no whole answer came within %v; raise requestTimeout if the site is that slow", c.Timeout)
	}
	return &Error{u, Passing, err}
}

// Rest closes the connections and drops the cookies, and forgets the hosts that nothing is owed to.
func (c *Client) Rest() {
	for key, s := range c.sites {
		s.transport.CloseIdleConnections()
		s.jar, s.cookies = nil, nil
		if time.Since(s.robotsRead) > robotsLife {
			delete(c.sites, key)
		}
	}
	maps.DeleteFunc(c.paces, func(_ Host, p *pace) bool { return time.Since(p.last) > longestWait })
}
