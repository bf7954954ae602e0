//go:build interop

package kafka

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

func TestKafkaToFilesExactlyOnceAcrossKills(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"memory", "file"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).create(3)
			channel := map[string][]string{"memory": memory(), "file": s.fileChannel()}[kind]
			// With a name, the restarted member need not wait until the group misses the dead one.
			conf := s.conf("read", s.source("kafka.consumer.group.instance.id = collector"), channel, s.files())
			var want []string
			for round := range 4 {
				lines := harness.Numbered(fmt.Sprint("round", round), 20000)
				s.produce(lines)
				committed := s.committed()
				agent := s.Start(conf...)
				if round%2 == 0 {
					harness.WaitForLines(t, s.Path("out"), len(want)+1)
				} else {
					harness.Eventually(t, "offsets are committed", func() bool { return s.committed() > committed })
				}
				agent.Kill()
				want = append(want, lines...)
			}
			s.Once(conf...)
			harness.SameLines(t, s.out(), want)
			if got := s.committed(); got != int64(len(want)) {
				t.Errorf("the group is at %d, want %d", got, len(want))
			}
		})
	}
}

func TestGapsOfTransactionsAndCompaction(t *testing.T) {
	t.Parallel()
	s := newSite(t).create(1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
	producer := s.client(kgo.TransactionalID(s.topic), kgo.DefaultProduceTopic(s.topic))
	write := func(outcome kgo.TransactionEndTry, key, value string) {
		s.must(producer.BeginTransaction())
		s.must(producer.ProduceSync(context.Background(), kgo.KeyStringRecord(key, value)).FirstErr())
		s.must(producer.EndTransaction(context.Background(), outcome))
	}
	write(kgo.TryCommit, "a", "first")
	write(kgo.TryCommit, "b", "replaced")
	write(kgo.TryAbort, "c", "aborted")
	write(kgo.TryCommit, "b", "second")
	harness.Eventually(t, "the log is compacted", func() bool {
		write(kgo.TryAbort, "d", "aborted")
		return !slices.Contains(s.consume(), "replaced")
	})
	write(kgo.TryCommit, "e", "third")
	write(kgo.TryAbort, "f", "aborted")
	agent := s.Start(s.conf("read", s.source(), memory(), s.files())...)
	harness.Eventually(t, "the group is at the log's end", func() bool { return s.committed() == s.logEnds(1) })
	agent.Stop()
	harness.SameLines(t, s.out(), []string{"first", "second", "third"})
}

// toolsPom leaves out what only Kafka's other tools need.
const toolsPom = `<project><modelVersion>4.0.0</modelVersion><groupId>rig</groupId><artifactId>rig</artifactId><version>1</version>
<dependencies><dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>` + rig.KafkaVersion + `</version>
<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency></dependencies></project>`

func TestRewindAndRecreatedTopicAreReadAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t).create(1)
	lines := harness.Numbered("old", 100)
	s.produce(lines)
	conf := s.conf("read", s.source(), memory(), s.files())
	s.Once(conf...)

	tools := rig.Must(rig.ClasspathOfPom(toolsPom))(t) + string(os.PathListSeparator) + rig.Must(rig.KafkaClasspath())(t)
	rig.Must(rig.Output(rig.Java(tools, "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", s.address,
		"--group", s.topic, "--topic", s.topic, "--reset-offsets", "--to-offset", "60", "--execute")))(t)
	agent := s.Start(conf...)
	agent.WaitFor("was set back")
	harness.WaitForLines(t, s.Path("out"), 140)

	deletion := kmsg.NewPtrDeleteTopicsRequest()
	deletion.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &s.topic}}
	s.must(kerr.ErrorForCode(rig.Must(deletion.RequestWith(context.Background(), s.client()))(t).Topics[0].ErrorCode))
	fresh := harness.Numbered("new", 150)
	s.create(1).produce(fresh)
	harness.WaitForLines(t, s.Path("out"), 290)
	agent.Stop()
	harness.SameLines(t, s.out(), slices.Concat(lines, lines[60:], fresh))
}

func TestMissingTopicsAreWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lines := harness.Numbered("a", 100)
	s.Write("in.log", harness.Text(lines))
	writer := s.Start(s.conf("write", s.tail(), memory(), s.sink())...)
	// By default a source starts at the end, but not of a topic that is younger than it.
	named := []string{"type = kafka", "kafka.bootstrap.servers = " + s.address, "topic = " + s.topic, "groupId = " + s.topic}
	reader := s.Start(s.conf("read", named, memory(), s.files())...)
	other := s.elsewhere()
	matcher := other.Start(other.conf("read", other.on(s.topic+".matcher").source("kafka.topics.regex = [A-Z]"+s.topic[1:]), memory(), other.files())...)
	writer.WaitFor("does not exist; create it")
	reader.WaitFor("does not exist; create it")
	matcher.WaitFor("no topic matches")

	s.on(s.topic + "Not").create(1).produce([]string{"unmatched"})
	s.create(2)
	harness.SameLines(t, harness.WaitForLines(t, s.Path("out"), len(lines)), lines)
	harness.SameLines(t, harness.WaitForLines(t, other.Path("out"), len(lines)), lines)
}

// This test has the broker to itself.
func TestBrokerOutage(t *testing.T) {
	s := newSite(t).create(2)
	before, during, late := harness.Numbered("before", 1000), harness.Numbered("during", 1000), harness.Numbered("late", 1000)
	s.Write("in.log", harness.Text(before))
	writer := s.Start(s.conf("write", s.tail(), memory(), s.sink())...)
	reader := s.Start(s.conf("read", s.source(), memory(), s.files())...)
	harness.WaitForLines(t, s.Path("out"), len(before))

	broker.Kill()
	s.Append("in.log", harness.Text(during))
	writer.WaitFor("cannot reach a Kafka broker")
	reader.WaitFor("cannot reach a Kafka broker")
	other := s.elsewhere()
	other.Write("in.log", harness.Text(late))
	conf := other.conf("write", other.tail(), other.channel("parseAsFlumeEvent = false"), nil)
	stopped := other.Start(append(conf, "--stop-timeout", "1s")...)
	stopped.WaitFor("check the address, and that the broker is running")
	stopped.Stop()
	other.Start(conf...).WaitFor("cannot use Kafka")

	s.must(broker.Restart())
	want := slices.Concat(before, during, late)
	harness.WaitForLines(t, s.Path("out"), len(want))
	reader.Stop()
	harness.SameLines(t, s.out(), want)
}
