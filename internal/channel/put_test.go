package channel

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/vfs"
)

func TestABacklogFillsMemoryOnlyBehindASlowSink(t *testing.T) {
	const batches = 100
	mostWaiting := func(pause time.Duration, rereadable bool) (most int64) {
		synctest.Test(t, func(t *testing.T) {
			c, err := Open(t.Context(), Options{Disk: vfs.OS, StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler),
				Spec: component.Channel{Capacity: batches, ByteCapacity: 1 << 30}})
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			stream, lease := event.StreamID{Issuer: 1}, new(Lease)
			c.SetRereadable(stream, rereadable)
			put := func(i int64) {
				b := event.New(event.FullSize)
				b.Range = event.Range{Stream: stream, From: i, To: i + 1}
				b.Add(make([]byte, event.FullSize-1))
				Put(t.Context(), []Share{{Channel: c, Batch: b, Required: true}})
			}
			put(0)
			for taken := range batches {
				if b, err := c.Take(lease); b == nil {
					t.Fatalf("batch %d is missing: %v", taken, err)
				}
				if taken == 0 {
					go func() {
						for i := range int64(batches - 1) {
							put(1 + i)
						}
					}()
				}
				time.Sleep(pause)
				c.mu.Lock()
				most = max(most, c.queue.Events())
				c.mu.Unlock()
			}
		})
		return most
	}
	if got := mostWaiting(time.Millisecond, true); got > readAhead/event.FullSize {
		t.Errorf("%d batches waited for a quick sink", got)
	}
	if got := mostWaiting(time.Minute, true); got != batches-1 {
		t.Errorf("%d batches waited for a slow sink, want all", got)
	}
	if got := mostWaiting(time.Millisecond, false); got != batches-1 {
		t.Errorf("%d batches that cannot be read again waited, want all", got)
	}
}
