//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os/exec"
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
	// container turns the lines of such a file into its content.
	container func(lines []byte) []byte
	// send gives the input to a listening agent. Without it the agent reads the file.
	send func(*trial) error
	// udp says that the agent listens for datagrams.
	udp bool
	// want says what must become of a record, and defaults to unchanged. wantOf has exceptions.
	want   outcome
	wantOf map[*contender]outcome
	// alsoIn names further partitions that must hold every line.
	alsoIn []string
	// blank returns a function that overwrites the part of a written line that cannot be foreseen, if it is valid.
	blank func() func(line []byte)
	// once runs Millrace with --once, where the size of its output cannot tell that it is done.
	once bool
	// oneCore holds every contender to one core.
	oneCore bool
	// byName keeps a workload out of runs that do not name it.
	byName bool
	// baseline names the tool in the baseline's script.
	baseline string
	// Synced has a codec's baseline make its output durable, as Millrace does.
	Synced bool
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
	{name: "grep", want: outcome(unchanged).ifFailed},
	{name: "tcp", send: sendStream, baseline: "dd"},
	{name: "start", probe: probeStart},
	{name: "idle", probe: probeIdle},
	{name: "delay", probe: probeDelay},
	{name: "trickle", like: "mem", probe: probeTrickle},
	{name: "one-core", like: "mem", oneCore: true, baseline: "dd"},
	{name: "short-lines", like: "mem", scale: 2, input: shortLine.input("short"), want: shortLine.unchanged},
	{name: "short-disk", like: "disk", scale: 2, input: shortLine.input("short"), want: shortLine.unchanged},
	{name: "long-lines", scale: 0.001, input: longLine.input("long"), want: longLine.unchanged, baseline: "dd"},
	{name: "long-disk", scale: 0.001, input: longLine.input("long"), want: longLine.unchanged, baseline: "dd"},
	{name: "long-tcp", scale: 0.001, input: longLine.input("long"), send: sendStream, want: longLine.unchanged, baseline: "dd"},
	{name: "utf-8", like: "mem", input: chineseLine.input("utf-8"), want: chineseLine.unchanged, baseline: "dd"},
	{name: "utf-8-grep", input: chineseLine.input("utf-8"), want: outcome(chineseLine.unchanged).ifFailed},
	{name: "gbk", input: gbkLog, want: chineseLine.unchanged},
	{
		name: "multiline", scale: 0.4, input: stackTrace.input("traces"), once: true, want: stackTrace.between("> ", ""),
		wantOf: map[*contender]outcome{millrace: stackTrace.between("{} ", ""), fluentBit: stackTrace.between("> ", "\n")},
	},
	{name: "exec"},
	{name: "spool", linesPerFile: linesPerSpooledFile, baseline: "cat"},
	{name: "blob", linesPerFile: linesPerSpooledFile},
	{name: "avro-records", linesPerFile: linesPerAvroFile, container: asAvroFile, once: true},
	{name: "many-files", linesPerFile: linesPerTailedFile, baseline: "cat"},
	{name: "acks", send: sendAndReadAcks},
	{name: "spillable", scale: 0.6},
	{name: "replicate", scale: 0.6, alsoIn: []string{"copy"}},
	{name: "sink-groups", scale: 0.6, alsoIn: []string{"copy"}},
	{name: "balance"},
	{name: "null", serve: serveTally, inProcess: true, once: true},
	{name: "stress", serve: serveTally, inProcess: true, once: true, scale: 20, input: noInput},
	{name: "seq", scale: 2, input: noInput, want: asNumber},
	{
		name: "logger", serve: serveConsole, inProcess: true, once: true, scale: 0.6,
		input: shortLine.input("short"), want: shortLine.unchanged, wantOf: map[*contender]outcome{flume: asFlumeLogs},
	},
	{name: "backlog", scale: 11, once: true, byName: true},
	{name: "extract", want: withHeaders, wantOf: map[*contender]outcome{fluentBit: withFields}},
	{name: "headers", want: withHeaders, wantOf: map[*contender]outcome{fluentBit: withFields}},
	{name: "remove-header", scale: 0.6, want: withStatusHeader, wantOf: map[*contender]outcome{fluentBit: withStatusField}},
	{name: "stamp"},
	{name: "uuid", want: withIDHeader, wantOf: map[*contender]outcome{fluentBit: withIDField, rsyslog: withIDField}, blank: blankNewIDs},
	{name: "throttle"},
	{name: "time", want: byHour},
	{name: "expr", input: jsonLog, want: errorEvents},
	{name: "dedupe"},
	{name: "replace", want: masked},
	{name: "json", input: jsonLog, want: byKindAndApp},
	{name: "fan-out", input: jsonLog, want: byApp, scale: 0.6},
	{name: "syslog", input: syslogStream, send: sendStream, want: tagged},
	{name: "multiport", input: syslogStream, send: sendToTwoPorts, want: tagged},
	{name: "syslog-udp", scale: 0.06, input: syslogStream, send: sendDatagrams, udp: true, want: tagged},
	{name: "udp", scale: 0.06, send: sendDatagrams, udp: true},
	{name: "http", input: httpBodies, send: sendRequests},
	{name: "http-lines", scale: 0.6, send: sendLineRequests},
	{name: "scribe", scale: 0.6, send: sendScribeCalls},
	{name: "to-http", serve: serveEndpoint, inProcess: true, once: true, scale: 0.004},
	{name: "to-http-json", serve: serveJSONEndpoint, inProcess: true, once: true, scale: 0.6},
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
	{name: "gzip-synced", like: "gzip", once: true, baseline: "library", Synced: true},
	{name: "snappy-synced", like: "snappy", once: true, baseline: "library", Synced: true},
	{name: "zstd-synced", like: "zstd", once: true, baseline: "library", Synced: true},
	{name: "deflate", once: true, baseline: "library"},
	{name: "lz4", once: true, baseline: "library"},
	{name: "lzo", once: true},
	{name: "lzop", once: true},
	{name: "bzip2", once: true, scale: 0.05, baseline: "library"},
	{name: "partitions", input: jsonLog, want: byShop, once: true},
	{name: "web", serve: serveHTML, inProcess: true, want: asWebItem, once: true, scale: 0.1},
	{name: "web-api", serve: serveJSON, inProcess: true, want: asWholeItem, once: true, scale: 0.2},
	{name: "connections", probe: probeConnections},
	{name: "hdfs", serve: serveHDFS, once: true, baseline: "hdfs dfs -put"},
	{name: "to-kafka", serve: serveToKafka, once: true, baseline: "kcat"},
	{name: "from-kafka", serve: serveFromKafka, baseline: "kcat"},
	{name: "kafka-channel", serve: serveKafkaChannel, scale: 0.3},
	{name: "s3", serve: serveS3, once: true, scale: 0.3},
	{name: "jdbc", baseline: "dd"},
	{name: "to-postgresql", serve: serveToPostgreSQL, scale: 0.4, once: true, baseline: "psql"},
	{name: "to-mariadb", serve: serveToMariaDB, scale: 0.2, once: true, baseline: "LOAD DATA"},
	{name: "from-postgresql", serve: serveFromPostgreSQL, want: asRow, once: true, baseline: "psql"},
	{name: "keedio", serve: serveFromPostgreSQL, scale: 0.4, want: asCSV, once: true},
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

// An adapter is a server that changes how agents are started.
type adapter interface {
	adapt(*trial, *exec.Cmd)
}

// A destination is a server that tells what share of the events it has received.
type destination interface {
	progress(*trial) float64
}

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
