// Package tuning fits the Go runtime to an agent that has its process to itself. A GOGC
// that the operator has set is left alone.
package tuning

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// Between collections may gather the garbage of collectionGap, within these bounds of
	// bytes and then of percentages.
	collectionGap             = 200 * time.Millisecond
	headroom, mostHeadroom    = 8 << 20, 12 << 20
	leastPercent, mostPercent = 25, 100
)

// Apply is called once, before the agent starts.
func Apply() {
	if os.Getenv("GOGC") == "" {
		fitHeadroom(collection{})
	}
}

// collection is the state of the heap after one.
type collection struct {
	at              time.Time
	live, allocated float64
}

// fitHeadroom runs again after each collection. A large heap is mostly batches that are used
// again, so it need not be allowed to double. It gets more room if a library makes garbage fast.
func fitHeadroom(before collection) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	now := collection{time.Now(), float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64())}
	debug.SetGCPercent(gcPercent(before, now))
	runtime.AddCleanup(new(*byte), fitHeadroom, now)
}

func gcPercent(before, now collection) int {
	garbage := now.allocated - before.allocated - (now.live - before.live)
	room := min(max(headroom, garbage*float64(collectionGap)/float64(max(now.at.Sub(before.at), 1))), mostHeadroom)
	return int(min(max(100*room/max(now.live, 1), leastPercent), mostPercent))
}
