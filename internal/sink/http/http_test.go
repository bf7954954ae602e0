package http

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
)

// peer answers with the given statuses, and then with 204.
type peer struct {
	mu       sync.Mutex
	statuses []int
	bodies   []string
	header   http.Header
}

func (p *peer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	p.bodies, p.header = append(p.bodies, string(body)), r.Header
	status := http.StatusNoContent
	if len(p.statuses) > 0 {
		status, p.statuses = p.statuses[0], p.statuses[1:]
	}
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(status)
}

func (p *peer) serve(t *testing.T) string {
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	return "endpoint = " + server.URL
}

func (p *peer) expect(t *testing.T, bodies ...string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Equal(p.bodies, bodies) {
		t.Fatalf("got %q, want %q", p.bodies, bodies)
	}
}

func open(t *testing.T, settings ...string) (*sink, *componenttest.DeadLetters) {
	k := componenttest.New(t, Spec(), settings...).(*sink)
	env, dead := componenttest.Env(t)
	if err := k.Open(component.SinkEnv{Env: env}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { k.Close() })
	return k, dead
}

func batch(bodies ...string) *event.Batch {
	b := event.New(0)
	for _, body := range bodies {
		b.Add([]byte(body))
	}
	return b
}

func write(t *testing.T, k *sink, b *event.Batch) {
	t.Helper()
	if err := k.Write(t.Context(), b); err != nil {
		t.Fatal(err)
	}
}

func TestPostsEachBodyWithTheURLsCredentials(t *testing.T) {
	p := new(peer)
	k, _ := open(t, strings.Replace(p.serve(t), "//", "//user:pass@", 1), "defaultRollback = true", "contentTypeHeader = text/csv")
	write(t, k, batch("a", "", "\xff"))
	p.expect(t, "a", "", "\xff")
	if p.header.Get("Content-Type") != "text/csv" || p.header.Get("Authorization") != "Basic dXNlcjpwYXNz" {
		t.Error(p.header)
	}
}

func TestExactStatusBeatsGroupBeatsDefault(t *testing.T) {
	p := &peer{statuses: []int{400, 429, 200, 500}}
	k, dead := open(t, p.serve(t), "rollback.4xx = false", "rollback.429 = true", "backoff.4XX = false")
	if k.Write(t.Context(), batch("rejected", "throttled", "failed")) == nil {
		t.Error("500 was taken for delivery")
	}
	p.expect(t, "rejected", "throttled", "throttled", "failed")
	if letters := dead.All(); len(letters) != 1 || letters[0].Body != "rejected" || !strings.Contains(letters[0].Reason.Error(), "400") {
		t.Error(letters)
	}
}

func TestBatchesEndAtTheirCountOrSize(t *testing.T) {
	p := new(peer)
	k, _ := open(t, p.serve(t), "eventsPerRequest = 2")
	large := strings.Repeat("x", requestBytes)
	write(t, k, batch("a", "b", "c", large, "d"))
	p.expect(t, "a\nb\n", "c\n", large+"\n", "d\n")
}

func TestJSONCarriesHeadersAndSetsBinaryAside(t *testing.T) {
	p := new(peer)
	k, dead := open(t, p.serve(t), "format = json", "eventsPerRequest = 10")
	want := []componenttest.Event{{Headers: map[string]string{`"`: "日\n", "b": ""}, Body: "\x00\\,"}, {Body: "plain"}}
	write(t, k, componenttest.Batch(append(want, componenttest.Event{Body: "\xff"})...))
	var got []componenttest.Event
	if err := json.Unmarshal([]byte(p.bodies[0]), &got); err != nil || len(p.bodies) != 1 || len(dead.All()) != 1 {
		t.Fatal(err, p.bodies, dead.All())
	}
	componenttest.SameEvents(t, got, want)
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	p := new(peer)
	server := httptest.NewTLSServer(p)
	defer server.Close()
	k, _ := open(t, "endpoint = "+server.URL)
	if err := k.Write(t.Context(), batch("a")); err == nil || !strings.Contains(err.Error(), "truststore") {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "server.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	k, _ = open(t, "endpoint = "+server.URL, "truststore = "+path)
	write(t, k, batch("b"))
	p.expect(t, "b")
}
