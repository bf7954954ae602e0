package elasticsearch

import (
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/test/harness"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestEachDocumentsResultIsJudged(t *testing.T) {
	for _, c := range []struct {
		status        int
		kind, reason  string
		errorContains string // empty for a dead letter
	}{
		{400, "mapper_parsing_exception", "failed to parse field [n]. Preview of field's value: 'private'", ""},
		{400, "document_parsing_exception", "object mapping", ""},
		{400, "illegal_argument_exception", "Limit of total fields [1000] has been exceeded", ""},
		{400, "invalid_index_name_exception", "must be lowercase", ""},
		{500, "fail_processor_exception", "no", ""},
		{400, "index_closed_exception", "closed", "closed"},
		{400, "validation_exception", "this cluster currently has [1000]/[1000] maximum shards open", "shards open"},
		{400, "illegal_argument_exception", "no write index is defined for alias [a]", "no write index"},
		{400, "illegal_argument_exception", "pipeline with id [p] does not exist", "pipeline"},
		{400, "illegal_argument_exception", "Document ID is not supported in create/index operation request", "documentId = none"},
		{403, "security_exception", "unauthorized", "grant the user"},
		{403, "cluster_block_exception", "read-only", "read-only"},
		{404, "index_not_found_exception", "no such index", "create the index"},
		{429, "es_rejected_execution_exception", "queue is full", "429"},
		{503, "unavailable_shards_exception", "primary shard is not active", "503"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			s.judge = func(document string) string {
				if strings.Contains(document, "bad") {
					return refused(c.status, c.kind, c.reason)
				}
				return ""
			}
			k := s.open(t)
			err, dead := k.try(bodies("one", "bad", "two")), k.dead.All()
			if c.errorContains != "" {
				if wantError(t, err, c.errorContains); len(dead) > 0 {
					t.Errorf("a passing error made dead letters: %v", dead)
				}
			} else if err != nil || len(dead) != 1 || dead[0].Body != "bad" || strings.Contains(dead[0].Reason.Error(), "private") {
				t.Errorf("got %v and dead letters %v", err, dead)
			}
			if got := s.documents(); len(got) != 2 {
				t.Errorf("stored %q", got)
			}
		})
	}
}

func TestFailuresNeitherLoseNorRepeat(t *testing.T) {
	s, random := newServer(t), rand.New(rand.NewPCG(1, 2))
	var calls atomic.Int32
	s.before = func(w http.ResponseWriter, r *http.Request) bool {
		if n := calls.Add(1); n > 40 || n%7 != 0 {
			return false
		}
		s.ServeHTTP(httptest.NewRecorder(), r) // stored, but the answer is lost
		w.WriteHeader(http.StatusBadGateway)
		return true
	}
	s.judge = func(document string) string {
		switch {
		case strings.Contains(document, "00 行"):
			return refused(400, "mapper_parsing_exception", "no")
		case random.IntN(200) == 0:
			return refused(429, "es_rejected_execution_exception", "busy")
		}
		return ""
	}
	k, b, failures := s.open(t, "batchSize = 50"), numbered(1000), 0
	for k.try(b) != nil {
		failures++
	}
	got := s.documents()
	if len(got) != 990 || len(slices.Compact(got)) != 990 || len(k.dead.All()) != 10 || failures == 0 {
		t.Errorf("%d documents and %d dead letters after %d failures", len(got), len(k.dead.All()), failures)
	}
}

func TestABusyServerIsOfferedOnlyWhatItLacks(t *testing.T) {
	s, judged := newServer(t), 0
	s.judge = func(string) string {
		if judged++; judged <= 10 && judged%2 == 0 {
			return refused(429, "es_rejected_execution_exception", "busy")
		}
		return ""
	}
	s.open(t, "documentId = none").deliver(numbered(10))
	if got := s.documents(); len(slices.Compact(got)) != 10 || !slices.Equal(s.counts, []int{10, 5}) {
		t.Errorf("requests of %v stored %q", s.counts, got)
	}
}

func TestLargeRequestsAreSplit(t *testing.T) {
	s := newServer(t)
	var refusals atomic.Int32
	s.before = func(w http.ResponseWriter, r *http.Request) bool {
		if r.ContentLength <= 20000 {
			return false
		}
		refusals.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		return true
	}
	k := s.open(t)
	k.deliver(numbered(500), bodies(strings.Repeat("x", 30000)), numbered(500))
	if dead := k.dead.All(); len(s.documents()) != 1000 || len(dead) != 1 || !strings.Contains(dead[0].Reason.Error(), "max_content_length") {
		t.Fatalf("%d documents, %d dead letters", len(s.documents()), len(dead))
	}
	refusals.Store(0)
	if k.deliver(numbered(1000)); refusals.Load() > 0 || len(s.documents()) != 2000 {
		t.Errorf("the limit was not learnt: %d refusals, %d documents", refusals.Load(), len(s.documents()))
	}
}

func TestABodyGrowsInOneStep(t *testing.T) {
	r, steps := new(request), 0
	for line := make([]byte, 300); len(r.body) < 2<<20; {
		before := cap(r.body)
		r.reserve(2 << 20)
		if r.body = append(r.body, line...); cap(r.body) != before && cap(r.body) > 64<<10 {
			steps++
		}
	}
	if steps != 1 {
		t.Errorf("a large body was copied %d times", steps)
	}
}

func TestRequestsOverlapAndDeadLettersWaitForTheirCommit(t *testing.T) {
	s := newServer(t)
	var arrived sync.WaitGroup
	arrived.Add(3)
	s.before = func(http.ResponseWriter, *http.Request) bool {
		arrived.Done()
		arrived.Wait()
		return false
	}
	k := s.open(t, "batchSize = 2", "maxInFlight = 3")
	if err := k.Write(t.Context(), numbered(6)); err != nil {
		t.Fatal(err)
	}
	commit, _ := k.Prepare(t.Context(), component.Cut{})
	if err := k.Write(t.Context(), bodies("\xff")); err != nil {
		t.Fatal(err)
	}
	if _, err := commit.Sync(t.Context()); err != nil || len(s.documents()) != 6 || len(k.dead.All()) != 0 {
		t.Errorf("got %v, %d documents, dead letters %v", err, len(s.documents()), k.dead.All())
	}
	if k.deliver(); len(k.dead.All()) != 1 {
		t.Errorf("dead letters: %v", k.dead.All())
	}
}

func TestHostsFailOverAndComeBack(t *testing.T) {
	flaky, steady := newServer(t), newServer(t)
	var down atomic.Bool
	var wasted atomic.Int32
	flaky.before = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case down.Load() && r.Method == http.MethodPost:
			wasted.Add(1)
			fallthrough
		case down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `{"version":{"number":"8.1.0"}}`)
		default:
			return false
		}
		return true
	}
	down.Store(true)
	k := open(t, "hostNames = "+flaky.URL+", "+steady.URL, "batchSize = 1", "maxInFlight = 1")
	if k.deliver(numbered(10)); len(steady.documents()) != 10 || wasted.Load() != 1 {
		t.Fatalf("%d documents after %d calls to the failing host", len(steady.documents()), wasted.Load())
	}
	down.Store(false)
	k.cluster.hosts[0].failedAt.Store(new(time.Now().Add(-restTime)))
	harness.Eventually(t, "the host to be used again", func() bool {
		k.deliver(numbered(2))
		return len(flaky.documents()) > 0
	})
}

func TestAnAnswerMustAccountForEveryDocument(t *testing.T) {
	for _, answer := range []string{"", "<html>Welcome</html>", `{"errors":false}`, `{"errors":false,"items":[{"create":{"status":201}}]}`,
		`{"errors":false,"items":[{"create":{"status":201}},{}]}`, `{"errors":false,"items":[{"create":{"status":201}},{"create":{"status":201}`} {
		s := newServer(t)
		s.before = func(w http.ResponseWriter, _ *http.Request) bool { fmt.Fprint(w, answer); return true }
		wantError(t, s.open(t).try(numbered(2)), "not that of Elasticsearch")
	}
}

func FuzzReadAnswer(f *testing.F) {
	f.Add(`{"errors":false,"items":[{"create":{"status":201}}]}`, 1)
	f.Add(`{"errors":true,"items":[{"create":`+refused(400, "a", "b")+`},{"create":{"status":409}}]}`, 2)
	f.Fuzz(func(t *testing.T, answer string, count int) {
		refusals, _ := readAnswer([]byte(answer), count, true)
		for _, r := range refusals {
			if r.document < 0 || r.document >= count {
				t.Fatalf("document %d of %d", r.document, count)
			}
		}
	})
}

func TestWhatARequestCarries(t *testing.T) {
	s := newServer(t)
	for _, c := range []struct {
		lines []string
		want  string
	}{
		{[]string{"hostNames = " + s.URL, "username = u", "password = p#:密"}, "/_bulk Basic dTpwIzrlr4Y= "},
		{[]string{"hostNames = http://u:p@" + s.Listener.Addr().String() + "/es/"}, "/es/_bulk Basic dTpw "},
		{[]string{"hostNames = " + s.URL, "apiKey = id:key", "compression = gzip"}, "/_bulk ApiKey aWQ6a2V5 "},
		{[]string{"hostNames = " + s.URL, "apiKey = aWQ6a2V5", "pipeline = a&b"}, "/_bulk ApiKey aWQ6a2V5 a&b"},
	} {
		open(t, c.lines...).deliver(numbered(1))
		if got := s.last.URL.Path + " " + s.last.Header.Get("Authorization") + " " + s.last.URL.Query().Get("pipeline"); got != c.want {
			t.Errorf("%q: got %q, want %q", c.lines, got, c.want)
		}
	}
}

func TestTLS(t *testing.T) {
	s := &server{stored: map[[2]string]string{}}
	s.Server = httptest.NewTLSServer(s)
	defer s.Close()
	wantError(t, s.open(t).try(numbered(1)), "not trusted")
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if s.open(t, "truststore = "+path).deliver(numbered(1)); len(s.documents()) != 1 {
		t.Errorf("stored %q", s.documents())
	}
}

func TestProbe(t *testing.T) {
	for _, c := range []struct {
		status       int
		answer, want string
	}{
		{200, `{"version":{"number":"10.0.0"}}`, "<nil>"},
		{200, `{"version":{"distribution":"opensearch","number":"2.19.0"}}`, "<nil>"},
		{403, `{"error":{"type":"security_exception"}}`, "<nil>"},
		{200, `{"version":{"number":"6.8.0"}}`, "needs 7 or later"},
		{200, `hello`, "not that of Elasticsearch"},
		{401, ``, "check username and password"},
	} {
		s := newServer(t)
		s.before = func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.answer)
			return true
		}
		probes := componenttest.New(t, Spec(), "hostNames = "+s.URL).(component.Prober).Probe(t.Context())
		if got := fmt.Sprint(probes[0].Err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.answer, got, c.want)
		}
	}
}

func TestHostNames(t *testing.T) {
	for settings, want := range map[string]string{
		"a, b:9301 ,[::1]:9300,c:19300":   "http://a:9200 http://b:9201 http://[::1]:9200 http://c:19300",
		"a:9200,a:9300 # both":            "http://a:9200",
		"http://a:9300,HTTPS://u:p@b/es/": "http://a:9300 https://b/es",
		"a,b:9300\nclient = REST":         "http://a http://b:9300",
	} {
		var got []string
		for _, h := range componenttest.New(t, Spec(), strings.Split("hostNames = "+settings, "\n")...).(*sink).cluster.hosts {
			got = append(got, h.url.String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", settings, got, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for line, want := range map[string]string{
		"hostNames = es:9300":                   "warning: hostNames: es:9300 is a transport port",
		"hostNames = a b":                       "error: hostNames: entry 1 is not a host",
		"hostNames = a,ftp://b":                 "error: hostNames: entry 2 is not a host",
		"hostNames = ,":                         "error: hostNames: names no host",
		"hostNames = a:99999":                   "error: hostNames",
		"indexName = Logs":                      "error: indexName: has capital letters",
		"indexName = a/%{B}":                    "error: indexName: the index's name",
		"indexName = _a":                        "starts with '_'",
		"password = p":                          "error: username: is missing",
		"ttl = 5d":                              "warning: ttl: nothing will expire",
		"serializer = com.example.Mine":         "Java classes cannot be loaded",
		"indexNameBuilder.dateFormat = yyyy.MM": "warning: indexNameBuilder.dateFormat: is applied",
		"indexNameBuilder.dateFormat = yyyy/MM": "error: indexNameBuilder.dateFormat",
		"indexNameBuilder.dateFormat = MMM":     "error: indexNameBuilder.dateFormat",
	} {
		if got := componenttest.Problems(Spec(), line); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
