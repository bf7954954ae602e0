package e2e

import (
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

// badDiskLaunch starts an agent that has run before, has a new file to note, and can write to no file.
func badDiskLaunch(t *testing.T, flags ...string) *harness.Process {
	home := channelHome(t)
	conf := home.Write("agent.conf", channelTail+channelInMemory+channelToFiles)
	home.Mkdir("logs")
	home.Once("-f", conf)
	home.Write("logs/app.log", "一行\n")
	cmd := home.Command(append([]string{"agent", "--state-dir", home.Path("state"), "-f", conf}, flags...)...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 0 && exec "$@"`, "sh"}, cmd.Args...)
	return harness.Spawn(t, cmd)
}

func TestBadDiskEndsARunWithOnce(t *testing.T) {
	agent := badDiskLaunch(t, "--once", "--stop-timeout", "200ms")
	if status := agent.Wait(); status != 1 || !strings.Contains(agent.Output(), "ERROR") || !strings.Contains(agent.Output(), "file too large") {
		t.Errorf("status %d", status)
	}
}

func TestBadDiskDoesNotKeepAStartFromStopping(t *testing.T) {
	agent := badDiskLaunch(t)
	agent.WaitFor("cannot write to")
	agent.Stop()
}
