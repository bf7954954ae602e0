// Package syslog has the sources syslogtcp, syslogudp and multiport_syslogtcp.
package syslog

import (
	"math"
	"slices"
	"strconv"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/listen"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

const (
	parsingDoc = "It reads RFC 3164 and RFC 5424 as far as the host name; the body is all that follows, from the tag or application on. " +
		"A message that cannot be read is kept whole, and one without a priority has `flume.syslog.status = Invalid`. "
	framingDoc = "Messages end with LF or CRLF, or are octet-counted. A full channel slows the sender. "
	classicDoc = "The headers are `Facility`, `Severity`, `priority`, `version`, `timestamp` and `host`."
	hostDoc    = "The name or address of this host to listen on; unset is all of them."
)

// TCP describes the syslogtcp source.
func TCP() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "syslogtcp",
		Aliases: []string{"org.apache.flume.source.SyslogTcpSource"},
		Doc:     "Takes syslog over TCP or TLS. " + framingDoc + parsingDoc + classicDoc,
		New: func(s *component.Settings) component.Source {
			source := readTCP(s, []int{s.Key("port", "The TCP port to listen on.").Required().Port()}, classic)
			source.options.custom = readCustomFormat(s)
			return source
		},
		Listens: true,
	}
}

// UDP describes the syslogudp source.
func UDP() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "syslogudp",
		Aliases: []string{"org.apache.flume.source.SyslogUDPSource"},
		Doc: "Takes syslog over UDP. A datagram is one message, unless a further line of it starts with a priority. " +
			"While the channel is full, 16 MiB of datagrams wait, and further ones are dropped and counted. " + parsingDoc + classicDoc,
		New:     readUDP,
		Listens: true,
	}
}

// Multiport describes the multiport_syslogtcp source.
func Multiport() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "multiport_syslogtcp",
		Aliases: []string{"org.apache.flume.source.MultiportSyslogTCPSource"},
		Doc: "Takes syslog over TCP or TLS on several ports. " + framingDoc + parsingDoc +
			"The headers are `Facility`, `Severity`, `Priority`, `Version`, `timestamp` and `host`.",
		New:     readMultiport,
		Listens: true,
	}
}

const charsetDoc = "The charset that senders use; events are UTF-8."

func readTCP(s *component.Settings, ports []int, d dialect) *tcpSource {
	const smallest = 10
	source := new(tcpSource)
	source.Handle = source.serve
	source.Config = listen.Config{Host: s.Key("host", hostDoc).Alias("bind").Word(), Ports: ports, Limits: listen.ReadLimits(s, 0), TLS: tlsconfig.ReadServer(s)}
	source.limit = min(listen.MemoryBudget/2, max(smallest, s.Key("eventSize", "The most bytes in a message; a longer one is split and marked.").
		Default(strconv.Itoa(event.MaxBody)).IntBetween(0, math.MaxInt32)))
	source.charset = readCharset(s.Key("charset.default", charsetDoc).Default("UTF-8"))
	source.options = readOptions(s, d)
	return source
}

func readUDP(s *component.Settings) component.Source {
	source := new(udpSource)
	source.Handle = source.put
	source.Host = s.Key("host", hostDoc).Alias("bind").Word()
	source.Port = s.Key("port", "The UDP port to listen on.").Required().Port()
	source.options = readOptions(s, classic)
	source.decoder = readCharset(s.Key("charset.default", charsetDoc).Default("UTF-8")).NewDecoder(charset.Keep)
	source.options.custom = readCustomFormat(s)
	return source
}

func readMultiport(s *component.Settings) component.Source {
	var ports []int
	key := s.Key("ports", "The TCP ports to listen on, parted by spaces.").Required()
	for _, text := range key.Names() {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			key.Errorf("%q is not a port; write numbers up to 65535, parted by spaces", text)
		} else if !slices.Contains(ports, int(port)) {
			ports = append(ports, int(port))
		}
	}
	source := readTCP(s, ports, multiport)
	source.portHeader = s.Key("portHeader", "The name of a header for the port that a message came to.").Word()
	source.portCharsets = map[int]charset.Charset{}
	for _, key := range s.Keys("charset.port.<port>", "The charset of one port.") {
		port, _ := strconv.Atoi(key.Member())
		if source.portCharsets[port] = readCharset(key); !slices.Contains(ports, port) {
			key.Warnf("names no port of this source, and is not used")
		}
	}
	s.NoEffect("Reads and batches size themselves, and use every core.", "batchSize", "readBufferBytes", "readBufferSize", "numProcessors")
	return source
}

func readCharset(key *component.Key) charset.Charset {
	c := charset.Read(key)
	if c.Unit() > 1 {
		key.Errorf("syslog cannot be framed in %s; use UTF-8, or another charset that includes ASCII", c)
	}
	return c
}
