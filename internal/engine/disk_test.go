package engine_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/internal/vfs/memfs"
)

var errBadDisk = errors.New("the disk is bad")

// failWrites spoils writes in a folder of the next process, while the result is true.
func (r *rig) failWrites(dir string) *atomic.Bool {
	failing := new(atomic.Bool)
	r.fault = func(op memfs.Op, path string) error {
		if failing.Load() && op != memfs.Read && strings.HasPrefix(path, dir) {
			return errBadDisk
		}
		return nil
	}
	return failing
}

func TestOnceGivesUpOnAFolderThatKeepsFailing(t *testing.T) {
	for dir, culprit := range map[string]string{"/positions": "source r1", "/state/channels/c1": "sink k1"} {
		t.Run(culprit, func(t *testing.T) {
			run(t, func(r *rig) {
				flow, failing := memoryFlow+"sources.r1.positions = /positions\n", r.failWrites(dir)
				r.once = true
				r.read = func(_ context.Context, s *handSource) {
					failing.Store(true)
					s.env.Out.Put(batchOf(s.table.Add(nil, 0).ID(), 0, 10))
				}
				r.start(flow)
				select {
				case <-r.Done():
				case <-time.After(time.Minute):
					r.Fatal("it has not given up")
				}
				if status := r.Status(); !status.Sources[0].Failing() && !status.Sinks[0].Failing() {
					r.Error("the status shows no failure")
				}
				if err := r.Stop(); err == nil || !strings.Contains(err.Error(), culprit) || !strings.Contains(err.Error(), "cannot write to "+dir) {
					r.Fatal(err)
				}
			})
		})
	}
}

func TestABacklogThatNoChannelHasIsReported(t *testing.T) {
	const warning = `events=1000 checkpointDir=/checkpoint dataDirs=/data`
	renamed := strings.ReplaceAll(fileFlow, "c1", "other")
	for name, flow := range map[string]string{
		"made a memory channel": memoryFlow,
		"given other folders":   fileFlow + "channels.c1.checkpointDir = /checkpoint2\nchannels.c1.dataDirs = /data2\n",
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				wantWarnings := func(count int) {
					t.Helper()
					if got := strings.Count(r.logged(), "is gone"); got != count || strings.Count(r.logged(), warning) != count {
						t.Fatalf("%d warnings, want %d", got, count)
					}
				}
				r.place("k1").set(down)
				r.start(fileFlow)
				r.put(0, 1000, 10)
				r.crash()
				r.start(flow)
				wantWarnings(1)
				r.must(r.Reload(r.flow(renamed)))
				wantWarnings(1)
				r.must(r.Reload(r.flow(flow)))
				wantWarnings(2)

				r.must(r.Reload(r.flow(fileFlow)))
				r.place("k1").set(up)
				r.want("k1", numbered(0, 1000))
				r.must(r.Reload(r.flow(memoryFlow)))
				wantWarnings(2)
				if notes := r.disk.Files("/state/file-channels"); len(notes) > 0 {
					t.Errorf("notes are left: %q", notes)
				}
			})
		})
	}
}

func TestReloadOnAFailingDiskLeavesAFlow(t *testing.T) {
	run(t, func(r *rig) {
		flow, failing := fileFlow+"sources.r1.positions = /positions\n", r.failWrites("/")
		r.start(flow)
		failing.Store(true)
		if err := r.Reload(r.flow(flow + "channels.c1.capacity = 5000\n")); !errors.Is(err, errBadDisk) {
			r.Fatal(err)
		}
		settle()
		failing.Store(false)
		settle()
		if status := r.Status(); len(status.Sources) != 1 || len(status.Sinks) != 1 {
			r.Fatalf("%d sources and %d sinks run", len(status.Sources), len(status.Sinks))
		}
		r.put(0, 10, 10)
		r.want("k1", numbered(0, 10))
	})
}
