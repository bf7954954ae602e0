package fetch

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

// Host is a name, perhaps with a leading "*.", and a port. No port stands for the usual
// ones of http and https.
type Host struct{ name, port string }

// ParseHost reads "name", "name:port", "*.name", or a URL without a path.
func ParseHost(text string) (Host, error) {
	full := text
	if !strings.Contains(text, "://") {
		full = "//" + text
	}
	u, err := url.Parse(full)
	if err != nil || u.Hostname() == "" || u.User != nil || len(u.RequestURI()) > 1 || strings.Contains(strings.TrimPrefix(u.Host, "*."), "*") {
		return Host{}, fmt.Errorf("%q is not a host; write one like cdn.example.com, example.com:8443 or *.example.com", text)
	}
	return HostOf(u), nil
}

// HostOf returns the host that u names.
func HostOf(u *url.URL) Host {
	host := Host{strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), u.Port()}
	if ascii, err := idna.ToASCII(host.name); err == nil {
		host.name = ascii
	}
	if host.port == "80" && u.Scheme != "https" || host.port == "443" && u.Scheme != "http" {
		host.port = ""
	}
	return host
}

func (h Host) String() string {
	return strings.TrimSuffix(net.JoinHostPort(h.name, h.port), ":")
}

func (h Host) covers(other Host) bool {
	suffix, wild := strings.CutPrefix(h.name, "*")
	return h.port == other.port && (h.name == other.name || wild && strings.HasSuffix(other.name, suffix))
}

// ParseURL reads a URL that a user has written. Its error does not quote it.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Host, "*") {
		return nil, errors.New("is not a URL; write one like https://example.com/news")
	}
	return u, nil
}
