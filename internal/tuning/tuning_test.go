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
	fitHeadroom(collection{})
	large := make([]byte, 8*headroom)
	await(leastPercent)
	runtime.KeepAlive(large)
	await(mostPercent)
}

func TestOnlyFastGarbageLetsALargeHeapDouble(t *testing.T) {
	const live = 8 * headroom
	before := collection{time.Now(), live, live}
	soon, later := before.at.Add(10*time.Millisecond), before.at.Add(10*time.Second)
	for name, test := range map[string]struct {
		now  collection
		want int
	}{
		"fast garbage": {collection{soon, live, live + headroom}, mostPercent},
		"slow garbage": {collection{later, live, live + headroom}, leastPercent},
		"fast growth":  {collection{soon, live + headroom, live + headroom}, leastPercent},
	} {
		if got := gcPercent(before, test.now); got != test.want {
			t.Errorf("%s: GOGC is %d, want %d", name, got, test.want)
		}
	}
}
