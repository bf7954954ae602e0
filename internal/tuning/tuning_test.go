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

func TestOnlyFastGarbageGetsMoreHeadroom(t *testing.T) {
	const live, least, most = 3 * headroom, 33, 50
	before := collection{time.Now(), live, live}
	soon, later := before.at.Add(10*time.Millisecond), before.at.Add(10*time.Second)
	for name, test := range map[string]struct {
		now  collection
		want int
	}{
		"fast garbage": {collection{soon, live, live + headroom}, most},
		"slow garbage": {collection{later, live, live + headroom}, least},
		"fast growth":  {collection{soon, live + headroom, live + headroom}, leastPercent},
	} {
		if got := gcPercent(before, test.now); got != test.want {
			t.Errorf("%s: GOGC is %d, want %d", name, got, test.want)
		}
	}
}
