package channel

import (
	"context"
	"fmt"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/eventlog"
	"github.com/millrace-dev/millrace/internal/flumechannel"
	"github.com/millrace-dev/millrace/internal/vfs"
)

func importError(cause error) error {
	return &Refusal{fmt.Errorf("cannot take over Flume's channel: %w", cause)}
}

func findFlume(life context.Context, options Options) (*flumechannel.Files, error) {
	if spec := options.Spec.Log; spec != nil {
		return flumechannel.Find(mortalDisk{options.Disk, life}, spec.CheckpointDir, spec.DataDirs)
	}
	return new(flumechannel.Files), nil
}

// mortalDisk fails its reads once life has ended, which cuts short every step of an import.
type mortalDisk struct {
	vfs.FS
	life context.Context
}

func (d mortalDisk) Open(path string) (vfs.File, error) {
	file, err := d.FS.Open(path)
	if err != nil {
		return nil, err
	}
	return mortalFile{file, d.life}, nil
}

type mortalFile struct {
	vfs.File
	life context.Context
}

func (f mortalFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.life.Err(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (c *Channel) hasImported(files *flumechannel.Files) bool {
	return files.Empty() || c.ledger.Prefix(files.Marker().Stream) > 0
}

// importFlume copies Flume's backlog into the log. Each record carries its range of one
// of Flume's logs, so that whatever a crash leaves of the copy is not copied again.
func (c *Channel) importFlume(files *flumechannel.Files) error {
	if c.hasImported(files) {
		return nil
	}
	log := c.options.Log
	log.Info("importing the backlog of Flume's channel")
	report, err := files.Read(c.ledger.Done, func(b *event.Batch) error {
		c.log.Append(b)
		return c.awaitLog(func(state eventlog.State) bool { return !state.Busy })
	})
	if err == nil {
		err = c.awaitLog(func(state eventlog.State) bool { return state.Synced == state.Appended })
	}
	if err != nil {
		return err
	}
	if report.NoCheckpoint && report.Events > 0 {
		log.Warn("Flume left no sound checkpoint, so its backlog may include some events that it had delivered")
	}
	for _, finding := range report.Findings {
		log.Error("Flume's channel is damaged; going on with the rest", "error", finding)
	}
	c.counts.Damaged += report.Damaged
	c.ledger.Add(files.Marker())
	if err := c.ledger.Flush(c.life); err != nil {
		return err
	}
	log.Info("imported the backlog of Flume's channel, and left its files unchanged",
		"events", report.Events, "damaged", report.Damaged)
	return nil
}

// awaitLog gives up on a disk that fails, since no sink is running yet to make room.
func (c *Channel) awaitLog(ready func(eventlog.State) bool) error {
	for {
		state := c.log.State()
		if state.Problem != nil {
			return fmt.Errorf("%w. The import needs room for a copy of the backlog: add a folder on another disk to dataDirs, "+
				"or lower minimumRequiredSpace. The next start goes on where this one stopped", state.Problem)
		}
		if ready(state) {
			return nil
		}
		select {
		case <-c.room:
		case <-c.life.Done():
			return c.life.Err()
		}
	}
}
