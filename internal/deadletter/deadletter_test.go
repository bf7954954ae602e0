package deadletter

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/vfs/memfs"
)

func TestLettersSurviveErrorsAndAPowerCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, failures := memfs.New(1), 3
		process := disk.Start(func(op memfs.Op, _ string) error {
			if op == memfs.Sync && failures > 0 {
				failures--
				return syscall.EIO
			}
			return nil
		})
		want := []componenttest.Event{
			{Body: "日志\n<b>", Headers: map[string]string{"\xff": "\x00"}},
			{Body: "\xc8\xd5\xd6\xbe", Headers: map[string]string{"host": "web"}},
		}
		b := componenttest.Batch(want...)
		box := NewBox(process, "/state", Origin{"sink", "k1"}, slog.New(slog.DiscardHandler))
		box.Add(b, 0, errors.New("tried again"))
		box.Discard()
		for i := range want {
			if box.Add(b, i, errors.New("too large")); box.Flush(t.Context()) != nil {
				t.Fatal("no flush")
			}
		}
		process.Kill()
		disk.CutPower()

		var got []componenttest.Event
		for _, content := range disk.Files("/state") {
			for letter, err := range Read(bytes.NewReader(append(content, `{"torn`...))) {
				if err != nil || letter.Reason != "too large" || letter.Name != "k1" {
					t.Fatal(letter, err)
				}
				header := letter.Headers[0]
				got = append(got, componenttest.Event{Body: string(letter.Body), Headers: map[string]string{string(header[0]): string(header[1])}})
			}
		}
		if componenttest.SameEvents(t, got, want); box.Stored() != 2 {
			t.Fatal(box.Stored())
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(`{"body":{"base64":"/w=="},"headers":[["a","b"]]}` + "\nnull\n{")
	f.Fuzz(func(t *testing.T, lines string) {
		count := 0
		for range Read(strings.NewReader(fileHeader + lines)) {
			count++
		}
		if want := strings.Count(lines, "\n"); count != want {
			t.Fatalf("got %d letters or errors for %d lines", count, want)
		}
	})
}

func TestFileSavedByAWindowsEditorIsRead(t *testing.T) {
	saved := "\ufeff" + strings.ReplaceAll(fileHeader+`{"body":"日志"}`+"\n", "\n", "\r\n")
	var bodies []Text
	for letter, err := range Read(strings.NewReader(saved)) {
		if bodies = append(bodies, letter.Body); err != nil {
			t.Fatal(err)
		}
	}
	if len(bodies) != 1 || bodies[0] != "日志" {
		t.Fatal(bodies)
	}
}
