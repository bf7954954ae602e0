package rig

import (
	_ "embed" // for the server's source
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed HiveServer.java
var hiveServerSource string

// The releases of Hive that the tests run against.
const (
	Hive1 = "1.2.2"
	Hive2 = "2.3.10"
	Hive3 = "3.1.3"
)

// Hive is a real metastore with Derby in memory behind it, and Hive's query driver, in one
// JVM on loopback. Its warehouse is a local folder.
type Hive struct {
	*Server
	// Address is the metastore's host and port.
	Address   string
	Warehouse string

	dir, java, classpath string
	console              console
}

// StartHive starts an empty metastore. jvm holds further options for Java.
func StartHive(version string, jvm ...string) (*Hive, error) {
	// These releases run on no later Java.
	java, err := Conda("java", "openjdk=8")
	if err != nil {
		return nil, err
	}
	classpath, err := hiveClasspath(version, java+"c")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "rig-hive-")
	if err != nil {
		return nil, err
	}
	h := &Hive{dir: dir, java: java, classpath: classpath, Warehouse: filepath.Join(dir, "warehouse")}
	cmd := exec.Command(java, slices.Concat(smallJVM, []string{"-Xverify:none", "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=" + dir}, jvm,
		[]string{"-cp", dir + string(os.PathListSeparator) + classpath, "HiveServer"})...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C.UTF-8")
	if err := h.start(cmd); err != nil {
		h.Stop()
		return nil, err
	}
	return h, nil
}

func hiveDependency(group, artifact, version string, without ...string) string {
	text := fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version><exclusions>", group, artifact, version)
	for _, name := range without {
		group, artifact, _ := strings.Cut(name, ":")
		text += fmt.Sprintf("<exclusion><groupId>%s</groupId><artifactId>%s</artifactId></exclusion>", group, artifact)
	}
	return text + "</exclusions></dependency>\n"
}

func hiveJars(dependencies string) (string, error) {
	return ClasspathOfPom("<project><modelVersion>4.0.0</modelVersion><groupId>rig</groupId><artifactId>rig</artifactId><version>1</version><dependencies>\n" +
		dependencies + "</dependencies></project>\n")
}

func hiveClasspath(version, javac string) (string, error) {
	hadoop := "2.10.2"
	if version == Hive3 {
		hadoop = "3.1.0"
	}
	unneeded := strings.Fields("org.apache.hbase:* co.cask.tephra:* org.pentaho:* org.apache.hadoop:* org.eclipse.jetty:* " +
		"org.eclipse.jetty.aggregate:* org.codehaus.groovy:* jdk.tools:* org.apache.hive:hive-llap-tez")
	classpath, err := hiveJars(hiveDependency("org.apache.hive", "hive-exec", version, unneeded...) +
		hiveDependency("org.apache.hive", "hive-metastore", version, unneeded...) +
		hiveDependency("org.apache.hive.hcatalog", "hive-hcatalog-core", version, "*:*") +
		hiveDependency("org.apache.hadoop", "hadoop-client", hadoop, "jdk.tools:*"))
	if err != nil {
		return "", err
	}
	dir, err := Cached("javac", []string{javac, classpath, hiveServerSource}, func(dir string) error {
		source := filepath.Join(dir, "HiveServer.java")
		if err := os.WriteFile(source, []byte(hiveServerSource), 0o644); err != nil {
			return err
		}
		_, err := Output(exec.Command(javac, "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classpath, source))
		return err
	})
	return dir + string(os.PathListSeparator) + classpath, err
}

func (h *Hive) start(cmd *exec.Cmd) (err error) {
	if err := errors.Join(h.console.attach(cmd), WriteHadoopSite(filepath.Join(h.dir, "hive-site.xml"), map[string]string{
		"javax.jdo.option.ConnectionURL":           "jdbc:derby:memory:metastore;create=true",
		"datanucleus.schema.autoCreateAll":         "true",
		"hive.metastore.schema.verification":       "false",
		"hive.metastore.warehouse.dir":             "file:" + h.Warehouse,
		"hive.exec.scratchdir":                     filepath.Join(h.dir, "scratch"),
		"hadoop.tmp.dir":                           filepath.Join(h.dir, "hadoop"),
		"hive.support.concurrency":                 "true",
		"hive.txn.manager":                         "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
		"hive.exec.dynamic.partition.mode":         "nonstrict",
		"hive.enforce.bucketing":                   "true",
		"hive.optimize.index.filter":               "true",
		"hive.cbo.enable":                          "false",
		"hive.fetch.task.conversion":               "more",
		"hive.fetch.task.conversion.threshold":     "-1",
		"hive.exec.submitviachild":                 "false",
		"hive.exec.submit.local.task.via.child":    "false",
		"mapreduce.jobtracker.staging.root.dir":    filepath.Join(h.dir, "staging"),
		"mapreduce.client.completion.pollinterval": "50",
	})); err != nil {
		return err
	}
	if h.Server, err = Start(Program{Name: "hive", Cmd: cmd}); err != nil {
		return err
	}
	port, err := h.Do("port")
	h.Address = "127.0.0.1:" + port
	return err
}

// Do runs one of HiveServer.java's commands, and returns its output.
func (h *Hive) Do(words ...string) (string, error) { return h.console.do(h.Server, words) }

// SQL runs a statement, and returns its rows with tabs between the columns.
func (h *Hive) SQL(statement string) ([]string, error) {
	output, err := h.Do("sql", strings.NewReplacer("\n", " ", "\t", " ").Replace(statement))
	rows := strings.Split(output, "\n")
	return rows[:len(rows)-1], err
}

// Flume returns an agent that has Flume's Hive sink, which needs the server to be Hive1.
func (h *Hive) Flume(agent Flume) (Program, error) {
	sink, err := hiveJars(hiveDependency("org.apache.flume.flume-ng-sinks", "flume-hive-sink", FlumeVersion, "*:*") +
		hiveDependency("org.apache.hive.hcatalog", "hive-hcatalog-streaming", Hive1, "*:*") + hiveDependency("org.apache.hive", "hive-cli", Hive1, "*:*"))
	if err != nil {
		return Program{}, err
	}
	// The local file system with checksums holds back what a transaction flushes.
	if err := WriteHadoopSite(filepath.Join(agent.Dir, "core-site.xml"), map[string]string{"fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem"}); err != nil {
		return Program{}, err
	}
	agent.MoreClasspath = strings.Join([]string{agent.Dir, sink, h.dir, h.classpath}, string(os.PathListSeparator))
	program, err := agent.Program()
	if err != nil {
		return Program{}, err
	}
	// Flume's own Thrift library is too new for this Hive.
	jars := filepath.SplitList(h.classpath)
	thrift := jars[slices.IndexFunc(jars, func(jar string) bool { return strings.Contains(jar, "libthrift") })]
	classpath := &program.Cmd.Args[slices.Index(program.Cmd.Args, "-cp")+1]
	program.Cmd.Path, *classpath = h.java, thrift+string(os.PathListSeparator)+*classpath
	return program, nil
}

// Stop ends the server and removes its data.
func (h *Hive) Stop() {
	if h.Server != nil {
		h.Server.Stop()
	}
	_ = os.RemoveAll(h.dir)
}
