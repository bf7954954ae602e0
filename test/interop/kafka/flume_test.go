//go:build interop

package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

func TestRecordsAreThoseOfFlume(t *testing.T) {
	t.Parallel()
	ours := newSite(t).create(7)
	theirs := ours.elsewhere().on(ours.topic + ".flume").create(7)
	var lines []string
	for i := range 500 {
		lines = append(lines, fmt.Sprintf("%s%d body", strings.Repeat("键k", i%9), i))
	}
	ours.Write("in.log", harness.Text(lines))
	theirs.Write("in.log", harness.Text(lines))
	flume := theirs.flume(theirs.tail(fields("key")...), theirs.channel(), nil)
	ours.Once(ours.conf("write", ours.tail(fields("key")...), ours.channel(), nil)...)
	theirs.awaitRecords(len(lines), "-f", `%o\n`)
	flume.Kill()
	// The same keys in the same partitions, and the same Avro.
	format := []string{"-f", `%p %k %S %s\n`}
	harness.SameLines(t, ours.consume(format...), theirs.consume(format...))

	theirs.produce([]string{"plain text"})
	theirs.Once(theirs.conf("read", nil, theirs.channel(), theirs.files("sink.serializer = header_and_text"))...)
	var want []string
	for _, line := range lines {
		want = append(want, "{key="+strings.Fields(line)[0]+"} "+line)
	}
	harness.SameLines(t, theirs.out(), want)
	harness.WantIn(ours.t, harness.Text(theirs.deadLetters("read")), "plain text", "parseAsFlumeEvent = false")
}

func TestRollingChangeFromFlume(t *testing.T) {
	t.Parallel()
	s := newSite(t).create(4)
	old := s.elsewhere()
	var want []string
	// Each step waits for the commit, since Flume repeats what a rebalance finds uncommitted.
	step := func(name string) {
		t.Helper()
		for partition := range 4 {
			lines := harness.Numbered(fmt.Sprint(name, partition), 200)
			s.produce(lines, "-p", fmt.Sprint(partition))
			want = append(want, lines...)
		}
		harness.Eventually(t, name+" is delivered", func() bool {
			return s.committed() == int64(len(want)) && len(s.out())+len(old.out()) >= len(want)
		})
	}
	flume := old.flume(old.source("batchDurationMillis = 100", "maxBackoffSleep = 100", "kafka.consumer.heartbeat.interval.ms = 200"), memory(), old.files())
	s.awaitMembers(1)
	step("flume")

	conf := s.conf("read", s.source(), memory(), s.files())
	agent := s.Start(conf...)
	s.awaitMembers(2)
	step("shared")
	if got := len(s.out()); got != 400 {
		t.Errorf("got %d lines while sharing, want those of two partitions", got)
	}
	agent.Stop()
	s.awaitMembers(1)
	step("back")

	agent = s.Start(conf...)
	s.awaitMembers(2)
	s.must(flume.Terminate())
	step("taken")
	agent.Stop()
	harness.SameLines(t, slices.Concat(old.out(), s.out()), want)
}
