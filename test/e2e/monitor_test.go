package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/test/harness"
)

func monitorTest(t *testing.T) *harness.Home {
	if testing.Short() {
		t.Skip("runs the binary")
	}
	t.Parallel()
	return harness.NewHome(t)
}

// monitorStart starts an agent that serves metrics, and returns their address.
func monitorStart(home *harness.Home, conf string, flags ...string) (*harness.Process, string) {
	agent := home.Start(append(flags, "-f", home.Write("agent.conf", conf),
		"-Dflume.monitoring.type=http", "-Dflume.monitoring.bind=127.0.0.1", "-Dflume.monitoring.port=0")...)
	agent.WaitFor("serving metrics")
	return agent, "http://" + regexp.MustCompile(`serving metrics address=(\S+)`).FindStringSubmatch(agent.Output())[1]
}

// monitorAsk takes headers as a name and a value in turn.
func monitorAsk(t *testing.T, method, url string, headers ...string) (status int, header http.Header, body string) {
	t.Helper()
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(text)
}

func monitorAwait(t *testing.T, home *harness.Home, want string, args ...string) (output string, status int) {
	t.Helper()
	defer func() {
		if !strings.Contains(output, want) {
			t.Log(output)
		}
	}()
	harness.Eventually(t, "status shows "+want, func() bool {
		output, status = home.Run(append([]string{"status"}, args...)...)
		return strings.Contains(output, want)
	})
	return output, status
}

const monitorTail = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.filegroups = g
a1.sources.r1.filegroups.g = logs/.*log
a1.sources.r1.positionFile = positions.json
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = null
a1.sinks.k1.channel = c1
`

func TestMonitorAnswersAsFlumeDoes(t *testing.T) {
	home := monitorTest(t)
	recorded := harness.Files(t, "testdata/metrics")
	home.Write("in/a.log", strings.Repeat("line\n", 25))
	home.Write("sp/a", strings.Repeat("line\n", 5))
	httpPort := strconv.Itoa(harness.FreePort(t))
	_, address := monitorStart(home, strings.NewReplacer(
		"/var/tmp/flume-data/metrics", home.Path(), "41450", strconv.Itoa(harness.FreePort(t)), "41451", httpPort).Replace(recorded["agent.properties"]))
	response, err := http.Post("http://127.0.0.1:"+httpPort, "application/json", strings.NewReader(`[{"body":"x"}]`))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()

	parse := func(text string) (all map[string]map[string]string) {
		if err := json.Unmarshal([]byte(text), &all); err != nil {
			t.Fatal(err)
		}
		// These count polls, batches and files, whose number depends on timing in Flume too.
		varies := regexp.MustCompile(`^(StartTime|Batch.*|Connection.*|OpenConnectionCount|Event(Take|Drain)AttemptCount)$`)
		for _, attributes := range all {
			for name, value := range attributes {
				if _, err := strconv.ParseUint(value, 10, 64); err == nil && varies.MatchString(name) {
					attributes[name] = "a number"
				}
			}
		}
		return all
	}
	want := parse(recorded["metrics.json"])
	var got map[string]map[string]string
	defer func() {
		for name := range want {
			if !maps.Equal(got[name], want[name]) {
				t.Errorf("%s:\n got %v\nwant %v", name, got[name], want[name])
			}
		}
	}()
	harness.Eventually(t, "the counters are Flume's", func() bool {
		_, _, text := monitorAsk(t, "GET", address+"/Metrics")
		got = parse(text)
		return maps.EqualFunc(got, want, maps.Equal)
	})
	for line := range strings.Lines(recorded["requests.jsonl"]) {
		var want struct {
			Path   string
			Status int
			Type   string `json:"content_type"`
		}
		if err := json.Unmarshal([]byte(line), &want); err != nil {
			t.Fatal(err)
		}
		status, header, _ := monitorAsk(t, "GET", address+want.Path)
		if status != want.Status || status == http.StatusOK && header.Get("Content-Type") != want.Type {
			t.Errorf("%s gives %d %s, want %+v", want.Path, status, header.Get("Content-Type"), want)
		}
	}
}

func TestMonitorTellsTheAgeOfABacklogOnDisk(t *testing.T) {
	home := monitorTest(t)
	home.Write("logs/a.log", "one\ntwo\nthree\n")
	conf := monitorTail + fmt.Sprintf(`
a1.channels.c1.type = file
a1.channels.c1.checkpointDir = checkpoint
a1.channels.c1.dataDirs = data
a1.channels.c1.capacity = 3
a1.sinks.k1.type = avro
a1.sinks.k1.hostname = 127.0.0.1
a1.sinks.k1.port = %d
`, harness.FreePort(t))
	before := time.Now()
	first, _ := monitorStart(home, conf)
	output, status := monitorAwait(t, home, "Logs are stuck", "--state-dir", "state")
	stored := time.Now()
	expectIn(t, output, "Channel c1 is stuck: sink k1 cannot deliver", "refuses connections", "dial tcp 127.0.0.1", "Undelivered: 3 events")
	if status != 1 {
		t.Errorf("status exits with %d", status)
	}
	first.Kill()

	// Without a sink, only the disk knows the age. The socket of the killed agent is still there.
	_, address := monitorStart(home, strings.Replace(conf, "a1.sinks = k1", "", 1))
	monitorAwait(t, home, "no sink takes from it", "--state-dir", "state")
	atLeast := time.Since(stored).Seconds()
	_, _, text := monitorAsk(t, "GET", address+"/metrics", "Accept", "text/plain;version=0.0.4")
	expectIn(t, text, `millrace_channel_backlog_events{agent="a1",channel="c1"} 3`, `millrace_channel_stuck{agent="a1",channel="c1"} 1`)
	age, _ := strconv.ParseFloat(regexp.MustCompile(`age_seconds\{.*\} (\S+)`).FindStringSubmatch(text)[1], 64)
	if atMost := time.Since(before).Seconds(); age < atLeast-0.002 || age > atMost+0.002 {
		t.Errorf("the oldest event is %v s old, want %v to %v", age, atLeast, atMost)
	}

	if status, _, _ := monitorAsk(t, "GET", address+"/ready"); status != http.StatusOK {
		t.Errorf("/ready gives %d while no source waits", status)
	}
	home.Append("logs/a.log", "four\n")
	harness.Eventually(t, "the agent is not ready", func() bool {
		status, _, text := monitorAsk(t, "GET", address+"/ready")
		return status == http.StatusServiceUnavailable && strings.Contains(text, "c1 has no room")
	})
	if status, _, _ := monitorAsk(t, "GET", address+"/health"); status != http.StatusOK {
		t.Errorf("/health gives %d", status)
	}
}

func TestMonitorKeepsPrivateThingsPrivate(t *testing.T) {
	home := monitorTest(t)
	home.Write("logs/private.log", "line\n")
	home.Write("token", "\ufeff0123456789abcdef\r\n")
	home.Env = []string{"DB_PASSWORD=hunter2hunter2"}
	conf := monitorTail + "a1.sinks.k1.type = file_roll\na1.sinks.k1.sink.directory = token/${env:DB_PASSWORD}\n"
	_, address := monitorStart(home, conf, "-Dflume.monitoring.tokenFile=token")
	output, _ := monitorAwait(t, home, "cannot deliver", "--state-dir", "state", "--settings")
	expectIn(t, output, "private.log", "sink.directory = token/(hidden)")
	_, _, own := monitorAsk(t, "GET", address+"/api/status", "Authorization", "Bearer 0123456789abcdef")
	expectIn(t, own, "private.log", "filegroups")
	if strings.Contains(output+own, "hunter2") {
		t.Errorf("the secret shows in:\n%s\n%s", output, own)
	}
	for _, path := range []string{"/", "/api/status", "/metrics", "/prometheus", "/ready"} {
		_, header, text := monitorAsk(t, "GET", address+path)
		if regexp.MustCompile(`private|filegroups|hunter2|` + regexp.QuoteMeta(home.Path())).MatchString(text) {
			t.Errorf("%s shows too much: %s", path, text)
		}
		expectIn(t, header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	}

	web := harness.Spawn(t, home.Command("status", "--web", "--state-dir", "state"))
	web.WaitFor("#token=")
	match := regexp.MustCompile(`(http://\S+)/#token=(\S+)`).FindStringSubmatch(web.Output())
	local, bearer := match[1], "Bearer "+match[2]
	for _, c := range []struct {
		want    int
		url     string
		headers []string
	}{
		{401, address + "/api/tap?component=r1", nil},
		{401, address + "/API/tap?component=r1", nil},
		{401, address + "/api/status", []string{"Authorization", bearer}},
		{403, address + "/api/status", []string{"Origin", "http://other.example"}},
		{200, local + "/api/status", []string{"Authorization", bearer, "Origin", local}},
		{401, local + "/api/status", nil},
		{401, local + "/Api/status", nil},
		{404, local + "//api/status", nil},
		{404, local + "/x/../api/status", nil},
		{403, local + "/api/status", []string{"Authorization", bearer, "Host", "other.example"}},
		{403, local + "/api/status", []string{"Authorization", bearer, "Origin", "null"}},
		{403, local + "/api/status", []string{"Authorization", bearer, "Sec-Fetch-Site", "same-site"}},
	} {
		if status, _, _ := monitorAsk(t, "GET", c.url, c.headers...); status != c.want {
			t.Errorf("%s with %q gives %d, want %d", c.url, c.headers, status, c.want)
		}
	}
	if status, _, _ := monitorAsk(t, "TRACE", address+"/metrics"); status != http.StatusForbidden {
		t.Errorf("TRACE gives %d", status)
	}
	if info, err := os.Stat(home.Path("state/control")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder is %v, %v", info, err)
	}
}

func TestMonitorTapNeedsNoFlag(t *testing.T) {
	home := monitorTest(t)
	home.Mkdir("logs")
	conf := home.Write("agent.conf", monitorTail+`
a1.sources.r1.interceptors = i1
a1.sources.r1.interceptors.i1.type = static
a1.sources.r1.interceptors.i1.key = site
a1.sources.r1.interceptors.i1.value = north
`)
	if output, status := home.Run("tap", "r1", "-f", conf); status != 1 || !strings.Contains(output, "no running agent") {
		t.Errorf("without an agent, tap exits with %d: %s", status, output)
	}
	// The default state folder of this home is too long for a socket's address.
	home.Env = []string{"XDG_STATE_HOME=" + home.Path(strings.Repeat("long", 30))}
	agent := harness.Spawn(t, home.Command("agent", "-f", conf))
	if _, status := monitorAwait(t, home, "Waiting for logs", "-f", conf); status != 0 {
		t.Errorf("status exits with %d", status)
	}
	output, _ := home.Run("tap", "r2", "-f", conf)
	expectIn(t, output, `no component is named "r2"; there are source:r1, channel:c1, sink:k1`)

	var taps []*harness.Process
	for _, name := range []string{"r1", "c1", "sink:k1"} {
		tap := harness.Spawn(t, home.Command("tap", name, "--headers", "--limit", "2", "-n", "a1"))
		tap.WaitFor("-- tapping")
		taps = append(taps, tap)
	}
	sparse := harness.Spawn(t, home.Command("tap", "k1", "--json", "--rate", "1"))
	sparse.WaitFor("-- tapping")
	home.Write("logs/a.log", "中文\x1b[2J\n"+strings.Repeat("x", 5000)+"\n"+strings.Repeat("more\n", 98))
	for _, tap := range taps {
		if tap.Wait() != 0 || strings.Contains(tap.Output(), "more\n") {
			t.Errorf("tap prints:\n%s", tap.Output())
		}
		expectIn(t, tap.Output(), "\n中文\\x1b[2J\n    site = north\n", "x... (904 bytes more)")
	}
	sparse.WaitFor("more not shown")
	expectIn(t, sparse.Output(), `{"headers":{"site":"north"},"body":"中文\\x1b[2J"}`)
	agent.Stop()
	sparse.WaitFor("the agent has stopped")
}

func TestMonitorNeverStopsTheFlow(t *testing.T) {
	home := monitorTest(t)
	const conf = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = seq
a1.sources.r1.totalEvents = 1
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = logger
a1.sinks.k1.channel = c1
`
	first, address := monitorStart(home, conf)
	home.Write("other/control", "keeps even root from making the socket's folder")
	second := harness.Spawn(t, home.Command("agent", "-f", "agent.conf", "--state-dir", "other", "-Dflume.monitoring.type=http",
		"-Dflume.monitoring.bind=127.0.0.1", "-Dflume.monitoring.port="+address[strings.LastIndexByte(address, ':')+1:]))
	second.WaitFor("status and tap cannot reach this agent")
	second.WaitFor("cannot listen on the port of flume.monitoring.port")
	second.WaitFor("Event:")
	first.Stop()
	second.WaitFor("serving metrics")
	if status, _, _ := monitorAsk(t, "GET", address+"/api/status", "Authorization", "Bearer "); status != http.StatusUnauthorized {
		t.Errorf("an empty token gives %d", status)
	}
	second.Stop()
}
