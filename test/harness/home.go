package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Home is a temporary folder in which agents run. It is their working folder and HOME,
// and holds their state, so that an agent started twice in one Home recovers.
type Home struct {
	Dir string
	// Env holds further variables, as NAME=value.
	Env []string
	t   testing.TB
}

// NewHome returns an empty Home that is removed when the test ends.
func NewHome(t testing.TB) *Home {
	t.Helper()
	return &Home{Dir: t.TempDir(), t: t}
}

// Path returns the absolute path of a name in the Home, with forward slashes so that it
// can stand in a configuration.
func (h *Home) Path(name ...string) string {
	return filepath.ToSlash(filepath.Join(h.Dir, filepath.Join(name...)))
}

// Mkdir makes a folder and returns its path.
func (h *Home) Mkdir(name string) string {
	h.t.Helper()
	Must(h.t, os.MkdirAll(h.Path(name), 0o755))
	return h.Path(name)
}

// Write replaces a file in one step, making its folder if need be, and returns its path.
func (h *Home) Write(name, text string) string {
	h.t.Helper()
	h.Mkdir(filepath.Dir(name))
	draft, err := os.CreateTemp(h.Dir, ".draft")
	Must(h.t, err)
	_, err = draft.WriteString(text)
	Must(h.t, err)
	Must(h.t, draft.Close())
	Must(h.t, os.Rename(draft.Name(), h.Path(name)))
	return h.Path(name)
}

// Append adds text to a file, making it if need be, and returns its path.
func (h *Home) Append(name, text string) string {
	h.t.Helper()
	h.Mkdir(filepath.Dir(name))
	file, err := os.OpenFile(h.Path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	Must(h.t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	Must(h.t, err)
	return h.Path(name)
}

// Command returns the binary with the given arguments, set to run in the Home. The
// caller may change it before passing it to Spawn.
func (h *Home) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	cmd := exec.Command(Binary(h.t), args...)
	cmd.Dir = h.Dir
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"XDG_STATE_HOME=", "STATE_DIRECTORY=", "FLUME_", "HADOOP_"},
			func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	cmd.Env = slices.Concat(inherited, []string{"HOME=" + h.Dir, "LocalAppData=" + h.Dir}, h.Env)
	return cmd
}

// Launch starts `millrace agent` with the given flags and does not wait.
func (h *Home) Launch(flags ...string) *Process {
	h.t.Helper()
	return Spawn(h.t, h.Command(append([]string{"agent", "--state-dir", h.Path("state")}, flags...)...))
}

// Start starts `millrace agent` with the given flags, and waits until all its
// components are open.
func (h *Home) Start(flags ...string) *Process {
	h.t.Helper()
	agent := h.Launch(flags...)
	agent.WaitFor("agent started")
	return agent
}

// Once runs `millrace agent --once` and returns its output. The test fails unless it succeeds.
func (h *Home) Once(flags ...string) string {
	h.t.Helper()
	agent := h.Launch(append([]string{"--once"}, flags...)...)
	if status := agent.Wait(); status != 0 {
		h.t.Fatalf("the agent exited with status %d", status)
	}
	return agent.Output()
}

// Run runs any command of the binary to its end.
func (h *Home) Run(args ...string) (output string, status int) {
	h.t.Helper()
	process := Spawn(h.t, h.Command(args...))
	status = process.Wait()
	return process.Output(), status
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
