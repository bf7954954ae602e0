package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/test/harness"
)

const kafkaMetricsConf = monitorTail + `
a1.sources = r1 r2
a1.channels = c1 c2
a1.sinks = k1 k2
a1.sinks.k1.type = kafka
a1.sinks.k1.kafka.bootstrap.servers = BROKERS
a1.sinks.k1.kafka.topic = first
a1.sources.r2.type = kafka
a1.sources.r2.channels = c2
a1.sources.r2.kafka.bootstrap.servers = BROKERS
a1.sources.r2.kafka.topics = first
a1.sources.r2.kafka.consumer.group.id = source
a1.sources.r2.kafka.consumer.auto.offset.reset = earliest
a1.channels.c2.type = kafka
a1.channels.c2.kafka.bootstrap.servers = BROKERS
a1.channels.c2.kafka.topic = second
a1.sinks.k2.type = null
a1.sinks.k2.channel = c2
`

func TestKafkaMetricsHaveFlumesTimers(t *testing.T) {
	home := monitorTest(t)
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "first", "second"))
	defer cluster.Close()
	// The timers count whole milliseconds.
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.OffsetCommit} {
		cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			time.Sleep(150 * time.Millisecond)
			return nil, nil, false
		})
	}
	home.Write("logs/a.log", "")
	agent, address := monitorStart(home, strings.ReplaceAll(kafkaMetricsConf, "BROKERS", cluster.ListenAddrs()[0]))
	defer agent.Stop()
	var metrics map[string]map[string]string
	for name, timers := range map[string][]string{
		"SINK.k1":    {"KafkaEventSendTimer"},
		"SOURCE.r2":  {"KafkaEventGetTimer", "KafkaCommitTimer"},
		"CHANNEL.c2": {"KafkaEventSendTimer", "KafkaEventGetTimer", "KafkaCommitTimer"},
	} {
		for _, timer := range timers {
			harness.Eventually(t, name+" has a "+timer, func() bool {
				home.Append("logs/a.log", "一行\n")
				_, _, body := monitorAsk(t, http.MethodGet, address+"/metrics")
				return json.Unmarshal([]byte(body), &metrics) == nil && strings.Trim(metrics[name][timer], "0") != ""
			})
		}
	}
	if metrics["SOURCE.r2"]["KafkaEmptyCount"] == "" || metrics["SOURCE.r1"]["KafkaEmptyCount"] != "" {
		t.Errorf("KafkaEmptyCount is not on the Kafka source alone: %v", metrics)
	}
}
