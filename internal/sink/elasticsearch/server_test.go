package elasticsearch

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
)

// server imitates the bulk API, for the failures that a real one cannot be made to show.
type server struct {
	*httptest.Server
	mu sync.Mutex
	// stored maps an index and an id to a document.
	stored map[[2]string]string
	counts []int // of the documents in each request
	last   *http.Request
	// before may answer in the server's place, and judge may give a document's result.
	before func(w http.ResponseWriter, r *http.Request) (answered bool)
	judge  func(document string) (result string)
}

func newServer(t testing.TB) *server {
	s := &server{stored: map[[2]string]string{}}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.before != nil && s.before(w, r) {
		return
	}
	var from io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		from, _ = gzip.NewReader(from)
	}
	body, err := io.ReadAll(from)
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var items []string
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(body)), 2) {
		var action struct{ Create map[string]string }
		if len(lines) != 2 || json.Unmarshal(lines[0], &action) != nil || !json.Valid(lines[1]) {
			http.Error(w, fmt.Sprintf(`{"error":%q}`, lines), http.StatusBadRequest)
			return
		}
		items = append(items, `{"create":`+s.create(action.Create, string(bytes.TrimSpace(lines[1])))+`}`)
	}
	s.counts, s.last = append(s.counts, len(items)), r
	all := strings.Join(items, ",")
	fmt.Fprintf(w, `{"errors":%t,"items":[%s]}`, strings.Contains(all, "error"), all)
}

func (s *server) create(action map[string]string, document string) string {
	if s.judge != nil {
		if result := s.judge(document); result != "" {
			return result
		}
	}
	key := [2]string{action["_index"], action["_id"]}
	if key[1] == "" {
		key[1] = fmt.Sprint("auto", len(s.stored))
	}
	if _, has := s.stored[key]; has {
		return refused(409, "version_conflict_engine_exception", "document already exists")
	}
	s.stored[key] = document
	return `{"status":201}`
}

func refused(status int, kind, reason string) string {
	return fmt.Sprintf(`{"status":%d,"error":{"type":%q,"reason":%q}}`, status, kind, reason)
}

func (s *server) documents() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Values(s.stored))
}

type opened struct {
	*sink
	t    testing.TB
	dead *componenttest.DeadLetters
}

func (s *server) open(t testing.TB, lines ...string) opened {
	return open(t, append(lines, "hostNames = "+s.URL)...)
}

func open(t testing.TB, lines ...string) opened {
	t.Helper()
	k := componenttest.New(t, Spec(), lines...).(*sink)
	env, dead := componenttest.Env(t)
	unlogged := func(*event.Batch) (component.Origin, bool) { return component.Origin{}, false }
	if err := k.Open(component.SinkEnv{Env: env, Origin: unlogged}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { k.Close() })
	return opened{k, t, dead}
}

// try writes and commits as the agent does.
func (k opened) try(batches ...*event.Batch) (err error) {
	for _, b := range batches {
		if err == nil {
			err = k.Write(k.t.Context(), b)
		}
	}
	if err == nil {
		err = new(componenttest.Notebook).Commit(k.t.Context(), k.sink, component.Cut{})
	}
	if err != nil {
		k.Reset()
	}
	return err
}

func (k opened) deliver(batches ...*event.Batch) {
	k.t.Helper()
	if err := k.try(batches...); err != nil {
		k.t.Fatal(err)
	}
}

// arrival is 2024-03-05T15:04:05.006Z.
const arrival = 1709651045006

func bodies(texts ...string) *event.Batch {
	b := event.New(0)
	b.Arrival = arrival
	for _, text := range texts {
		b.Add([]byte(text))
	}
	return b
}

func numbered(count int) *event.Batch {
	b := bodies()
	for i := range count {
		b.Add(fmt.Appendf(nil, "第 %04d 行", i))
	}
	return b
}
