//go:build interop

package hive

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

func TestPartitionsAreAddedAndEscaped(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version string) {
		for _, table := range []string{"TABLE $T (id int, msg string) PARTITIONED BY (app string, day string) CLUSTERED BY (id) INTO 2 BUCKETS" + transactional,
			"EXTERNAL TABLE $T (id int, msg string) PARTITIONED BY (app string, day string)"} {
			f := newFlow(t, version, "CREATE "+table, "ALTER TABLE $T ADD PARTITION (app='moved', day='1970-01-02')",
				"ALTER TABLE $T PARTITION (app='moved', day='1970-01-02') SET LOCATION '$HOME/moved'")
			f.add("商城\t1\t\t下单", "../a=b:c%\t2\t\tup", "\t3\t\tnone", "moved\t4\t\tmoved", "unused\tshort", strings.Repeat("x", 300)+"\t5\t\tlong", "商城\t6\t\t\xff")
			f.Once(f.configure(`serializer = DELIMITED`, `serializer.delimiter = "\t"`, `serializer.serdeSeparator = '\t'`, `serializer.fieldnames = ,id,,msg`,
				"hive.partition = %{app}, %Y-%m-%d", "timeZone = Asia/Shanghai",
				"a1.sources.r1.interceptors = app time", "a1.sources.r1.interceptors.app.type = regex_extractor", `a1.sources.r1.interceptors.app.regex = ^([^\t]+)`,
				"a1.sources.r1.interceptors.app.serializers = s", "a1.sources.r1.interceptors.app.serializers.s.name = app",
				"a1.sources.r1.interceptors.time.type = static", "a1.sources.r1.interceptors.time.key = timestamp", "a1.sources.r1.interceptors.time.value = 60000000")...)
			f.wantDeadLetters("has 2 fields", "Hive cannot hold", "not UTF-8")
			f.wantRows("SELECT * FROM $T", "1\t下单\t商城\t1970-01-02", "2\tup\t../a=b:c%\t1970-01-02", "3\tnone\t__HIVE_DEFAULT_PARTITION__\t1970-01-02", "4\tmoved\tmoved\t1970-01-02")
			if partitions, moved := f.sql("SHOW PARTITIONS $T"), harness.Files(t, f.Path("moved")); len(partitions) != 4 || len(moved) == 0 {
				t.Errorf("got the partitions %q, and %d files in the one that was moved", partitions, len(moved))
			}
		}
	})
}

func TestHiveDeletesFromAndCompactsDeltas(t *testing.T) {
	t.Parallel()
	f := newFlow(t, rig.Hive3, "CREATE TABLE $T (id int, msg string) PARTITIONED BY (at string) CLUSTERED BY (id) INTO 2 BUCKETS"+transactional)
	flags := f.configure(with(idAndText, "hive.partition = 12:00")...)
	lines, rows := numbered(3000)
	f.add(lines[:2000]...)
	f.Once(flags...)
	f.add(lines[2000:]...)
	f.Once(flags...)
	folders := func(pattern string) int {
		return len(rig.Must(filepath.Glob(filepath.Join(f.hive.Warehouse, f.table, "at=12%3A00", pattern)))(t))
	}
	if folders("delta_*") != 2 {
		t.Errorf("two runs made %d deltas", folders("delta_*"))
	}
	f.sql("DELETE FROM $T WHERE id < 1500")
	f.wantRows("SELECT id, msg FROM $T", rows[1500:]...)
	// Dropping a partition makes the metastore create its table of statistics, which the compactor reads.
	f.sql("ALTER TABLE $T ADD PARTITION (at='never')")
	f.sql("ALTER TABLE $T DROP PARTITION (at='never')")
	f.sql("ALTER TABLE $T PARTITION (at='12:00') COMPACT 'major'")
	rig.Must(f.hive.Do("compact"))(t)
	f.wantRows("SELECT id, msg FROM $T", rows[1500:]...)
	if folders("base_*") != 1 {
		t.Errorf("the compaction made no base: %s", f.hive.LogEnding())
	}
}

func TestFileOfSeveralStripes(t *testing.T) {
	t.Parallel()
	f := newFlow(t, rig.Hive3, "CREATE TABLE $T (id int, msg string) CLUSTERED BY (id) INTO 2 BUCKETS"+transactional)
	random, text := rand.New(rand.NewPCG(3, 4)), make([]byte, 20_000)
	var lines, want []string
	for id := range 2000 {
		for i := range text {
			text[i] = '0' + byte(random.IntN(75))
		}
		lines, want = append(lines, fmt.Sprintf("%d,%s%d", id, text, id)), append(want, fmt.Sprintf("%d\t%d", id, id))
	}
	f.add(lines...)
	f.Once(f.configure(idAndText...)...)
	f.wantRows("SELECT id, substr(msg, 20001) FROM $T", want...)
}

func TestCheckNamesWhatIsWrongWithTheTable(t *testing.T) {
	t.Parallel()
	const columns = " $T (id int, msg string) "
	for statement, want := range map[string]string{
		"SHOW DATABASES":                                                       "does not have it",
		"CREATE VIEW $T AS SELECT 1":                                           "it is a view",
		"CREATE TABLE" + columns:                                               "neither transactional nor external",
		"CREATE EXTERNAL TABLE $T (id int)":                                    "no column msg",
		"CREATE EXTERNAL TABLE" + columns + "PARTITIONED BY (d int)":           "hive.partition has 0 values",
		"CREATE EXTERNAL TABLE" + columns + "STORED AS RCFILE":                 "RCFileInputFormat",
		"CREATE EXTERNAL TABLE" + columns + "CLUSTERED BY (id) INTO 2 BUCKETS": "it has buckets",
		"CREATE EXTERNAL TABLE $T (id int, msg uniontype<int,string>)":         "uniontype<int,string>",
		"CREATE EXTERNAL TABLE" + columns:                                      "",
	} {
		f := newFlow(t, rig.Hive3, statement)
		f.add("1,one")
		output, status := f.Run(append([]string{"check", "--connect"}, f.configure(idAndText...)...)...)
		if !strings.Contains(output, want) || (status == 0) != (want == "") {
			t.Errorf("%s: got status %d and no %q in:\n%s", statement, status, want, output)
		}
	}
}

func TestSinkWaitsForAPartitionThatItMayNotAdd(t *testing.T) {
	t.Parallel()
	f := newFlow(t, rig.Hive3, "CREATE EXTERNAL TABLE $T (id int, msg string) PARTITIONED BY (app string)")
	f.add("1,one")
	flags := f.configure(with(idAndText, "hive.partition = web", "autoCreatePartitions = false")...)
	agent := f.Start(flags...)
	agent.WaitFor("set autoCreatePartitions = true")
	agent.Kill()
	f.sql("ALTER TABLE $T ADD PARTITION (app='web')")
	f.Once(flags...)
	f.wantRows("SELECT * FROM $T", "1\tone\tweb")
}

func TestTableOnHDFS(t *testing.T) {
	t.Parallel()
	cluster := rig.Must(rig.StartHDFS(rig.HDFSOptions{Properties: map[string]string{"dfs.permissions.enabled": "false"}}))(t)
	defer cluster.Stop()
	for _, table := range []string{
		"TABLE $T (id int, msg string) PARTITIONED BY (at string) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC LOCATION '%s/$T' TBLPROPERTIES ('transactional'='true')",
		"EXTERNAL TABLE $T (id int, msg string) PARTITIONED BY (at string) STORED AS PARQUET LOCATION '%s/$T'",
	} {
		f := newFlow(t, rig.Hive3, "CREATE "+fmt.Sprintf(table, cluster.URI))
		lines, rows := numbered(1000)
		f.add(lines...)
		flags := f.configure(with(idAndText, "hive.partition = 上午 9:00")...)
		if output, status := f.Run(append([]string{"check", "--connect"}, flags...)...); status != 0 {
			t.Error(output)
		}
		f.Once(flags...)
		f.wantRows("SELECT id, msg FROM $T", rows...)
	}
}

// TestKerberos runs alone, since Hadoop's login holds for the server's whole JVM.
func TestKerberos(t *testing.T) {
	kdc := rig.Must(rig.StartKDC())(t)
	defer kdc.Stop()
	f := newFlow(t, rig.Hive3, "CREATE TABLE $T (id int, msg string) CLUSTERED BY (id) INTO 2 BUCKETS"+transactional)
	f.Env = append(f.Env, "KRB5_CONFIG="+kdc.Conf)
	const service = "hive/localhost@" + rig.Realm
	port := rig.Must(f.hive.Do("kerberos", service, rig.Must(kdc.AddPrincipal(service))(t), kdc.Conf))(t)
	defer func() { rig.Must(f.hive.Do("logout"))(t) }()
	settings := with(idAndText, "hive.metastore = thrift://localhost:"+port)
	f.add("1,密钥")
	if output, status := f.Run(append([]string{"check", "--connect"}, f.configure(settings...)...)...); status == 0 || !strings.Contains(output, "whether it needs Kerberos") {
		t.Errorf("without a login, got %s", output)
	}
	if err := rig.WriteHadoopSite(f.Path("conf", "hive-site.xml"), map[string]string{
		"hive.metastore.sasl.enabled": "true", "hive.metastore.kerberos.principal": "hive/_HOST@" + rig.Realm, "hive.metastore.uris": "thrift://localhost:" + port,
	}); err != nil {
		t.Fatal(err)
	}
	flags := f.configure(with(idAndText, "hive.metastore = null", "hive.kerberosPrincipal = flume", "hive.kerberosKeytab = "+rig.Must(kdc.AddPrincipal("flume"))(t))...)
	f.Once(append(flags, "--conf", f.Path("conf"))...)
	f.wantRows("SELECT * FROM $T", "1\t密钥")
}
