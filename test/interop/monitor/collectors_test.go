//go:build interop && unix

package monitor

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

func TestPrometheus(t *testing.T) {
	t.Parallel()
	promtool, port := rig.Must(rig.Debian("promtool", "prometheus"))(t), harness.FreePort(t)
	// The name needs every escape that a label can have.
	conf := strings.ReplaceAll(healthyFlow+ticker("clock", "c1", 10), "archive", `归档"\\`)
	_, agent := startFlow(t, conf, "-Dflume.monitoring.type=http", "-Dflume.monitoring.bind=127.0.0.1", fmt.Sprint("-Dflume.monitoring.port=", port))
	agent.WaitFor("serving metrics")
	var text []byte
	harness.Eventually(t, "the files are counted", func() bool {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/prometheus", port))
		check(t, err)
		defer response.Body.Close()
		text = rig.Must(io.ReadAll(response.Body))(t)
		return bytes.Contains(text, []byte(`millrace_source_files{agent="a1",source="app",group="f"} 2`))
	})
	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = bytes.NewReader(text)
	rig.Must(rig.Output(lint))(t)

	examples := filepath.Join(harness.Root(), "examples", "monitoring")
	rig.Must(rig.Output(exec.Command(promtool, "check", "config", filepath.Join(examples, "prometheus.yml"))))(t)
	rig.Must(rig.Output(exec.Command(promtool, "test", "rules", "testdata/alerts_test.yml")))(t)
	rules := rig.Must(os.ReadFile(filepath.Join(examples, "alerts.yml")))(t)
	for _, name := range regexp.MustCompile(`millrace_\w+`).FindAllString(string(rules), -1) {
		if !bytes.Contains(text, []byte("\n"+name+"{")) {
			t.Errorf("the rules use %s, which the agent does not have", name)
		}
	}
}

func TestGanglia(t *testing.T) {
	t.Parallel()
	port := harness.FreePort(t)
	conf := harness.NewHome(t).Write("gmond.conf", fmt.Sprintf(`
globals { daemonize = no setuid = no mute = yes }
cluster { name = "test" }
udp_recv_channel { bind = 127.0.0.1 port = %d }
tcp_accept_channel { bind = 127.0.0.1 port = %[1]d }
`, port))
	address := fmt.Sprint("127.0.0.1:", port)
	gmond := rig.StartForTest(t, rig.Program{
		Name: "gmond", Cmd: exec.Command(rig.Must(rig.Debian("gmond", "ganglia-monitor"))(t), "--foreground", "-c", conf), Ready: rig.Listening(address),
	})
	startFlow(t, strings.Replace(healthyFlow, "app clock", "app", 1),
		"-Dflume.monitoring.type=GANGLIA", "-Dflume.monitoring.hosts="+address, "-Dflume.monitoring.pollFrequency=1")
	var xml []byte
	defer func() {
		if t.Failed() {
			t.Logf("gmond has:\n%s\n%s", xml, gmond.LogEnding())
		}
	}()
	harness.Eventually(t, "gmond has every counter", func() bool {
		conn := rig.Must(net.Dial("tcp", address))(t)
		defer conn.Close()
		xml = rig.Must(io.ReadAll(conn))(t)
		return bytes.Contains(xml, []byte(`<METRIC NAME="flume.SINK.archive.EventDrainSuccessCount" VAL="2" TYPE="float"`)) &&
			bytes.Contains(xml, []byte(`<METRIC NAME="flume.CHANNEL.c1.Type" VAL="CHANNEL" TYPE="string"`)) &&
			bytes.Count(xml, []byte(`NAME="GROUP" VAL="flume"`)) == 13+10+13
	})
}
