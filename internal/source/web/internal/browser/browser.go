// Package browser runs a page's scripts in Chromium.
//
// The browser has no network of its own: no name or address resolves for it. Each request
// is paused, and answered by the caller. The few calls of the DevTools protocol that this
// takes go over pipes, so no port is open to other users of the host.
package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/procgroup"
)

// Find returns the path of the named program, or without a name that of a browser of Chromium's family.
func Find(name string) (string, error) {
	if name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("cannot run the browser: %w; correct the key browser", err)
		}
		return path, nil
	}
	names := []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "msedge"}
	switch runtime.GOOS { // Their installers leave PATH alone.
	case "windows":
		names = append(names, filepath.Join(os.Getenv("ProgramFiles"), `Google\Chrome\Application\chrome.exe`),
			filepath.Join(os.Getenv("ProgramFiles(x86)"), `Microsoft\Edge\Application\msedge.exe`))
	case "darwin":
		names = append(names, "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("render = true needs Chromium, Chrome or Edge, and none is on PATH; install one, or give its path in the key browser")
}

// Sandboxed reports whether the browser can keep its sandbox, which it refuses to do as root.
func Sandboxed() bool { return os.Geteuid() != 0 }

// Browser is a running Chromium, for one goroutine.
type Browser struct {
	cmd       *exec.Cmd
	processes *procgroup.Group
	profile   profile
	stderr    ending

	commands, answers *os.File
	messages          chan message
	// readErr is set before messages is closed.
	readErr error
	lastID  int
}

type message struct {
	ID        int             `json:"id"`
	SessionID string          `json:"sessionId"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params"`
	Result    json.RawMessage `json:"result"`
	Error     struct{ Message string }
}

// params are the arguments of a call, in the protocol's own shape.
type params map[string]any

// Start launches the browser with an empty profile. maxBytes bounds the size of a rendered page.
func Start(program, userAgent string, maxBytes int) (_ *Browser, err error) {
	b := &Browser{messages: make(chan message)}
	if b.profile, err = newProfile(); err != nil {
		return nil, err
	}
	b.cmd = exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+b.profile.dir, "--user-agent="+userAgent,
		"--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic",
		"--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-breakpad",
		"--disable-features=MediaRouter,WebRtcHideLocalIpsWithMdns", "--no-startup-window",
		"--no-first-run", "--disable-gpu", "--mute-audio", "--password-store=basic", "--use-mock-keychain",
		"--blink-settings=imagesEnabled=false", "--js-flags=--max-old-space-size=512")
	if !Sandboxed() {
		b.cmd.Args = append(b.cmd.Args, "--no-sandbox")
	}
	// A service's home may be read-only, and nothing is to be left there.
	b.cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+b.profile.dir, "XDG_CACHE_HOME="+b.profile.dir, "TMPDIR="+b.profile.dir)
	b.cmd.Stderr, b.cmd.WaitDelay = &b.stderr, time.Second
	if err := b.launch(); err != nil {
		b.commands.Close()
		b.answers.Close()
		return nil, errors.Join(fmt.Errorf("cannot start the browser: %w", err), b.profile.remove())
	}
	// JSON writes a control character in six bytes.
	go b.read(6*maxBytes + 1<<20)
	return b, nil
}

func (b *Browser) launch() (err error) {
	var in, out *os.File
	if in, b.commands, err = os.Pipe(); err != nil {
		return err
	}
	defer in.Close()
	if b.answers, out, err = os.Pipe(); err != nil {
		return err
	}
	defer out.Close()
	if err = attach(b.cmd, in, out); err == nil {
		b.processes, err = procgroup.Start(b.cmd)
	}
	return err
}

func (b *Browser) read(maxMessage int) {
	defer close(b.messages)
	scanner := bufio.NewScanner(b.answers)
	scanner.Buffer(nil, maxMessage)
	searched := 0
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
		end := bytes.IndexByte(data[searched:], 0)
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end, searched = searched+end, 0
		return end + 1, data[:end], nil
	})
	for scanner.Scan() {
		var m message
		if b.readErr = json.Unmarshal(scanner.Bytes(), &m); b.readErr != nil {
			return
		}
		b.messages <- m
	}
	b.readErr = scanner.Err()
}

// send does not wait for the answer. If the browser is gone, the reader tells.
func (b *Browser) send(session, method string, arguments params) (id int) {
	b.lastID++
	text, _ := json.Marshal(struct { // The arguments are strings, numbers and lists of them.
		ID        int    `json:"id"`
		SessionID string `json:"sessionId,omitempty"`
		Method    string `json:"method"`
		Params    params `json:"params,omitempty"`
	}{b.lastID, session, method, arguments})
	_, _ = b.commands.Write(append(text, 0))
	return b.lastID
}

// gone explains why there are no more messages.
func (b *Browser) gone() error {
	if b.readErr != nil {
		return fmt.Errorf("cannot read the browser's answer: %w", b.readErr)
	}
	b.processes.Kill()
	_ = b.cmd.Wait()
	said, cure := strings.Join(strings.Fields(string(b.stderr)), " "), ""
	if strings.Contains(said, "sandbox") {
		cure = "; its sandbox needs user namespaces, which a container or a systemd unit may forbid (see docs/web.md)"
	}
	return fmt.Errorf("the browser ended (%v): %s%s", b.cmd.ProcessState, said, cure)
}

// Close ends all the browser's processes and removes its profile.
func (b *Browser) Close() error {
	b.processes.Close()
	b.commands.Close()
	_ = b.cmd.Wait()
	b.answers.Close()
	for range b.messages { //nolint:revive // lets the reader end
	}
	return b.profile.remove()
}

// ending keeps the last of what is written to it.
type ending []byte

func (e *ending) Write(p []byte) (int, error) {
	*e = append(*e, p...)
	*e = (*e)[max(0, len(*e)-1000):]
	return len(p), nil
}
