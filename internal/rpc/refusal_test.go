package rpc_test

import (
	"bytes"
	"compress/zlib"
	"crypto/tls"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/rpctest"
	"github.com/millrace-dev/millrace/internal/rpc/zlibconn"
	"github.com/millrace-dev/millrace/internal/source/scribe"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
	"github.com/millrace-dev/millrace/internal/wire/avrorpc"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestSettingsThatDoNotMatchAreNamed(t *testing.T) {
	pem := rpctest.Certificate(t)
	for _, c := range []struct{ source, sink, sourceSays, sinkSays string }{
		{"avro", "avro compression-type=deflate", "the sender uses deflate", "does not use deflate"},
		{"avro compression-type=deflate", "avro", "does not use deflate", "compression-type"},
		{"avro", "avro ssl=true", "the sender uses TLS", "has ssl = true"},
		{"avro ssl=true", "avro", "needs TLS", "ssl"},
		{"avro compression-type=deflate", "avro ssl=true compression-type=deflate", "ssl on both sides", "has ssl = true"},
		{"avro", "thrift", "does not speak Avro", "check its type"},
		{"thrift", "avro", "Thrift", "does not speak Avro"},
		{"thrift", "thrift protocol=binary", "same protocol", "same protocol"},
		{"thrift protocol=binary", "thrift", "same protocol", "same protocol"},
		{"avro maxRequestBytes=1024", "avro", "limit of 1024 bytes", "limit of 1024 bytes"},
		{"thrift maxRequestBytes=1024", "thrift", "limit of 1024 bytes", "limit of 1024 bytes"},
		{"avro ipFilter=true ipFilterRules=deny:ip:127.*", "avro", "denies the sender", "ipFilter"},
		{"avro ssl=true client-auth=need truststore=" + pem, "avro ssl=true", "certificate", "certificate"},
	} {
		t.Run(c.source+" from "+c.sink, func(t *testing.T) {
			t.Parallel()
			source, sink := strings.Fields(c.source), strings.Fields(c.sink)
			agent := rpctest.Start(t, sources[source[0]], append(source[1:], "keystore = "+pem)...)
			b := componenttest.Batch(componenttest.Event{Body: strings.Repeat("x", 2000)})
			wantError(t, openSink(t, sink[0], agent.Address, append(sink[1:], "truststore = "+pem)...).deliver(b), c.sinkSays)
			awaitLog(t, agent, c.sourceSays)
			wantNumbered(t, agent, 0, 0)
		})
	}
}

func TestAnUntrustedCertificateIsReportedWithDeflateToo(t *testing.T) {
	keys := []string{"ssl = true", "compression-type = deflate"}
	agent := rpctest.Start(t, sources["avro"], append(keys, "keystore = "+rpctest.Certificate(t))...)
	sink := openSink(t, "avro", agent.Address, append(keys, "truststore = "+rpctest.Certificate(t))...)
	wantError(t, sink.deliver(numbered(0, 1)), "is not trusted")
}

func avroCall(client rpc.Client, from, to int) []byte {
	return client.AppendCall(nil, []rpc.Span{{Batch: numbered(from, to), To: to - from}}, rpc.Origin{})
}

func TestSourceTakesDeflateBeneathTLS(t *testing.T) {
	pem := rpctest.Certificate(t)
	keys := []string{"ssl = true", "compression-type = deflate", "keystore = " + pem, "truststore = " + pem}
	agent := rpctest.Start(t, sources["avro"], keys...)
	forHost, err := (&tlsconfig.Client{Truststore: tlsconfig.Store{Path: pem}}).Load()
	harness.Must(t, err)
	exchange(t, tls.Client(zlibconn.New(dial(t, agent.Address), 6), forHost("127.0.0.1")), avroCall(avrorpc.NewClient(), 0, 50), 8)
	wantNumbered(t, agent, 0, 50)
}

func TestAnAnnouncedLengthAllocatesNothing(t *testing.T) {
	for kind, start := range map[string]string{"avro": "\x00\x00\x00\x01\x00\x00\x00\x01\x06\x00\x00\x00", "thrift": "\x06\x00\x00\x00\x82"} {
		agent := rpctest.Start(t, sources[kind])
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		conn := dial(t, agent.Address)
		_, err := io.WriteString(conn, start+"only a little of the 96 MiB")
		harness.Must(t, err)
		harness.Must(t, openSink(t, kind, agent.Address).deliver(numbered(0, 3)))
		conn.Close()
		awaitLog(t, agent, "in the middle of a call")
		runtime.ReadMemStats(&after)
		if grown := after.TotalAlloc - before.TotalAlloc; grown > 8<<20 {
			t.Errorf("%s: allocated %d bytes", kind, grown)
		}
		wantNumbered(t, agent, 0, 3)
	}
}

func TestTheLimitHoldsAfterInflating(t *testing.T) {
	agent := rpctest.Start(t, sources["avro"], "compression-type = deflate", "maxRequestBytes = 1000000")
	// Each part is small, and together they are endless.
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = io.WriteString(w, "\x00\x00\x00\x01\x00\x0f\x00\x00")
	_, _ = w.Write(make([]byte, 4<<20))
	harness.Must(t, w.Flush())
	conn := dial(t, agent.Address)
	_, err := conn.Write(packed.Bytes())
	harness.Must(t, err)
	answer, _ := io.ReadAll(conn)
	if !bytes.Contains(answer, []byte("limit of 1000000 bytes")) {
		t.Errorf("the answer is %q", answer)
	}
}

func TestCallsBeforeABrokenOneAreStoredAndAnswered(t *testing.T) {
	agent := rpctest.Start(t, sources["avro"])
	client := avrorpc.NewClient()
	good, broken := avroCall(client, 0, 5), avroCall(client, 5, 10)
	broken[len(broken)-3] = 0x7e // the last body's length
	conn := dial(t, agent.Address)
	_, err := conn.Write(slices.Concat(good, broken, avroCall(client, 10, 15)))
	harness.Must(t, err)
	answers, err := io.ReadAll(conn)
	harness.Must(t, err)
	size, first, err := client.NextReply(answers)
	harness.Must(t, err)
	harness.Must(t, first.Err)
	_, second, err := client.NextReply(answers[size:])
	harness.Must(t, err)
	wantError(t, second.Err, "ends too early")
	wantNumbered(t, agent, 0, 5)
}

func TestScribe(t *testing.T) {
	const (
		log   = "\x00\x00\x00\x03Log\x01\x00\x00\x00\x09" + "\x0f\x00\x01\x0c\x00\x00\x00\x03"
		web   = "\x0b\x00\x01\x00\x00\x00\x03web"
		reply = "\x00\x00\x00\x14\x00\x00\x00\x03Log\x02\x00\x00\x00\x09\x08\x00\x00\x00\x00\x00"
	)
	framed := func(message string) []byte { return append([]byte{0, 0, 0, byte(len(message))}, message...) }
	call := framed(log + web + "\x0b\x00\x02\x00\x00\x00\x03\xff\xfe\n\x00" + web + "\x0b\x00\x02\x00\x00\x00\x00\x00" + "\x0b\x00\x02\x00\x00\x00\x01x\x00" + "\x00")
	agent := rpctest.Start(t, scribe.Spec())
	conn := dial(t, agent.Address)

	const unknown = `unknown method "getStatus"`
	if answer := exchange(t, conn, framed("\x00\x00\x00\x09getStatus\x01\x00\x00\x00\x01\x00"), 37+len(unknown)); !bytes.Contains(answer, []byte(unknown)) {
		t.Errorf("the answer to a monitor's call is %q", answer)
	}
	for room, status := range []string{"\x01", "\x00"} {
		agent.SetRoom(3 * room)
		if answer := exchange(t, conn, call, len(reply)+2); string(answer) != reply+status+"\x00" {
			t.Errorf("with room for %d the answer is %q", 3*room, answer)
		}
	}
	category := map[string]string{"category": "web"}
	sameEvents(t, agent.Events(), []componenttest.Event{{Headers: category, Body: "\xff\xfe\n"}, {Headers: category}, {Body: "x"}})
}

func TestProblemsOfSettings(t *testing.T) {
	for _, c := range []struct{ kind, lines, want string }{
		{"avro", "port=1", "error: hostname: is missing"},
		{"avro", "hostname=h", "error: port: is missing"},
		{"avro", "hostname=h port=1 hosts=a", "error: hosts: names a, which is not defined"},
		{"avro", "hosts=a hosts.a=h", `error: hosts.a: "h" is no receiver's address`},
		{"avro", "hostname=h port=1 batch-size=0", "warning: batch-size: is read as 100"},
		{"avro", "hostname=h port=1 request-timeout=20", "warning: request-timeout: is read as 20000"},
		{"avro", "hostname=h port=1 compression-type=gzip", `warning: compression-type: "gzip" is read as none`},
		{"avro", "hostname=h port=1 client.type=com.example.Client", "error: client.type"},
		{"thrift", "hostname=h port=1 kerberos=true client-principal=a client-keytab=b", "error: server-principal: is missing"},
	} {
		if got := componenttest.Problems(sinks[c.kind], strings.Fields(c.lines)...); !strings.Contains(got, c.want) || strings.Count(got, "\n") != 1 {
			t.Errorf("%s: got %q, want %q", c.lines, got, c.want)
		}
	}
	if got := componenttest.Problems(sinks["avro"], "hostname = ::1", "port = 4141", "client.type = THRIFT", "protocol = binary"); got != "" {
		t.Error(got)
	}
	if got := componenttest.Problems(sources["thrift"], "bind = localhost", "port = 1", "kerberos = true"); !strings.Contains(got, "error: agent-keytab") {
		t.Errorf("kerberos without a keytab: %q", got)
	}
}
