// Package thrift is the source that takes events from Thrift sinks and Thrift clients.
package thrift

import (
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/receiver"
	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
	"github.com/millrace-dev/millrace/internal/wire/thriftsasl"
)

// Spec describes the source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "thrift",
		Aliases: []string{"org.apache.flume.source.ThriftSource"},
		Doc: "Takes events from the `thrift` sinks of Millrace and Flume, and from clients generated from Flume's Thrift " +
			"service, over the framed transport. A call is acknowledged once its events are as safe as the channels make " +
			"them, and answered with FAILED, storing nothing, if a channel stays full for its `keep-alive`.",
		New:     newSource,
		Listens: true,
	}
}

func newSource(s *component.Settings) component.Source {
	config, maxRequest := receiver.ReadListen(s)
	encoding := thriftrpc.ReadEncoding(s)
	source := &receiver.Source{
		Source:     listen.Source{Config: config},
		NewService: func() rpc.Service { return thriftrpc.NewService(encoding, maxRequest) },
	}
	if login := thriftsasl.ReadLogin(s, "agent", "Admit only senders with a Kerberos ticket for agent-principal."); login != nil {
		source.Check = login.CheckKeytab
		source.Wrap = func(conn *listen.Conn) (receiver.Stream, error) {
			return conn, thriftsasl.Accept(conn, *login, conn.Sender().IP)
		}
	}
	return source
}
