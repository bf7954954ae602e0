//go:build interop

package flume

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// It follows "Going back to Flume" in docs/migrating.md, from an agent that was killed with a backlog.
func TestGoingBackToFlume(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	config := home.TailFlow(
		"a1.sources = r1 spool", "a1.sources.spool.type = spooldir", "a1.sources.spool.channels = c1", "a1.sources.spool.spoolDir = "+home.Path("spool"),
		"a1.channels.c1.type = file", "a1.channels.c1.checkpointDir = "+home.Path("channel/checkpoint"), "a1.channels.c1.dataDirs = "+home.Path("channel/data"),
		"type = file_roll", "sink.directory = "+home.Path("out"))
	conf := home.Write("flume.conf", config)
	var want []string
	produce := func(stage string) {
		want = append(want, "tailed "+stage, "spooled "+stage)
		home.Append("in.log", fmt.Sprintln("tailed", stage))
		home.Write("spool/"+stage, fmt.Sprintln("spooled", stage))
	}

	produce("first")
	obstacle := home.Write("out", "a file in the sink's way")
	agent := home.Start("-f", conf)
	harness.Eventually(t, "the channel has a backlog", func() bool {
		_, err := os.Stat(home.Path("spool/first.COMPLETED"))
		return err == nil
	})
	agent.Kill()
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}

	produce("second")
	home.Once("-f", conf)
	if err := os.Rename(home.Path("channel"), home.Path("channel.old")); err != nil {
		t.Fatal(err)
	}

	produce("third")
	flume := rig.StartForTest(t, rig.Must(rig.Flume{Dir: home.Dir, Agent: "a1", Config: config}.Program())(t))
	// Whatever Flume repeated would come before these.
	harness.Eventually(t, "Flume delivers what is new", func() bool {
		return strings.Count(strings.Join(harness.Lines(t, home.Path("out")), "\n"), "third") >= 2
	})
	flume.Kill()
	harness.SameLines(t, harness.Lines(t, home.Path("out")), want)
}
