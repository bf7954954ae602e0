// Package netcatudp is the source that takes lines from UDP datagrams.
package netcatudp

import (
	"bytes"
	"net/netip"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/listen"
)

// Spec describes the netcatudp source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "netcatudp",
		Aliases: []string{"org.apache.flume.source.NetcatUdpSource"},
		Doc: "Makes an event of each line of each UDP datagram; the last line needs no end. While the channel is full, " +
			"16 MiB of datagrams wait, and further ones are dropped and counted.",
		New:     configure,
		Listens: true,
	}
}

type source struct {
	listen.UDPSource
	senderHeader string
}

func configure(s *component.Settings) component.Source {
	src := new(source)
	src.Handle = src.put
	src.Host = s.Key("bind", "The name or address of this host to listen on; unset is all of them.").Word()
	src.Port = s.Key("port", "The UDP port to listen on.").Required().Port()
	src.senderHeader = s.Key("remoteAddress", "The name of a header for the sender, which looks like /10.0.0.1:5000.").
		Alias("remoteAddressHeader").Word()
	return src
}

func (s *source) put(datagrams []listen.Datagram) {
	b := event.New(listen.Size(datagrams))
	var sender netip.AddrPort
	var headers event.HeaderList
	var text [64]byte
	for _, d := range datagrams {
		if s.senderHeader != "" && d.Sender != sender {
			sender = d.Sender
			headers = b.Prepend(s.senderHeader, sender.AppendTo(append(text[:0], '/')), event.HeaderList{})
		}
		for line := range bytes.Lines(d.Data) {
			line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\r'})
			b.SetHeaderList(b.Add(line), headers)
		}
	}
	if b.Len() == 0 {
		b.Release()
		return
	}
	s.Env.Out.Put(b)
}
