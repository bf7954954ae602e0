package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/millrace-dev/millrace/component"
)

// Probe implements component.Prober.
func (k *sink) Probe(ctx context.Context) []component.Probe {
	if err := k.cluster.open(1); err != nil {
		return []component.Probe{{Goal: "read the keys for TLS", Err: err}}
	}
	defer k.cluster.close()
	probes := make([]component.Probe, len(k.cluster.hosts))
	var all sync.WaitGroup
	for i, h := range k.cluster.hosts {
		all.Go(func() {
			probes[i] = component.Probe{Goal: "reach the server at " + h.url.String(), Err: h.greet(ctx)}
			// A gateway, or a server without its front page, may still take documents.
			refused, ok := errors.AsType[*statusError](probes[i].Err)
			probes[i].Tolerable = ok && refused.status == http.StatusMethodNotAllowed
		})
	}
	all.Wait()
	return probes
}

func (h *host) greet(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, h.url.String()+"/", nil)
	if err != nil {
		return err
	}
	answer, err := h.ask(request, answerSlack)
	if refused, ok := errors.AsType[*statusError](err); ok && refused.status == http.StatusForbidden && refused.kind == "security_exception" {
		return nil // The server knows the user, who needs no right to its front page.
	} else if err != nil {
		return err
	}
	version := gjson.GetBytes(answer, "version")
	number := version.Get("number").String()
	switch major, _, _ := strings.Cut(number, "."); {
	case number == "":
		return errNoSearchServer
	case !version.Get("distribution").Exists() && len(major) == 1 && major < "7":
		return fmt.Errorf("it runs Elasticsearch %s; the sink needs 7 or later, or OpenSearch", number)
	}
	return nil
}
