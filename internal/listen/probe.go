package listen

import (
	"errors"
	"log/slog"

	"github.com/millrace-dev/millrace/component"
)

// IsPortBusy reports whether an error from listening means that the port is taken.
func IsPortBusy(err error) bool { return errors.Is(err, errPortBusy) }

// Probe loads the TLS files, and binds each port for a moment.
func Probe(config Config) (probes []component.Probe) {
	if config.TLS != nil {
		_, err := config.TLS.Load()
		probes = append(probes, component.Probe{Goal: "load its certificate", Err: err})
	}
	for _, port := range config.Ports {
		server, err := Open(unheard(), Config{Host: config.Host, Ports: []int{port}})
		if err == nil {
			server.Close()
		}
		probes = append(probes, component.Probe{Goal: "listen on TCP " + joinAddress(config.Host, port), Err: err})
	}
	return probes
}

func unheard() component.Env { return component.Env{Log: slog.New(slog.DiscardHandler)} }
