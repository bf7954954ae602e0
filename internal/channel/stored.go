package channel

import (
	"context"
	"errors"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/eventlog"
	"github.com/millrace-dev/millrace/internal/flumechannel"
	"github.com/millrace-dev/millrace/internal/ledger"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// Stored is a stopped channel as the next start would find it.
type Stored struct{ channel *Channel }

// OpenStored locks a stopped channel, and changes nothing on the disk.
func OpenStored(options Options) (*Stored, error) {
	options.Disk = vfs.DryRun(options.Disk)
	c, err := open(context.Background(), options)
	if err != nil {
		return nil, err
	}
	return &Stored{c}, nil
}

// Close unlocks the channel.
func (s *Stored) Close() { s.channel.abandon() }

// Ledger returns the channel's ledger.
func (s *Stored) Ledger() *ledger.Ledger { return s.channel.ledger }

// Waiting counts the undelivered events in the log, without reading them.
func (s *Stored) Waiting() int64 { return s.channel.Status().Waiting }

// ReadLog lends use the undelivered batches of the log, in order, and reports the damage
// between them.
func (s *Stored) ReadLog(use func(*event.Batch) error, damaged func(*eventlog.Damage)) error {
	c := s.channel
	if c.log == nil {
		return nil
	}
	for gap := range c.taken.Gaps(0, c.log.State().Synced) {
		for gap.From < gap.To {
			whole, err := c.log.Read(gap.From)
			if damage := (*eventlog.Damage)(nil); errors.As(err, &damage) {
				damage.To, damage.SetAside = min(damage.To, gap.To), ""
				damaged(damage)
				gap.From = damage.To
				continue
			} else if err != nil {
				return err
			}
			b := whole.Within(gap.From, min(gap.To, whole.Range.To))
			whole.Release()
			gap.From = b.Range.To
			if err := lend(b, use); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadStore lends use the batches in a store on this host. It returns the store's path, if
// there is such a store, and how many of its events are damaged.
func (s *Stored) ReadStore(use func(*event.Batch) error) (path string, damaged int64, err error) {
	type local interface {
		ReadStored(channel string, use func(*event.Batch) error) (string, int64, error)
	}
	if store := s.channel.options.Spec.Store; store != nil {
		if reader, ok := store.Reader.(local); ok {
			return reader.ReadStored(s.channel.options.Name, use)
		}
	}
	return "", 0, nil
}

// ReadFlume lends use the batches of Flume's backlog that the next start would import.
func (s *Stored) ReadFlume(use func(*event.Batch) error) (flumechannel.Report, error) {
	files, err := findFlume(s.channel.life, s.channel.options)
	if err != nil || s.channel.hasImported(files) {
		return flumechannel.Report{}, err
	}
	return files.Read(s.channel.ledger.Done, func(b *event.Batch) error { return lend(b, use) })
}

func lend(b *event.Batch, use func(*event.Batch) error) error {
	defer b.Release()
	return use(b)
}
