package tuning

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// An agent is quiet while it moves fewer events than this in a second.
	quietEvents = 100
	// Less memory than this is not worth a collection.
	smallestGain = 2 << 20
	// longestRest keeps bursts that come often from paying for their memory each time.
	longestRest = time.Minute
)

// ShrinkWhenQuiet returns to the system what a burst has left behind, until ctx ends. A quiet
// agent makes too little garbage for the runtime to do that within minutes.
func ShrinkWhenQuiet(ctx context.Context, eventsSoFar func() int64) {
	var events int64
	kept := uint64(smallestGain)
	for wait, rest := time.Second, time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		before, held := events, heapHeld()
		events, wait, kept = eventsSoFar(), time.Second, min(kept, held)
		if events-before < quietEvents && held > kept+max(smallestGain, kept/4) {
			runtime.GC() // pooled batches outlive one collection
			debug.FreeOSMemory()
			unmapProgram()
			kept, wait, rest = heapHeld(), rest, min(2*rest, longestRest)
		}
	}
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
