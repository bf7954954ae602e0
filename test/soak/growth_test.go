//go:build linux

package soak

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/millrace-dev/millrace/test/harness"
)

// A measure has grown if its median in the last third of the samples exceeds that in the
// first third by more than a tenth, plus its slack.
type measure struct {
	name  string
	slack int
}

var measures = [...]measure{
	{"resident memory, KiB", 4096},
	{"descriptors", 5},
	{"goroutines", 5},
	{"ledgers and positions, KiB", 128},
	// A journal's files have space reserved, which would hide a slow leak.
	{"their snapshots, bytes", 16 << 10},
}

type sample [len(measures)]int

func (m measure) grew(first, last int) bool { return last > first+first/10+m.slack }

// thirds returns the medians of one measure.
func thirds(samples []sample, index int) (first, last int) {
	median := func(part []sample) int {
		var values []int
		for _, s := range part {
			values = append(values, s[index])
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	third := max(len(samples)/3, 1)
	return median(samples[:third]), median(samples[len(samples)-third:])
}

// sample takes none while the agent is down.
func (a *agent) sample() {
	proc := fmt.Sprint("/proc/", a.process.Load().PID())
	status, statusErr := os.ReadFile(proc + "/status")
	descriptors, descriptorsErr := os.ReadDir(proc + "/fd")
	metrics, metricsErr := a.metrics()
	size, snapshots, stateErr := a.stateSize()
	if errors.Join(statusErr, descriptorsErr, metricsErr, stateErr) == nil {
		a.samples = append(a.samples, sample{sum(string(status), `VmRSS:`), len(descriptors), sum(metrics, `millrace_goroutines\{.*\}`), size >> 10, snapshots})
	}
}

// outstanding is 0 when the load has ended and the channels are empty.
func (a *agent) outstanding() int {
	writers := int(a.load.writing.Load())
	metrics, err := a.metrics()
	if err != nil {
		return 1
	}
	return writers + sum(metrics, `millrace_channel_backlog_events\{.*\}`)
}

func (a *agent) metrics() (string, error) {
	response, err := (&http.Client{Timeout: harness.Patience}).Get(fmt.Sprintf("http://127.0.0.1:%d/prometheus", a.metricsPort))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

// sum adds up the numbers that follow a pattern at the start of a line.
func sum(text, pattern string) (total int) {
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+`\s+(\d+)`).FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(match[1])
		total += number
	}
	return total
}

// stateSize measures all that the agent keeps, apart from the events in its file channels.
func (a *agent) stateSize() (size, snapshots int, err error) {
	for _, dir := range []string{"state", "channels", "positions"} {
		err = errors.Join(err, filepath.WalkDir(a.home.Path(dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) == ".events" {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			size += int(info.Size())
			if ending := filepath.Ext(path); ending == ".0" || ending == ".1" {
				snapshots += snapshotLength(path)
			}
			return nil
		}))
	}
	return size, snapshots, err
}

// snapshotLength returns the length of a journal's first record, or 0 if it has none.
func snapshotLength(path string) int {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	var start struct {
		Header [28]byte
		Length int32 // negative for a mark
	}
	_ = binary.Read(file, binary.LittleEndian, &start)
	return max(int(start.Length), 0)
}

func reportGrowth(t *testing.T, agents []*agent, judge bool) {
	table := tabwriter.NewWriter(t.Output(), 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nAGENT\tMEDIAN OF\tFIRST THIRD\tLAST THIRD")
	for _, a := range agents {
		if len(a.samples) == 0 {
			t.Errorf("the %s was never measured", a.name)
			continue
		}
		var rows strings.Builder
		for _, s := range a.samples {
			fmt.Fprintln(&rows, strings.Trim(fmt.Sprint(s), "[]"))
		}
		a.keep(a.name+"-samples.txt", rows.String())
		for i, m := range measures {
			first, last := thirds(a.samples, i)
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\n", a.name, m.name, first, last)
			if last == 0 || judge && m.grew(first, last) {
				t.Errorf("%s: %s went from %d to %d", a.name, m.name, first, last)
			}
		}
	}
}

func TestGrowthIsToldFromSpikes(t *testing.T) {
	var samples []sample
	for i := range 90 {
		samples = append(samples, sample{50 + i/4, 50 + i%10/9*i})
	}
	m := measure{slack: 5}
	if leak, spikes := m.grew(thirds(samples, 0)), m.grew(thirds(samples, 1)); !leak || spikes {
		t.Errorf("a leak counts as growth: %t; spikes do: %t", leak, spikes)
	}
}
