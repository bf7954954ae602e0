// Package produce writes events to Kafka, for the Kafka sink and the Kafka channel.
package produce

import (
	"compress/gzip"
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/kafka"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
)

// Layout says how an event becomes a record.
type Layout struct {
	Topic *pathtemplate.Template
	// TopicHeader, if not empty, names a header that overrides Topic.
	TopicHeader string
	// FlumeFormat puts headers and body into the value, in Avro.
	FlumeFormat     bool
	TimestampHeader string
	Headers         []kafka.HeaderMapping
}

type config struct {
	Layout
	cluster *kafka.Cluster
	options []kgo.Opt

	partitionHeader string
	partition       int32
	maxRecord       int
	// patience is how long a record may go unanswered before the client is replaced.
	patience time.Duration
}

// New declares the producer's keys, and returns a sink.
func New(s *component.Settings, brokers kafka.Brokers, layout Layout) component.Sink {
	p := s.Under("kafka.producer.")
	c := &config{Layout: layout, partition: anyPartition}
	fixed := s.Key("defaultPartitionId", "The partition for all events. Unset, the header `key` chooses it as in Java, and events without one are spread.")
	if partition := fixed.IntBetween(0, math.MaxInt32); fixed.IsSet() {
		c.partition = int32(partition)
	}
	c.partitionHeader = s.Key("partitionIdHeader", "A header that holds an event's partition, and wins over defaultPartitionId.").Word()
	exactlyOnce := s.Key("exactlyOnce", "Write in transactions, so that a read-committed consumer sees each line of a file once, even after kill -9.").Default("false").Bool()
	id := p.Key("transactional.id", "Turns exactlyOnce on under this id, which no other producer may have. Unset, a unique id that starts with millrace- is kept in the channel's state.").Word()
	exactlyOnce = exactlyOnce || id != ""
	transactionTimeout := kafka.Millis(p.Key("transaction.timeout.ms", "After how long the brokers abort the transaction of an agent that has died.").Default("60000"), 1000)

	c.maxRecord = p.Key("max.request.size", "The largest record or batch, in bytes before compression. A larger event goes to dead letters.").
		Default("1000000").IntBetween(1024, math.MaxInt32)
	c.maxRecord = min(c.maxRecord, 1<<29)
	c.patience = kafka.Millis(p.Key("delivery.timeout.ms", "How long to wait for the brokers before the sink counts as failed, and sends again what is unconfirmed.").Default("120000"), 1)
	c.options = append(readAcks(s, p, exactlyOnce), readCompression(p), kgo.RecordPartitioner(readPartitioner(p)))
	c.cluster = kafka.ReadCluster(p, brokers)
	c.options = append(c.options,
		kgo.ProducerBatchMaxBytes(int32(c.maxRecord)), kgo.BrokerMaxWriteBytes(int32(max(c.maxRecord+1<<20, 16<<20))),
		kgo.ProduceRequestTimeout(c.cluster.RequestTimeout), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(30),
		kgo.MaxBufferedRecords(math.MaxInt32), // the pipeline has its own bound
	)
	kafka.DeclareUnused(p)
	if exactlyOnce {
		return &transactional{base: base{config: c}, id: id, timeout: transactionTimeout}
	}
	return &sink{base{config: c}}
}

func readAcks(s, p *component.Settings, exactlyOnce bool) []kgo.Opt {
	acksKey := s.Key("kafka.producer.acks", "How many replicas must have a record. Anything but all can lose and repeat events when a broker fails.").
		Alias("requiredAcks").Default("all")
	acks := acksKey.Choice("all", "-1", "1", "0")
	idempotenceKey := p.Key("enable.idempotence", "Let brokers drop what is sent twice after a network failure. It takes effect with acks = all.").Default("true")
	idempotent := idempotenceKey.Bool()
	switch all := acks == "all" || acks == "-1"; {
	case all && idempotent:
		return nil
	case exactlyOnce && all:
		idempotenceKey.Errorf("must be true for exactlyOnce; remove it")
	case exactlyOnce:
		acksKey.Errorf("must be all for exactlyOnce; remove it")
	case acks == "1":
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck())}
	case acks == "0":
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck())}
	}
	return []kgo.Opt{kgo.DisableIdempotentWrite()}
}

func readCompression(p *component.Settings) kgo.Opt {
	level := p.Key("compression.gzip.level", "From 1, the fastest, to 9; -1 is gzip's default.").Default("-1").IntBetween(gzip.DefaultCompression, gzip.BestCompression)
	codecs := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression().WithLevel(level), "snappy": kgo.SnappyCompression(), "zstd": kgo.ZstdCompression(),
	}
	name := p.Key("compression.type", "How batches are compressed.").Default("none").Choice("none", "gzip", "snappy", "lz4", "zstd")
	if name == "lz4" {
		return kgo.WithCompressor(new(lz4Compressor))
	}
	return kgo.ProducerBatchCompression(codecs[name])
}

func readPartitioner(p *component.Settings) partitioning {
	result := partitioning{stickyBytes: stickyBytes}
	result.keyed = !p.Key("partitioner.ignore.keys", "Spread events over the partitions even if they have a key.").Default("false").Bool()
	key := p.Key("partitioner.class", "Kafka's DefaultPartitioner, UniformStickyPartitioner or RoundRobinPartitioner.")
	class := key.Word()
	name := class[strings.LastIndexByte(class, '.')+1:]
	switch builtIn := strings.HasPrefix(class, "org.apache.kafka.") || strings.HasPrefix(class, "kafka.producer.") || class == name; {
	case class == "" || builtIn && name == "DefaultPartitioner":
	case builtIn && name == "UniformStickyPartitioner":
		result.keyed = false
	case builtIn && name == "RoundRobinPartitioner":
		result = partitioning{}
	default:
		key.Errorf("%q is not built in, and Java classes cannot be loaded; have an interceptor set the header key, or the one that partitionIdHeader names", class)
	}
	return result
}
