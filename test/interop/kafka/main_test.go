//go:build interop

// Package kafka tests the binary against Apache Kafka, with kcat and Flume's Java clients
// at the other end.
package kafka

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

const password = "s3cret-word"

// One broker serves all tests. Each test has topics and groups of its own.
var (
	broker       *rig.Kafka
	kdc          *rig.KDC
	kcatPath     string
	stores       string
	clientKeytab string
	sites        atomic.Int32
)

func TestMain(m *testing.M) {
	// The tests mostly wait for timeouts, so more of them can run than there are cores.
	if err := errors.Join(flag.Set("test.parallel", "5"), run(m)); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) (err error) {
	if kcatPath, err = rig.Debian("kcat", "kcat"); err != nil {
		return err
	}
	if stores, err = os.MkdirTemp("", "kafka-stores-"); err != nil {
		return err
	}
	defer os.RemoveAll(stores)
	// The broker and its clients have one key, and trust its certificate.
	store := filepath.ToSlash(filepath.Join(stores, "store.jks"))
	if _, err := rig.Output(exec.Command("keytool", "-J-XX:TieredStopAtLevel=1", "-genkeypair", "-keyalg", "EC", "-dname", "CN=rig", "-ext", "san=ip:127.0.0.1",
		"-storetype", "JKS", "-keystore", store, "-storepass", password, "-keypass", password)); err != nil {
		return err
	}
	if kdc, err = rig.StartKDC(); err != nil {
		return err
	}
	defer kdc.Stop()
	brokerKeytab, err := kdc.AddPrincipal("kafka/127.0.0.1")
	if err != nil {
		return err
	}
	if clientKeytab, err = kdc.AddPrincipal("collector"); err != nil {
		return err
	}
	const security = "org.apache.kafka.common.security"
	broker, err = rig.StartKafka(rig.KafkaOptions{
		Listeners: map[string]string{"TLS": "SSL", "LOGIN": "SASL_SSL", "KERBEROS": "SASL_PLAINTEXT"},
		SCRAM:     []string{"SCRAM-SHA-256=[name=ann,password=" + password + "]", "SCRAM-SHA-512=[name=ann,password=" + password + "]"},
		JVM:       []string{"-Djava.security.krb5.conf=" + kdc.Conf},
		Properties: []string{
			"auto.create.topics.enable=false", "log.cleaner.backoff.ms=200",
			"ssl.keystore.location=" + store, "ssl.keystore.password=" + password,
			"ssl.truststore.location=" + store, "ssl.truststore.password=" + password, "listener.name.tls.ssl.client.auth=required",
			"listener.name.login.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			"listener.name.login.plain.sasl.jaas.config=" + security + `.plain.PlainLoginModule required user_ann="` + password + `";`,
			"listener.name.login.scram-sha-256.sasl.jaas.config=" + security + ".scram.ScramLoginModule required;",
			"listener.name.login.scram-sha-512.sasl.jaas.config=" + security + ".scram.ScramLoginModule required;",
			"sasl.kerberos.service.name=kafka",
			"listener.name.kerberos.gssapi.sasl.jaas.config=" + kerberosLogin(brokerKeytab, "kafka/127.0.0.1"),
		},
	})
	if err != nil {
		return err
	}
	defer broker.Stop()
	m.Run()
	return nil
}

func kerberosLogin(keytab, name string) string {
	return fmt.Sprintf(`com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab="%s" principal="%s@%s";`, keytab, name, rig.Realm)
}

// site is a test's folder and its topic, whose name its consumer group has too.
type site struct {
	*harness.Home
	t              *testing.T
	address, topic string
}

func newSite(t *testing.T) site {
	harness.Binary(t)
	return site{harness.NewHome(t), t, broker.Address, fmt.Sprint(strings.ReplaceAll(t.Name(), "/", "."), "-", sites.Add(1))}
}

// elsewhere returns another host's folder.
func (s site) elsewhere() site {
	s.Home = harness.NewHome(s.t)
	return s
}

func (s site) on(topic string) site {
	s.topic = topic
	return s
}

func (s site) client(options ...kgo.Opt) *kgo.Client {
	client := rig.Must(kgo.NewClient(append(options, kgo.SeedBrokers(s.address))...))(s.t)
	s.t.Cleanup(client.Close)
	return client
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// create makes the topic, with settings of the form name=value.
func (s site) create(partitions int32, settings ...string) site {
	s.t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: s.topic, NumPartitions: partitions, ReplicationFactor: 1}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	s.must(kerr.ErrorForCode(rig.Must(request.RequestWith(context.Background(), s.client()))(s.t).Topics[0].ErrorCode))
	harness.Eventually(s.t, "the topic has leaders", func() bool { return s.logEnds(partitions) >= 0 })
	return s
}

// logEnds returns the sum of the partitions' end offsets, or -1 if one is not known.
func (s site) logEnds(partitions int32) (sum int64) {
	client := s.client()
	defer client.Close()
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: s.topic}}
	for partition := range partitions {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: -1})
	}
	response, err := request.RequestWith(context.Background(), client.SeedBrokers()[0])
	if err != nil {
		return -1
	}
	for _, partition := range response.Topics[0].Partitions {
		if sum += partition.Offset; partition.ErrorCode != 0 {
			return -1
		}
	}
	return sum
}

// committed returns the sum of the group's offsets.
func (s site) committed() (sum int64) {
	client := s.client()
	defer client.Close()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = s.topic
	for _, topic := range rig.Must(request.RequestWith(context.Background(), client))(s.t).Topics {
		for _, partition := range topic.Partitions {
			sum += max(partition.Offset, 0)
		}
	}
	return sum
}

// awaitMembers waits until the group is at rest with that many members.
func (s site) awaitMembers(count int) {
	s.t.Helper()
	client := s.client()
	harness.Eventually(s.t, fmt.Sprint("the group has members: ", count), func() bool {
		response, err := (&kmsg.DescribeGroupsRequest{Groups: []string{s.topic}}).RequestWith(context.Background(), client)
		return err == nil && response.Groups[0].State == "Stable" && len(response.Groups[0].Members) == count
	})
}

func (s site) kcat(input []string, args ...string) []string {
	s.t.Helper()
	cmd := exec.Command(kcatPath, append([]string{"-b", s.address, "-t", s.topic, "-q"}, args...)...)
	cmd.Stdin = strings.NewReader(harness.Text(input))
	output := string(rig.Must(rig.Output(cmd))(s.t))
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
}

func (s site) produce(lines []string, args ...string) {
	s.t.Helper()
	s.kcat(lines, append([]string{"-P", "-X", "enable.idempotence=true", "-X", "sticky.partitioning.linger.ms=0"}, args...)...)
}

func (s site) consume(args ...string) []string {
	s.t.Helper()
	return s.kcat(nil, append([]string{"-C", "-e", "-X", "fetch.wait.max.ms=10", "-X", "isolation.level=read_committed"}, args...)...)
}

func (s site) awaitRecords(count int, args ...string) (records []string) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint("the topic has records: ", count), func() bool {
		records = s.consume(args...)
		return len(records) >= count
	})
	return records
}

// flow joins a source, a channel and a sink, each given as lines of "key = value". Either
// end may be nil. The result suits Flume too.
func flow(source, channel, sink []string) string {
	lines := []string{"a.channels = c"}
	add := func(prefix string, keys []string) {
		for _, key := range keys {
			lines = append(lines, prefix+key)
		}
	}
	if add("a.channels.c.", channel); source != nil {
		add("a.sources", []string{" = r", ".r.channels = c"})
		add("a.sources.r.", source)
	}
	if sink != nil {
		add("a.sinks", []string{" = k", ".k.channel = c"})
		add("a.sinks.k.", sink)
	}
	return harness.Text(lines)
}

func (s site) conf(name string, source, channel, sink []string) []string {
	return []string{"-f", s.Write(name+".conf", flow(source, channel, sink)), "--state-dir", s.Path(name + ".state")}
}

func memory() []string {
	return []string{"type = memory", "capacity = 10000", "transactionCapacity = 1000"}
}

func (s site) fileChannel() []string {
	return []string{"type = file", "checkpointDir = " + s.Path("checkpoint"), "dataDirs = " + s.Path("data")}
}

func (s site) tail(more ...string) []string {
	return append(harness.Taildir(s.Path("in.log"), s.Path("position.json")), more...)
}

func (s site) files(more ...string) []string {
	return append([]string{"type = file_roll", "sink.directory = " + s.Mkdir("out"), "sink.rollInterval = 0"}, more...)
}

func (s site) out() []string { return harness.Lines(s.t, s.Path("out")) }

func (s site) sink(more ...string) []string {
	return append([]string{"type = org.apache.flume.sink.kafka.KafkaSink", "kafka.bootstrap.servers = " + s.address, "kafka.topic = " + s.topic}, more...)
}

func (s site) source(more ...string) []string {
	return append([]string{
		"type = org.apache.flume.source.kafka.KafkaSource", "kafka.bootstrap.servers = " + s.address, "kafka.topics = " + s.topic,
		"kafka.consumer.group.id = " + s.topic, "kafka.consumer.auto.offset.reset = earliest",
	}, more...)
}

func (s site) channel(more ...string) []string {
	return append([]string{
		"type = org.apache.flume.channel.kafka.KafkaChannel", "kafka.bootstrap.servers = " + s.address, "kafka.topic = " + s.topic,
		"kafka.consumer.group.id = " + s.topic,
	}, more...)
}

func (s site) flume(source, channel, sink []string) *rig.Server {
	s.t.Helper()
	return rig.StartForTest(s.t, rig.Must(rig.Flume{Dir: s.Dir, Agent: "a", Config: flow(source, channel, sink)}.Program())(s.t))
}

// deadLetters returns the stored dead letters of an agent, a line each.
func (s site) deadLetters(name string) []string {
	return harness.DeadLetters(s.t, s.Path(name+".state"))
}
