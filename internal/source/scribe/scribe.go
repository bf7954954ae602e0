// Package scribe is the source that takes messages from Scribe's clients and servers.
package scribe

import (
	"strconv"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/receiver"
	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
)

// Spec describes the source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "scribe",
		Aliases: []string{"org.apache.flume.source.scribe.ScribeSource"},
		Doc: "Takes Scribe's `Log` calls. Each message becomes a body, byte for byte, and its category the header " +
			"`category`. A call is acknowledged once its events are as safe as the channels make them, and answered with " +
			"TRY_LATER, storing nothing, if a channel stays full for its `keep-alive`.",
		New:     newSource,
		Listens: true,
	}
}

func newSource(s *component.Settings) component.Source {
	config := listen.Config{
		Host:   s.Key("bind", "The name or address to listen on.").Default("0.0.0.0").Word(),
		Ports:  []int{s.Key("port", "The TCP port to listen on.").Default("1499").Port()},
		Limits: receiver.ReadLimits(s),
	}
	key := s.Key("maxReadBufferBytes", "The size of the largest call that is accepted, up to 100 MiB; 0 is the default.").
		Default(strconv.Itoa(thriftrpc.JavaFrameLimit))
	limit := key.Int()
	if limit <= 0 {
		limit = thriftrpc.JavaFrameLimit
	} else if limit > rpc.MaxRequest {
		limit = rpc.MaxRequest
		key.Warnf("is read as %d, the most that one call may hold", limit)
	}
	s.NoEffect("Every connection is served at once; maxConnections limits them.", "workerThreads")
	return &receiver.Source{
		Source:     listen.Source{Config: config},
		NewService: func() rpc.Service { return thriftrpc.NewScribeService(int(limit)) },
	}
}
