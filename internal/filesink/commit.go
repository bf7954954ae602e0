package filesink

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/store"
)

// commit is what Prepare hands to the goroutine that syncs, while writing goes on.
type commit struct {
	sink  *Sink
	files []committing
	// folders have files that no earlier commit knows.
	folders folderSet
}

// committing is a file with its note as of the cut.
type committing struct {
	file *file
	note note
}

// Prepare rolls the files that are due, and brings every file with new events to a point
// where it can be cut.
func (s *Sink) Prepare(ctx context.Context, cut component.Cut) (component.Commit, error) {
	s.ctx = ctx
	if err := s.writeOut(ctx, cut.Final); err != nil {
		return component.Commit{}, err
	}
	for _, p := range s.partitions {
		if f := p.file; f == nil {
			s.dropPartition(p)
		} else if int64(cap(f.pending)) > 4*(f.written.Load()-f.length) {
			f.pending = nil // a file that has gone quiet keeps no buffer
		}
	}
	c := &commit{sink: s, folders: folderSet{}}
	for _, f := range s.touched {
		if f.touched = false; f.handle == nil {
			continue
		}
		if !f.inCommit {
			c.folders.add(s.storeOf(&f.note), f.path())
		}
		f.inCommit, f.length = true, f.written.Load()
		if f.encoder == nil {
			f.state = finished
		}
		c.files = append(c.files, committing{f, f.note})
	}
	s.touched, s.closable = nil, nil
	if len(c.files) == 0 {
		return component.Commit{}, nil
	}
	alone := s.config.InTurn && slices.ContainsFunc(c.files, func(f committing) bool { return f.note.state == finished })
	return component.Commit{Sync: c.sync, Publish: c.publish, Alone: alone}, nil
}

func (s *Sink) writeOut(ctx context.Context, final bool) error {
	for _, f := range s.touched {
		if f.encoder != nil {
			f.encoder.StartBoundary()
		}
	}
	if err := s.rollByTime(final); err != nil {
		return err
	}
	for _, f := range s.touched {
		if f.encoder != nil {
			if err := f.encoder.Boundary(); err != nil {
				return err
			}
		}
	}
	return s.writeGathered(ctx)
}

func (c *commit) sync(ctx context.Context) ([]component.Note, error) {
	err := each(ctx, c.files, func(f committing) error {
		switch {
		case f.note.state != finished:
			return f.file.handle.Sync(ctx)
		case !f.file.closed:
			return c.sink.release(ctx, &f.file.claim)
		}
		return nil
	})
	if err == nil {
		err = c.folders.sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	notes := make([]component.Note, len(c.files))
	for i := range c.files {
		notes[i] = c.files[i].note.encode()
	}
	return notes, nil
}

func (c *commit) publish(ctx context.Context) error {
	var ended []*note
	for i := range c.files {
		f := &c.files[i]
		if f.file.committed.Store(f.note.length); f.note.state == finished {
			ended = append(ended, &f.note)
		}
	}
	return c.sink.publish(ctx, ended)
}

// folderSet holds folders whose names must be made durable.
type folderSet map[folder]struct{}

type folder struct {
	store store.Store
	path  string
}

func (set folderSet) add(files store.Store, path string) {
	set[folder{files, folderOf(path)}] = struct{}{}
}

// sync passes over a folder that is gone: it was taken downstream with its files.
func (set folderSet) sync(ctx context.Context) error {
	return each(ctx, slices.Collect(maps.Keys(set)), func(f folder) error {
		return unlessGone(f.store.SyncDir(ctx, f.path))
	})
}

func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrBadName)
}
