package tuning

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	// startSpan is when the work of a start is taken to be over.
	startSpan = 500 * time.Millisecond
	// An agent is quiet while it moves fewer events than this in a second.
	quietEvents = 100
	// Less memory than this is not worth a collection.
	smallestGain = 2 << 20
	// Rests keep bursts that come often from paying for their memory each time.
	firstRest, longestRest = 3 * time.Second, time.Minute
)

// Shrink returns to the system what the start has left behind, and then what each burst has,
// until ctx ends. A quiet agent makes too little garbage for the runtime to do that within minutes.
func Shrink(ctx context.Context, eventsSoFar func() int64) {
	unmapProgram() // before the heap grows, or what only the start touched would add to the peak
	if !wake.Sleep(ctx, startSpan) {
		return
	}
	giveBack()
	// The first commit is still to come, and touches more of the program, so nothing counts as kept.
	for kept, rest := uint64(0), firstRest; awaitEndOfBurst(ctx, rest, kept, eventsSoFar); rest = min(2*rest, longestRest) {
		giveBack()
		kept = heapHeld()
	}
}

func giveBack() {
	runtime.GC() // pooled batches outlive one collection
	debug.FreeOSMemory()
	unmapProgram()
}

// awaitEndOfBurst waits for at least rest, and until the agent is quiet with a heap that has
// outgrown kept. It reports false if ctx ends first.
func awaitEndOfBurst(ctx context.Context, rest time.Duration, kept uint64, eventsSoFar func() int64) bool {
	events := eventsSoFar()
	for wait := rest; wake.Sleep(ctx, wait); wait = time.Second {
		before, held := events, heapHeld()
		events, kept = eventsSoFar(), min(kept, held)
		if events-before < quietEvents && held > kept+max(smallestGain, kept/4) {
			return true
		}
	}
	return false
}

func heapHeld() (bytes uint64) {
	const heap = "/memory/classes/heap/"
	samples := []metrics.Sample{{Name: heap + "objects:bytes"}, {Name: heap + "unused:bytes"}, {Name: heap + "free:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		bytes += sample.Value.Uint64()
	}
	return bytes
}
