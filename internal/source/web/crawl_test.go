package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
)

// site serves pages with ETags, and keeps the requests.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	pages    map[string]http.HandlerFunc
	requests []*http.Request
	times    []time.Time
	whole    int
}

func newSite(t *testing.T, pathsAndPages ...string) *site {
	s := &site{pages: map[string]http.HandlerFunc{}}
	for pair := range slices.Chunk(pathsAndPages, 2) {
		s.set(pair[0], pair[1])
	}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests, s.times = append(s.requests, r), append(s.times, time.Now())
	if page := s.pages[r.URL.RequestURI()]; page != nil {
		page(w, r)
	} else {
		http.NotFound(w, r)
	}
}

func (s *site) handle(path string, page http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = page
}

func (s *site) set(path, page string) {
	s.handle(path, func(w http.ResponseWriter, r *http.Request) {
		etag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(page)))
		if w.Header().Set("Etag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		s.whole++
		_, _ = io.WriteString(w, page)
	})
}

func (s *site) redirect(path, to string) {
	s.handle(path, http.RedirectHandler(to, http.StatusFound).ServeHTTP)
}

func (s *site) fail(path string, status int, retryAfter string) {
	s.handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
	})
}

func (s *site) expect(t *testing.T, want string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var paths []string
	for _, r := range s.requests {
		paths = append(paths, r.URL.RequestURI())
	}
	if got := strings.Join(paths, " "); got != want {
		t.Errorf("the site was asked for %q, want %q", got, want)
	}
}

// crawler runs sources that take each paragraph for an item.
type crawler struct {
	*componenttest.StreamAgent
	t    *testing.T
	keys []string
	log  bytes.Buffer
	had  int
}

func newCrawler(t *testing.T, urls string, keys ...string) *crawler {
	c := &crawler{StreamAgent: componenttest.NewStreamAgent(t), t: t}
	c.keys = append([]string{"urls = " + urls, "items = p", "fields.t = .", "requestDelay = 0"}, keys...)
	c.Env.Log = slog.New(slog.NewTextHandler(&c.log, nil))
	return c
}

func (c *crawler) source() component.Source { return componenttest.New(c.t, Spec(), c.keys...) }

// once crawls as a new process would, and checks the new items and the error.
func (c *crawler) once(want, wantErr string) {
	c.t.Helper()
	err := c.RunOnce(c.source())
	if fmt.Fprintln(&c.log, err); (err == nil) != (wantErr == "") || err != nil && !strings.Contains(err.Error(), wantErr) {
		c.t.Errorf("got error %v, want %q", err, wantErr)
	}
	bodies := componenttest.Bodies(c.Events())
	got := strings.NewReplacer(`{"t":"`, "", `"}`, "").Replace(strings.Join(bodies[c.had:], " "))
	if c.had = len(bodies); got != want {
		c.t.Errorf("got items %q, want %q", got, want)
	}
}

func (c *crawler) logged(text string) {
	c.t.Helper()
	if !strings.Contains(c.log.String(), text) {
		c.t.Errorf("the log lacks %q:\n%s", text, &c.log)
	}
}

func TestSendsOnlyWhatIsNewAndAsksOnlyForWhatChanged(t *testing.T) {
	s := newSite(t, "/", "<p>a<p>b<p>a</p><a href=2>", "/2", "<p>b<p>c</p><a href=/#top>")
	c := newCrawler(t, s.URL+"/", "next = a")
	c.once("a b c", "")
	if headers := c.Events()[2].Headers; headers["url"] != s.URL+"/2" || len(headers["timestamp"]) != 13 {
		t.Error(headers)
	}
	s.set("/2", "<p>d<p>c")
	c.once("d", "")
	c.once("", "")
	s.expect(t, strings.TrimSpace(strings.Repeat("/robots.txt / /2 ", 3)))
	if s.whole != 3 || c.StreamCount() != 2 {
		t.Errorf("%d whole answers, %d streams", s.whole, c.StreamCount())
	}
	c.keys = append(c.keys, "fields.u = b")
	if err := c.RunOnce(c.source()); err != nil || s.whole != 5 {
		t.Errorf("other selectors did not see the pages afresh: %v", err)
	}
}

func TestLastModified(t *testing.T) {
	s := newSite(t)
	s.handle("/", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "a.html", time.Unix(1e9, 0), strings.NewReader("<p>a"))
	})
	c := newCrawler(t, s.URL)
	c.once("a", "")
	c.once("", "")
	c.logged("unchanged=1")
}

func TestItemsThatWereNotSafeComeFromTheStateThoughThePageHasChanged(t *testing.T) {
	s := newSite(t, "/", "<p>a<p>b")
	c := newCrawler(t, s.URL)
	c.Hold(true)
	c.once("a b", "")
	s.set("/", "<p>b<p>c")

	next, again := c.source().(*source), new(componenttest.Collector)
	if err := c.Open(next); err != nil {
		t.Fatal(err)
	}
	next.outbox.out = again
	next.outbox.send()
	componenttest.SameEvents(t, again.Events(), c.Events())

	c.Hold(false)
	c.once("c", "")
}

func TestMemoryIsBoundedAndKeepsWhatStaysOnTheSite(t *testing.T) {
	s := newSite(t, "/", "<p>pinned</p><a href=2>", "/2", "<p>first")
	c := newCrawler(t, s.URL, "next = a", "remember = 4")
	c.once("pinned first", "")
	for i := range 20 {
		s.set("/2", fmt.Sprint("<p>", i))
		c.once(fmt.Sprint(i), "")
	}
	if c.StreamCount() > 3 {
		t.Errorf("%d streams", c.StreamCount())
	}
	s.set("/", "<p>pinned<p>first<p>18")
	c.once("first", "")
}

func TestWaysToTurnPages(t *testing.T) {
	s := newSite(t, "/e?n=0", "<p>a", "/e?n=1", "<p>b", "/e?n=2", "none", "/r", "<p>c", "/r?n=2", "<p>d", "/r?n=3", "<p>d", "/g", "<p>e")
	c := newCrawler(t, s.URL+"/e?n=0,"+s.URL+"/r, "+s.URL+"/g", "nextParameter = n")
	c.once("a b c d e", "")
	c.once("", "")
	s.expect(t, strings.TrimSpace(strings.Repeat("/robots.txt /e?n=0 /e?n=1 /e?n=2 /r /r?n=2 /r?n=3 /g /g?n=2 ", 2)))
	if strings.Contains(c.log.String(), "WARN") {
		t.Error(&c.log)
	}

	s.handle("/h", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `</r>; rel="prev", </g>; rel="next last"`)
		w.Header().Set("Content-Type", "text/html;charset=GB2312;")
		_, _ = io.WriteString(w, gbk("<meta charset=utf-8><p>中文"))
	})
	newCrawler(t, s.URL+"/h", "nextFromHeader = true").once("中文 e", "")

	c = newCrawler(t, s.URL+"/r", "nextParameter = n", "maxPages = 1")
	c.once("c", "")
	c.logged("more pages than maxPages")
}

func TestStaysOnItsHosts(t *testing.T) {
	foreign := newSite(t, "/", "<p>foreign", "/robots.txt", "")
	s := newSite(t, "/link", "<p>a</p><a href="+foreign.URL+">")
	s.redirect("/away", foreign.URL)
	s.redirect("/file", "file:///page.html")
	s.redirect("/loop", "/loop")
	c := newCrawler(t, s.URL+"/away "+s.URL+"/link", "next = a")
	c.once("a", "add "+foreign.Listener.Addr().String()+" to hosts")
	c.logged("the next page is left out")
	newCrawler(t, s.URL+"/file").once("", "not an http or https URL")
	newCrawler(t, s.URL+"/loop").once("", "more than 10 times")
	s.redirect("/robots.txt", foreign.URL+"/robots.txt")
	newCrawler(t, s.URL+"/link").once("", "until robots.txt can be read")
	foreign.expect(t, "")
}

func TestSecretsStayWithTheirHost(t *testing.T) {
	other := newSite(t, "/", "<p>b</p><a href=/gone?k=s3cret>")
	s := newSite(t)
	s.handle("/?token=s3cret", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "session=s3cret")
		_, _ = io.WriteString(w, "<p>a</p><a href=/away>")
	})
	s.redirect("/away", other.URL)
	c := newCrawler(t, strings.Replace(s.URL, "//", "//me:s3cret@", 1)+"/?token=s3cret", "next = a", "hosts = "+other.URL, "requestHeaders.X-Key = s3cret")
	c.once("a b", "404 Not Found")
	s.expect(t, "/robots.txt /?token=s3cret /away")
	other.expect(t, "/robots.txt / /gone?k=s3cret")
	own := s.requests[2]
	if _, password, _ := own.BasicAuth(); password != "s3cret" || own.Header.Get("X-Key") != "s3cret" || own.Header.Get("Cookie") != "session=s3cret" {
		t.Error(own.Header)
	}
	shown := fmt.Sprint(&c.log, c.Events(), other.requests[0].Header, other.requests[1].Header)
	if strings.Contains(shown, "s3cret") || strings.Contains(shown, "Authorization") {
		t.Error(shown)
	}
}

func TestRobots(t *testing.T) {
	s := newSite(t, "/robots.txt", "User-agent: *\nDisallow: /private\nCrawl-delay: 0.1", "/", "<p>a</p><a href=/hop>", "/private", "<p>b")
	s.redirect("/hop", "/private")
	c := newCrawler(t, s.URL+"/ "+s.URL+"/private", "next = a")
	c.once("a", `forbids it with "Disallow: /private"`)
	s.expect(t, "/robots.txt / /hop")
	if pause := s.times[2].Sub(s.times[0]); pause < 200*time.Millisecond {
		t.Errorf("three requests in %v", pause)
	}
	newCrawler(t, s.URL+"/private", "obeyRobots = false").once("b", "")
	s.fail("/robots.txt", http.StatusInternalServerError, "")
	newCrawler(t, s.URL).once("", "until robots.txt can be read")
	s.fail("/robots.txt", http.StatusForbidden, "")
	newCrawler(t, s.URL).once("a", "")
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/other", "<p>b")
	s.handle("/", func(w http.ResponseWriter, _ *http.Request) {
		if len(s.requests) == 2 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = io.WriteString(w, "<p>a")
	})
	newCrawler(t, s.URL).once("a", "")
	if pause := s.times[2].Sub(s.times[1]); pause < time.Second {
		t.Errorf("asked again after %v", pause)
	}
	s.fail("/", http.StatusServiceUnavailable, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
	newCrawler(t, s.URL+" "+s.URL+"/other").once("", "for no requests before")
	s.expect(t, "/robots.txt / / /robots.txt /")
}

func TestSizeIsCappedAfterDecompression(t *testing.T) {
	s := newSite(t)
	s.handle("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		_, _ = io.WriteString(packer, "<p>a"+strings.Repeat(" ", 99_996))
		packer.Close()
	})
	newCrawler(t, s.URL, "maxPageBytes = 100000").once("a", "")
	newCrawler(t, s.URL, "maxPageBytes = 99999").once("", "raise maxPageBytes")
}

func TestAnAnswerThatIsCutOrSlowGivesNoItems(t *testing.T) {
	s := newSite(t)
	s.handle("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "<p>hal")
	})
	s.handle("/slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	newCrawler(t, s.URL+"/cut").once("", "unexpected EOF")
	newCrawler(t, s.URL+"/slow", "requestTimeout = 100").once("", "raise requestTimeout")
}

func TestAFailedCrawlGoesOnAtItsPage(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/", "<p>a</p><a href=2>")
	s.fail("/2", http.StatusBadGateway, "")
	c := newCrawler(t, s.URL, "next = a")
	c.Once = true
	running := c.source()
	if err := c.Open(running); err != nil {
		t.Fatal(err)
	}
	if err := running.Run(t.Context()); err == nil {
		t.Fatal("no error")
	}
	s.set("/2", "<p>b")
	if err := running.Run(t.Context()); err != nil || len(c.Events()) != 2 || s.times[3].Sub(s.times[2]) < firstPause {
		t.Error(err, c.Events(), s.times)
	}
	s.expect(t, "/robots.txt / /2 /2")
}

func TestFailsUntilThePageThatFailedIsRead(t *testing.T) {
	s := newSite(t, "/", "<p>a</p><a href=2>", "/other", "<p>b")
	c := newCrawler(t, s.URL+" "+s.URL+"/other", "next = a")
	c.Once = true
	running, reports := c.source().(*source), 0
	if err := c.Open(running); err != nil {
		t.Fatal(err)
	}
	running.OnSuccess(func() { reports++ })
	crawl := func() error {
		running.resume, reports = time.Time{}, 0
		return running.Run(t.Context())
	}
	for range 2 {
		if err := crawl(); err == nil || reports > 0 {
			t.Fatalf("%d reports of success with the error %v", reports, err)
		}
	}
	s.set("/2", "<p>c")
	if err := crawl(); err != nil || reports == 0 {
		t.Errorf("%d reports of success with the error %v", reports, err)
	}
}

func TestWarnsOfAnIdThatDifferentItemsShare(t *testing.T) {
	s := newSite(t, "/", "<p id=1>a<p id=1>a", "/2", "<p id=2>a<p id=2>b")
	for path, want := range map[string]bool{"/": false, "/2": true} {
		c := newCrawler(t, s.URL+path, "fields.n = @id", "id = n")
		if err := c.RunOnce(c.source()); err != nil || strings.Contains(c.log.String(), "add a field to id") != want {
			t.Error(path, err, &c.log)
		}
	}
}

func TestATokenInThePathIsNotShown(t *testing.T) {
	const token = "9f86d081884c7d659a2feaa0"
	s := newSite(t, "/"+token+"/1", "<p>a</p><a href=2>")
	c := newCrawler(t, s.URL+"/"+token+"/1", "next = a")
	c.once("a", "/(hidden)/2: the answer is 404")
	if shown := fmt.Sprint(&c.log, c.Events()); strings.Contains(shown, token) {
		t.Error(shown)
	}
}

func TestCrawlsAgainOnSchedule(t *testing.T) {
	t.Parallel()
	s := newSite(t, "/", "<p>a")
	c := newCrawler(t, s.URL, "interval = 1")
	c.Start(c.source())
	c.Await(t, 1)
	s.set("/", "<p>b<p>a")
	if got := c.Await(t, 2); got[1].Body != `{"t":"b"}` {
		t.Error(got)
	}

	daily := readSchedule(componenttest.Settings("dailyAt = 18:30, 6:00"))
	at := func(day, hour, minute int) time.Time { return time.Date(2026, 1, day, hour, minute, 0, 0, time.UTC) }
	for from, want := range map[time.Time]time.Time{at(1, 5, 0): at(1, 6, 0), at(1, 6, 0): at(1, 18, 30), at(31, 23, 0): at(32, 6, 0)} {
		if got := daily.after(from); !got.Equal(want) {
			t.Errorf("after %v comes %v", from, got)
		}
	}
}

func TestCertificatesAreVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(newSite(t, "/", "<p>a"))
	server.EnableHTTP2, server.Config.ErrorLog = true, slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	newCrawler(t, server.URL).once("", "is not trusted")
	newCrawler(t, server.URL, "truststore = "+roots).once("a", "")
}

func TestAMissingBrowserStopsTheStart(t *testing.T) {
	newCrawler(t, newSite(t).URL, "render = true", "browser = no-such-browser").once("", "correct the key browser")
}

func TestABrowserThatEndsIsQuoted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	program := filepath.Join(t.TempDir(), "browser")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho No usable sandbox >&2\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	newCrawler(t, newSite(t, "/", "").URL, "render = true", "browser = "+program).once("", "No usable sandbox; its sandbox needs")
}

func TestACrawlWaitsWhileTooMuchIsNotSafe(t *testing.T) {
	if testing.Short() {
		t.Skip("parses megabytes")
	}
	s := newSite(t, "/", "<p>"+strings.Repeat("a", maxOutboxBytes)+"</p><a href=2>", "/2", "<p>b")
	c := newCrawler(t, s.URL, "next = a")
	c.Hold(true)
	stop := c.Start(c.source())
	c.Await(t, 1)
	stop()
	c.had = 1
	c.Hold(false)
	s.expect(t, "/robots.txt /")
	c.once("b", "")
}

func TestProbe(t *testing.T) {
	good, empty := newSite(t, "/", "<p>a"), newSite(t, "/", "<li>a<li>b")
	probes := newCrawler(t, good.URL+" "+empty.URL).source().(component.Prober).Probe(t.Context())
	if len(probes) != 2 || probes[0].Err != nil || !strings.Contains(fmt.Sprint(probes[1].Err), "li (2)") {
		t.Error(probes)
	}
}
