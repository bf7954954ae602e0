package harness

import (
	"bytes"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a running command. It is stopped when the test ends, and the end of its
// output is logged if the test failed.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output output
	exited chan struct{}
}

// Spawn starts cmd. Its standard output and error are captured unless cmd sets them.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.output
	}
	// Under nohup a command would inherit that SIGHUP is ignored. It inherits no handler.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	// A killed agent's commands may hold the output pipe open.
	cmd.WaitDelay = 2 * time.Second
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // The status is in ProcessState.
		close(p.exited)
	}()
	t.Cleanup(p.cleanUp)
	return p
}

// cleanUp asks first, so that the agent can end the commands that it started.
func (p *Process) cleanUp() {
	p.terminate()
	select {
	case <-p.exited:
	case <-time.After(2 * time.Second):
		p.Kill()
	}
	if p.t.Failed() {
		text := p.Output()
		p.t.Logf("output of %s:\n%s", strings.Join(p.cmd.Args[1:], " "), text[max(0, len(text)-8<<10):])
	}
}

func (p *Process) terminate() {
	signal := os.Signal(syscall.SIGTERM)
	if runtime.GOOS == "windows" {
		signal = os.Kill
	}
	_ = p.cmd.Process.Signal(signal) // It may have exited.
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns what the process has printed so far.
func (p *Process) Output() string { return p.output.String() }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// WaitFor waits until the output holds text. The test fails if the process exits first.
func (p *Process) WaitFor(text string) {
	p.t.Helper()
	p.WaitForCount(text, 1)
}

// WaitForCount waits until the output holds text at least count times.
func (p *Process) WaitForCount(text string, count int) {
	p.t.Helper()
	Eventually(p.t, "the output holds "+text, func() bool {
		p.t.Helper()
		running := p.Running()
		found := strings.Count(p.Output(), text) >= count
		if !found && !running {
			p.t.Fatalf("the process exited without printing %q", text)
		}
		return found
	})
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(signal))
}

// Wait waits for the process to exit and returns its status, which is -1 after a kill.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("the process did not exit within %v", Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and waits. The test fails unless the process exits with status 0.
func (p *Process) Stop() {
	p.t.Helper()
	p.terminate()
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("the process exited with status %d after SIGTERM", status)
	}
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have exited.
	<-p.exited
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
