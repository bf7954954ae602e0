package receiver

import (
	"context"

	"github.com/millrace-dev/millrace/component"
)

// Probe implements component.Prober.
func (s *Source) Probe(ctx context.Context) []component.Probe {
	probes := s.Source.Probe(ctx)
	if s.Check != nil {
		if err := s.Check(); err != nil {
			probes = append(probes, component.Probe{Goal: "start", Err: err})
		}
	}
	return probes
}
