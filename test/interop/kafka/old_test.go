//go:build interop

package kafka

import (
	"fmt"
	"io"
	"log"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// Kafka 2.7 has ZooKeeper, no topic ids, and the first transaction protocol.
func TestOldClusterWithOldKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	classpath := rig.Must(rig.Classpath("org.apache.kafka:kafka_2.13:2.7.2", "org.slf4j:slf4j-simple:1.7.36"))(t)
	port := harness.FreePort(t)
	ensemble := fmt.Sprint("127.0.0.1:", port)
	s.address = fmt.Sprint("127.0.0.1:", harness.FreePort(t))
	rig.StartForTest(t, rig.Program{Name: "zookeeper", Ready: rig.Logged("checkIntervalMs"), Cmd: rig.Java(classpath, "org.apache.zookeeper.server.ZooKeeperServerMain",
		s.Write("zoo.cfg", harness.Text([]string{"dataDir=" + s.Path("zookeeper"), fmt.Sprint("clientPort=", port), "clientPortAddress=127.0.0.1", "admin.enableServer=false"})))})
	rig.StartForTest(t, rig.Program{Name: "kafka", Ready: rig.Logged("] started"), Cmd: rig.Java(classpath, "kafka.Kafka",
		s.Write("server.properties", harness.Text([]string{
			"zookeeper.connect=" + ensemble + "/kafka", "listeners=PLAINTEXT://" + s.address, "log.dirs=" + s.Path("kafka"), "log.cleaner.enable=false",
			"offsets.topic.replication.factor=1", "offsets.topic.num.partitions=1", "group.initial.rebalance.delay.ms=0",
			"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1", "transaction.state.log.num.partitions=1",
		})))})

	lines := harness.Numbered("a", 100)
	s.Write("in.log", harness.Text(lines))
	s.Once(s.conf("write", s.tail(), memory(), []string{"type = kafka", "brokerList = " + s.address, "topic = " + s.topic, "requiredAcks = 1", "batchSize = 20"})...)

	admin, _, err := zk.Connect([]string{ensemble}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	s.must(err)
	defer admin.Close()
	node := "/kafka/consumers"
	for _, name := range []string{"old", "offsets", s.topic, "0"} {
		node += "/" + name
		rig.Must(admin.Create(node, []byte("40"), 0, zk.WorldACL(zk.PermAll)))(t)
	}
	s.Once(s.conf("read", []string{"type = kafka", "zookeeperConnect = " + ensemble + "/kafka", "topic = " + s.topic, "groupId = old"}, memory(), s.files())...)
	harness.SameLines(t, s.out(), lines[40:])

	missCommit(s)
	s = s.elsewhere().on("transactions").create(3)
	killWhileWriting(s, memory(), s.sink("exactlyOnce = true"))
}
