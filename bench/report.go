//go:build linux

package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const (
	beginMark = "<!-- results: begin -->\n"
	endMark   = "<!-- results: end -->\n"
)

func columns() []*contender {
	return slices.Concat([]*contender{millrace}, peers, []*contender{baseline})
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// row has the workload's measures side by side in each cell.
func (w *workload) row(results map[*contender]result, tenth result, o options) string {
	own := results[millrace]
	shown := slices.DeleteFunc(slices.Clone(measures), func(m *measure) bool { _, ok := own.values[m]; return !ok })
	each := func(text func(*measure) string) string {
		var parts []string
		for _, m := range shown {
			if part := text(m); part != "" {
				parts = append(parts, part)
			}
		}
		return strings.Join(parts, " / ")
	}
	over := func(rivals ...*contender) string {
		return each(func(m *measure) string {
			least := math.Inf(1)
			for _, c := range rivals {
				if value, ok := results[c].values[m]; ok {
					least = min(least, m.advantage(own.values[m], value))
				}
			}
			return ratio(least)
		})
	}

	cells := []string{w.name}
	for _, c := range columns() {
		r := results[c]
		cell := each(r.cell)
		switch {
		case r.err != nil:
			cell = "failed"
		case r.capped:
			cell += " †"
		case c == baseline && cell != "":
			cell += " (" + w.baseline + ")"
		}
		cells = append(cells, cell)
	}
	var growth string
	if tenth.values != nil {
		growth = ratio(10*tenth.values[efficiency]/own.values[efficiency]) + " / " + ratio(own.values[peakMemory]/tenth.values[peakMemory])
	}
	size := fmt.Sprintf("%d × %d", o.runs, o.lines)
	if w.probe != nil {
		size = fmt.Sprint(o.runs)
	}
	return row(append(cells, over(peers...), over(baseline), growth, size)...)
}

func (r result) cell(m *measure) string {
	if value, ok := r.values[m]; ok {
		return figure(value) + m.unit
	}
	return ""
}

func ratio(value float64) string {
	if math.IsInf(value, 0) || math.IsNaN(value) {
		return ""
	}
	return fmt.Sprintf("%.2f×", value)
}

func table(setup string, rows []string) string {
	head := []string{"Workload"}
	for _, c := range columns() {
		head = append(head, c.title)
	}
	head = append(head, "To best peer", "To baseline", "Tenfold", "Runs × lines")
	return setup + "\n" + row(head...) + "|---|" + strings.Repeat("--:|", len(head)-1) + "\n" + strings.Join(rows, "") +
		"\nFigures without a unit are million events per second / million events per CPU second / peak MiB. A ratio above 1 is in Millrace's favour.\n" +
		"Tenfold is how Millrace's CPU time / memory grew from a tenth of the input to all of it.\n" +
		"† Stopped at the time cap, with at least one set of settings, and rated on what it had done by then.\n"
}

// describeSetup names the hardware and the version of each program that is installed.
func describeSetup(dir string) string {
	find := func(pattern string, text []byte, err error) string {
		if match := regexp.MustCompile(pattern).FindSubmatch(text); err == nil && match != nil {
			return string(match[1])
		}
		return "unknown"
	}
	file := func(pattern, path string) string {
		text, err := os.ReadFile(path)
		return find(pattern, text, err)
	}
	output := func(pattern, program string, args ...string) string {
		text, err := exec.Command(program, args...).CombinedOutput()
		return find(pattern, text, err)
	}
	var kib float64
	_, _ = fmt.Sscan(file(`MemTotal:\s*(\d+)`, "/proc/meminfo"), &kib)
	versions := []string{"Millrace " + output(`(\S+)`, "git", "describe", "--always", "--dirty") + " (" + runtime.Version() + ")"}
	for _, p := range peers {
		if _, err := exec.LookPath(p.program); err == nil {
			versions = append(versions, p.title+" "+output(`(\d+\.\d+\.\d+)`, p.program, p.version))
		}
	}
	return fmt.Sprintf("- Hardware: %d cores of %s, %.0f GiB of memory, Linux %s, file system %s.\n- Versions: %s, Java %s.\n",
		runtime.NumCPU(), file(`model name\s*: (.*)`, "/proc/cpuinfo"), kib/(1<<20), file(`(\d+\.\d+)`, "/proc/sys/kernel/osrelease"),
		output(`\n(\S+)`, "df", "--output=fstype", dir), strings.Join(versions, ", "), output(`version "(.*?)"`, "java", "-version"))
}

// A page is a document, split at the marks around its results.
type page struct{ before, results, after string }

func readPage(path string) (page, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return page{}, err
	}
	before, rest, _ := strings.Cut(string(text), beginMark)
	results, after, found := strings.Cut(rest, endMark)
	if !found {
		return page{}, fmt.Errorf("%s needs the lines %q and %q around the place for the results", path, beginMark, endMark)
	}
	return page{before, results, after}, nil
}

// writePage replaces the rows of the workloads that were run, keeps the others, and draws the chart of all.
func writePage(path, setup string, rows []string) error {
	p, err := readPage(path)
	if err != nil {
		return err
	}
	var merged []string
	for _, w := range workloads {
		foreign := func(row string) bool { return !strings.HasPrefix(row, "| "+w.name+" |") }
		own := slices.DeleteFunc(slices.Clone(rows), foreign)
		if len(own) == 0 {
			own = slices.DeleteFunc(slices.Collect(strings.Lines(p.results)), foreign)
		}
		merged = append(merged, own...)
	}
	return errors.Join(
		os.WriteFile(path, []byte(p.before+beginMark+table(setup, merged)+endMark+p.after), 0o644),
		os.WriteFile(strings.TrimSuffix(path, ".md")+".svg", []byte(chart(merged)), 0o644))
}
