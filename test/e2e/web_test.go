package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

func TestWebExample(t *testing.T) {
	t.Parallel()
	home, dir := harness.NewHome(t), filepath.Join(harness.Root(), "examples", "web")
	site := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "site"))))
	defer site.Close()
	conf := home.Write("agent.conf", strings.ReplaceAll(harness.Files(t, dir)["agent.conf"], "http://127.0.0.1:8000", site.URL)+"a1.sources.notices.requestDelay = 0\n")
	want := []string{
		`{"title":"图书馆延长开放时间","link":"` + site.URL + `/notices/3","date":"2026-03-05","tags":["library","hours"]}`,
		`{"title":"Bus 12 takes a new route","link":"https://transport.example.com/routes/12","date":"2026-03-04","tags":["transport"]}`,
		`{"title":"The pool reopens","link":"` + site.URL + `/notices/1","date":"2026-03-01","tags":[]}`,
	}
	page := filepath.Join(dir, "site", "index.html")
	output, _ := home.Run("test", "-f", conf, page)
	expectIn(t, output, want[0], "event 2", "the next page is "+site.URL+"/older.html", "2 passed")
	output, _ = home.Run("test", "-f", conf, "--limit", "1", "--url", "https://example.com/a/", page)
	expectIn(t, output, "https://example.com/a/notices/3", "1 passed", "raise --limit")
	output, _ = home.Run("test", "-f", conf, home.Write("other.html", "<p class=row>a<p class=row>b"))
	expectIn(t, output, "items (li.notice) matches nothing", "p.row (2)", "0 passed")
	output, _ = home.Run("check", "--connect", "-f", conf)
	expectIn(t, output, "can find items at "+site.URL)

	for range 2 {
		home.Once("-f", conf)
		harness.SameLines(t, harness.Lines(t, home.Path("out")), want)
	}
}

const webConfig = `
a.sources = r
a.channels = c
a.sinks = k
a.sources.r.type = web
a.sources.r.channels = c
a.sources.r.urls = %s
a.sources.r.items = li
a.sources.r.fields.n = .
a.sources.r.next = a
a.sources.r.requestDelay = 2
a.channels.c.type = %s
a.sinks.k.type = file_roll
a.sinks.k.channel = c
a.sinks.k.sink.directory = out
`

// Pages that the agent is known to be past are emptied, so their items can only come from its state.
func TestWebKillLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const pages, perPage = 120, 50
	for _, channel := range []string{"memory", "file"} {
		t.Run(channel, func(t *testing.T) {
			t.Parallel()
			var reached atomic.Int64
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				page, _ := strconv.ParseInt(r.URL.Path[1:], 10, 64)
				if page > reached.Load() {
					reached.Store(page)
				}
				w.Header().Set("Content-Type", "text/html; charset=gbk")
				for i := 0; i < perPage && page == reached.Load(); i++ {
					fmt.Fprintf(w, "<li>\xd6\xd0 %d %d</li>", page, i)
				}
				if page < pages-1 {
					fmt.Fprintf(w, "<a href=%d></a>", page+1)
				}
			}))
			defer site.Close()
			home := harness.NewHome(t)
			home.Mkdir("out")
			conf := home.Write("agent.conf", fmt.Sprintf(webConfig, site.URL+"/0", channel)+"a.sources.r.obeyRobots = false\n")
			random := rand.New(rand.NewPCG(1, 2))
			for range 6 {
				goal := min(reached.Load()+1+random.Int64N(15), pages-1)
				agent := home.Launch("-f", conf)
				harness.Eventually(t, "more pages", func() bool { return reached.Load() >= goal })
				agent.Kill()
			}
			home.Once("-f", conf)
			var want []string
			for i := range pages * perPage {
				want = append(want, fmt.Sprintf(`{"n":"中 %d %d"}`, i/perPage, i%perPage))
			}
			harness.SameLines(t, harness.Lines(t, home.Path("out")), want)
		})
	}
}

func TestWebOutlastsASiteThatIsDown(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "<li>back")
	}))
	defer site.Close()
	home := harness.NewHome(t)
	home.Mkdir("out")
	conf := home.Write("agent.conf", fmt.Sprintf(webConfig, site.URL+"/?k=s3cret", "memory")+"a.sources.r.requestHeaders.X-Key = s3cret\n")
	once, status := home.Run("agent", "--once", "-f", conf)
	agent := home.Start("-f", conf)
	agent.WaitFor("until robots.txt can be read")
	up.Store(true)
	harness.SameLines(t, harness.WaitForLines(t, home.Path("out"), 1), []string{`{"n":"back"}`})
	agent.Stop()
	if status == 0 || strings.Contains(once+agent.Output(), "s3cret") {
		t.Error(status, once, agent.Output())
	}
}
