// Package avro is the source that takes events from Avro sinks and Flume's RPC clients.
package avro

import (
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/receiver"
	"github.com/millrace-dev/millrace/internal/wire/avrorpc"
)

// Spec describes the source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "avro",
		Aliases: []string{"org.apache.flume.source.AvroSource"},
		Doc: "Takes events from the `avro` sinks of Millrace and Flume, from `avro-client`, and from Flume's RPC client " +
			"and log4j appenders. A call is acknowledged once its events are as safe as the channels make them, and " +
			"answered with FAILED, storing nothing, if a channel stays full for its `keep-alive`. Events that a Millrace " +
			"agent sends again from its file channel are recognised and not stored twice.",
		New:     newSource,
		Listens: true,
	}
}

func newSource(s *component.Settings) component.Source {
	config, maxRequest := receiver.ReadListen(s)
	config.Admit = readFilter(s)
	protocols := new(avrorpc.Protocols)
	source := &receiver.Source{
		Source:     listen.Source{Config: config},
		NewService: func() rpc.Service { return avrorpc.NewService(protocols, maxRequest) },
	}
	if rpc.ReadDeflate(s, "Whether senders compress; it must match their setting.") {
		secure := config.TLS != nil
		source.Config.LateTLS = secure
		source.Wrap = func(conn *listen.Conn) (receiver.Stream, error) { return inflate(conn, secure) }
	}
	return source
}
