package tuning

import (
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestMemoryIsGivenBackAfterTheStartAndOnceABurstIsOver(t *testing.T) {
	const burst = 32 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	synctest.Test(t, func(t *testing.T) {
		var pool sync.Pool
		var events atomic.Int64
		work := func() {
			for range 32 {
				pool.Put(new([burst / 32]byte))
			}
			events.Add(quietEvents)
		}
		expect := func(after time.Duration, kept bool, when string) {
			time.Sleep(after)
			synctest.Wait()
			if held := heapHeld(); (held > burst/2) != kept {
				t.Errorf("the heap holds %d bytes %s", held, when)
			}
		}
		go Shrink(t.Context(), events.Load)
		work()
		expect(startSpan, false, "after the start")
		work()
		expect(firstRest, true, "while the agent is busy")
		expect(time.Second, false, "after a quiet second")
	})
}
