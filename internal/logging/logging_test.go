package logging

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOneReadableLine(t *testing.T) {
	var out strings.Builder
	log := slog.New(NewHandler(&out, slog.LevelInfo)).With("sink", "k1", "try", 2)
	log.Debug("hidden")
	log.WithGroup("g").Warn("日志\n\x1b[2J\u202e\xff\u3000", "error", errors.New("no \"such\"\nfile"), "file", `C:\a`, "empty", "")
	want := `WARN  sink k1: 日志\n\x1b[2J\u202e\xff` + "\u3000" + ` try=2 g.error="no \"such\"\nfile" g.file=C:\a g.empty=""` + "\n"
	if got := out.String()[len("2006-01-02 15:04:05.000 "):]; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestARunOfMessagesSharesWrites(t *testing.T) {
	var out writes
	log := slog.New(NewHandler(&out, slog.LevelInfo))
	const count = 5000
	for range count {
		log.InfoContext(More(t.Context()), "held")
	}
	log.Warn("last")
	all := strings.Join(out, "")
	if len(out) != len(all)/mostHeld+1 || strings.Count(all, "INFO  held\n") != count || !strings.HasSuffix(all, "last\n") {
		t.Errorf("%d writes of %d bytes", len(out), len(all))
	}
}

func TestReadSettings(t *testing.T) {
	file := filepath.Join("logs", "flume.log")
	for value, want := range map[string]Settings{
		"":                     {Console: true},
		"=INFO,console":        {Console: true},
		"debug":                {Level: slog.LevelDebug, Console: true},
		"WARN,LOGFILE":         {Level: slog.LevelWarn, File: file},
		"ERROR,console,DAILY":  {Level: slog.LevelError, File: file, Console: true},
		"INFO,myOwnAppender!!": {Console: true},
	} {
		got, err := ReadSettings(map[string]string{"flume.root.logger": value})
		if got != want || (err != nil) != strings.Contains(value, "!") {
			t.Errorf("%q: got %+v, %v; want %+v", value, got, err, want)
		}
	}
}

func TestUnwritableLogFileIsRefused(t *testing.T) {
	blocker := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(blocker, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := (Settings{File: filepath.Join(blocker, "flume.log")}).Open(nil); err == nil {
		t.Error("a log under a file was accepted")
	}
}
