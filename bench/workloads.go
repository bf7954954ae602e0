//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// A workload is one job that every contender with a template of its name must do.
type workload struct {
	name string
	// like names the workload whose templates it uses, if it has none of its own.
	like string
	// scale multiplies -lines, for a job whose events cost much more or less than usual.
	scale float64
	// input defaults to accessLog.
	input *input
	// linesPerFile spreads the access log over many files.
	linesPerFile int
	// send gives the input to a listening agent. Without it the agent reads the file.
	send func(address, path string) error
	// want says what must become of a record, and defaults to unchanged. wantOf has exceptions.
	want   outcome
	wantOf map[*contender]outcome
	// once runs Millrace with --once, where the size of its output cannot tell that it is done.
	once bool
	// oneCore holds every contender to one core.
	oneCore bool
	// byName keeps a workload out of runs that do not name it.
	byName bool
	// baseline names the tool in the baseline's script.
	baseline string
	// serve starts the server that the workload needs.
	serve func(*job) (server, error)
	// inProcess marks a server that needs no installing, and so no -servers.
	inProcess bool
	// probe takes other measures than those of throughput.
	probe func(*trial) (result, error)
}

var workloads = []*workload{
	{name: "mem", baseline: "dd"},
	{name: "disk", baseline: "dd"},
	{name: "grep", want: failedRequests},
	{name: "tcp", send: sendStream, baseline: "dd"},
	{name: "start", probe: probeStart},
	{name: "idle", probe: probeIdle},
	{name: "delay", probe: probeDelay},
	{name: "trickle", like: "mem", probe: probeTrickle},
	{name: "one-core", like: "mem", oneCore: true, baseline: "dd"},
	{name: "short-lines", like: "mem", scale: 2, input: shortLine.input("short"), want: shortLine.unchanged},
	{name: "long-lines", scale: 0.001, input: longLine.input("long"), want: longLine.unchanged, baseline: "dd"},
	{name: "utf-8", like: "mem", input: chineseLine.input("utf-8"), want: chineseLine.unchanged, baseline: "dd"},
	{name: "gbk", input: gbkLog, want: chineseLine.unchanged},
	{name: "exec"},
	{name: "spool", linesPerFile: linesPerSpooledFile, baseline: "cat"},
	{name: "many-files", linesPerFile: linesPerTailedFile, baseline: "cat"},
	{name: "acks", send: sendAndReadAcks},
	{name: "backlog", scale: 11, once: true, byName: true},
	{name: "extract", want: withHeaders, wantOf: map[*contender]outcome{fluentBit: withFields}},
	{name: "headers", want: withHeaders, wantOf: map[*contender]outcome{fluentBit: withFields}},
	{name: "stamp"},
	{name: "time", want: byHour},
	{name: "expr", input: jsonLog, want: errorEvents},
	{name: "dedupe"},
	{name: "replace", want: masked},
	{name: "json", input: jsonLog, want: byKindAndApp},
	{name: "syslog", input: syslogStream, send: sendStream, want: tagged},
	{name: "http", input: httpBodies, send: sendRequests},
	{name: "hop"},
	{name: "thrift-hop"},
	{name: "default-roll", scale: 0.02},
	{name: "sequence", once: true},
	{name: "avro-file", once: true},
	{name: "json-lines", once: true},
	{name: "parquet", serve: serveParquet, input: jsonLog, want: asColumns, once: true},
	{name: "gzip", once: true, baseline: "library"},
	{name: "snappy", once: true, baseline: "library"},
	{name: "zstd", once: true, baseline: "library"},
	{name: "partitions", input: jsonLog, want: byShop, once: true},
	{name: "web", serve: serveHTML, inProcess: true, want: asWebItem, once: true, scale: 0.1},
	{name: "web-api", serve: serveJSON, inProcess: true, want: asWholeItem, once: true, scale: 0.2},
	{name: "connections", probe: probeConnections},
	{name: "hdfs", serve: serveHDFS, once: true, baseline: "hdfs dfs -put"},
	{name: "to-kafka", serve: serveToKafka, once: true, baseline: "kcat"},
	{name: "from-kafka", serve: serveFromKafka, baseline: "kcat"},
	{name: "jdbc", baseline: "dd"},
	{name: "to-postgresql", serve: serveToPostgreSQL, scale: 0.4, once: true, baseline: "psql"},
	{name: "to-mariadb", serve: serveToMariaDB, scale: 0.2, once: true, baseline: "LOAD DATA"},
	{name: "from-postgresql", serve: serveFromPostgreSQL, want: asRow, once: true, baseline: "psql"},
	{name: "hive", serve: serveHive, input: jsonLog, want: asColumns, once: true, scale: 0.6},
	{name: "hbase", serve: serveHBase, once: true, scale: 0.1},
	{name: "elasticsearch", serve: serveOpenSearch, once: true, scale: 0.05},
}

func (w *workload) template() string { return cmp.Or(w.like, w.name) }

// sized returns o with the workload's own number of lines.
func (w *workload) sized(o options) options {
	o.lines = max(1, int(float64(o.lines)*cmp.Or(w.scale, 1)))
	return o
}

// A server is what a workload writes to or reads from. Its CPU time is not counted.
type server interface {
	// prepare sets the trial's Remote and Place.
	prepare(*trial) error
	// fetch moves what the trial wrote into its output folder.
	fetch(*trial) error
	stop()
}

// A destination is a server that tells what share of the events it has received.
type destination interface {
	progress(*trial) float64
}

// An outcome appends the line that a record must become, and names the file or folder
// under the output folder that must hold it. No name means that the record is dropped.
type outcome func(dst []byte, r *record) (line []byte, partition string)

const onlyPartition = "all"

func unchanged(dst []byte, r *record) ([]byte, string) { return r.appendAccess(dst), onlyPartition }

func failedRequests(dst []byte, r *record) ([]byte, string) {
	if r.status != "404" && r.status[0] != '5' {
		return dst, ""
	}
	return unchanged(dst, r)
}

func withHeaders(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, "{path=", r.path, ", method=", r.method, ", ip=", r.ip, ", status=", r.status, "} "), r)
}

func withFields(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, r.path, " ", r.method, " ", r.ip, " ", r.status, " "), r)
}

func masked(dst []byte, r *record) ([]byte, string) {
	line, partition := unchanged(dst, r)
	return bytes.Replace(line, []byte(r.ip), []byte("x.x.x.x"), 1), partition
}

func tagged(dst []byte, r *record) ([]byte, string) { return unchanged(join(dst, syslogTag), r) }

func byKindAndApp(dst []byte, r *record) ([]byte, string) {
	if r.kind == "error" {
		return r.appendJSON(dst), "errors-" + r.app
	}
	return r.appendJSON(dst), "events-" + r.app
}

func errorEvents(dst []byte, r *record) ([]byte, string) {
	if r.kind != "error" {
		return dst, ""
	}
	return r.appendJSON(dst), onlyPartition
}

func byHour(dst []byte, r *record) ([]byte, string) { return r.appendAccess(dst), r.date[12:14] }

func byShop(dst []byte, r *record) ([]byte, string) { return r.appendJSON(dst), r.shop }

func workloadNames() (names []string) {
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}

func chooseWorkloads(list string, servers bool) (chosen []*workload, err error) {
	names, err := pick(list, workloadNames())
	for _, w := range workloads {
		named := slices.Contains(names, w.name)
		switch {
		case (len(names) > 0 || w.byName) && !named:
		case w.serve == nil || w.inProcess || servers:
			chosen = append(chosen, w)
		case named:
			return nil, fmt.Errorf("%s installs and starts a server: allow that with -servers", w.name)
		}
	}
	return chosen, err
}
