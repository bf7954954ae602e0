package rig

import (
	"cmp"
	_ "embed" // for the cluster's source
	"errors"
	"fmt"
	"html"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed MiniCluster.java
var miniClusterSource string

// HDFSOptions describe a cluster. The zero value has one namenode and one datanode.
type HDFSOptions struct {
	Datanodes int
	// HighlyAvailable adds a standby namenode, and calls the pair hdfs://rig.
	HighlyAvailable bool
	// Properties go to the cluster and to its site files.
	Properties map[string]string
	// JVM holds further options for Java, such as FullSpeed.
	JVM []string
}

// HDFS is a real cluster, in one JVM on loopback.
type HDFS struct {
	*Server
	// URI is fs.defaultFS, and Namenodes are the host and port of each.
	URI       string
	Namenodes []string
	// ConfDir holds core-site.xml and hdfs-site.xml, as a client needs them.
	ConfDir string

	dir, classpath string
	console        console
}

// StartHDFS starts an empty cluster, whose superuser is this process's user.
func StartHDFS(options HDFSOptions) (*HDFS, error) {
	classpath, err := HadoopClasspath()
	if err != nil {
		return nil, err
	}
	if classpath, err = CompileJava(classpath, map[string]string{"MiniCluster.java": miniClusterSource}); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "rig-hdfs-")
	if err != nil {
		return nil, err
	}
	h := &HDFS{dir: dir, classpath: classpath, ConfDir: filepath.Join(dir, "conf")}
	if err := h.start(options); err != nil {
		h.Stop()
		return nil, err
	}
	return h, nil
}

func (h *HDFS) start(options HDFSOptions) error {
	namenodes, datanodes := 1, cmp.Or(options.Datanodes, 1)
	if options.HighlyAvailable {
		namenodes = 2
	}
	site := map[string]string{"dfs.datanode.hostname": "localhost", "dfs.replication": strconv.Itoa(min(3, datanodes))}
	maps.Copy(site, options.Properties)
	cmd := Java(h.classpath, options.JVM...)
	cmd.Args = append(cmd.Args, "MiniCluster", strconv.Itoa(namenodes), strconv.Itoa(datanodes), "hdfs.minidfs.basedir="+filepath.Join(h.dir, "data"))
	for key, value := range site {
		cmd.Args = append(cmd.Args, key+"="+value)
	}
	cmd.Dir = h.dir
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8") // for names beyond ASCII
	err := h.console.attach(cmd)
	if err != nil {
		return err
	}
	if h.Server, err = Start(Program{Name: "hdfs", Cmd: cmd}); err != nil {
		return err
	}
	for i := range namenodes {
		port, err := h.Do("port", strconv.Itoa(i))
		if err != nil {
			return err
		}
		h.Namenodes = append(h.Namenodes, "127.0.0.1:"+port)
	}
	h.URI = "hdfs://" + h.Namenodes[0]
	if options.HighlyAvailable {
		h.URI = "hdfs://rig"
		site["dfs.nameservices"], site["dfs.ha.namenodes.rig"] = "rig", "a,b"
		site["dfs.namenode.rpc-address.rig.a"], site["dfs.namenode.rpc-address.rig.b"] = h.Namenodes[0], h.Namenodes[1]
		site["dfs.client.failover.proxy.provider.rig"] = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
	}
	return errors.Join(
		WriteHadoopSite(filepath.Join(h.ConfDir, "core-site.xml"), map[string]string{"fs.defaultFS": h.URI}),
		WriteHadoopSite(filepath.Join(h.ConfDir, "hdfs-site.xml"), site))
}

// WriteHadoopSite writes properties in Hadoop's XML, making the folder if need be.
func WriteHadoopSite(path string, properties map[string]string) error {
	text := []byte("<configuration>\n")
	for key, value := range properties {
		text = fmt.Appendf(text, "<property><name>%s</name><value>%s</value></property>\n", key, html.EscapeString(value))
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, append(text, "</configuration>\n"...), 0o644))
}

// Do runs one of MiniCluster.java's commands as the superuser, and returns its output.
// "dfs" and "dfsadmin" are Hadoop's tools, without the cost of starting a JVM.
func (h *HDFS) Do(words ...string) (string, error) { return h.console.do(h.Server, words) }

// Shell returns `hdfs dfs` with these arguments, as a process of its own at full speed.
func (h *HDFS) Shell(args ...string) *exec.Cmd {
	return Java(h.ConfDir+string(os.PathListSeparator)+h.classpath, append([]string{FullSpeed, "org.apache.hadoop.fs.FsShell"}, args...)...)
}

// HDFSFile is a file as the namenode knows it.
type HDFSFile struct {
	Path, Owner, Mode string
	Size              int64
	Replication       int
	// Open means that someone holds its lease.
	Open bool
}

// List returns all files under a folder.
func (h *HDFS) List(dir string) ([]HDFSFile, error) {
	output, err := h.Do("list", dir)
	var files []HDFSFile
	for line := range strings.Lines(output) {
		var file HDFSFile
		var rest string
		file.Path, rest, _ = strings.Cut(line, "\t")
		if _, err := fmt.Sscan(rest, &file.Owner, &file.Mode, &file.Size, &file.Replication, &file.Open); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, err
}

// Stop ends the cluster and removes its data.
func (h *HDFS) Stop() {
	if h.Server != nil {
		h.Server.Stop()
	}
	_ = os.RemoveAll(h.dir)
}
