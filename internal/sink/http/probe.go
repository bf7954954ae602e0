package http

import (
	"cmp"
	"context"
	"net"

	"github.com/millrace-dev/millrace/component"
)

// Probe implements component.Prober. It makes no request, which a server might take for an event.
func (k *sink) Probe(ctx context.Context) []component.Probe {
	c, err := k.newClient()
	if err == nil {
		err = c.connect(ctx)
		c.close()
	}
	address := net.JoinHostPort(k.endpoint.Hostname(), cmp.Or(k.endpoint.Port(), k.endpoint.Scheme))
	return []component.Probe{{Goal: "connect to " + address, Err: err}}
}
