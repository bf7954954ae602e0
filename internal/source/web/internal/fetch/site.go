package fetch

import (
	"context"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/internal/source/web/internal/robots"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	robotsLife  = time.Hour
	longestWait = 24 * time.Hour
	// These bound what a site can make the agent keep.
	maxHosts   = 1000
	maxCookies = 100
)

type origin struct {
	scheme string
	host   Host
}

// site is what belongs to one origin. Each has its own cookies, since a shared jar would
// pass them to other ports and to sibling domains.
type site struct {
	transport  *http.Transport
	secrets    http.Header
	jar        *cookiejar.Jar
	cookies    map[string]bool
	robots     robots.Rules
	robotsRead time.Time
	pace       *pace
}

func (c *Client) siteOf(u *url.URL) (*site, error) {
	key := origin{u.Scheme, HostOf(u)}
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, Errorf(u, OffLimits, "is not an http or https URL")
	case len(u.Path)+len(u.RawQuery) > maxURL:
		return nil, Errorf(u, OffLimits, "the URL is longer than %d bytes", maxURL)
	case c.sites[key] != nil:
		return c.sites[key], nil
	case !slices.ContainsFunc(c.Hosts, func(h Host) bool { return h.covers(key.host) }) &&
		!slices.ContainsFunc(c.Starts, func(start *url.URL) bool { return HostOf(start) == key.host }):
		return nil, Errorf(u, OffLimits, "is on another host; to allow it, add %s to hosts", key.host)
	}
	if c.paces[key.host] == nil {
		if len(c.paces) >= maxHosts+len(c.Starts) {
			return nil, Errorf(u, OffLimits, "more than %d hosts were visited in a day; narrow hosts", maxHosts)
		}
		c.paces[key.host] = new(pace)
	}
	s := &site{pace: c.paces[key.host], secrets: c.secretsFor(key), transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 256 << 10,
	}}
	if c.TLS != nil {
		s.transport.TLSClientConfig = c.TLS(key.host.name)
	}
	c.sites[key] = s
	return s, nil
}

// secretsFor lets secrets follow a site from http to https, but never the other way.
func (c *Client) secretsFor(key origin) http.Header {
	secrets := http.Header{}
	for _, start := range c.Starts {
		if HostOf(start) != key.host || key.scheme != "https" && start.Scheme == "https" {
			continue
		}
		if start.User != nil {
			password, _ := start.User.Password()
			(&http.Request{Header: secrets}).SetBasicAuth(start.User.Username(), password)
		}
		maps.Copy(secrets, c.Header)
	}
	return secrets
}

func (s *site) addSecrets(request *http.Request) {
	asked := request.Cookies()
	maps.Copy(request.Header, s.secrets)
	if s.jar != nil {
		asked = append(asked, s.jar.Cookies(request.URL)...)
	}
	for _, cookie := range asked {
		if _, err := request.Cookie(cookie.Name); err != nil {
			request.AddCookie(cookie)
		}
	}
}

func (s *site) keepCookies(u *url.URL, cookies []*http.Cookie) {
	for _, cookie := range cookies {
		if s.jar == nil {
			s.jar, _ = cookiejar.New(nil) // It has no way to fail.
			s.cookies = map[string]bool{}
		}
		if key := cookie.Name + ";" + cookie.Path; len(cookie.Raw) <= 8<<10 && (s.cookies[key] || len(s.cookies) < maxCookies) {
			s.cookies[key] = true
			s.jar.SetCookies(u, []*http.Cookie{cookie})
		}
	}
}

// pace spaces the requests to one host.
type pace struct {
	// last is when the last request ended, so that a slow site gets fewer of them.
	last, barredUntil time.Time
}

func (p *pace) wait(ctx context.Context, delay time.Duration) error {
	if left := max(time.Until(p.last.Add(delay)), time.Until(p.barredUntil)); left > 0 {
		wake.Sleep(ctx, left)
	}
	return ctx.Err()
}

// heed notes a Retry-After, and reports whether there was one.
func (p *pace) heed(r *Response) bool {
	if r.Status != http.StatusTooManyRequests && r.Status != http.StatusServiceUnavailable {
		return false
	}
	var wait time.Duration
	text := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil {
		wait = time.Duration(min(seconds, uint64(longestWait.Seconds()))) * time.Second
	} else if date, err := http.ParseTime(text); err == nil {
		wait = min(time.Until(date), longestWait)
	} else {
		return false
	}
	p.barredUntil = time.Now().Add(wait)
	return true
}
