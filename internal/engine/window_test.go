package engine_test

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestBusyFileSinksShareOneWindow(t *testing.T) {
	secondFiles := secondChannel + strings.NewReplacer("k1", "k2", "/out", "/other").Replace(toFiles)
	for flow, wantCommit := range map[string]bool{memoryFlow + toFiles: false, memoryFlow + toFiles + secondFiles: true} {
		run(t, func(r *rig) {
			r.start(flow)
			// No time passes, so only their weight of 9 MiB can start a commit.
			for range 9 {
				b := batch(0, 0)
				b.Add(b.Spare(1 << 20)[:1<<20-1])
				r.out().Put(b)
				synctest.Wait()
			}
			for _, c := range r.Status().Channels {
				if c.Delivered > 0 != wantCommit {
					r.Errorf("%d channels, and one has %+v", len(r.Status().Channels), c)
				}
			}
		})
	}
}
