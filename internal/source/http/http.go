// Package http is the source that takes events from HTTP requests.
//
// It parses requests with net/http but serves connections itself, so that an idle one
// holds no buffer and all listeners have the same limits.
package http

import (
	"crypto/sha256"
	"crypto/tls"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

// Spec describes the http source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "http",
		Aliases: []string{"org.apache.flume.source.http.HTTPSource"},
		Doc: "Takes events from POST and GET requests on any path. A request is taken whole or not at all, and 200 means that " +
			"its events are in the channel, synced if that is a file channel. After 503 nothing was taken and the sender should try again. " +
			"A body may be compressed with `Content-Encoding: gzip`. Every refusal carries its reason as plain text.",
		New:     configure,
		Listens: true,
	}
}

type source struct {
	listen.Source
	handler    handler
	maxRequest int
	token      *[sha256.Size]byte // a digest, so that comparing takes the same time for any length

}

func configure(s *component.Settings) component.Source {
	src := new(source)
	src.Handle = src.serve
	src.Config = listen.Config{
		Host:   s.Key("bind", "The name or address of this host to listen on.").Default("0.0.0.0").Word(),
		Ports:  []int{s.Key("port", "The TCP port to listen on.").Required().Port()},
		Limits: listen.ReadLimits(s, 5*time.Minute),
		TLS:    tlsconfig.ReadServer(s),
	}
	src.maxRequest = s.Key("maxRequestBytes", "The largest request body, as sent and as inflated; a larger one gets 413.").
		Default("67108864").IntBetween(1, 128<<20)
	src.handler, _ = component.Part(s.Key("handler", "How a request becomes events.").Default("json"), "handler.", handlers())
	token := s.Key("bearerToken", "If set, a request must carry `Authorization: Bearer` and this token.").Secret()
	if text := token.Text(); text != "" {
		src.token = new(sha256.Sum256([]byte(text)))
	} else if token.IsSet() {
		token.Errorf("is empty, which would let anyone in; give a token, or remove the key")
	}
	readJetty(s, &src.Config)
	return src
}

// readJetty honours those of Flume's settings for Jetty that decide who gets in.
func readJetty(s *component.Settings, config *listen.Config) {
	bean := func(name, doc string) *component.Key {
		class, property, _ := strings.Cut(name, ".")
		return s.Key(name, doc).Alias(class + "." + strings.ToUpper(property[:1]) + property[1:])
	}
	idle := bean("ServerConnector.idleTimeout", "Flume's way to set idleTimeout, which it overrides.")
	if limit := idle.Millis(); idle.IsSet() {
		config.Idle = max(limit, 0)
	}
	want := bean("SslContextFactory.wantClientAuth", "Flume's way to say client-auth = want.").Bool()
	need := bean("SslContextFactory.needClientAuth", "Flume's way to say client-auth = need.").Bool()
	trust := tlsconfig.Store{
		Path:     bean("SslContextFactory.trustStorePath", "Flume's way to set truststore, which it overrides.").Path(),
		Password: bean("SslContextFactory.trustStorePassword", "The password of that truststore.").Secret().Text(),
	}
	keyPassword := bean("SslContextFactory.keyManagerPassword", "Flume's way to set key-password.").Secret().Text()
	s.NoEffect("It tunes Jetty, Flume's web server.",
		"QueuedThreadPool.<property>", "HttpConfiguration.<property>", "ServerConnector.<property>")
	for _, key := range s.Keys("SslContextFactory.<property>", "Other TLS settings of Jetty's are not applied.") {
		key.Secret().Warnf("is a TLS setting of Jetty's, and is not applied; use this source's own TLS keys")
	}

	server := config.TLS
	if server == nil {
		if want || need {
			s.Warnf("senders are not asked for certificates, because TLS is off; set ssl = true")
		}
		return
	}
	if keyPassword != "" {
		server.Keystore.KeyPassword = keyPassword
	}
	if !trust.IsZero() {
		server.Truststore = trust
	}
	if need {
		server.ClientAuth = tls.RequireAndVerifyClientCert
	} else if want {
		server.ClientAuth = max(server.ClientAuth, tls.VerifyClientCertIfGiven)
	}
	if (want || need) && server.Truststore.IsZero() {
		server.Truststore = server.Keystore // as in Jetty
	}
}
