//go:build interop

package hbase

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

const regexSerializer = "serializer = org.apache.flume.sink.hbase2.RegexHBase2EventSerializer"

func TestEachKeySchemeKeepsEveryEvent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.table = "logs:日志"
	s.create("n", "t", "u8")
	var want []string
	for _, suffix := range []string{"uuid", "random", "timestamp", "nano"} {
		lines := append(harness.Numbered(suffix, 6000), "", "same", "same")
		want = append(want, lines...)
		s.Append("in.log", harness.Text(lines))
		s.Once(s.conf("type = asynchbase", "serializer.suffix = "+suffix, "serializer.rowPrefix = "+suffix[:1], "enableWal = "+fmt.Sprint(suffix != "nano"))...)
	}
	harness.SameLines(t, s.bodies(), want)
	if count := s.count(); count != len(want) {
		t.Errorf("the counter is %d, want %d", count, len(want))
	}
}

func TestRowsAreThoseOfFlume(t *testing.T) {
	t.Parallel()
	keys := []string{
		regexSerializer, `serializer.regex = (\\S+) id=(\\S+) (.*)`, "serializer.regexIgnoreCase = true", `serializer.colNames = \u7528\u6237,ROW_KEY,rest`,
		"serializer.rowKeyIndex = 1", "serializer.depositHeaders = true",
		"a1.sources.r1.headers.f.site = \\u5317\\u4eac", "a1.sources.r1.headers.f.empty = -",
	}
	const input = "张三 ID=1 登录 ok\nno match\nann id=键 \nbob id=3 first\nbob id=3 second\nlast id=z end\n"
	ours, theirs := newSite(t).create("2"), newSite(t)
	theirs.table += ".flume"
	theirs.create("2")
	theirs.Write("in.log", input)
	rig.StartForTest(t, rig.Must(rig.Flume{
		Dir: theirs.Dir, Agent: "a1", Config: theirs.flow(keys...), JavaOptions: rig.HBaseJVM(), MoreClasspath: rig.Must(rig.FlumeHBaseClasspath())(t),
	}.Program())(t))
	ours.Write("in.log", input)
	ours.Once(ours.conf(keys...)...)
	harness.Eventually(t, "Flume has written", func() bool { return len(theirs.rows()) == 4 })
	if diff := cmp.Diff(theirs.rows(), ours.rows()); diff != "" {
		t.Errorf("-Flume +Millrace:\n%s", diff)
	}
	harness.WantIn(ours.t, harness.Text(ours.deadLetters()), "no match", "does not match")
}

func TestWhatHBaseRefusesGoesToDeadLetters(t *testing.T) {
	t.Parallel()
	s := newSite(t).create("k1")
	var good []string
	for i := range 2000 {
		good = append(good, fmt.Sprintf("k%d 第%d行", i, i))
	}
	// The rest of this cell is its sizes, time and type, and the names k5-fits, f and text.
	largest := strings.Repeat("x", rig.HBaseCellLimit-24-7-1-4)
	good = append(good, "k5-fits "+largest, strings.Repeat("k", 32767)+" longest key")
	bad := []string{"k5-over x" + largest, "k0-huge " + strings.Repeat(largest, 5), " no key", strings.Repeat("k", 32768) + " long key", "unmatched"}
	s.Write("in.log", harness.Text(slices.Concat(good[:1000], bad, good[1000:])))
	s.Once(s.conf(regexSerializer, "serializer.regex = ([^ ]*) (.*)", "serializer.colNames = ROW_KEY,text", "serializer.rowKeyIndex = 0")...)
	var got []string
	for key, row := range s.rows() {
		got = append(got, key+" "+row["text"])
	}
	harness.SameLines(t, got, good)
	letters := s.deadLetters()
	if len(letters) != len(bad) {
		t.Errorf("got %d dead letters, want %d", len(letters), len(bad))
	}
	reasons := regexp.MustCompile(`"reason":"[^"]*"`).FindAllString(harness.Text(letters), -1)
	harness.WantIn(s.t, harness.Text(reasons), "hbase.server.keyvalue.maxsize", "key is empty", "allows 32767", "does not match")
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	s := newSite(t).create()
	s.Write("in.log", "")
	for key, want := range map[string]string{
		"batchSize = 10":           "",
		"table = absent":           "the table absent does not exist",
		"table = TestCheckNames":   "does not exist",
		"columnFamily = absent":    "correct columnFamily",
		"znodeParent = /elsewhere": "knows of no HBase under /elsewhere",
	} {
		output, status := s.check(s.conf(key))
		if harness.WantIn(s.t, output, want); (status == 0) != (want == "") {
			t.Errorf("with %s the status is %d:\n%s", key, status, output)
		}
	}
}

func TestAWrongFamilyKeepsTheEvents(t *testing.T) {
	t.Parallel()
	s := newSite(t).create()
	want := harness.Numbered("line", 10)
	s.Write("in.log", harness.Text(want))
	agent := s.Start(s.conf("columnFamily = absent")...)
	agent.WaitFor("correct columnFamily")
	agent.Kill()
	s.Once(s.conf()...)
	harness.SameLines(t, s.bodies(), want)
}

// One region server offers encryption and the other does not, and the table is on both.
func TestKerberosWithTheSiteFile(t *testing.T) {
	t.Parallel()
	s := newSite(t).create("default4", "default8", "defaultc")
	site := func(principal, protection string) {
		if err := rig.WriteHadoopSite(s.Path("hbase", "conf", "hbase-site.xml"), map[string]string{
			"hbase.zookeeper.quorum": "127.0.0.1", "hbase.zookeeper.property.clientPort": fmt.Sprint(port), "hbase.security.authentication": "kerberos",
			"hbase.regionserver.kerberos.principal": principal + "/_HOST@" + rig.Realm, "hbase.rpc.protection": protection,
		}); err != nil {
			t.Fatal(err)
		}
	}
	s.Env = []string{"KRB5_CONFIG=" + kdc.Conf, "HBASE_CONF_DIR=", "HBASE_HOME=" + s.Path("hbase")}
	flags := s.conf("zookeeperQuorum = ", "kerberosPrincipal = collector", "kerberosKeytab = "+rig.Must(kdc.AddPrincipal("collector"))(t))
	want := harness.Numbered("line", 10000)
	s.Write("in.log", harness.Text(want))

	rig.Must(kdc.AddPrincipal("other/localhost"))(t)
	site("other", "authentication")
	output, _ := s.check(flags)
	harness.WantIn(s.t, output, "refuses a ticket for other/localhost")

	site("hbase", "privacy")
	agent := s.Start(flags...)
	agent.WaitFor("does not offer privacy")
	agent.Kill()

	site("hbase", "authentication")
	s.Once(flags...)
	harness.SameLines(t, s.bodies(), want)
}
