//go:build interop && linux

// Package web tests the web source against a real Chromium.
package web

import (
	"bytes"
	"fmt"
	"io"
	"net"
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

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

type site struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

// serve answers with each page, in which $BODY stands for the request's body.
func serve(t *testing.T, pages map[string]string) *site {
	s := new(site)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		page, found := pages[r.URL.Path]
		w.Header().Set("Content-Type", "text/html")
		if strings.HasSuffix(r.URL.Path, ".js") {
			w.Header().Set("Content-Type", "text/javascript")
		}
		if to, redirects := strings.CutPrefix(page, "-> "); redirects {
			http.Redirect(w, r, to, http.StatusFound)
		} else if body, _ := io.ReadAll(r.Body); found {
			fmt.Fprint(w, strings.ReplaceAll(page, "$BODY", string(body)))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) asked(path string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return r.URL.Path != path })
}

// newHome returns a home with agent.conf, and the folder that the browser's profile will be in.
func newHome(t *testing.T, urls string, keys ...string) (home *harness.Home, temp string) {
	rig.Must(rig.Debian("chromium", "chromium"))(t)
	// The path of Chromium's socket must be short.
	temp = rig.Must(os.MkdirTemp("", "w"))(t)
	t.Cleanup(func() { os.RemoveAll(temp) })
	home = harness.NewHome(t)
	home.Env = append(home.Env, "TMPDIR="+temp)
	home.Mkdir("out")
	keys = append(keys, "type = web", "channels = c", "urls = "+urls, "items = li", "fields.t = .", "render = true", "requestDelay = 0")
	home.Write("agent.conf", "a.sources = r\na.channels = c\na.sinks = k\na.channels.c.type = memory\n"+
		"a.sinks.k.type = file_roll\na.sinks.k.channel = c\na.sinks.k.sink.directory = out\na.sources.r."+strings.Join(keys, "\na.sources.r."))
	return home, temp
}

// browsers counts the processes whose command line names temp.
func browsers(temp string) (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(temp)) {
			count++
		}
	}
	return count
}

func expectNothingLeft(t *testing.T, temp string) {
	t.Helper()
	harness.Eventually(t, "the browser's end", func() bool { return browsers(temp) == 0 })
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

const add = `<script>function add(text) { document.body.appendChild(document.createElement("li")).textContent = text }</script>`

func TestRendersPagesThatScriptsFill(t *testing.T) {
	t.Parallel()
	cdn := serve(t, map[string]string{"/lib.js": "const greeting = '\xc4\xe3\xba\xc3'"})
	s := serve(t, map[string]string{
		"/": "-> /list",
		"/list": `<meta charset=gbk><meta name=referrer content=unsafe-url><link rel=stylesheet href=a.css><body><img src=a.png>` + add +
			`<script src=` + cdn.URL + `/lib.js></script><script>
			alert("welcome")
			fetch("/echo", {method: "POST", body: greeting}).then(r => r.text()).then(text => {
				add(text)
				document.body.insertAdjacentHTML("beforeend", "<a href=late></a>")
			})</script>`,
		"/echo":  "$BODY, 世界",
		"/late":  `<script>location = "/later"</script>`,
		"/later": `<body>` + add + `<script>setTimeout(add, 1300, "late")</script>`,
	})
	home, temp := newHome(t, s.URL, "next = a", "hosts = "+cdn.URL, "requestHeaders.X-Key = s3cret", "renderWait = 60000")
	home.Once("-f", "agent.conf")
	harness.SameLines(t, harness.Lines(t, home.Path("out")), []string{`{"t":"你好, 世界"}`, `{"t":"late"}`})
	if header := cdn.asked("/lib.js")[0].Header; header.Get("X-Key") != "" || header.Get("Referer") != s.URL+"/" || header.Get("User-Agent") != "millrace" {
		t.Errorf("another host got %v", header)
	}
	if s.asked("/echo")[0].Header.Get("X-Key") != "s3cret" || len(s.asked("/list")) != 1 || len(s.asked("/a.png"))+len(s.asked("/a.css")) > 0 {
		t.Error("the site got the wrong requests")
	}
	expectNothingLeft(t, temp)
}

// listenAsForeignHost counts connections and datagrams.
func listenAsForeignHost(t *testing.T) (address string, contacts *atomic.Int64) {
	address, contacts = fmt.Sprint("127.0.0.1:", harness.FreePort(t)), new(atomic.Int64)
	tcp, udp := rig.Must(net.Listen("tcp", address))(t), rig.Must(net.ListenPacket("udp", address))(t)
	t.Cleanup(func() { tcp.Close(); udp.Close() })
	go func() {
		for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
			contacts.Add(1)
			conn.Close()
		}
	}()
	go func() {
		for buffer := make([]byte, 2048); ; contacts.Add(1) {
			if _, _, err := udp.ReadFrom(buffer); err != nil {
				return
			}
		}
	}()
	return address, contacts
}

func TestLimitsHoldForWhatTheBrowserRequests(t *testing.T) {
	t.Parallel()
	foreign, contacts := listenAsForeignHost(t)
	s := serve(t, map[string]string{
		"/robots.txt": "User-agent: *\nDisallow: /private",
		"/private":    "private", "/small": "small", "/many": "many",
		"/large":     strings.Repeat("x", 10_001),
		"/hop":       "-> http://" + foreign,
		"/worker.js": `Promise.allSettled([fetch("http://` + foreign + `"), fetch("/private"), fetch("/small")]).then(all => postMessage(all.map(a => a.status).join()))`,
		"/": strings.ReplaceAll(`<link rel=preconnect href=http://FOREIGN><body><iframe src=http://FOREIGN></iframe>`+add+`
			<script src=http://FOREIGN/a.js></script><script>
			(async () => {
				const found = []
				for (const url of ["/small", "/private", "/large", "/hop", "http://FOREIGN/"])
					found.push(await fetch(url, {mode: "no-cors"}).then(() => "got", () => "refused"))
				found.push(await new Promise(done => new Worker("/worker.js").onmessage = e => done(e.data)))
				await new Promise(done => new WebSocket("ws://FOREIGN").onclose = done)
				const peer = new RTCPeerConnection({iceServers: [{urls: "stun:FOREIGN"}, {urls: "turn:FOREIGN?transport=tcp", username: "a", credential: "b"}]})
				peer.createDataChannel("a")
				await peer.setLocalDescription()
				navigator.sendBeacon("http://FOREIGN/")
				open("http://FOREIGN/")
				await Promise.allSettled(Array.from({length: 30}, (_, i) => fetch("/many?" + i)))
				add(found.join(" "))
				location = "http://FOREIGN/"
			})()</script>`, "FOREIGN", foreign),
	})
	home, _ := newHome(t, s.URL, "maxPageBytes = 10000", "maxRenderRequests = 15", "fields.missing = b", "renderWait = 60000")
	output := home.Once("-f", "agent.conf")
	harness.SameLines(t, harness.Lines(t, home.Path("out")), []string{`{"missing":null,"t":"got refused refused refused refused rejected,rejected,fulfilled"}`})
	if many := len(s.asked("/many")); contacts.Load() > 0 || len(s.asked("/private")) > 0 || many != 10 {
		t.Errorf("%d contacts with the foreign host, %d forbidden requests, %d of many", contacts.Load(), len(s.asked("/private")), many)
	}
	if !strings.Contains(output, "add "+foreign+" to hosts") {
		t.Error(output)
	}
}

func TestAPageThatGrowsTooLargeCostsOnlyItself(t *testing.T) {
	t.Parallel()
	s := serve(t, map[string]string{"/grow": `<body><script>document.body.append("x".repeat(20000))</script>`, "/good": `<li>good`})
	home, _ := newHome(t, s.URL+"/grow "+s.URL+"/good", "maxPageBytes = 10000", "renderWait = 60000")
	if output, status := home.Run("agent", "--once", "-f", "agent.conf"); status == 0 || !strings.Contains(output, "bytes when rendered") {
		t.Error(status, output)
	}
	harness.SameLines(t, harness.Lines(t, home.Path("out")), []string{`{"t":"good"}`})
}

func TestAScriptThatNeverEndsIsGivenUp(t *testing.T) {
	t.Parallel()
	home, temp := newHome(t, serve(t, map[string]string{"/": `<body><script>for (;;);</script>`}).URL, "renderWait = 1000")
	if output, status := home.Run("agent", "--once", "-f", "agent.conf"); status == 0 || !strings.Contains(output, "keep the browser busy") {
		t.Error(status, output)
	}
	expectNothingLeft(t, temp)
}

func TestTheBrowserEndsWithTheAgent(t *testing.T) {
	t.Parallel()
	s := serve(t, map[string]string{"/": `<script>fetch("/running")</script>`})
	home, temp := newHome(t, s.URL, fmt.Sprint("renderWait = ", time.Hour.Milliseconds()))
	start := func(count int) *harness.Process {
		agent := home.Start("-f", "agent.conf")
		harness.Eventually(t, "the page's script", func() bool { return len(s.asked("/running")) == count && browsers(temp) > 0 })
		return agent
	}
	start(1).Kill()
	harness.Eventually(t, "the browser's end", func() bool { return browsers(temp) == 0 })
	start(2).Stop()
	expectNothingLeft(t, temp)
}
