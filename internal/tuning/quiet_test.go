package tuning

import (
	"context"
	"runtime/debug"
	"sync"
	"testing"
)

func TestMemoryOfABurstIsGivenBackOnceItIsOver(t *testing.T) {
	const burst = 32 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var pool sync.Pool
	for range 32 {
		pool.Put(new([burst / 32]byte))
	}
	ctx, stop := context.WithCancel(t.Context())
	var held []uint64
	ShrinkWhenQuiet(ctx, func() int64 {
		if held = append(held, heapHeld()); len(held) == 2 {
			stop()
		}
		return 10 * quietEvents
	})
	if after := heapHeld(); held[1] < burst || after > burst/2 {
		t.Errorf("the heap held %d bytes after a busy second, and %d after a quiet one", held[1], after)
	}
}
