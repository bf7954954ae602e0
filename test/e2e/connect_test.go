package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

func connectTree(t *testing.T, dir string) (names []string) {
	if err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return names
}

func TestConnectTriesEverythingAndLeavesNothing(t *testing.T) {
	home := monitorTest(t)
	avro, thrift, dead, udp := harness.FreePort(t), harness.FreePort(t), harness.FreePort(t), harness.FreePort(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the probe made a request") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	peer := harness.NewHome(t)
	peerConf := peer.Write("agent.conf", fmt.Sprintf(`
b.sources = r1 r2
b.channels = c1
b.sinks = k1
b.sources.r1.type = avro
b.sources.r1.bind = 127.0.0.1
b.sources.r1.port = %d
b.sources.r1.channels = c1
b.sources.r2.type = thrift
b.sources.r2.bind = 127.0.0.1
b.sources.r2.port = %d
b.sources.r2.channels = c1
b.channels.c1.type = memory
b.sinks.k1.type = logger
b.sinks.k1.channel = c1
`, avro, thrift))
	receiver := peer.Start("-f", peerConf)
	monitorAwait(t, peer, "Waiting for logs", "--state-dir", "state")
	output, status := peer.Run("check", "--connect", "-f", peerConf, "--state-dir", "state")
	if expectIn(t, output, "as the agent is running", "agent b has what it needs"); status != 0 {
		t.Errorf("check exits with %d beside its own agent", status)
	}

	home.Write("logs/web/a.log", "line\n")
	home.Write("spool/a", "line\n")
	home.Write("obstacle", "")
	var conf strings.Builder
	lists := map[string]string{}
	for _, part := range []string{
		"sources tail type=TAILDIR filegroups=a,b filegroups.a=logs/*/.*log filegroups.b=logs/.*txt positionFile=new/positions.json",
		"sources spool type=spooldir spoolDir=spool",
		"sources nospool type=spooldir spoolDir=missing",
		"sources run type=exec command=no-such-program",
		fmt.Sprint("sources udp type=syslogudp host=127.0.0.1 port=", udp),
		fmt.Sprint("sources busy type=netcat bind=127.0.0.1 port=", avro),
		"channels c type=file checkpointDir=new/checkpoint dataDirs=data minimumRequiredSpace=9000000000000000000",
		"sinks roll type=file_roll sink.directory=new/out",
		"sinks blocked type=hdfs hdfs.path=file://" + home.Path("obstacle") + "/%Y",
		fmt.Sprintf("sinks cluster type=hdfs hdfs.path=hdfs://127.0.0.1:%d/logs", dead),
		fmt.Sprintf("sinks avro type=avro client.type=default_failover hosts=a,b hosts.a=127.0.0.1:%d hosts.b=127.0.0.1:%d", dead, avro),
		fmt.Sprint("sinks thrift type=thrift hostname=127.0.0.1 port=", thrift),
		fmt.Sprint("sinks mixed type=thrift hostname=127.0.0.1 port=", avro),
		"sinks web type=http endpoint=" + strings.Replace(server.URL, "://", "://me:hunter2@", 1),
	} {
		words := strings.Fields(part)
		lists[words[0]] += " " + words[1]
		for _, key := range append(words[2:], map[string]string{"sources": "channels=c", "channels": "capacity=10", "sinks": "channel=c"}[words[0]]) {
			fmt.Fprintf(&conf, "a1.%s.%s.%s\n", words[0], words[1], strings.ReplaceAll(key, ",", " "))
		}
	}
	for kind, names := range lists {
		fmt.Fprintf(&conf, "a1.%s =%s\n", kind, names)
	}
	home.Write("agent.conf", conf.String())
	before := connectTree(t, home.Dir)
	output, status = home.Run("check", "--connect", "-f", "agent.conf")
	expectIn(t, output,
		"ok: source tail can read group a", "(files: 1)", "warning: source tail cannot read group b", "no file matches yet",
		"ok: source spool can write in", "error: source nospool cannot list", "error: source run cannot find the program no-such-program",
		"ok: source udp can listen on UDP", "error: source busy cannot listen on TCP", "another program or source has the port",
		"ok: channel c can write in", "lower minimumRequiredSpace", "ok: sink roll can write in", "error: sink blocked cannot write in",
		"error: sink cluster cannot write in hdfs://", "warning: sink avro cannot send to", "refuses connections", "ok: sink avro can send to",
		"ok: sink thrift can send to", "error: sink mixed cannot send to", "error: sink web cannot connect", "x509",
		"ok: the agent can write in", "agent a1 lacks something here: 8 of")
	if status != 1 || strings.Contains(output, "hunter2") {
		t.Errorf("check exits with %d, or shows the password", status)
	}
	if after := connectTree(t, home.Dir); !slices.Equal(before, after) {
		t.Errorf("the folder held %q, and now %q", before, after)
	}
	if receiver.Stop(); strings.Contains(receiver.Output(), "Event:") {
		t.Error("the probe sent an event")
	}
}

func TestConnectReadsTheConfigurationOnce(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	conf := home.Write("agent.conf", "a.channels = c\na.channels.c.type = memory\na.sinks = k\na.sinks.k.type = null\na.sinks.k.channel = c\n")
	output, status := home.Run("check", "--connect", "-f", "other.conf", "-u", "file:"+conf)
	if status != 0 || strings.Count(output, "-f is ignored") != 1 {
		t.Errorf("check exits with %d:\n%s", status, output)
	}
}
