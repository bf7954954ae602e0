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
	// Between collections may gather headroom, or the garbage of collectionGap if that is more,
	// as far as the percentages allow.
	headroom, collectionGap   = 8 << 20, 200 * time.Millisecond
	leastPercent, mostPercent = 25, 100
)

// Apply is called once, before the agent starts.
func Apply() {
	if os.Getenv("GOGC") == "" {
		fitHeadroom(collection{})
	}
	unmapProgram() // before the heap grows, or the libraries' start would count toward the peak
}

// collection is the state of the heap after one.
type collection struct {
	at              time.Time
	live, allocated float64
}

// fitHeadroom runs again after each collection. A large heap is mostly batches that are used
// again, so it need not be allowed to double unless a library makes garbage fast.
func fitHeadroom(before collection) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	now := collection{time.Now(), float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64())}
	debug.SetGCPercent(gcPercent(before, now))
	runtime.AddCleanup(new(*byte), fitHeadroom, now)
}

func gcPercent(before, now collection) int {
	garbage := now.allocated - before.allocated - (now.live - before.live)
	room := max(headroom, garbage*float64(collectionGap)/float64(max(now.at.Sub(before.at), 1)))
	return int(min(max(100*room/max(now.live, 1), leastPercent), mostPercent))
}
