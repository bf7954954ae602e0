//go:build interop

package hbase

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hbase"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// feed appends to the input until the function that it returns is called. That gives all lines.
func (s site) feed() (stop func() []string) {
	stopping, stopped := make(chan struct{}), make(chan []string)
	go func() {
		var all []string
		for ticks := time.Tick(20 * time.Millisecond); ; <-ticks {
			lines := harness.Numbered(fmt.Sprint("round-", len(all)), 20)
			s.Append("in.log", harness.Text(lines))
			all = append(all, lines...)
			select {
			case <-stopping:
				stopped <- all
				return
			default:
			}
		}
	}()
	stop = sync.OnceValue(func() []string { close(stopping); return <-stopped })
	s.t.Cleanup(func() { stop() })
	return stop
}

func (s site) awaitProgress() { s.awaitCount(s.count() + 1) }

// This test comes first, so that the agent starts before the cluster does.
func TestClusterDownAtStartAndCrashedLater(t *testing.T) {
	s := newSite(t)
	early := harness.Numbered("early", 1000)
	s.Append("in.log", harness.Text(early))
	// Keys from the clock would show any put that was repeated as a new row.
	agent := s.Start(s.conf("serializer.suffix = timestamp")...)
	s.create()
	s.awaitCount(len(early))

	stop := s.feed()
	s.awaitProgress()
	warnings := strings.Count(agent.Output(), "cannot deliver")
	s.do("crash")
	agent.WaitForCount("cannot deliver", warnings+1)
	s.do("restart")
	s.awaitProgress()
	want := slices.Concat(early, stop())
	s.awaitCount(len(want))
	agent.Stop()
	harness.SameLines(t, s.bodies(), want)
}

func TestRegionsMoveAndSplitWhileWriting(t *testing.T) {
	s := newSite(t).create("default4", "default8", "defaultc")
	if servers := slices.Compact(slices.Sorted(strings.FieldsSeq(s.do("regions")))); len(servers) != 2 {
		t.Fatalf("the table is on %q, and should be on two servers", servers)
	}
	stop := s.feed()
	agent := s.Start(s.conf()...)
	s.awaitProgress()
	s.do("move")
	s.awaitProgress()
	// The split sends the agent to hbase:meta, which is no longer where it was.
	rig.Must(s.cluster().Do("move", "hbase:meta"))(t)
	s.do("split", "default2")
	harness.Eventually(t, "the region has split", func() bool { return strings.Count(s.do("regions"), "localhost") == 5 })
	s.awaitProgress()
	want := stop()
	s.awaitCount(len(want))
	agent.Stop()
	harness.SameLines(t, s.bodies(), want)
	if count := s.count(); count != len(want) {
		t.Errorf("the counter is %d, want %d", count, len(want))
	}
}

func TestKillRepeatsNoRowWithUUIDKeys(t *testing.T) {
	t.Parallel()
	for _, channel := range []string{"memory", "file"} {
		t.Run(channel, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).create("default8")
			flags := s.conf("a1.channels.c1.type = " + channel)
			stop := s.feed()
			for range 4 {
				agent := s.Start(flags...)
				s.awaitProgress()
				agent.Kill()
			}
			want := stop()
			s.Once(flags...)
			harness.SameLines(t, s.bodies(), want)
			if count := s.count(); count < len(want) {
				t.Errorf("the counter is %d, want at least %d", count, len(want))
			} else {
				t.Logf("%d of %d events were sent twice", count-len(want), len(want))
			}
		})
	}
}

func TestServerAppliesARepeatedIncrementOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t).create()
	client := hbase.Client{Options: hbase.Options{
		Quorum: s.cluster().Quorum, Parent: "/hbase", Table: s.table, Timeout: harness.Patience, User: "rig", Counters: new(component.Counters),
	}}
	for _, nonce := range []uint64{1, 1, 2} {
		if err := client.Increment(t.Context(), hbase.Increment{Key: "incRow", Family: "f", Qualifier: "iCol", Amount: 7, Nonce: [2]uint64{nonce, 99}}); err != nil {
			t.Fatal(err)
		}
		client.Close()
	}
	if count := s.count(); count != 14 {
		t.Errorf("the counter is %d, want 14", count)
	}
}
