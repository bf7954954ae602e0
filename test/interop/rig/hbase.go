package rig

import (
	_ "embed" // for the cluster's source
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// HBaseVersion is the release of HBase that the tests run against.
const HBaseVersion = "2.6.4-hadoop3"

// HBaseCellLimit is the size of the largest cell that the cluster takes.
const HBaseCellLimit = 1 << 20

//go:embed HBaseCluster.java
var hbaseClusterSource string

// HBaseOptions describe a cluster.
type HBaseOptions struct {
	// Port is ZooKeeper's.
	Port int
	// KDC turns Kerberos on. Clients without it are still let in.
	KDC *KDC
	// JVM holds further options for Java, such as FullSpeed.
	JVM []string
}

// HBase is a real cluster with two region servers, in one JVM on loopback. Its tables
// have the one column family f.
type HBase struct {
	*Server
	// Quorum is ZooKeeper's address.
	Quorum string

	dir     string
	console console
}

func hbaseClasspath() (string, error) {
	return Classpath("org.apache.hbase:hbase-server:" + HBaseVersion)
}

// FlumeHBaseClasspath returns the MoreClasspath of a Flume with the hbase2 sink.
func FlumeHBaseClasspath() (string, error) {
	sink, sinkErr := Classpath("org.apache.flume.flume-ng-sinks:flume-ng-hbase2-sink:" + FlumeVersion)
	client, clientErr := hbaseClasspath()
	return client + string(os.PathListSeparator) + sink, errors.Join(sinkErr, clientErr)
}

// HBaseJVM returns the options without which HBase's classes do not run on Java 17.
func HBaseJVM() []string {
	options := []string{"-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true"}
	for _, name := range []string{"java.nio", "sun.nio.ch", "java.lang", "java.lang.reflect", "jdk.internal.ref", "jdk.internal.misc"} {
		options = append(options, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	return options
}

// StartHBase starts an empty cluster.
func StartHBase(options HBaseOptions) (*HBase, error) {
	classpath, err := hbaseClasspath()
	if err != nil {
		return nil, err
	}
	if classpath, err = CompileJava(classpath, map[string]string{"HBaseCluster.java": hbaseClusterSource}); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "rig-hbase-")
	if err != nil {
		return nil, err
	}
	h := &HBase{dir: dir, Quorum: fmt.Sprint("127.0.0.1:", options.Port)}
	if err := h.start(classpath, options); err != nil {
		h.Stop()
		return nil, err
	}
	return h, nil
}

func (h *HBase) start(classpath string, options HBaseOptions) error {
	site := map[string]string{
		"hbase.rootdir": "file://" + filepath.ToSlash(h.dir) + "/data", "hbase.tmp.dir": h.dir,
		"hbase.unsafe.stream.capability.enforce": "false", "hbase.wal.provider": "filesystem",
		"hbase.zookeeper.quorum": "127.0.0.1", "hbase.zookeeper.property.clientPort": strconv.Itoa(options.Port),
		"hbase.master.hostname": "localhost", "hbase.unsafe.regionserver.hostname": "localhost",
		"hbase.master.ipc.address": "127.0.0.1", "hbase.regionserver.ipc.address": "127.0.0.1",
		"hbase.master.port": "0", "hbase.regionserver.port": "0", "hbase.master.info.port": "-1", "hbase.regionserver.info.port": "-1",
		"hbase.server.keyvalue.maxsize": strconv.Itoa(HBaseCellLimit),
		// The rest shortens waits.
		"hbase.master.wait.on.regionservers.mintostart": "2", "hbase.master.wait.on.regionservers.maxtostart": "2",
		"hbase.client.pause": "20", "hbase.client.retries.number": "100", "hbase.regionserver.msginterval": "100",
		"hbase.procedure.remote.dispatcher.delay.msec": "10", "hbase.assignment.dispatch.wait.msec": "10",
		"hbase.regionserver.handler.count": "4", "hbase.netty.worker.count": "2",
	}
	jvm := append(HBaseJVM(), "-Xmx768m")
	if options.KDC != nil {
		keytab, err := options.KDC.AddPrincipal("hbase/localhost")
		if err != nil {
			return err
		}
		principal := "hbase/localhost@" + Realm
		maps.Copy(site, map[string]string{
			"hadoop.security.authentication": "kerberos", "hbase.security.authentication": "kerberos",
			"hbase.master.kerberos.principal": principal, "hbase.regionserver.kerberos.principal": principal,
			"hbase.master.keytab.file": keytab, "hbase.regionserver.keytab.file": keytab,
			"hbase.ipc.server.fallback-to-simple-auth-allowed": "true",
		})
		jvm = append(jvm, "-Djava.security.krb5.conf="+options.KDC.Conf)
	}
	conf := filepath.Join(h.dir, "conf")
	if err := WriteHadoopSite(filepath.Join(conf, "hbase-site.xml"), site); err != nil {
		return err
	}
	cmd := Java(conf+string(os.PathListSeparator)+classpath, append(append(jvm, options.JVM...), "HBaseCluster")...)
	cmd.Dir = h.dir
	err := h.console.attach(cmd)
	if err != nil {
		return err
	}
	if h.Server, err = Start(Program{Name: "hbase", Cmd: cmd}); err != nil {
		return err
	}
	_, err = h.Do("ready")
	return err
}

// Do runs one of HBaseCluster.java's commands, and returns its output.
func (h *HBase) Do(words ...string) (string, error) { return h.console.do(h.Server, words) }

// Rows returns a table as HBase's own client reads it: the columns of each row.
func (h *HBase) Rows(table string) (map[string]map[string]string, error) {
	output, err := h.Do("scan", table)
	rows := map[string]map[string]string{}
	for line := range strings.Lines(output) {
		cell := strings.Split(line, " ")
		for i, encoded := range cell {
			decoded, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				return nil, err
			}
			cell[i] = string(decoded)
		}
		if rows[cell[0]] == nil {
			rows[cell[0]] = map[string]string{}
		}
		rows[cell[0]][cell[1]] = cell[2]
	}
	return rows, err
}

// Count returns the counter of Flume's simple serializer.
func (h *HBase) Count(table string) (int, error) {
	output, err := h.Do("counter", table, "incRow", "iCol")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(output)
}

// Stop ends the cluster and removes its data.
func (h *HBase) Stop() {
	if h.Server != nil {
		h.Server.Stop()
	}
	_ = os.RemoveAll(h.dir)
}
