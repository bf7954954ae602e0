// Package thrift is the sink that sends events to a Thrift source.
package thrift

import (
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/rpc/rpcsink"
)

// Spec describes the sink.
func Spec() component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "thrift",
		Aliases: []string{"org.apache.flume.sink.ThriftSink"},
		Doc: "Sends events to the `thrift` source of a Millrace or Flume agent, one call at a time. A call whose answer " +
			"was lost is repeated. Between Millrace agents the `avro` sink is faster and repeats nothing.",
		New: func(s *component.Settings) component.Sink { return rpcsink.New(rpcsink.ReadThrift(s)) },
	}
}
