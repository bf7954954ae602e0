package syslog

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
)

type events = []componenttest.Event

// deliver sends input to a new source of the given type, and returns its events and port.
func deliver(t *testing.T, kind string, now time.Time, input string, settings ...string) (events, int) {
	spec, _ := component.Specs[component.Source]{TCP(), UDP(), Multiport()}.Find(kind)
	port := "port = 0"
	if kind == "multiport_syslogtcp" {
		port = "ports = 0"
	}
	src := componenttest.New(t, spec, append(settings, port, "host = 127.0.0.1", "timeZone = UTC")...)
	env, _ := componenttest.Env(t)
	clock := func() time.Time { return now }
	var address func() net.Addr
	switch src := src.(type) {
	case *tcpSource:
		src.options.now, address = clock, func() net.Addr { return src.Addr() }
	case *udpSource:
		src.options.now, address = clock, func() net.Addr { return src.Addr() }
	}
	out, stop := componenttest.RunSource(t, src, env)
	conn, err := net.Dial(address().Network(), address().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, input); err != nil {
		t.Fatal(err)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
		_, _ = io.ReadAll(tcp)
	} else if strings.TrimSpace(input) != "" {
		out.Await(t, 1)
	}
	stop()
	_, bound, _ := net.SplitHostPort(conn.RemoteAddr().String())
	number, _ := strconv.Atoi(bound)
	return out.Events(), number
}

// headers reads "name=value name=value".
func headers(text string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	return all
}

const newYear = "Facility=1 Severity=5 priority=13 timestamp=1798761600000 "

var recordedAt = time.UnixMilli(1798865659689)

// departures are the inputs that Flume misreads, by a piece of their text, with the
// headers and body that syslogtcp and syslogudp give here.
var departures = map[string][2]string{
	"leap day":   {"Facility=1 Severity=5 priority=13 host=web-1", "app: leap day"},
	"no host":    {newYear, "app[1]: no host"},
	"ipv6":       {newYear + "host=fe80::1", "app: ipv6"},
	"with year":  {"Facility=1 Severity=5 priority=13 host=fw1 timestamp=1704067200000", "app: with year"},
	"bad date":   {"Facility=1 Severity=6 priority=14 version=1 host=web-1", "app - - - bad date"},
	"crlf":       {newYear + "host=h", "app: crlf"},
	"octets":     {newYear + "host=h", "app: octets"},
	"xxxx":       {newYear + "host=h", "app: " + strings.Repeat("x", 2600)},
	"bad \xff":   {newYear + "host=h", "app: bad \xff byte"},
	"no newline": {newYear + "host=h", "app: no newline"},
	// Its two parsers disagree on these, and one of them is right.
	"unpadded day": {"Facility=1 Severity=5 priority=13 host=web-1 timestamp=1798859045000", "app: unpadded day"},
	"micros":       {"Facility=20 Severity=5 priority=165 version=1 host=192.0.2.1 timestamp=1709647689000", "proc 8710 - - micros"},
	"tenth":        {"Facility=1 Severity=6 priority=14 version=1 host=web-1 timestamp=1709622489500", "app - - - tenth"},
	"hundredth":    {"Facility=1 Severity=6 priority=14 version=1 host=web-1 timestamp=1709602689120", "app - - - hundredth"},
	"no zone":      {"Facility=1 Severity=6 priority=14 version=1 host=web-1 timestamp=1709622489000", "app - - - no zone"},
	"version two":  {"Facility=1 Severity=6 priority=14 version=2 host=web-1 timestamp=1709622489000", "app - - - version two"},
}

type recording struct {
	Config map[string]string
	Now    int64
	Input  string
	Binary []byte `json:"input_b64"`
	Events events
}

// corrected returns the recorded events without Flume's faults.
func (r recording) corrected() events {
	kind, now := r.Config["type"], strconv.FormatInt(r.Now, 10)
	for piece, want := range departures {
		if !strings.Contains(r.Input, piece) || piece == "octets" && kind == "syslogudp" {
			continue
		}
		e := componenttest.Event{Headers: headers(want[0]), Body: want[1]}
		if kind == "multiport_syslogtcp" {
			e.Headers = headers("timestamp=" + now + " " + strings.NewReplacer("priority", "Priority", "version", "Version").Replace(want[0]))
		}
		e.Body = map[string]string{"all": "<13>Jan  1 00:00:00 ", "timestamp hostname": "Jan  1 00:00:00 ", "priority version": "<13>"}[r.Config["keepFields"]] + e.Body
		return events{e}
	}
	for i := range r.Events {
		e := &r.Events[i]
		e.Body = strings.Replace(e.Body, "null ", "- ", 1)
		millis, err := strconv.ParseInt(e.Headers["timestamp"], 10, 64)
		switch at := time.UnixMilli(millis).UTC(); {
		case err == nil && at.Year() == 1999:
			e.Headers["timestamp"] = fmt.Sprint(at.AddDate(2026-1999, 0, 0).UnixMilli())
		case err == nil && strings.Contains(r.Input, ">1 - "):
			e.Headers["timestamp"] = now
		case kind == "multiport_syslogtcp":
		case e.Headers[statusHeader] == "Invalid": // these are left over from an earlier message
			delete(e.Headers, "priority")
			delete(e.Headers, "version")
		case strings.HasPrefix(e.Body, "<13>") && e.Headers["host"] == "":
			e.Headers["priority"] = "13"
			delete(e.Headers, "version")
		}
	}
	if kind == "syslogudp" && strings.Contains(r.Input, "continued") { // Flume drops all after the first line
		r.Events[0].Body += "\n\tcontinued"
	} else if kind == "syslogudp" && strings.Contains(r.Input, "app: two") {
		r.Events = append(r.Events, componenttest.Event{Headers: headers("Facility=1 Severity=6 priority=14 host=h timestamp=1798761601000"), Body: "app: two"})
	}
	return r.Events
}

func TestReplaysFlume(t *testing.T) {
	// Each stop waits a moment for late senders, so all rows run side by side.
	var rows sync.WaitGroup
	defer rows.Wait()
	for i, row := range componenttest.Rows[recording](t, "testdata/flume.jsonl") {
		rows.Go(func() {
			t.Run(fmt.Sprint(i+1), func(t *testing.T) {
				var settings []string
				for key, value := range row.Config {
					if key != "type" && key != "ports" {
						settings = append(settings, key+"="+value)
					}
				}
				row.Input += string(row.Binary)
				got, port := deliver(t, row.Config["type"], time.UnixMilli(row.Now), row.Input, settings...)
				want := row.corrected()
				if name := row.Config["portHeader"]; name != "" {
					want[0].Headers[name] = strconv.Itoa(port)
				}
				componenttest.SameEvents(t, got, want)
			})
		})
	}
}

func TestInterleavedSendersKeepTheirOwnHeaders(t *testing.T) {
	var input strings.Builder
	var want events
	for i := range 20000 {
		priority, host, millis, body := i*i%7*32, fmt.Sprint("h", i/3%4), int64(1e12+i/5), strings.Repeat("x", i%100+1)
		if i == 777 {
			body = strings.Repeat("long ", 1<<20)
		}
		message := fmt.Sprintf("<%d>1 %s %s %s", priority, time.UnixMilli(millis).Format(time.RFC3339Nano), host, body)
		if i%2 == 0 {
			fmt.Fprintf(&input, "%d %s", len(message), message)
		} else {
			input.WriteString(message + "\n")
		}
		want = append(want, componenttest.Event{Body: body, Headers: headers(
			fmt.Sprintf("Facility=%d Severity=0 priority=%d version=1 host=%s timestamp=%d", priority/8, priority, host, millis))})
	}
	got, _ := deliver(t, "syslogtcp", recordedAt, input.String())
	componenttest.SameEvents(t, got, want)
}

func TestEventSizeSplitsAndMarks(t *testing.T) {
	got, _ := deliver(t, "syslogtcp", recordedAt, "<13>Jan  1 00:00:00 h app: <14>rest\n", "eventSize = 27")
	componenttest.SameEvents(t, got, events{
		{Headers: headers(newYear + "host=h flume.syslog.status=Incomplete millrace.split=1"), Body: "app: "},
		{Headers: headers("Facility=0 Severity=0 flume.syslog.status=Invalid millrace.split=2"), Body: "<14>rest"},
	})
}

func TestCharsetAndSenderHeaders(t *testing.T) {
	for kind, end := range map[string]string{"syslogtcp": "\n", "syslogudp": "\x00"} {
		got, _ := deliver(t, kind, recordedAt, strings.Repeat("\n<13>Jan  1 00:00:00 h \xc8\xd5\xd6\xbe", 2)+end, "charset.default = GBK", "clientIPHeader = host")
		want := componenttest.Event{Headers: headers(newYear + "host=127.0.0.1"), Body: "日志"}
		componenttest.SameEvents(t, got, events{want, want})
	}
}

type discard struct{ componenttest.Collector }

func (*discard) Put(b *event.Batch) component.Receipt {
	b.Release()
	return nil
}

func BenchmarkThousandMessages(b *testing.B) {
	var text []byte
	for i := range 1000 {
		text = fmt.Appendf(text, "<%d>1 2024-03-05T07:08:09.%06d+08:00 web-%d app 17 - - %s\n", 8+i*i%7, i*300, i%5, strings.Repeat("x", 150))
	}
	st := componenttest.New(b, TCP(), "port = 0").(*tcpSource).newStream(0)
	st.Env.Out = new(discard)
	b.ReportAllocs()
	for b.Loop() {
		batch := event.New(len(text))
		st.put(batch, copy(batch.Spare(0), text), false, false)
	}
}
