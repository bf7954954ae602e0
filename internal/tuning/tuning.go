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
	// headroom is how much garbage may gather between collections, as far as the percentages allow.
	headroom                  = 8 << 20
	leastPercent, mostPercent = 25, 100
	// startSpan is when the work of a start is taken to be over.
	startSpan = 500 * time.Millisecond
)

// Apply is called once, before the agent starts.
func Apply() {
	if os.Getenv("GOGC") == "" {
		fitHeadroom()
	}
	unmapProgram()
	// A quiet agent would otherwise keep the garbage of its start for minutes.
	time.AfterFunc(startSpan, func() {
		debug.FreeOSMemory()
		unmapProgram()
	})
}

// fitHeadroom runs again after each collection. A large heap is mostly batches, which hold
// no pointers and cost little to collect, so it need not be allowed to double.
func fitHeadroom() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { fitHeadroom() }, struct{}{})
}

func gcPercent(live uint64) int {
	return int(min(max(100*headroom/max(live, 1), leastPercent), mostPercent))
}
