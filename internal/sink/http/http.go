// Package http is the sink that posts events to a URL.
package http

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

// Spec describes the http sink.
func Spec() component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "http",
		Aliases: []string{"org.apache.flume.sink.http.HttpSink"},
		Doc: "Posts events to a URL, in order, one to a request unless `eventsPerRequest` says more. A 2xx status means delivered. " +
			"After any other the request is sent again for ever, unless a `rollback` key is false for it: then its events go to the " +
			"dead letters. Redirects are not followed. A user and password in the URL are sent as basic authentication.",
		New: configure,
	}
}

type sink struct {
	endpoint                       *url.URL
	header                         http.Header
	connectTimeout, requestTimeout time.Duration
	tls                            *tlsconfig.Client
	perRequest                     int
	asJSON                         bool
	rollback, backoff              statusRule

	env       component.SinkEnv
	transport *http.Transport
	// settled counts the events that were posted or given up since the last Reset, and
	// salvaged those before it.
	settled, salvaged int64
}

func configure(s *component.Settings) component.Sink {
	k := &sink{
		endpoint:       component.Parse(s.Key("endpoint", "The http or https URL to post to.").Required().Secret(), "URL", (*component.Key).Path, parseEndpoint),
		connectTimeout: readTimeout(s.Key("connectTimeout", "How long connecting may take.")),
		requestTimeout: readTimeout(s.Key("requestTimeout", "How long a request may take beyond that.")),
		perRequest: s.Key("eventsPerRequest", "The most events to send in one request, which also ends at 1 MiB.").
			Default("1").IntBetween(1, 1<<20),
		asJSON: s.Key("format", "`body` sends bodies alone, each followed by a newline if eventsPerRequest is over 1; "+
			"`json` sends headers too, in the array that the http source reads.").Default("body").Choice("body", "json") == "json",
		rollback: readRule(s, "rollback", "defaultRollback", "send the request again"),
		backoff:  readRule(s, "backoff", "defaultBackoff", "pause before the next request"),
		header:   http.Header{"User-Agent": {"millrace"}},
	}
	contentType := s.Key("contentTypeHeader", "The Content-Type; with format = json its default is application/json.").Default("text/plain")
	k.setHeader("Content-Type", "", contentType)
	if k.asJSON && !contentType.IsSet() {
		k.header.Set("Content-Type", "application/json")
	}
	k.setHeader("Accept", "", s.Key("acceptHeader", "The Accept header.").Default("text/plain"))
	k.setHeader("Authorization", "Bearer ", s.Key("bearerToken", "A token to send as `Authorization: Bearer`.").Secret())
	if k.endpoint != nil && k.endpoint.User != nil && k.header.Get("Authorization") == "" {
		password, _ := k.endpoint.User.Password()
		(&http.Request{Header: k.header}).SetBasicAuth(k.endpoint.User.Username(), password)
	}
	k.tls = tlsconfig.ReadClientIf(s, k.endpoint != nil && k.endpoint.Scheme == "https")
	s.NoEffect("Events are counted as delivered or as dead letters, whatever the status.", "defaultIncrementMetrics", "incrementMetrics.<status>")
	return k
}

func parseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("is not a URL; write one like http://host:8080/path")
	}
	return endpoint, nil
}

func readTimeout(key *component.Key) time.Duration {
	timeout := key.Default("5000").Millis()
	if timeout <= 0 {
		key.Errorf("must be above zero")
	}
	return timeout
}

func (k *sink) setHeader(name, prefix string, key *component.Key) {
	value := key.Text()
	if strings.ContainsFunc(value, unicode.IsControl) {
		key.Errorf("holds a control character, which a request's header cannot; remove it")
	}
	if value != "" {
		k.header.Set(name, prefix+value)
	}
}

func (k *sink) Open(env component.SinkEnv) error {
	forHost, err := k.tls.Load()
	if err != nil {
		return err
	}
	k.env = env
	k.transport = &http.Transport{
		DialContext:            (&net.Dialer{Timeout: k.connectTimeout}).DialContext,
		TLSHandshakeTimeout:    k.connectTimeout,
		ResponseHeaderTimeout:  k.requestTimeout,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		DisableCompression:     true,
	}
	if forHost != nil {
		k.transport.TLSClientConfig = forHost(k.endpoint.Hostname())
	}
	return nil
}

func (k *sink) Close() error {
	k.transport.CloseIdleConnections()
	return nil
}
