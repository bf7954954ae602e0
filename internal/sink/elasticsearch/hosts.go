package elasticsearch

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

// A node takes the first free port from each of these.
const (
	httpPort      = 9200
	transportPort = 9300
	portRange     = 100
)

func readCluster(s *component.Settings) *cluster {
	c := new(cluster)
	names := s.Key("hostNames", "The nodes, each as `host`, `host:port` or an http or https URL. Requests take turns among those that work.").Required()
	rest := s.Key("client", "Both mean HTTP. With `transport` a host without a URL scheme has port 9200 by default, and 93xx stands for 92xx.").
		Default("transport").Choice("transport", "rest") == "rest"
	authorization := readAuthorization(s)
	listed := names.Paths()
	if len(listed) == 0 && names.IsSet() {
		names.Errorf("names no host; write one like es1:9200")
	}
	for i, name := range listed {
		address, ok := parseHost(names, name, rest)
		if !ok {
			names.Errorf("entry %d is not a host; write entries like es1:9200 or https://es1:9200, parted by commas", i+1)
			continue
		}
		h := &host{url: address, authorization: authorization}
		if user := address.User; user != nil {
			password, _ := user.Password()
			h.authorization, address.User = cmp.Or(authorization, basic(user.Username(), password)), nil
		}
		if !slices.ContainsFunc(c.hosts, func(other *host) bool { return *other.url == *address }) {
			c.hosts = append(c.hosts, h)
		}
	}
	c.tls = tlsconfig.ReadClientIf(s, slices.ContainsFunc(c.hosts, func(h *host) bool { return h.url.Scheme == "https" }))

	query := url.Values{"filter_path": {answerFields}}
	if pipeline := s.Key("pipeline", "The ingest pipeline that the server passes each document through.").Word(); pipeline != "" {
		query.Set("pipeline", pipeline)
	}
	c.query = query.Encode()
	c.header = http.Header{"User-Agent": {"millrace"}, "Content-Type": {"application/x-ndjson"}}
	c.compress = s.Key("compression", "Whether to compress requests, which pays on a slow or metered link.").Default("none").Choice("none", "gzip") == "gzip"
	c.connectTimeout = readTimeout(s.Key("connectTimeout", "How long connecting may take.").Default("5000"))
	c.requestTimeout = readTimeout(s.Key("requestTimeout", "How long a request may take. The server itself waits up to a minute for a shard.").Default("90000"))
	return c
}

func parseHost(key *component.Key, name string, rest bool) (*url.URL, bool) {
	bare := !strings.Contains(name, "://")
	if bare {
		name = "http://" + name
	}
	address, err := url.Parse(strings.TrimRight(name, "/"))
	if err != nil || address.Hostname() == "" || address.RawQuery != "" || address.Scheme != "http" && address.Scheme != "https" ||
		strings.Contains(address.Hostname(), ":") && !strings.HasPrefix(address.Host, "[") {
		return nil, false
	}
	switch port, _ := strconv.Atoi(address.Port()); {
	case port > 65535:
		return nil, false
	case !bare || rest:
	case port == 0:
		address.Host = net.JoinHostPort(address.Hostname(), strconv.Itoa(httpPort))
	case transportPort <= port && port < transportPort+portRange:
		written := address.Host
		address.Host = net.JoinHostPort(address.Hostname(), strconv.Itoa(port-transportPort+httpPort))
		key.Warnf("%s is a transport port, which servers no longer open to clients, so %s is used; write the node's HTTP address as a URL", written, address)
	}
	return address, true
}

func readAuthorization(s *component.Settings) string {
	userKey := s.Key("username", "The user for basic authentication.")
	user := userKey.Text()
	password := s.Key("password", "That user's password.").Secret().Text()
	tokenKey := s.Key("apiKey", "An API key, encoded or as `id:key`.").Secret()
	token := tokenKey.Word()
	switch {
	case token != "" && user != "":
		tokenKey.Errorf("cannot be used together with username; remove one of them")
	case strings.ContainsFunc(token, unicode.IsControl):
		tokenKey.Errorf("holds a control character; remove it")
	case strings.Contains(token, ":"):
		return "ApiKey " + base64.StdEncoding.EncodeToString([]byte(token))
	case token != "":
		return "ApiKey " + token
	case user != "":
		return basic(user, password)
	case password != "":
		userKey.Errorf("is missing, though there is a password; add it")
	}
	return ""
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func readTimeout(key *component.Key) time.Duration {
	timeout := key.Millis()
	if timeout <= 0 {
		key.Errorf("must be above zero")
	}
	return timeout
}
