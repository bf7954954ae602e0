package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
)

type bench struct {
	testing.TB
	cluster  *kfake.Cluster
	notebook componenttest.Notebook
	dead     *componenttest.DeadLetters
}

func newBench(t testing.TB, options ...kfake.Opt) *bench {
	cluster := kfake.MustCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "logs"))...)
	t.Cleanup(cluster.Close)
	return &bench{TB: t, cluster: cluster}
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) open(keys ...string) component.Sink {
	sink := componenttest.New(b, Spec(), append(keys, "kafka.bootstrap.servers = "+b.cluster.ListenAddrs()[0], "kafka.topic = logs")...)
	var env component.Env
	env, b.dead = componenttest.Env(b)
	b.must(sink.Open(component.SinkEnv{Env: env, Notebook: &b.notebook}))
	b.Cleanup(func() { b.must(sink.Close()) })
	return sink
}

func (b *bench) write(sink component.Sink, bodies ...string) {
	batch := event.New(0)
	defer batch.Release()
	for _, body := range bodies {
		batch.Add([]byte(body))
	}
	b.must(sink.Write(b.Context(), batch))
}

// read returns what a read-committed consumer sees before the value "end".
func (b *bench) read() (values []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.cluster.ListenAddrs()...), kgo.ConsumeTopics("logs"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	b.must(err)
	defer client.Close()
	b.must(client.ProduceSync(b.Context(), &kgo.Record{Topic: "logs", Value: []byte("end")}).FirstErr())
	for !slices.Contains(values, "end") {
		for _, r := range client.PollFetches(b.Context()).Records() {
			values = append(values, string(r.Value))
		}
	}
	return values[:len(values)-1]
}

func TestSmallTopicLimitKeepsOrder(t *testing.T) {
	t.Parallel()
	b := newBench(t, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "5000"}))
	sink := b.open()
	var want []string
	for round := range 5 {
		var bodies []string
		for i := range 500 {
			bodies = append(bodies, fmt.Sprintf("%d %050d", round, i))
		}
		want = append(want, bodies...)
		b.write(sink, slices.Insert(bodies, 100*round, strings.Repeat("x", 6000))...)
		b.must(b.notebook.Commit(t.Context(), sink, component.Cut{}))
	}
	if got := b.read(); !slices.Equal(got, want) || len(b.dead.All()) != 5 {
		t.Errorf("got %d records and %d dead letters; want %d in order, and 5", len(got), len(b.dead.All()), len(want))
	}
}

func TestLZ4BatchesOfSeveralBlocksAreReadBack(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	sink := b.open("kafka.producer.compression.type = lz4")
	var want []string
	for _, repeats := range []int{200_000, 10, 150_000} {
		want = append(want, strings.Repeat("日a", repeats))
		b.write(sink, want[len(want)-1])
		b.must(b.notebook.Commit(t.Context(), sink, component.Cut{}))
	}
	if got, size := b.read(), b.cluster.PartitionInfo("logs", 0).NumBytes; !slices.Equal(got, want) || size > 50_000 {
		t.Errorf("got %d records in %d bytes; want the %d that were written, compressed", len(got), size, len(want))
	}
}

func TestUnconfirmedRecordsFailTheCommit(t *testing.T) {
	t.Parallel()
	for code, want := range map[*kerr.Error]string{kerr.TopicAuthorizationFailed: "TOPIC_AUTHORIZATION_FAILED", kerr.NotEnoughReplicas: "have not confirmed"} {
		b := newBench(t)
		b.cluster.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
			b.cluster.KeepControl()
			request, response := r.(*kmsg.ProduceRequest), r.ResponseKind().(*kmsg.ProduceResponse)
			partition := kmsg.NewProduceResponseTopicPartition()
			partition.ErrorCode = code.Code
			response.Topics = []kmsg.ProduceResponseTopic{{Topic: "logs", TopicID: request.Topics[0].TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
			return response, nil, true
		})
		sink := b.open(fmt.Sprint("kafka.producer.delivery.timeout.ms = ", map[bool]int{true: 200, false: 60000}[code.Retriable]))
		b.write(sink, "a")
		if err := b.notebook.Commit(t.Context(), sink, component.Cut{}); err == nil || !strings.Contains(err.Error(), want) || len(b.dead.All()) > 0 {
			t.Errorf("got %v and %d dead letters, want %q", err, len(b.dead.All()), want)
		}
	}
}

func TestRecoveryLearnsHowATransactionEnded(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	var delivered []event.Range
	start := func() component.Sink {
		sink := b.open("exactlyOnce = true")
		b.must(sink.(component.Recoverer).Recover(t.Context(), component.Recovery{
			Notes: b.notebook.Notes(), Delivered: func(ranges []event.Range) { delivered = append(delivered, ranges...) },
		}))
		return sink
	}
	span := func(from int64) []event.Range {
		return []event.Range{{Stream: event.StreamID{Issuer: 1, Serial: 2}, From: from, To: from + 1}}
	}
	// The ledger hears of neither commit, as after a crash.
	sync := func(sink component.Sink, body string, from int64) error {
		b.write(sink, body)
		commit, err := sink.Prepare(t.Context(), component.Cut{Ranges: span(from)})
		b.must(err)
		_, err = commit.Sync(t.Context())
		return err
	}
	b.must(sync(start(), "committed", 0))

	sink := start()
	b.cluster.ControlKey(kmsg.EndTxn.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		response := r.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return response, nil, true
	})
	if sync(sink, "left open", 1) == nil {
		t.Fatal("a refused commit has succeeded")
	}
	start()
	if got := b.read(); !slices.Equal(delivered, span(0)) || !slices.Equal(got, []string{"committed"}) {
		t.Errorf("recovery reports %v, and the topic has %q", delivered, got)
	}
}

func TestDestination(t *testing.T) {
	batch := componenttest.Batch(componenttest.Event{Headers: map[string]string{"app": "web", "topic": "other"}})
	for key, want := range map[string]string{"allowTopicOverride = true": "other", "allowTopicOverride = false": "logs-web", "topicHeader = app": "web"} {
		sink := componenttest.New(t, Spec(), "brokerList = a:1", "topic = logs-%{app}", key)
		if got := sink.(interface {
			Destination(*event.Batch, int) string
		}).Destination(batch, 0); got != want {
			t.Errorf("%s: got %s, want %s", key, got, want)
		}
	}
}

func TestProblems(t *testing.T) {
	for want, lines := range map[string][]string{
		"kafka.bootstrap.servers: is missing": nil,
		"cannot name a topic":                 {"topic = a,b"},
		"must be all for exactlyOnce":         {"exactlyOnce = true", "requiredAcks = 1"},
		"Java classes cannot be loaded":       {"kafka.producer.partitioner.class = com.example.DefaultPartitioner"},
		"has ignored it since 1.7":            {"kafka.compression.codec = gzip"},
	} {
		if got := componenttest.Problems(Spec(), lines...); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", lines, got, want)
		}
	}
}

func BenchmarkWrite(t *testing.B) {
	b := newBench(t, kfake.BlackholeProduce())
	sink := b.open()
	batch := event.New(event.FullSize)
	for range 1400 {
		batch.Add([]byte(strings.Repeat("x", 181)))
	}
	t.SetBytes(int64(batch.BodyBytes()))
	t.ReportAllocs()
	for t.Loop() {
		b.must(sink.Write(t.Context(), batch))
	}
	b.must(b.notebook.Commit(t.Context(), sink, component.Cut{}))
}
