package taildir

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/internal/logfile"
)

func (r *rig) writeEach(count int) {
	for i := range count {
		r.write(fmt.Sprintf("app%d.log", i), 1)
	}
}

func (r *rig) needsHints() {
	if !logfile.Announces(r.dir) {
		r.t.Skip("changes are not announced here")
	}
}

func (r *rig) untilPolledBriskly(name string) {
	r.t.Helper()
	r.until(name+" is polled briskly", func(s *source) bool { return s.filePoller.unannounced[r.path(name)] != nil })
}

func TestOnlyFilesWithoutHintsArePolledBriskly(t *testing.T) {
	r := newRig(t, `.*\.log`)
	r.needsHints()
	r.writeEach(20)
	r.write("elsewhere/soft", 1)
	r.write("elsewhere/hard", 1)
	r.must(os.Symlink(r.path("elsewhere/soft"), r.path("soft.log")))
	r.must(os.Link(r.path("elsewhere/hard"), r.path("hard.log")))
	r.start()
	r.awaitAll()
	r.untilPolledBriskly("soft.log")
	r.untilPolledBriskly("hard.log")
	r.until("no others are", func(s *source) bool { return len(s.filePoller.unannounced) == 2 })

	r.must(os.Link(r.path("app7.log"), r.path("elsewhere/late")))
	r.write("elsewhere/late", 1)
	r.untilPolledBriskly("app7.log")
	r.expectAnyOrder()
}

func TestLostHintsAreMadeUpFor(t *testing.T) {
	r := newRig(t, `.*\.log`)
	r.needsHints()
	r.writeEach(200)
	r.start()
	r.awaitAll()
	r.must(r.source.watcher.Remove(r.dir))
	r.writeEach(201)
	r.source.mu.Lock()
	r.source.hurryPolling()
	r.source.mu.Unlock()
	r.until("the brisk round is over", func(s *source) bool { return s.filePoller.owed <= 0 })
	r.source.mu.Lock()
	for path, f := range r.source.byPath {
		if info, _ := logfile.Stat(path); !info.Unchanged(f.info) {
			t.Errorf("%s was not polled", path)
		}
	}
	r.source.mu.Unlock()
	r.expectAnyOrder()
}

func TestAllFilesOfAFolderRotateAtOnce(t *testing.T) {
	const count = 40
	for name, rotate := range map[string]func(r *rig, name string){
		"rename": func(r *rig, name string) { r.rename(name, name+".1") },
		"copytruncate": func(r *rig, name string) {
			content, err := os.ReadFile(r.path(name))
			r.must(err)
			r.must(os.WriteFile(r.path(name+".1"), content, 0o666))
			r.truncate(name)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, `.*\.log`, func(r *rig, during func(change func())) {
				r.writeEach(count)
				during(func() {
					r.writeEach(count)
					for i := range count {
						rotate(r, fmt.Sprintf("app%d.log", i))
					}
					r.writeEach(count)
				})
				r.expectAnyOrder()
			})
		})
	}
}

func TestCopyIsFoundAfterAnEarlierListing(t *testing.T) {
	r := newRig(t, `app\.log`)
	r.write("app.log", 2)
	r.must(os.Chtimes(r.dir, time.Time{}, time.Now().Add(-time.Hour)))
	r.once()
	earlier := newListing(r.dir)
	r.write("app.log", 2)
	r.copyLog("app.log.1")
	r.truncate("app.log")
	r.write("app.log", 1)
	r.tune = func(s *source) { s.lastListing = earlier }
	r.expectAnyOrder()
}

func TestLongPositionFileIsOneArray(t *testing.T) {
	entries := []position{}
	for _, count := range []int{0, 1, 512, 513, 1500} {
		for i := len(entries); i < count; i++ {
			entries = append(entries, position{int64(i), int64(7 * i), filepath.Join("日志", fmt.Sprint(i, `"]`))})
		}
		var got bytes.Buffer
		want, _ := json.Marshal(entries)
		if err := encodePositions(&got, entries); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%d entries: %v, %.200s", count, err, got.String())
		}
	}
}
