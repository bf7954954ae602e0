// Package hive is the hive sink, which adds rows to a table of Hive.
//
// Events become typed rows, which a file sink stages in the state folder, one file for each
// partition. To that sink the table is a bucket: publishing a staged file adds all of its rows
// to the table or none, as one transaction or one renamed file. So the size of the table's files
// depends on rollInterval and rollSize, not on how often the agent commits.
package hive

import (
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/metastore"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
	"github.com/millrace-dev/millrace/internal/store/local"
)

// Spec describes the sink.
func Spec() component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "hive",
		Aliases: []string{"org.apache.flume.sink.hive.HiveSink"},
		Doc: "Adds events as rows to a Hive table, exactly once: a transactional table, or an external one of text, ORC or Parquet. " +
			"The table's columns, format and location come from the metastore. [Hive](../hive.md) says which tables work and how values are converted.",
		New: func(s *component.Settings) component.Sink { return newSink(readConfig(s)) },
	}
}

type config struct {
	access
	table      metastore.Name
	serializer row.Serializer
	// partition has the values of a partition, each followed by valueEnd.
	partition       *pathtemplate.Template
	partitionValues int
	addsPartitions  bool
	heartbeat       time.Duration
	roll            filesink.Roll
}

// valueEnd is a byte that some of the metastore's databases cannot store, so no value has it.
const valueEnd = "\x00"

func readConfig(s *component.Settings) *config {
	c := &config{access: readAccess(s)}
	c.table.Database = readName(s.Key("hive.database", "The table's database.").Required())
	c.table.Table = readName(s.Key("hive.table", "The table to add rows to. It must exist.").Required())
	c.readPartition(s)
	c.serializer, _ = component.Part(s.Key("serializer", "How a body becomes a row.").Required(), "serializer.", serializers())
	c.heartbeat = s.Key("heartBeatInterval", "How often a transaction that is still being written tells the metastore so; 0 never does.").Default("240").Seconds()

	c.roll.Interval = s.Key("rollInterval", "How long after its first event a partition's rows are added to the table, as one delta or file; 0 sets no limit.").Default("60").Seconds()
	c.roll.Bytes = s.Key("rollSize", "How many bytes of rows, before compression, are added without waiting for `rollInterval`; 0 sets no limit.").Default("268435456").Int()
	open := s.Key("maxOpenConnections", "How many partitions gather rows at once; the least recently used one is added to the table early.").Default("500")
	if c.roll.OpenFiles = int(open.Int()); !open.IsSet() {
		c.roll.OpenFiles = min(c.roll.OpenFiles, local.OpenFileLimit()/4)
	}
	s.NoEffect("A transaction holds what a partition gathers within `rollInterval` and `rollSize`, and is opened only then.", "batchSize", "hive.txnsPerBatchAsk")
	s.NoEffect("A partition without new events is closed after `rollInterval`.", "idleTimeout")
	return c
}

func readName(key *component.Key) string {
	name := strings.ToLower(strings.Trim(key.Word(), "`"))
	if strings.ContainsAny(name, "%. ") {
		key.Errorf("%q is not a name in Hive; give the database and the table in a key each, without escapes", name)
	}
	return name
}

func (c *config) readPartition(s *component.Settings) {
	key := s.Key("hive.partition", "A value for each of the table's partition columns, in their order, with [escapes](../output-files.md) such as `%Y%m%d` and `%{host}`.")
	var text string
	if list := strings.TrimRight(key.Path(), ", "); list != "" {
		for value := range strings.SplitSeq(list, ",") {
			text, c.partitionValues = text+strings.TrimSpace(value)+valueEnd, c.partitionValues+1
		}
	}
	options := pathtemplate.ReadOptions(s, "", "minute")
	c.partition, _ = pathtemplate.Compile(pathtemplate.CheckEscapes(key, text), options)
	c.addsPartitions = s.Key("autoCreatePartitions", "Whether a partition that does not exist is added. Otherwise the sink waits for it.").Default("true").Bool()
}
