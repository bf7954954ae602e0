package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/eventlog"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const (
	// logsFolder has a note for each file channel that has run and may still hold events.
	logsFolder = "file-channels"
	logFormat  = "millrace-file-channel/1"
)

// logNote says where a file channel keeps its events, which no later configuration may tell.
type logNote struct {
	Format        string   `json:"format"`
	Channel       string   `json:"channel"`
	CheckpointDir string   `json:"checkpointDir"`
	DataDirs      []string `json:"dataDirs"`
}

func (e *Engine) warnOfSavedEvents(channels []*channelNode) {
	root := filepath.Join(e.options.StateDir, channelsFolder)
	names, _ := e.options.Disk.List(root) // most agents have no such folder
	for _, name := range names {
		dir, _ := filepath.Abs(filepath.Join(root, name))
		inUse := slices.ContainsFunc(channels, func(c *channelNode) bool { return c.in.Ledger().Dir() == dir || c.out.Ledger().Dir() == dir })
		if !inUse && eventlog.HasEvents(e.options.Disk, dir) {
			e.options.Log.Warn("a memory channel that is gone saved events when it stopped; a memory channel of that name will deliver them",
				"channel", name, "folder", dir)
		}
	}
}

// warnOfStrandedLogs looks into the file channels that have run and no longer do. The
// notes serve only this warning, so they are not synced, and no flow fails for their sake.
func (e *Engine) warnOfStrandedLogs(channels []*channelNode) {
	disk, dir := e.options.Disk, filepath.Join(e.options.StateDir, logsFolder)
	running := map[string][]byte{}
	for _, c := range channels {
		if c.folders != nil {
			note, _ := json.Marshal(c.logNote()) // It holds only strings.
			running[fmt.Sprintf("%016x.json", digestOf(string(note)))] = note
		}
	}
	names, _ := disk.List(dir)
	for _, name := range names {
		path := filepath.Join(dir, name)
		content, err := vfs.ReadFile(disk, path)
		switch {
		case err != nil:
		case running[name] != nil && bytes.Equal(content, running[name]):
			delete(running, name)
		case !e.warnIfStranded(content):
			_ = disk.Remove(path)
		}
	}
	for name, note := range running {
		if err := writeNote(disk, filepath.Join(dir, name), note); err != nil {
			e.options.Log.Debug("cannot note a file channel's folders", "error", err)
		}
	}
}

func (c *channelNode) logNote() logNote {
	note := logNote{Format: logFormat, Channel: c.node.Name, CheckpointDir: filepath.Dir(c.in.Ledger().Dir())}
	for _, dir := range c.folders.DataDirs {
		dir, _ = filepath.Abs(dir) // It has just worked for the ledger.
		note.DataDirs = append(note.DataDirs, dir)
	}
	return note
}

func writeNote(disk vfs.FS, path string, content []byte) error {
	if err := vfs.MkdirAll(disk, filepath.Dir(path), vfs.Private); err != nil {
		return err
	}
	file, err := disk.Create(path, vfs.Private)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, 0)
	return errors.Join(err, file.Close())
}

// warnIfStranded reports whether the note is still of use.
func (e *Engine) warnIfStranded(content []byte) (keep bool) {
	var note logNote
	if json.Unmarshal(content, &note) != nil {
		return false
	} else if note.Format != logFormat {
		return true
	}
	stored, err := channel.OpenStored(channel.Options{
		Name: note.Channel, Disk: e.options.Disk, Log: slog.New(slog.DiscardHandler),
		Spec: component.Channel{Log: &component.ChannelLog{CheckpointDir: note.CheckpointDir, DataDirs: note.DataDirs}},
	})
	if err != nil {
		// A lock means that some channel has those folders.
		return !errors.Is(err, vfs.ErrLocked)
	}
	defer stored.Close()
	waiting := stored.Waiting()
	if waiting > 0 {
		e.options.Log.Warn("a file channel that is gone still holds events; to deliver them, add a file channel with these folders, and a sink",
			"channel", note.Channel, "events", waiting, "checkpointDir", note.CheckpointDir, "dataDirs", strings.Join(note.DataDirs, ","))
	}
	return waiting > 0
}
