package e2e

import (
	"bufio"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/test/harness"
)

func TestKafkaExamples(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	cluster := kfake.MustCluster(kfake.SeedTopics(3, "app-logs"))
	defer cluster.Close()
	home.Env = append(home.Env, "KAFKA="+strings.Join(cluster.ListenAddrs(), ","))
	local := strings.NewReplacer("/var/", home.Path("var")+"/", "hdfs://namenode:8020", "file://"+home.Path("out"),
		"CompressedStream", "DataStream", "collector.sinks.archive.hdfs.codeC = gzip", "")
	for name, text := range harness.Files(t, filepath.Join(harness.Root(), "examples", "kafka")) {
		home.Write(name, local.Replace(text))
	}
	home.Write("var/log/app/a.log", "first\n第二\n")
	home.Once("-f", "host.conf")
	home.Once("-f", "collector.conf")
	harness.SameLines(t, harness.Lines(t, home.Path("out")), []string{"first", "第二"})

	if summary := home.Once("-f", "both.conf"); strings.Count(summary, "2 delivered") != 2 {
		t.Errorf("Kafka and HDFS did not each get both lines:\n%s", summary)
	}
}

func TestKafkaChannelAnswersOnlyWhenTheBrokerHas(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "flume-channel"))
	defer cluster.Close()
	asked, answer := make(chan struct{}), make(chan struct{})
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		close(asked)
		cluster.SleepControl(func() { <-answer })
		return nil, nil, false
	})
	port := harness.FreePort(t)
	home.Start("-f", home.Write("agent.conf", fmt.Sprintf(`a.sources = r
a.channels = c
a.sources.r.type = netcat
a.sources.r.bind = 127.0.0.1
a.sources.r.port = %d
a.sources.r.channels = c
a.channels.c.type = kafka
a.channels.c.kafka.bootstrap.servers = %s
`, port, cluster.ListenAddrs()[0])))
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, "line")
	replies := bufio.NewReader(conn)
	reply := func(patience time.Duration) string {
		_ = conn.SetReadDeadline(time.Now().Add(patience))
		line, _ := replies.ReadString('\n')
		return line
	}
	<-asked
	early := reply(100 * time.Millisecond)
	close(answer)
	if late := reply(harness.Patience); early != "" || late != "OK\n" {
		t.Errorf("got %q before the broker's answer and %q after", early, late)
	}
}
