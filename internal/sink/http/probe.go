package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"

	"github.com/millrace-dev/millrace/component"
)

// Probe implements component.Prober. It makes no request, which a server might take for an event.
func (k *sink) Probe(ctx context.Context) []component.Probe {
	address := net.JoinHostPort(k.endpoint.Hostname(), cmp.Or(k.endpoint.Port(), k.endpoint.Scheme))
	return []component.Probe{{Goal: "connect to " + address, Err: k.connect(ctx, address)}}
}

func (k *sink) connect(ctx context.Context, address string) error {
	forHost, err := k.tls.Load()
	if err != nil {
		return err
	}
	dialer := &net.Dialer{Timeout: k.connectTimeout}
	dial := dialer.DialContext
	if k.endpoint.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer, Config: forHost(k.endpoint.Hostname())}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return err
}
