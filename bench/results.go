//go:build linux

package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

type measure struct {
	// The table shows the unit, and the log the name.
	name, unit   string
	lessIsBetter bool
}

var (
	rate       = &measure{"M events/s", "", false}
	efficiency = &measure{"M events/CPU s", "", false}
	peakMemory = &measure{"peak MiB", "", true}
	startTime  = &measure{"ms to listen", " ms", true}
	idleCPU    = &measure{"% of a core", "%", true}
	idleMemory = &measure{"idle MiB", " MiB", true}
	delayTime  = &measure{"ms, 99th percentile", " ms", true}

	measures = []*measure{rate, efficiency, peakMemory, startTime, idleCPU, idleMemory, delayTime}
)

// advantage says how many times better a is than b.
func (m *measure) advantage(a, b float64) float64 {
	if m.lessIsBetter {
		return b / a
	}
	return a / b
}

// A result is what one run, or several, measured.
type result struct {
	values map[*measure]float64
	capped bool
	err    error
}

func (r result) String() string {
	if r.err != nil {
		return "failed: " + r.err.Error()
	}
	var parts []string
	for _, m := range measures {
		if value, ok := r.values[m]; ok {
			parts = append(parts, figure(value)+" "+m.name)
		}
	}
	if r.capped {
		parts = append(parts, "capped")
	}
	return strings.Join(parts, ", ")
}

// figure has three significant digits, or all of a whole number's.
func figure(value float64) string {
	if value == 0 {
		return "0"
	}
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(value)))), value)
}

// median combines the runs of one entry. One failure spoils them all.
func median(runs []result) result {
	combined := result{values: map[*measure]float64{}}
	for _, r := range runs {
		if r.err != nil {
			return r
		}
		combined.capped = combined.capped || r.capped
	}
	for m := range runs[0].values {
		var values []float64
		for _, r := range runs {
			values = append(values, r.values[m])
		}
		slices.Sort(values)
		combined.values[m] = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return combined
}

// better gives a peer the best of its two sets of settings, measure by measure.
func better(a, b result) result {
	if a.values == nil {
		return b
	}
	best := result{values: maps.Clone(a.values), capped: a.capped || b.capped}
	for m, value := range b.values {
		if m.advantage(value, a.values[m]) > 1 {
			best.values[m] = value
		}
	}
	return best
}
