//go:build interop

package kafka

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	kafkasink "github.com/millrace-dev/millrace/internal/sink/kafka"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// fields has a source take headers from the words that begin each line.
func fields(names ...string) []string {
	keys := []string{
		"interceptors = i", "interceptors.i.type = regex_extractor", "interceptors.i.serializers = " + strings.Join(names, " "),
		"interceptors.i.regex = ^" + strings.Repeat("([^ ]+) ", len(names)),
	}
	for _, name := range names {
		keys = append(keys, "interceptors.i.serializers."+name+".name = "+name)
	}
	return keys
}

func TestCompressionBothWaysWithKcat(t *testing.T) {
	t.Parallel()
	s := newSite(t).create(1)
	var want []string
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		ours, theirs := harness.Numbered("ours "+codec, 3000), harness.Numbered("kcat "+codec, 3000)
		s.Append("in.log", harness.Text(ours))
		s.Once(s.conf("write", s.tail(), memory(), s.sink("kafka.producer.compression.type = "+codec))...)
		s.produce(theirs, "-z", codec)
		want = slices.Concat(want, ours, theirs)
	}
	s.Once(s.conf("read", s.source(), memory(), s.files())...)
	if !slices.Equal(s.consume(), want) || !slices.Equal(s.out(), want) {
		t.Errorf("want %d lines in order; kcat has read %d and the source %d", len(want), len(s.consume()), len(s.out()))
	}
}

func TestHeadersBothWaysWithKcat(t *testing.T) {
	t.Parallel()
	s := newSite(t).create(3, "retention.ms=-1")
	const line = "用户 2 1700000000123 web-1 body"
	s.Write("in.log", line+"\n")
	s.Once(s.conf("write", s.tail(fields("key", "part", "at", "host")...), memory(),
		s.sink("partitionIdHeader = part", "defaultPartitionId = 0", "timestampHeader = at", "header.host = origin"))...)
	harness.SameLines(t, s.consume("-f", `%k|%p|%T|%h|%s\n`), []string{"用户|2|1700000000123|origin=web-1|" + line})

	s.Once(s.conf("read", s.source("header.from = origin"), memory(), s.files("sink.serializer = header_and_text"))...)
	harness.WantIn(s.t, harness.Text(s.out()), "key=用户", "partition=2", "offset=0", "timestamp=1700000000123", "from=web-1", "topic="+s.topic, line)
}

func TestWhatNoBrokerTakesGoesToDeadLetters(t *testing.T) {
	t.Parallel()
	for _, exactlyOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("exactlyOnce-", exactlyOnce), func(t *testing.T) {
			t.Parallel()
			s := newSite(t).create(1, "max.message.bytes=100000")
			compacted := s.on(s.topic+".compacted").create(1, "cleanup.policy=compact")
			good := harness.Numbered(s.topic+" 0", 6000)
			bad := []string{
				s.topic + " 0 " + strings.Repeat("x", 2_000_000), s.topic + " 0 " + strings.Repeat("y", 200_000),
				s.topic + " 7 no such partition", s.topic + " one no number", "日志 0 no name", compacted.topic + " 0 no key", "absent 0 no such topic",
			}
			var lines []string
			for i, line := range good {
				if lines = append(lines, line); i%500 == 499 && i/500 < len(bad) {
					lines = append(lines, bad[i/500])
				}
			}
			s.Write("in.log", harness.Text(lines))
			s.Once(append(s.conf("write", s.tail(fields("topic", "part")...), memory(),
				s.sink("partitionIdHeader = part", fmt.Sprint("exactlyOnce = ", exactlyOnce))), "--stop-timeout", "1m")...)
			harness.SameLines(t, s.consume(), good)
			letters := s.deadLetters("write")
			if len(letters) != len(bad) {
				t.Errorf("got %d dead letters, want %d", len(letters), len(bad))
			}
			harness.WantIn(s.t, strings.NewReplacer("xxxx", "", "yyyy", "").Replace(harness.Text(letters)), "the record has 2000", "MESSAGE_TOO_LARGE", "has no partition 7",
				"does not hold a partition", "cannot name a topic", "INVALID_RECORD", "the topic absent does not exist")
		})
	}
}

func TestSourceToSinkDoesNotLoop(t *testing.T) {
	t.Parallel()
	s := newSite(t).create(2)
	copied, routed := s.on(s.topic+".copied").create(1), s.on(s.topic+".routed").create(1)
	lines := harness.Numbered("a", 100)
	s.produce(lines)
	conf := s.conf("copy", s.source(), memory(), copied.sink())
	checked, _ := s.Run("check", conf[0], conf[1])
	harness.WantIn(s.t, checked, "back to where they came from")
	harness.WantIn(s.t, s.Once(conf...), "would send events back")
	harness.SameLines(t, copied.consume(), lines)

	more := harness.Numbered(routed.topic, 10)
	s.produce(more)
	s.Once(s.conf("copy", s.source(fields("topic")...), memory(), copied.sink())...)
	harness.SameLines(t, routed.consume(), more)
	harness.SameLines(t, s.consume(), slices.Concat(lines, more))
}

func TestFileToKafkaExactlyOnceAcrossKills(t *testing.T) {
	t.Parallel()
	const key = "exactlyOnce = true"
	for _, kind := range []string{"memory", "file", "kafka"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).create(3)
			switch kind {
			case "memory":
				killWhileWriting(s, memory(), s.sink(key))
			case "file":
				killWhileWriting(s, s.fileChannel(), s.sink(key))
			default:
				killWhileWriting(s, s.channel(key, "parseAsFlumeEvent = false"), nil)
			}
		})
	}
}

func TestCommitThatTheLedgerMissed(t *testing.T) {
	t.Parallel()
	missCommit(newSite(t).create(1))
}

// missCommit stops a sink between Kafka's commit and the ledger's, which a kill seldom hits.
func missCommit(s site) {
	var notebook componenttest.Notebook
	var delivered []event.Range
	start := func() component.Sink {
		sink := componenttest.New(s.t, kafkasink.Spec(), s.sink("exactlyOnce = true")[1:]...)
		env, _ := componenttest.Env(s.t)
		s.must(sink.Open(component.SinkEnv{Env: env, Notebook: &notebook}))
		s.t.Cleanup(func() { s.must(sink.Close()) })
		s.must(sink.(component.Recoverer).Recover(s.t.Context(), component.Recovery{
			Notes: notebook.Notes(), Delivered: func(ranges []event.Range) { delivered = ranges },
		}))
		return sink
	}
	sink, ranges := start(), []event.Range{{Stream: event.StreamID{Issuer: 1, Serial: 2}, To: 5}}
	s.must(sink.Write(s.t.Context(), componenttest.Batch(componenttest.Event{Body: "line"})))
	commit := rig.Must(sink.Prepare(s.t.Context(), component.Cut{Ranges: ranges}))(s.t)
	rig.Must(commit.Sync(s.t.Context()))(s.t)
	if start(); !slices.Equal(delivered, ranges) {
		s.t.Errorf("recovery reports %v, want %v", delivered, ranges)
	}
}

func killWhileWriting(s site, channel, sink []string) {
	random := rand.New(rand.NewPCG(1, 2))
	conf := s.conf("write", s.tail(), channel, sink)
	var want []string
	for round := range 3 {
		lines := harness.Numbered(fmt.Sprint("round", round), 20000)
		s.Append("in.log", harness.Text(lines))
		before := s.logEnds(3)
		agent := s.Start(conf...)
		// The records of a transaction are in the log a moment before its commit. Markers alone add fewer.
		harness.Eventually(s.t, "a transaction has begun", func() bool { return s.logEnds(3) > before+100 })
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		agent.Kill()
		want = append(want, lines...)
	}
	s.Once(conf...)
	harness.SameLines(s.t, s.awaitRecords(len(want)), want)
}
