// Package fileroll is the file_roll sink, which writes a series of files to a local folder.
package fileroll

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/format"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/store/local"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// Spec describes the sink.
func Spec() component.Spec[component.Sink] { return SpecOn(vfs.OS) }

// SpecOn describes the sink on another disk.
func SpecOn(disk vfs.FS) component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "file_roll",
		Aliases: []string{"org.apache.flume.sink.RollingFileSink"},
		Doc: "Writes events to a series of files in one local folder, exactly once. A file has its final name " +
			"from the start, so the newest may still grow, or be cut back after a crash. " +
			"For folders by time or header, or to mark the open file, use the `hdfs` sink with a `file://` path.",
		New: func(s *component.Settings) component.Sink { return filesink.New(readConfig(s, disk)) },
	}
}

// labeller returns the part of a name that comes before the file's number.
type labeller = func(now time.Time) string

func pathManagers() component.Specs[labeller] {
	const classes = "org.apache.flume.formatter.output."
	return component.Specs[labeller]{{
		Type:    "default",
		Aliases: []string{classes + "DefaultPathManager$Builder"},
		Doc:     "Names files `<time at which the sink was set up, in milliseconds>-<n>`.",
		New: func(*component.Settings) labeller {
			label := strconv.FormatInt(time.Now().UnixMilli(), 10) + "-"
			return func(time.Time) string { return label }
		},
	}, {
		Type:    "rolltime",
		Aliases: []string{classes + "RollTimePathManager$Builder"},
		Doc:     "Names files `<local time of the first event, as yyyyMMddHHmmss>-<n>`.",
		New: func(*component.Settings) labeller {
			return func(now time.Time) string { return now.Format("20060102150405-") }
		},
	}}
}

func readConfig(s *component.Settings, disk vfs.FS) filesink.Config {
	config := filesink.Config{
		Disk: disk, Location: filesink.Local, Forbidden: local.Forbidden, InTurn: true,
		Connect: func(location string, _ *slog.Logger) (filesink.Place, error) {
			return filesink.Place{}, fmt.Errorf("only an hdfs sink can reach %s", location)
		},
	}
	directory := s.Key("sink.directory", "The folder to write to. It is made if it is missing.").Required()
	config.Folder = component.Parse(directory, "path", (*component.Key).Path, func(folder string) (string, error) {
		if strings.Contains(folder, "%") {
			directory.Warnf("is taken literally, as in Flume; for escapes such as %%Y use an hdfs sink with a file:// path")
		}
		return filesink.LocalFolder(folder)
	})
	config.Roll.Interval = s.Key("sink.rollInterval", "How long after its first event a file ends; 0 means never.").Default("30").Seconds()
	config.Label, _ = component.Part(s.Key("sink.pathManager", "How files are named.").Default("default"), "sink.pathManager.", pathManagers())

	prefix := s.Key("sink.pathManager.prefix", "What each file's name starts with.").Path()
	// Without escapes there is nothing to refuse.
	config.Stem, _ = pathtemplate.Compile(strings.ReplaceAll(prefix, "%", "%%"), pathtemplate.Options{})
	if extension := filesink.NameEnding(s.Key("sink.pathManager.extension", "What each file's name ends with, after a dot.")); extension != "" {
		config.Suffix = "." + extension
	}
	config.Format = format.ForFileRoll(s)
	s.NoEffect("Events are written in batches of whatever size is fastest.", "sink.batchSize")
	return config
}
