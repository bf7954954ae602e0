package harness

import (
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long anything may take on a loaded machine.
const Patience = time.Minute

// Eventually polls until done reports true. The test fails, saying what was waited
// for, if that takes longer than Patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

var portsGiven sync.Map

// FreePort returns a loopback port that is free for TCP and UDP, and that this process
// has not been given before.
func FreePort(t testing.TB) int {
	t.Helper()
	for {
		tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		Must(t, err)
		port := tcp.Addr().(*net.TCPAddr).Port
		udp, err := net.ListenPacket("udp", tcp.Addr().String())
		tcp.Close()
		if err != nil {
			continue
		}
		udp.Close()
		if _, given := portsGiven.LoadOrStore(port, true); !given {
			return port
		}
	}
}

// Files returns the contents of every file under dir, by its relative path with forward
// slashes. A missing folder is empty, and a file that is renamed meanwhile may be left out.
func Files(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&(fs.ModeDir|fs.ModeSocket) == 0 {
			var data []byte
			if data, err = os.ReadFile(filepath.Join(dir, name)); err == nil {
				files[name] = string(data)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return files
}

// Lines returns the lines of every file under dir, open or closed, in the order of
// their paths.
func Lines(t testing.TB, dir string) []string {
	t.Helper()
	files := Files(t, dir)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for line := range strings.Lines(files[name]) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// WaitForLines waits until the files under dir hold at least count lines, and returns them.
func WaitForLines(t testing.TB, dir string, count int) []string {
	t.Helper()
	var lines []string
	Eventually(t, dir+" holds enough lines", func() bool {
		lines = Lines(t, dir)
		return len(lines) >= count
	})
	return lines
}

// SameLines fails the test unless got holds each line as often as want does, in any order.
func SameLines(t testing.TB, got, want []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var lost, extra []string
	for line, count := range surplus {
		if count < 0 {
			lost = append(lost, line)
		} else if count > 0 {
			extra = append(extra, line)
		}
	}
	if len(lost)+len(extra) > 0 {
		slices.Sort(lost)
		slices.Sort(extra)
		t.Fatalf("got %d lines, want %d: %d are missing, such as %.100q; %d are repeated or unknown, such as %.100q",
			len(got), len(want), len(lost), lost[:min(5, len(lost))], len(extra), extra[:min(5, len(extra))])
	}
}

// DeadLetters returns the dead letters that are stored below a state folder, a line each.
func DeadLetters(t testing.TB, dir string) (letters []string) {
	t.Helper()
	for path, content := range Files(t, dir) {
		for line := range strings.Lines(content) {
			if strings.HasSuffix(path, ".jsonl") && strings.Contains(line, `"reason"`) {
				letters = append(letters, line)
			}
		}
	}
	return letters
}

// WantIn fails the test for each part that text lacks.
func WantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}
