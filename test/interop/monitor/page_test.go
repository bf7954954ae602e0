//go:build interop && unix

package monitor

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

const (
	token  = "0123456789abcdef"
	secret = "correct-horse-battery"
	markup = `<img src=x onerror="document.title='run'"> 中文`
)

// ticker is a source that yields about as many events each second.
func ticker(name, channels string, rate int) string {
	return strings.ReplaceAll(fmt.Sprintf(`
@.type = exec
@.shell = /bin/sh -c
@.command = while sleep 0.5; do seq %d; done
@.channels = %s
`, rate/2, channels), "@", "a1.sources."+name)
}

func startFlow(t *testing.T, conf string, flags ...string) (*harness.Home, *harness.Process) {
	home := harness.NewHome(t)
	home.Write("logs/app.log", "first\n")
	home.Write("logs/<b>.log", "first\n")
	home.Write("token", token+"\n")
	return home, home.Start(append(flags, "-f", home.Write("agent.conf", conf))...)
}

func localPage(t *testing.T, home *harness.Home) string {
	awaitStatus(t, home)
	web := harness.Spawn(t, home.Command("status", "--web", "--state-dir", "state"))
	web.WaitFor("#token=")
	return regexp.MustCompile(`http://\S+`).FindString(web.Output())
}

func awaitStatus(t *testing.T, home *harness.Home) {
	harness.Eventually(t, "the agent answers", func() bool {
		output, _ := home.Run("status", "--state-dir", "state")
		return strings.Contains(output, "COMPONENT")
	})
}

var healthyFlow = harness.Keys("a1.sources.app.", harness.Taildir("logs/.*log", "positions.json")) + `
a1.sources = app clock
a1.channels = c1
a1.sinks = archive
a1.sources.app.channels = c1
a1.channels.c1.type = memory
a1.sinks.archive.type = file_roll
a1.sinks.archive.sink.directory = out
a1.sinks.archive.sink.rollInterval = 0
a1.sinks.archive.channel = c1
`

const stuckFlow = `
a1.sources = clock
a1.channels = c1
a1.sinks = search
a1.channels.c1.type = memory
a1.sinks.search.type = http
a1.sinks.search.endpoint = http://me:%s@127.0.0.1:%d/in
a1.sinks.search.channel = c1
`

// largeFlow has 12 sources, 8 channels and 10 sinks, of which k9 cannot deliver.
func largeFlow(deadPort int) string {
	names := func(prefix string, count int) (list string) {
		for i := range count {
			list += fmt.Sprint(" ", prefix, i)
		}
		return list
	}
	conf := "a1.sources =" + names("r", 12) + "\na1.channels =" + names("c", 8) + "\na1.sinks =" + names("k", 10) + "\n"
	for i, channels := range strings.Split("c0,c0,c1 c2,c1,c2,c3,c3 c4,c5,c5,c6,c7,c7 c0", ",") {
		if i%3 == 1 {
			conf += ticker(fmt.Sprint("r", i), channels, 300*i)
		} else {
			conf += fmt.Sprintf("a1.sources.r%d.type = stress\na1.sources.r%[1]d.maxTotalEvents = 5\na1.sources.r%[1]d.channels = %s\n", i, channels)
		}
	}
	for i := range 8 {
		conf += fmt.Sprintf("a1.channels.c%d.type = memory\n", i)
	}
	for i, channel := range []int{0, 0, 1, 2, 3, 4, 5, 5, 6} {
		conf += fmt.Sprintf("a1.sinks.k%d.type = null\na1.sinks.k%[1]d.channel = c%d\n", i, channel)
	}
	return conf + fmt.Sprintf("a1.sinks.k9.type = avro\na1.sinks.k9.hostname = 127.0.0.1\na1.sinks.k9.port = %d\na1.sinks.k9.channel = c7\n", deadPort)
}

func TestPage(t *testing.T) {
	t.Parallel()
	port := harness.FreePort(t)
	healthy, healthyAgent := startFlow(t, healthyFlow+ticker("clock", "c1", 2000))
	startFlow(t, fmt.Sprintf(stuckFlow, secret, harness.FreePort(t))+ticker("clock", "c1", 400), "-Dflume.monitoring.type=http",
		"-Dflume.monitoring.bind=127.0.0.1", fmt.Sprint("-Dflume.monitoring.port=", port), "-Dflume.monitoring.tokenFile=token")
	large, _ := startFlow(t, largeFlow(harness.FreePort(t)))
	b := startBrowser(t)

	b.open(localPage(t, healthy), "light")
	b.waitFor("#verdict.flowing", "Logs are flowing")
	b.waitFor(`.card.flowing[data-component="sink:archive"]`, "1 open file")
	b.waitFor("#reading", "logs/<b>.log")
	b.waitFor("#writing", "/out/")
	b.expect("[location.hash, findings.children.length, links.children.length]", ",0,3")
	b.shoot("healthy")
	b.eval(`document.querySelector('[data-component="source:app"]').click()`)
	b.waitFor("#inspector", "filegroups.f")
	b.eval(`document.getElementById("tap-toggle").click()`)
	b.waitFor("#tap-note", "Waiting for events")
	healthy.Append("logs/app.log", markup+"\x1b[2J\n")
	b.waitFor("#samples", markup+`\x1b[2J`)
	b.expect(`document.querySelectorAll("#samples img, #reading td:nth-child(2) b").length`, "0")
	b.shoot("inspector")
	healthyAgent.Kill()
	b.waitFor("#verdict.stuck", "has not answered")

	b.open(fmt.Sprintf("http://127.0.0.1:%d/", port), "dark")
	b.waitFor("#verdict.stuck", "Logs are stuck")
	b.waitFor("#findings .stuck", "Channel c1 is stuck: sink search cannot deliver")
	b.waitFor("#findings", "refuses connections")
	b.waitFor("#unlock", "token")
	b.expect(`/dial tcp|endpoint/.test(document.body.textContent)`, "false")
	b.eval(`(document.getElementById("token").value = "wrong", unlock.requestSubmit())`)
	b.waitFor("#unlock", "missing or wrong")
	b.eval(`(document.getElementById("token").value = "` + token + `", unlock.requestSubmit())`)
	b.waitFor("#findings", "dial tcp 127.0.0.1")
	b.waitFor(`.card.troubled[data-component="source:clock"]`, "waiting")
	b.waitFor("#warnings", "cannot deliver")
	b.eval("settings.open = true")
	b.waitFor("#settings", "a1.sinks.search.endpoint\t(hidden)")
	b.expect(`document.body.textContent.includes("`+secret+`")`, "false")
	b.shoot("stuck")

	b.open(localPage(t, large), "light")
	b.waitFor("#verdict.stuck", "Some logs are stuck")
	b.waitFor("#findings", "Channel c7 is stuck: sink k9 cannot deliver")
	b.expect(`[".card", ".card.stuck", "#links path"].map(s => document.querySelectorAll(s).length)`, "30,2,25")
	const overlaps = `(boxes => boxes.filter((a, i) => boxes.slice(0, i).some(b =>
		a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length
		)([...document.querySelectorAll(".card")].map(card => card.getBoundingClientRect()))`
	for _, width := range []int{1280, 400} {
		b.resize(width, 1100)
		b.expect(overlaps, "0")
		b.expect("document.documentElement.scrollWidth", fmt.Sprint(width))
		b.shoot(fmt.Sprint("large-", width))
	}
	if len(b.complaints) > 0 {
		t.Errorf("the browser complains: %s", b.complaints)
	}
}
