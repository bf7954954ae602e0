//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"
)

const pollInterval = 5 * time.Millisecond

// A sample is how far an agent had come at one moment.
type sample struct {
	// share is the part of the output that is written, from 0 to 1.
	share        float64
	elapsed, cpu time.Duration
}

func (t *trial) sample(share float64) sample { return sample{share, time.Since(t.started), t.cpu()} }

func measureThroughput(t *trial) (result, error) {
	counter, counted := t.server.(*tally)
	if !counted {
		t.wanted = t.expected(t.contender)
	}
	if err := t.launch(); err != nil {
		return result{}, err
	}
	sent := make(chan error, 1)
	if t.send != nil && t.contender != baseline {
		if err := t.awaitListening(); err != nil {
			return result{}, err
		}
		go func() { sent <- t.send(t) }()
	}

	var work sample
	var capped bool
	var err error
	if t.contender != baseline && (t.contender != millrace || !t.once) {
		work, capped, err = t.follow()
	}
	if err == nil && (t.contender == baseline || t.contender == millrace) {
		err = t.finish()
		work = t.sample(1)
	}
	if err != nil && len(sent) > 0 {
		err = errors.Join(err, <-sent)
	}

	var peak float64
	for _, p := range t.processes {
		peak += p.peak
		p.Kill()
	}
	if t.server != nil {
		err = errors.Join(err, t.server.fetch(t))
	}
	millions := work.share * float64(t.lines) / 1e6
	r := result{capped: capped, values: map[*measure]float64{
		rate:       millions / work.elapsed.Seconds(),
		efficiency: millions / work.cpu.Seconds(),
	}}
	if t.contender != baseline {
		r.values[peakMemory] = peak
	}
	if counted {
		return r, errors.Join(err, counter.check(t, capped))
	}
	return r, errors.Join(err, verify(t.Out, t.wanted, capped))
}

// progress returns the share of the output that is written.
func (t *trial) progress() float64 {
	if remote, ok := t.server.(destination); ok {
		return remote.progress(t)
	}
	return float64(t.written()) / float64(t.wanted.bytes)
}

// follow waits for the output to reach its size. A peer that is still writing at the time
// cap is rated on the second half of that time, so that starting and warming up count less against it.
func (t *trial) follow() (work sample, capped bool, err error) {
	var first, halfway, last sample
	for {
		var share float64
		if err := t.await("more output", pollInterval, func() bool { share = t.progress(); return share > last.share }); err != nil {
			return last, false, err
		}
		last = t.sample(share)
		switch {
		case share >= 1:
			return last, false, nil
		case first.share == 0:
			first, halfway = last, last
		case last.elapsed-first.elapsed <= t.limit/2:
			halfway = last
		case t.contender != millrace && t.limit > 0 && last.elapsed-first.elapsed > t.limit:
			return sample{last.share - halfway.share, last.elapsed - halfway.elapsed, last.cpu - halfway.cpu}, true, nil
		}
		time.Sleep(pollInterval)
	}
}

// finish waits for a clean exit, which is the proof that all output is synced. Senders go first.
func (t *trial) finish() error {
	for _, p := range slices.Backward(t.processes) {
		if t.contender == millrace && !t.once {
			if err := p.Process().Signal(syscall.SIGTERM); err != nil {
				return err
			}
		}
		for deadline := time.Now().Add(30 * patience); !p.ended(); {
			if time.Now().After(deadline) {
				return errors.New("the agent does not end")
			}
			p.peak = max(p.peak, p.memory("VmHWM"))
			select {
			case <-p.Exited():
			case <-time.After(pollInterval):
			}
		}
		if !p.cmd.ProcessState.Success() {
			return fmt.Errorf("the agent ended with %v", p.cmd.ProcessState)
		}
	}
	return nil
}
