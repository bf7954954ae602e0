//go:build unix

package procgroup

import (
	"errors"
	"io/fs"
	"os/exec"
	"syscall"
)

// Group is a command and all that it starts.
type Group struct {
	id    int
	guard *exec.Cmd
}

// guardScript kills its process group when its input ends, which is when the agent
// does, even by SIGKILL. A parent-death signal would reach only the command itself.
const guardScript = `trap '' TERM INT HUP; read -r _; kill -s KILL 0`

// Start starts cmd in a group of its own.
func Start(cmd *exec.Cmd) (*Group, error) {
	g := &Group{guard: exec.Command("/bin/sh", "-c", guardScript, "millrace-exec-guard")}
	g.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := g.guard.StdinPipe(); err != nil {
		return nil, err
	}
	switch err := g.guard.Start(); {
	case err == nil:
		g.id = g.guard.Process.Pid
	case !errors.Is(err, fs.ErrNotExist): // an image with no shell ends with the agent anyway
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		g.Close()
		return nil, err
	}
	if g.id == 0 {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

// Terminate asks the processes to end.
func (g *Group) Terminate() { g.signal(syscall.SIGTERM) }

// Kill ends the processes at once.
func (g *Group) Kill() { g.signal(syscall.SIGKILL) }

func (g *Group) signal(signal syscall.Signal) {
	if g.id != 0 {
		_ = syscall.Kill(-g.id, signal)
	}
}

// Close kills what is left. Until then the unreaped guard keeps the id from being reused.
func (g *Group) Close() {
	g.Kill()
	_ = g.guard.Wait()
}
