//go:build interop

package flume

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

var takeoverSettings = []string{
	"a1.sources.r1.writePosInterval = 100", "a1.sources.r1.maxBackoffSleep = 100",
	"a1.channels.c1.type = file", "a1.channels.c1.checkpointDir = HOME/checkpoint", "a1.channels.c1.dataDirs = HOME/data1,HOME/data2",
	"a1.channels.c1.maxFileSize = 200000", "a1.channels.c1.minimumRequiredSpace = 1048576",
	"type = avro", "hostname = 127.0.0.1", "port = PORT",
}

const takeoverReceiverConf = `
b.sources = r
b.sources.r.type = avro
b.sources.r.channels = c
b.sources.r.bind = 127.0.0.1
b.sources.r.port = PORT
b.channels = c
b.channels.c.type = memory
b.sinks = k
b.sinks.k.type = file_roll
b.sinks.k.channel = c
b.sinks.k.sink.directory = out
`

// Flume gathers a backlog behind a dead sink and is stopped, and Millrace goes on with the
// same file. Then Flume runs again, is killed, and is replaced again.
func TestTakesOverFromFlumeInPlace(t *testing.T) {
	home, receiverHome := harness.NewHome(t), harness.NewHome(t)
	fill := strings.NewReplacer("HOME", home.Path(), "PORT", fmt.Sprint(harness.FreePort(t))).Replace
	var lines []string
	write := func(count int) {
		first := len(lines)
		for i := range count {
			lines = append(lines, fmt.Sprintf("line %06d 日志", first+i))
		}
		home.Append("in.log", strings.Join(lines[first:], "\n")+"\n")
	}
	for _, stop := range []func(*rig.Server) error{(*rig.Server).Terminate, func(s *rig.Server) error { s.Kill(); return nil }} {
		write(5000)
		flume := rig.StartForTest(t, rig.Must(rig.Flume{Dir: home.Dir, Agent: "a1", Config: fill(home.TailFlow(takeoverSettings...))}.Program())(t))
		size := rig.Must(os.Stat(home.Path("in.log")))(t).Size()
		harness.Eventually(t, "Flume has read all lines", func() bool {
			positions, _ := os.ReadFile(home.Path("position.json"))
			return strings.Contains(string(positions), fmt.Sprint(`"pos":`, size))
		})
		if output, status := home.Run("agent", "-f", "flume.conf"); status != 1 || !strings.Contains(output, "a running Flume agent uses") {
			t.Fatalf("status %d beside a running Flume:\n%s", status, output)
		}
		if err := stop(flume); err != nil {
			t.Fatal(err)
		}

		write(100)
		receiver := receiverHome.Start("-f", receiverHome.Write("agent.conf", fill(takeoverReceiverConf)))
		if output := home.Once("-f", "flume.conf"); !strings.Contains(output, "events=5000") {
			t.Errorf("the import is not reported:\n%s", output)
		}
		receiver.Stop()
		got := harness.Lines(t, receiverHome.Path("out"))
		if harness.SameLines(t, got, lines); !slices.Equal(got, lines) {
			t.Error("the lines are out of order")
		}
	}
}
