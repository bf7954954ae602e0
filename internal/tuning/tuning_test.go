package tuning

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestHeadroomFollowsTheHeap(t *testing.T) {
	await := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); ; runtime.GC() {
			if metrics.Read(percent); percent[0].Value.Uint64() == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("GOGC is %d, want %d", percent[0].Value.Uint64(), want)
			}
		}
	}
	fitHeadroom()
	large := make([]byte, 8*headroom)
	await(leastPercent)
	runtime.KeepAlive(large)
	await(mostPercent)
}
