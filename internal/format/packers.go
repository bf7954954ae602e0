package format

import (
	"runtime"
	"sync"
)

// cores is how many blocks are packed at once. That also bounds the number of compressors,
// whose state is larger than a block.
var cores = runtime.GOMAXPROCS(0)

// packers run the jobs of all files in order.
var packers struct {
	sync.Mutex
	waiting []func()
	running int
}

func startPacking(job func()) {
	packers.Lock()
	defer packers.Unlock()
	if packers.running == cores {
		packers.waiting = append(packers.waiting, job)
		return
	}
	packers.running++
	go func() {
		for ; job != nil; job = nextJob() {
			job()
			// The sink and the source now use this core to bring the next job. If they had to
			// wait until none is left, all other cores would idle meanwhile.
			runtime.Gosched()
		}
	}()
}

// nextJob returns nil to a packer that is to end.
func nextJob() (job func()) {
	packers.Lock()
	defer packers.Unlock()
	if len(packers.waiting) == 0 {
		packers.running--
		return nil
	}
	job, packers.waiting[0] = packers.waiting[0], nil
	packers.waiting = packers.waiting[1:]
	return job
}
