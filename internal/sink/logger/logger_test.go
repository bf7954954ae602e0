package logger

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/logging"
)

type lastMessage struct {
	slog.Handler
	text string
}

func (*lastMessage) Enabled(context.Context, slog.Level) bool { return true }

func (l *lastMessage) Handle(_ context.Context, r slog.Record) error {
	l.text = r.Message
	return nil
}

func logged(t *testing.T, e componenttest.Event, settings ...string) string {
	sink, last := componenttest.New(t, Spec(), settings...), new(lastMessage)
	if err := sink.Open(component.SinkEnv{Env: component.Env{Log: slog.New(last)}}); err != nil {
		t.Fatal(err)
	}
	if err := sink.Write(t.Context(), componenttest.Batch(e)); err != nil {
		t.Fatal(err)
	}
	return last.text
}

func TestLineIsFlumesWhenCutAtSixteenBytes(t *testing.T) {
	readable := strings.NewReplacer("tab.cr.", `tab\tcr\r`, "...... ..", "日志 é")
	type row struct {
		Event   componenttest.Event
		Message string
	}
	for _, row := range componenttest.Rows[row](t, "testdata/flume.jsonl") {
		// These two share a bucket of Java's map, so their order is that in which they were set.
		got := strings.Replace(logged(t, row.Event, "maxBytesToLog = 16"), "b=x, y, host=web-1", "host=web-1, b=x, y", 1)
		if want := readable.Replace(row.Message); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestWholeBodyIsShownAndCannotForgeALine(t *testing.T) {
	got := logged(t, componenttest.Event{Headers: map[string]string{"a": "x\ny"}, Body: "longer than sixteen\n\x1b[2J\xff\u202e日志"})
	if !strings.Contains(got, `{a=x\ny}`) || !strings.HasSuffix(got, ` longer than sixteen\n\x1B[2J\xFF\u202E日志 }`) {
		t.Error(got)
	}
}

func TestLimitDoesNotCutACharacter(t *testing.T) {
	if got := logged(t, componenttest.Event{Body: "日志"}, "maxBytesToLog = 5"); !strings.HasSuffix(got, " 日 }") {
		t.Error(got)
	}
}

func TestWriteLeavesNothingUnwritten(t *testing.T) {
	var out strings.Builder
	sink := componenttest.New(t, Spec())
	err := errors.Join(
		sink.Open(component.SinkEnv{Env: component.Env{Log: slog.New(logging.NewHandler(&out, slog.LevelInfo))}}),
		sink.Write(t.Context(), componenttest.Batch(componenttest.Event{Body: "a"}, componenttest.Event{Body: "b"})))
	if err != nil || strings.Count(out.String(), "\n") != 2 {
		t.Error(err, out.String())
	}
}
