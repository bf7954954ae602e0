//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	quietFiles      = 1000
	idleConnections = 5000
	delaySamples    = 200
	trickleLines    = 5
	// settling lets an agent finish what it began, before it counts as idle.
	settling = time.Second
	idleSpan = 4 * time.Second
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// awaitOutput waits until the first count records are written, and verifies them.
func (t *trial) awaitOutput(count int, want outcome) error {
	expected := expect(count, want)
	err := t.await("all output", pollInterval, func() bool { return t.written() >= expected.bytes })
	return errors.Join(err, verify(t.Out, expected, false))
}

func probeStart(t *trial) (result, error) {
	if err := t.launch(); err != nil {
		return result{}, err
	}
	if err := t.awaitListening(); err != nil {
		return result{}, err
	}
	took := time.Since(t.started)
	conn, err := net.Dial("tcp", t.address())
	if err != nil {
		return result{}, err
	}
	defer conn.Close()
	for r := range records(1) {
		_, err = conn.Write(accessLog.write(nil, r, true))
	}
	err = errors.Join(err, t.awaitOutput(1, unchanged))
	time.Sleep(settling)
	return result{values: map[*measure]float64{startTime: milliseconds(took), idleMemory: t.processes[0].resident()}}, err
}

func probeIdle(t *trial) (result, error) {
	for r := range records(quietFiles) {
		if err := os.WriteFile(filepath.Join(t.In, fmt.Sprint(r.index, ".log")), accessLog.write(nil, r, true), 0o644); err != nil {
			return result{}, err
		}
	}
	if err := t.launch(); err != nil {
		return result{}, err
	}
	if err := t.awaitOutput(quietFiles, unchanged); err != nil {
		return result{}, err
	}
	time.Sleep(3 * settling)
	before := t.sample(0)
	time.Sleep(idleSpan)
	return t.idleSince(before), nil
}

func (t *trial) idleSince(before sample) result {
	after := t.sample(0)
	return result{values: map[*measure]float64{
		idleCPU:    100 * (after.cpu - before.cpu).Seconds() / (after.elapsed - before.elapsed).Seconds(),
		idleMemory: t.processes[0].resident(),
	}}
}

// launchOnEmptyLog returns the log that the agent follows, for the caller to write and close.
func (t *trial) launchOnEmptyLog() (*os.File, error) {
	file, err := os.Create(filepath.Join(t.In, "access.log"))
	if err != nil {
		return nil, err
	}
	if err := t.launch(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// probeTrickle appends a line each second. The first line only awaits the start.
func probeTrickle(t *trial) (result, error) {
	file, err := t.launchOnEmptyLog()
	if err != nil {
		return result{}, err
	}
	defer file.Close()
	var before sample
	for r := range records(1 + trickleLines) {
		if r.index == 1 {
			before = t.sample(0)
		}
		if _, err = file.Write(accessLog.write(nil, r, true)); err == nil && r.index == 0 {
			err = t.awaitOutput(1, unchanged)
		}
		if err != nil {
			return result{}, err
		}
		time.Sleep(time.Second)
	}
	return t.idleSince(before), t.awaitOutput(1+trickleLines, unchanged)
}

// probeDelay appends a line, waits until it is written, and pauses for a random time, so
// that it cannot fall into step with an agent's timer. The first line only awaits the start.
func probeDelay(t *trial) (result, error) {
	file, err := t.launchOnEmptyLog()
	if err != nil {
		return result{}, err
	}
	defer file.Close()
	var delays []time.Duration
	var size int64
	var waited time.Duration
	for r := range records(1 + delaySamples) {
		if t.contender != millrace && t.limit > 0 && waited > t.limit {
			break
		}
		time.Sleep(10*time.Millisecond + rand.N(20*time.Millisecond))
		appended := time.Now()
		n, err := file.Write(accessLog.write(nil, r, true))
		if err != nil {
			return result{}, err
		}
		size += int64(n)
		if err := t.await("the appended line", 200*time.Microsecond, func() bool { return t.written() >= size }); err != nil {
			return result{}, err
		}
		if delay := time.Since(appended); r.index > 0 {
			delays, waited = append(delays, delay), waited+delay
		}
	}
	slices.Sort(delays)
	percentile := delays[(len(delays)*99+99)/100-1]
	return result{capped: len(delays) < delaySamples, values: map[*measure]float64{delayTime: milliseconds(percentile)}},
		t.awaitOutput(1+len(delays), unchanged)
}

// probeConnections sends a message on each connection, which proves that the agent has accepted it.
func probeConnections(t *trial) (result, error) {
	if err := t.launch(); err != nil {
		return result{}, err
	}
	if err := t.awaitListening(); err != nil {
		return result{}, err
	}
	for r := range records(idleConnections) {
		conn, err := net.DialTimeout("tcp", t.address(), patience)
		if err != nil {
			return result{}, err
		}
		defer conn.Close()
		if _, err := conn.Write(syslogStream.write(nil, r, true)); err != nil {
			return result{}, err
		}
	}
	err := t.awaitOutput(idleConnections, tagged)
	time.Sleep(settling)
	return result{values: map[*measure]float64{idleMemory: t.processes[0].resident()}}, err
}
