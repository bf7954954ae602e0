//go:build interop

package hdfs

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

func TestKilledAgentLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{
		"text":         nil,
		"gzip":         {"hdfs.fileType = CompressedStream", "hdfs.codeC = gzip"},
		"small files":  {"hdfs.rollCount = 200"},
		"file channel": {"a1.channels.c1.type = file", "a1.channels.c1.checkpointDir = checkpoint", "a1.channels.c1.dataDirs = data"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFlow(t, plain, settings...).feed("line")
			for range 2 {
				f.start().catchUp()
				f.add(8000, "burst") // over a block
				f.awaitFileInUse()
				f.Kill()
			}
			f.start().Kill() // in recovery
			f.stopFeeding()
			f.home.Once("-n", "a1", "-f", "agent.conf")
			f.verify()
		})
	}
}

func TestRecoveryLeavesAnotherAgentsFileAlone(t *testing.T) {
	t.Parallel()
	killed := newFlow(t, plain)
	neighbour := newFlow(t, plain, "hdfs.path = "+killed.dir)
	neighbour.dir = killed.dir
	neighbour.start().add(100, "neighbour")
	neighbour.catchUp()
	theirs := killed.files()[0]

	killed.start().add(100, "killed")
	killed.catchUp()
	killed.Kill()
	killed.home.Once("-n", "a1", "-f", "agent.conf")
	if files := killed.files(); len(files) != 2 || files[0] != theirs || !theirs.Open {
		t.Errorf("%+v became %+v", theirs, files)
	}
	neighbour.Stop()
	killed.lines = append(killed.lines, neighbour.lines...)
	killed.verify()
}

func TestFolderWithoutPermissionBesideAGoodOne(t *testing.T) {
	t.Parallel()
	f := newFlow(t, plain, byFirstWord, "hdfs.path = DIR/%{part}")
	f.do("dfs", "-mkdir", f.dir+"/denied")
	f.start().add(100, "good")
	f.catchUp()
	f.feed("good", "denied").wantOutput("Permission denied: user=flume", f.dir+"/denied")
	f.do("dfs", "-chmod", "777", f.dir+"/denied")
	f.finish()
}

func TestFullQuota(t *testing.T) {
	t.Parallel()
	for _, quota := range []struct{ set, limit, clear, message string }{
		{"-setSpaceQuota", "4m", "-clrSpaceQuota", "DiskSpace quota"},
		{"-setQuota", "3", "-clrQuota", "NameSpace quota"},
	} {
		t.Run(quota.set, func(t *testing.T) {
			t.Parallel()
			f := newFlow(t, plain, "hdfs.rollCount = 3000")
			f.do("dfsadmin", quota.set, quota.limit, f.dir)
			f.start().add(10000, "line")
			f.wantOutput(quota.message, f.dir, "as flume")
			f.do("dfsadmin", quota.clear, f.dir)
			f.finish()
		})
	}
}

func TestUnderReplicationWarnsOnceAndEndsNoFile(t *testing.T) {
	t.Parallel()
	f := newFlow(t, plain)
	f.override(map[string]string{"dfs.replication": "5"})
	f.start()
	for range 3 {
		f.add(8000, "line") // over a block
		f.catchUp()
	}
	if files := f.finish(); len(files) != 1 || strings.Count(f.Output(), "under-replicated") != 1 {
		t.Errorf("got %d files", len(files))
	}
}

func TestFlumesDefaultRollOfTinyFiles(t *testing.T) {
	t.Parallel()
	f := newFlow(t, plain, "hdfs.rollCount = 10", "hdfs.rollSize = 1024")
	f.override(map[string]string{"dfs.replication": "1"})
	f.add(2000, "line")
	f.home.Once("-n", "a1", "-f", "agent.conf", "--conf", "conf")
	if files := f.verify(); len(files) < 200 {
		t.Errorf("got %d files", len(files))
	}
}

func TestAThousandPartitionsFitIn256MiB(t *testing.T) {
	f := newFlow(t, plain, byFirstWord, "hdfs.path = DIR/%{part}")
	f.override(map[string]string{"dfs.replication": "1"})
	var parts []string
	for i := range 1000 {
		parts = append(parts, fmt.Sprint("p", i))
	}
	f.start()
	for _, lines := range []int{len(parts), 50_000, 50_000} {
		f.add(lines, parts...)
		f.catchUp()
	}
	_, rest, _ := strings.Cut(string(rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", f.PID())))(t)), "VmHWM:")
	var peakKiB int
	rig.Must(fmt.Sscan(rest, &peakKiB))(t)
	t.Logf("the peak was %d MiB", peakKiB>>10)
	if files := f.finish(); len(files) != len(parts) || peakKiB > 256<<10 {
		t.Errorf("got %d files", len(files))
	}
}

func TestEventsFileUnderTheirOwnDayOrElseThatOfArrival(t *testing.T) {
	t.Parallel()
	f := newFlow(t, plain, "hdfs.path = DIR/%Y%m%d", "hdfs.timeZone = Asia/Shanghai",
		strings.NewReplacer(`\\w`, `\\d`, "part", "timestamp").Replace(byFirstWord))
	f.add(3, "1709654399000", "headerless", "1709654400000")
	f.home.Once("-n", "a1", "-f", "agent.conf")
	days := map[string]string{}
	for name, content := range f.verify() {
		days[name[:8]] = strings.Fields(content)[0]
	}
	if len(days) != 3 || days["20240305"] != "1709654399000" || days["20240306"] != "1709654400000" {
		t.Errorf("got %v", days)
	}
}

func TestPathWithoutSchemeNeedsOnlyHadoopsXML(t *testing.T) {
	t.Parallel()
	f := newFlow(t, plain, "hdfs.path = DIR")
	harness.Must(t, os.CopyFS(f.home.Path("hadoop", "etc", "hadoop"), os.DirFS(f.ConfDir)))
	f.home.Env = []string{"HADOOP_HOME=" + f.home.Path("hadoop"), "PATH=", "JAVA_HOME="}
	f.add(10, "line")
	f.home.Once("-n", "a1", "-f", "agent.conf")
	f.verify()

	bare := harness.NewHome(t)
	bare.Env = []string{"HADOOP_CONF_DIR=" + bare.Dir}
	output, status := bare.Run("check", "-f", bare.Write("agent.conf", bare.TailFlow("type = hdfs", "hdfs.path = hdfs:///logs")))
	if status == 0 || !strings.Contains(output, "fs.defaultFS") || !strings.Contains(output, "found no core-site.xml") {
		t.Errorf("got status %d and %s", status, output)
	}
}

func TestKinitsTicketsServeWithoutAKeytab(t *testing.T) {
	t.Parallel()
	f, server, options := newFlow(t, encrypted), rig.Must(kdc())(t), login(t, "operator")
	rig.Must(rig.Output(server.Command("kinit", "-c", f.home.Path("tickets"), "-kt", options.Keytab, "operator")))(t)
	f.home.Env = append(f.home.Env, "KRB5CCNAME=FILE:"+f.home.Path("tickets"))
	f.add(10, "line")
	f.home.Once("-n", "a1", "-f", "agent.conf", "-Djava.security.krb5.conf="+server.Conf)
	if f.verify(); f.files()[0].Owner != "operator" {
		t.Errorf("got %+v", f.files())
	}
}
