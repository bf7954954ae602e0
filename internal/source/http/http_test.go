package http

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component/componenttest"
)

type events = []componenttest.Event

type server struct {
	*componenttest.Collector
	t       *testing.T
	address string
}

func start(t *testing.T, settings ...string) server {
	t.Parallel()
	src := componenttest.New(t, Spec(), append(settings, "bind = 127.0.0.1", "port = 0")...)
	env, _ := componenttest.Env(t)
	out, _ := componenttest.RunSource(t, src, env)
	return server{out, t, src.(*source).Addr().String()}
}

// expect sends a request with headers given as name, value, and checks its status.
func (s server) expect(status int, method, path, body string, headers ...string) (answer string) {
	s.t.Helper()
	request, err := http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || (len(text) == 0) != (status == http.StatusOK) {
		s.t.Fatalf("got %s %q, want %d", response.Status, text, status)
	}
	return string(text)
}

// talk sends bytes, and checks the status of each answer.
func (s server) talk(input string, statuses ...int) {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		s.t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(conn, input); err != nil {
		s.t.Fatal(err)
	}
	answers := bufio.NewReader(conn)
	for _, status := range statuses {
		response, err := http.ReadResponse(answers, nil)
		if err != nil || response.StatusCode != status {
			s.t.Fatalf("got %v, %v; want %d", response, err, status)
		}
		response.Body.Close()
	}
}

func TestReplaysFlume(t *testing.T) {
	type row struct {
		Method, Path, Input string
		Binary              []byte `json:"input_b64"`
		ContentType         string `json:"content_type"`
		Status              int
		Events              events
	}
	text := events{{Headers: map[string]string{"a": "1"}, Body: "日志 é"}}
	for i, row := range componenttest.Rows[row](t, "testdata/flume.jsonl") {
		switch {
		case strings.Contains(row.ContentType, "8859"): // Flume refuses all but three charsets
			row.Status, row.Events = 200, events{{Headers: text[0].Headers, Body: "?? é"}}
		case row.Binary != nil, strings.Contains(row.Input, "日志") && row.Status == 200: // and garbles text without a JSON type
			row.Status, row.Events = 200, text
		case row.Status == 503: // transactionCapacity is no limit
			row.Status, row.Events = 200, slices.Repeat(events{{Body: "x"}}, strings.Count(row.Input, "body"))
		case strings.Contains(row.Input, `"a":null`):
			maps.DeleteFunc(row.Events[0].Headers, func(_, value string) bool { return value == "" })
		}
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			s := start(t)
			s.expect(row.Status, row.Method, row.Path, row.Input+string(row.Binary), "Content-Type", row.ContentType)
			componenttest.SameEvents(t, s.Events(), row.Events)
		})
	}
}

func TestFullChannelAsksForARetry(t *testing.T) {
	s := start(t)
	s.Full.Store(true)
	s.expect(503, "POST", "/", `[{"body":"a"}]`)
	s.Full.Store(false)
	s.expect(200, "POST", "/", "\ufeff"+`[{"body":"b"}]`)
	componenttest.SameEvents(t, s.Events(), events{{Body: "b"}})
}

func TestLines(t *testing.T) {
	s := start(t, "handler = lines")
	s.expect(200, "POST", "/", "")
	s.expect(200, "POST", "/?app=%E6%97%A5", "\ufeffa\r\n\nb")
	s.expect(413, "POST", "/", strings.Repeat("\n", maxEvents+1))
	app := map[string]string{"app": "日"}
	componenttest.SameEvents(t, s.Events(), events{{Headers: app, Body: "a"}, {Headers: app}, {Headers: app, Body: "b"}})
}

func TestJSONLines(t *testing.T) {
	s := start(t, "handler = jsonlines")
	if answer := s.expect(400, "POST", "/", "{}\n\n{broken\n"); !strings.Contains(answer, "line 3") {
		t.Error(answer)
	}
	s.expect(400, "POST", "/", strings.Repeat("[", 1<<20))
	s.expect(200, "POST", "/", "{\"a\": 1}\n \n[2]\n")
	componenttest.SameEvents(t, s.Events(), events{{Body: `{"a": 1}`}, {Body: "[2]"}})
}

func TestBlob(t *testing.T) {
	s := start(t, "handler = org.apache.flume.source.http.BLOBHandler", "handler.mandatoryParameters = id")
	blob := strings.Repeat("\x00\xff\n", 1<<20)
	s.expect(500, "POST", "/", "x")
	s.expect(200, "POST", "/?id=1&id=2", blob)
	componenttest.SameEvents(t, s.Events(), events{{Headers: map[string]string{"id": "1"}, Body: blob}})
}

func TestTypedBlob(t *testing.T) {
	s := start(t, "handler = org.apache.flume.sink.solr.morphline.BlobHandler", "handler.maxBlobLength = 3")
	s.expect(413, "POST", "/", "four")
	s.expect(200, "POST", "/", "abc", "Content-Type", "image/png")
	componenttest.SameEvents(t, s.Events(), events{{Headers: map[string]string{"Content-Type": "image/png"}, Body: "abc"}})
}

func TestGzipIsLimitedByItsInflatedSize(t *testing.T) {
	s := start(t, "handler = blob", "maxRequestBytes = 100000")
	deflate := func(size int) string {
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, _ = w.Write(make([]byte, size))
		w.Close()
		return compressed.String()
	}
	s.expect(413, "POST", "/", deflate(100001), "Content-Encoding", "gzip")
	s.expect(400, "POST", "/", deflate(100000)[:50], "Content-Encoding", "gzip")
	s.expect(400, "POST", "/", "plain text", "Content-Encoding", "gzip")
	s.expect(415, "POST", "/", "x", "Content-Encoding", "br")
	s.expect(200, "POST", "/", deflate(100000), "Content-Encoding", "gzip")
	componenttest.SameEvents(t, s.Events(), events{{Body: string(make([]byte, 100000))}})
}

func TestBearerToken(t *testing.T) {
	s := start(t, "handler = blob", "bearerToken = se#cret")
	s.expect(401, "POST", "/", "none")
	s.expect(401, "POST", "/", "wrong", "Authorization", "Bearer se")
	s.expect(200, "POST", "/", "right", "Authorization", "bearer se#cret")
	componenttest.SameEvents(t, s.Events(), events{{Body: "right"}})
}

func TestFramingOfRequests(t *testing.T) {
	s := start(t, "handler = blob")
	const post = "POST / HTTP/1.1\r\nHost: h\r\n"
	s.talk(post+"Content-Length: 1\r\n\r\na\r\n"+
		"PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 4\r\n\r\nPOST"+
		post+"Transfer-Encoding: chunked\r\n\r\n1\r\nb\r\n1\r\nc\r\n0\r\n\r\n"+
		post+"Expect: 100-continue\r\nContent-Length: 1\r\n\r\nd", 200, 405, 200, 100, 200)
	s.talk(post+"Content-Length: 999999999999\r\n\r\n", 413)
	s.talk(post+"Padding: "+strings.Repeat("x", maxHead)+"\r\n\r\n", 431)
	s.talk("not http\r\n\r\n", 400)
	s.talk(post + "Content-Length: 10\r\n\r\ncut")
	s.talk("POST / HTTP/1.0\r\nContent-Length: 1\r\n\r\ne", 200)
	componenttest.SameEvents(t, s.Events(), events{{Body: "a"}, {Body: "bc"}, {Body: "d"}, {Body: "e"}})
}

func TestLimitsOfJSON(t *testing.T) {
	s := start(t)
	var headers []string
	for i := range maxHeaders + 1 {
		headers = append(headers, fmt.Sprintf(`"%d":""`, i))
	}
	s.expect(413, "POST", "/", `[{"headers":{`+strings.Join(headers, ",")+`}}]`)
	s.expect(400, "POST", "/", `[{"extra":`+strings.Repeat("[", 1<<20))
	s.expect(200, "POST", "/", `[{"headers":{`+strings.Join(headers[1:], ",")+`}}]`)
}

func TestJettyClientAuthIsObeyed(t *testing.T) {
	src := componenttest.New(t, Spec(), "port = 0", "ssl = true", "keystore = k.jks", "SslContextFactory.NeedClientAuth = true").(*source)
	if got := src.Config.TLS; got.ClientAuth.String() != "RequireAndVerifyClientCert" || got.Truststore.Path != "k.jks" {
		t.Errorf("%+v", got)
	}
}
