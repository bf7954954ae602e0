//go:build linux

package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/codec"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func accessLines(count int) (lines []string) {
	for r := range records(count) {
		lines = append(lines, string(accessLog.write(nil, r, false)))
	}
	return lines
}

func TestVerify(t *testing.T) {
	lines := accessLines(4)
	a, b, c, d := lines[0], lines[1], lines[2], lines[3]
	type files = map[string]string
	for _, test := range []struct {
		name     string
		files    files
		cutShort bool
		want     string
	}{
		{"in another order", files{"all/1": d + b, "all/2": a + c}, false, ""},
		{"no output", nil, false, "4 lost, 0 repeated, 0 altered"},
		{"lost", files{"all": a + b + d}, false, "1 lost, 0 repeated, 0 altered"},
		{"repeated", files{"all": a + b + c + d + b}, false, "0 lost, 1 repeated, 0 altered"},
		{"one lost and one repeated", files{"all": a + b + b + d}, false, "1 lost, 1 repeated, 0 altered"},
		{"altered", files{"all": a + b + c + "2" + d[1:]}, false, "1 lost, 0 repeated, 1 altered"},
		{"in the wrong partition", files{"all": a + b + c, "other": d}, false, "1 lost, 0 repeated, 1 altered"},
		{"torn", files{"all": a + b + c + d + a[:9]}, false, "ends within a line"},
		{"cut short", files{"all": b + a + c[:9]}, true, ""},
		{"cut short and repeated", files{"all": a + a}, true, "1 repeated"},
		{"cut short and altered", files{"all": a + "x" + b}, true, "1 altered"},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range test.files {
				writeFile(t, filepath.Join(dir, name), text)
			}
			err := verify(dir, expect(len(lines), unchanged), test.cutShort)
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestOnlyNewRandomIDsPass(t *testing.T) {
	const id, other = "1b4e28ba-2fa1-41d2-883f-0016d3cca427", "6f9619ff-8b86-4011-b42d-00c04fc964ff"
	lines := accessLines(2)
	want := expect(len(lines), withIDField)
	want.blank = blankNewIDs
	for second, valid := range map[string]bool{other: true, id: false, "z" + other[1:]: false, strings.Replace(other, "-4", "-1", 1): false} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "all"), id+" "+lines[0]+second+" "+lines[1])
		if err := verify(dir, want, false); (err == nil) != valid {
			t.Errorf("%s: %v", second, err)
		}
	}
}

func TestEveryComponentHasAWorkload(t *testing.T) {
	var settings strings.Builder
	for _, w := range workloads {
		var write func(name string)
		write = func(name string) {
			if config := millrace.configs.Lookup(name); config != nil {
				text := config.Root.String()
				settings.WriteString(strings.ToLower(text) + "\n")
				for _, used := range regexp.MustCompile(`template "(.*?)"`).FindAllStringSubmatch(text, -1) {
					write(used[1])
				}
			}
		}
		write(w.template())
		write(w.template() + " sender")
	}
	pages, _ := filepath.Glob("../docs/reference/*-*.md")
	if len(pages) == 0 {
		t.Fatal("the reference is missing")
	}
	for _, path := range pages {
		kind, name, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".md"), "-")
		name = strings.TrimPrefix(name, "processor-")
		if kind == "config" || name == "default" || name == "replicating" {
			continue // A filter handles no events, and the defaults need no key.
		}
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		names := []string{name}
		for _, alias := range regexp.MustCompile("`(\\S+?)`").FindAllSubmatch(regexp.MustCompile("Also named .*").Find(text), -1) {
			names = append(names, regexp.QuoteMeta(strings.ToLower(string(alias[1]))))
		}
		if !regexp.MustCompile(kind + `\S*\.type = (` + strings.Join(names, "|") + `)\n`).MatchString(settings.String()) {
			t.Errorf("no workload uses the %s %s", name, kind)
		}
	}
}

func TestBaselineCompressionKeepsEveryLine(t *testing.T) {
	const count = 8000
	for name := range packers {
		var packed bytes.Buffer
		dir := t.TempDir()
		err := compress(name, &packed, strings.NewReader(strings.Join(accessLines(count), "")))
		writeFile(t, filepath.Join(dir, "all", "lines"+codec.Find(name).Extension), packed.String())
		if err := errors.Join(err, verify(dir, expect(count, unchanged), false)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLinesAreDistinctAndOfTheStatedLength(t *testing.T) {
	const count = 20_000
	d := expect(count, unchanged)
	slices.Sort(d.hashes)
	if distinct, mean := len(slices.Compact(d.hashes)), d.bytes/count; distinct != count || mean < 180 || mean > 184 {
		t.Errorf("%d distinct lines of %d bytes", distinct, mean)
	}
}

func TestRatioIsToTheBestPeerAtItsBest(t *testing.T) {
	of := func(speed, perCPU, memory float64) result {
		return result{values: map[*measure]float64{rate: speed, efficiency: perCPU, peakMemory: memory}}
	}
	broken := result{err: errors.New("broken")}
	got := workloads[0].row(map[*contender]result{
		millrace: median([]result{of(9, 5, 20), of(6, 5, 30), of(1, 5, 90)}),
		peers[0]: better(of(1, 1, 60), of(2, 0.5, 400)),
		peers[1]: better(median([]result{of(50, 50, 1), broken}), of(1.5, 0.5, 300)),
		peers[2]: {values: of(0.25, 0.1, 15).values, capped: true},
		peers[3]: broken,
		baseline: {values: map[*measure]float64{rate: 4}},
	}, result{values: map[*measure]float64{efficiency: 4, peakMemory: 20}}, options{runs: 3, lines: 100})
	want := "| mem | 6.00 / 5.00 / 30.0 | 2.00 / 1.00 / 60.0 | 1.50 / 0.500 / 300 | 0.250 / 0.100 / 15.0 † | failed | 4.00 (dd) " +
		"| 3.00× / 5.00× / 0.50× | 1.50× | 8.00× / 1.50× | 3 × 100 |\n"
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if drawn := chart([]string{got}); !strings.Contains(drawn, ">mem<") || !strings.Contains(drawn, ">3.0<") || !strings.Contains(drawn, ">5.0<") {
		t.Errorf("the chart lacks the row's ratios:\n%s", drawn)
	}
}

func TestPartialRunReplacesOnlyItsRows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	writeFile(t, path, "| mem | above |\n"+beginMark+endMark+"below\n")
	row := func(name, text string) string {
		return row(append([]string{name}, slices.Repeat([]string{text}, 10)...)...)
	}
	err := errors.Join(
		writePage(path, "first\n", []string{row("mem", "old"), row("tcp", "old")}),
		writePage(path, "second\n", []string{row("disk", "new"), row("tcp", "new")}))
	got, readErr := readPage(path)
	want := page{"| mem | above |\n", table("second\n", []string{row("mem", "old"), row("disk", "new"), row("tcp", "new")}), "below\n"}
	if err != nil || readErr != nil || got != want {
		t.Errorf("got %q, %v, %v", got, err, readErr)
	}
}
