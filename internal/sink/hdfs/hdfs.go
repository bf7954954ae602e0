// Package hdfs is the hdfs sink, which writes partitioned files to HDFS, S3 or a local disk.
package hdfs

import (
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/format"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/store/local"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// Spec describes the sink.
func Spec() component.Spec[component.Sink] { return SpecOn(vfs.OS) }

// SpecOn describes the sink with another disk for its local files.
func SpecOn(disk vfs.FS) component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "hdfs",
		Aliases: []string{"org.apache.flume.sink.hdfs.HDFSEventSink"},
		Doc: "Writes events to files on HDFS, S3 or a local disk, exactly once, in folders chosen by time and headers. " +
			"A file is named `<path>/<filePrefix>.<number><fileSuffix>`, and carries `inUsePrefix` and `inUseSuffix` until it is complete. " +
			"[Output files](../output-files.md) lists the escapes and explains rolling and recovery.",
		New: func(s *component.Settings) component.Sink { return filesink.New(readConfig(s, disk)) },
	}
}

func readConfig(s *component.Settings, disk vfs.FS) filesink.Config {
	config := filesink.Config{Disk: disk}
	pathKey := s.Key("hdfs.path", "The folder to write to, with escapes: an `hdfs://`, `s3a://` or `file://` URL, "+
		"or a path on the file system that `fs.defaultFS` names, which is the local disk if it is unset.").Required()
	prefixKey := s.Key("hdfs.filePrefix", "What each file's name starts with, with escapes.").Default("FlumeData")
	path, prefix := pathKey.Path(), prefixKey.Path()
	config.Suffix = filesink.NameEnding(s.Key("hdfs.fileSuffix", "What each file's name ends with, dot included. Without it, the codec's or format's extension."))
	config.InUsePrefix = s.Key("hdfs.inUsePrefix", "What an unfinished file's name starts with. Hive and Spark skip names that start with `_` or `.`.").Path()
	config.InUseSuffix = filesink.NameEnding(s.Key("hdfs.inUseSuffix", "What an unfinished file's name ends with.").Default(".tmp"))
	if s.Key("hdfs.emptyInUseSuffix", "Whether to leave `hdfs.inUseSuffix` off.").Default("false").Bool() {
		config.InUseSuffix = ""
	}
	config.Roll = readRoll(s)
	options := pathtemplate.ReadOptions(s, "hdfs.", "second")
	if config.Format = format.ForHDFS(s); config.Suffix == "" {
		config.Suffix = config.Format.Extension()
	}

	stores := readStores(s)
	config.Format.ReadSchemasWith(stores.hadoop.readFile)
	target := stores.resolve(pathKey, path)
	config.Location, config.Folder, config.Forbidden, config.Connect = target.location, target.folder, target.forbidden, stores.connect
	rest, prefix := pathtemplate.CheckEscapes(pathKey, target.rest), pathtemplate.CheckEscapes(prefixKey, prefix)
	config.Stem, _ = pathtemplate.Compile(rest+prefix+".", options)

	s.NoEffect("Events are written in batches of whatever size is fastest.", "hdfs.batchSize")
	s.NoEffect("Files are written and rolled without thread pools.", "hdfs.threadsPoolSize", "hdfs.rollTimerPoolSize")
	s.NoEffect("A file that fails to close is recovered and published, however many tries that takes.", "hdfs.closeTries", "hdfs.retryInterval")
	s.NoEffect("Local files never get .crc files beside them.", "hdfs.useRawLocalFileSystem")
	return config
}

func readRoll(s *component.Settings) filesink.Roll {
	interval := s.Key("hdfs.rollInterval", "How long after its first event a file ends; 0 sets no limit.").Default("30")
	size := s.Key("hdfs.rollSize", "How many bytes of bodies, before compression, end a file; 0 sets no limit.").Default("1024")
	count := s.Key("hdfs.rollCount", "How many events end a file; 0 sets no limit.").Default("10")
	idle := s.Key("hdfs.idleTimeout", "How long after its last event a file ends; 0 sets no limit.").Default("0")
	open := s.Key("hdfs.maxOpenFiles", "How many files take events at once; the least recently used one ends. "+
		"Unless set, it is also at most a quarter of the process's limit on open files.").Default("5000")
	roll := filesink.Roll{Interval: interval.Seconds(), Bytes: size.Int(), Events: count.Int(), Idle: idle.Seconds(), OpenFiles: int(open.Int())}
	if !open.IsSet() {
		// Files that have ended stay open until their commit.
		roll.OpenFiles = min(roll.OpenFiles, local.OpenFileLimit()/4)
	}

	var causes, cures []string
	if !count.IsSet() {
		causes, cures = append(causes, "10 events"), append(cures, "hdfs.rollCount = 0")
	}
	if !size.IsSet() {
		causes, cures = append(causes, "1024 bytes"), append(cures, "hdfs.rollSize = 134217728")
	}
	if len(causes) > 0 {
		s.Warnf("by default a file ends after %s, which makes a great many tiny files; set %s",
			strings.Join(causes, " or "), strings.Join(cures, " and "))
	}
	return roll
}
