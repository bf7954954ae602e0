//go:build linux

package soak

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
)

// feed is a series of numbered lines, and the count of their arrivals on each route.
type feed struct {
	name string

	mu sync.Mutex
	// sent is how often each line was offered to the agent.
	sent     []uint16
	arrivals map[*route]*arrivals
}

type arrivals struct {
	counts []uint16
	// unbroken is the number of the first line that has not arrived.
	unbroken int
}

func (f *feed) appendLine(text []byte, number int) []byte {
	return fmt.Appendf(text, "%s %d 订单已支付 %x %s.\n", f.name, number, uint64(number)*0x9e3779b97f4a7c15, strings.Repeat("x", number%100))
}

// next makes more lines, and returns the number after the last.
func (f *feed) next(count int) (text []byte, end int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for range count {
		text = f.appendLine(text, len(f.sent))
		f.sent = append(f.sent, 1)
		for _, a := range f.arrivals {
			a.counts = append(a.counts, 0)
		}
	}
	return text, len(f.sent)
}

func (f *feed) resend(from, to int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for number := from; number < to; number++ {
		f.sent[number]++
	}
}

// arrive counts a line, unless it is none of this feed's.
func (f *feed) arrive(on *route, line []byte) bool {
	rest, ours := bytes.CutPrefix(line, []byte(f.name+" "))
	if !ours {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	digits, _, _ := bytes.Cut(rest, []byte(" "))
	number, _ := strconv.Atoi(string(digits))
	if number < 0 || number >= len(f.sent) || !bytes.Equal(line, f.appendLine(nil, number)) {
		return false
	}
	a := f.arrivals[on]
	a.counts[number]++
	for a.unbroken < len(a.counts) && a.counts[a.unbroken] > 0 {
		a.unbroken++
	}
	return true
}

// arrived reports whether all lines before end have arrived on every route.
func (f *feed) arrived(end int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.arrivals {
		if a.unbroken < end {
			return false
		}
	}
	return true
}

// route is one destination of some feeds.
type route struct {
	name  string
	feeds []*feed
	// mayRepeat says that the promise is at least once.
	mayRepeat bool
	// dir has the route's files, if any. unmarked says that an open one has its final name.
	dir      string
	unmarked bool

	mu      sync.Mutex
	garbled []string
}

func (r *route) follow() {
	for _, f := range r.feeds {
		if f.arrivals == nil {
			f.arrivals = map[*route]*arrivals{}
		}
		f.arrivals[r] = new(arrivals)
	}
}

func (r *route) count(text []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range bytes.Lines(text) {
		if !slices.ContainsFunc(r.feeds, func(f *feed) bool { return f.arrive(r, line) }) {
			r.garbled = append(r.garbled, string(line))
		}
	}
}

type result struct {
	// resent counts the repeats that a sender's retry explains, and repeated the others.
	lines, lost, repeated, resent, garbled int
	// examples name the first line of some runs of wrong ones.
	examples string
}

func (r *route) result() (total result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var examples []string
	for _, f := range r.feeds {
		f.mu.Lock()
		total.lines += len(f.sent)
		wasWrong := false
		for number, count := range f.arrivals[r].counts {
			got, sent := int(count), int(f.sent[number])
			total.lost += max(1-got, 0)
			total.repeated += max(got-sent, 0)
			total.resent += max(min(got, sent)-1, 0)
			wrong := got == 0 || got > sent && !r.mayRepeat
			if wrong && !wasWrong {
				examples = append(examples, fmt.Sprintf("%s %d came %d times", f.name, number, got))
			}
			wasWrong = wrong
		}
		f.mu.Unlock()
	}
	total.garbled, examples = len(r.garbled), append(examples, r.garbled...)
	total.examples = strings.Join(examples[:min(len(examples), 10)], "; ")
	return total
}

func reportRoutes(t *testing.T, routes []*route) {
	table := tabwriter.NewWriter(t.Output(), 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nROUTE\tLINES\tLOST\tREPEATED\tRESENT\tGARBLED")
	for _, r := range routes {
		got := r.result()
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", r.name, got.lines, got.lost, got.repeated, got.resent, got.garbled)
		if got.lines == 0 || got.examples != "" {
			t.Errorf("%s: of %d lines, %s", r.name, got.lines, got.examples)
		}
	}
}

func TestTallyNoticesEachKindOfFault(t *testing.T) {
	f := &feed{name: "f"}
	r := &route{feeds: []*feed{f}}
	r.follow()
	f.next(5)
	f.resend(3, 4)
	for _, number := range []int{0, 2, 2, 3, 3, 4} {
		r.count(f.appendLine(nil, number))
	}
	r.count([]byte("f 1 订"))
	want := result{lines: 5, lost: 1, repeated: 1, resent: 1, garbled: 1, examples: "f 1 came 0 times; f 1 订"}
	if got := r.result(); got != want || !f.arrived(1) || f.arrived(2) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
