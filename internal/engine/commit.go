package engine

import (
	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/channel"
)

// flight is a commit that is being completed while the sink goes on writing.
type flight struct {
	lease *channel.Lease
	alone bool
	done  chan struct{}
	// Both are set before done is closed.
	confirmed bool
	err       error
}

// commit draws a line under the present lease, and starts to make it permanent.
func (r *sinkRunner) commit(final bool) error {
	commit, err := r.sink.Prepare(r.life, component.Cut{Final: final, Ranges: r.lease.Ranges})
	if err != nil {
		return err
	}
	f := &flight{lease: r.lease, alone: commit.Alone, done: make(chan struct{})}
	r.flight, r.lease, r.hurried = f, new(channel.Lease), false
	go func() {
		defer close(f.done)
		f.err = r.complete(f, commit)
	}()
	return nil
}

// complete is the order on which exactly-once delivery rests: the destination and the
// dead letters are durable, then the ledger, and only then is anything made visible.
func (r *sinkRunner) complete(f *flight, commit component.Commit) (err error) {
	var notes []component.Note
	if commit.Sync != nil {
		if notes, err = commit.Sync(r.life); err != nil {
			return err
		}
	}
	if err := r.dead.Flush(r.life); err != nil {
		return err
	}
	if err := r.queue.Ledger().Commit(r.life, r.id, f.lease.Ranges, notes); err != nil {
		return err
	}
	f.confirmed = true
	r.delivered.Add(f.lease.Events)
	r.queue.Confirm(f.lease)
	r.committed.Send()
	if commit.Publish != nil {
		return commit.Publish(r.life)
	}
	return nil
}

// land waits for the commit in flight, if there is one.
func (r *sinkRunner) land() error {
	f := r.flight
	if f == nil {
		return nil
	}
	if <-f.done; f.err != nil {
		return f.err
	}
	r.flight = nil
	if r.keeping && !f.lease.OnlyCopy && !r.lease.OnlyCopy {
		r.keeping = false
		r.queue.Ledger().SetKeep(r.id, false)
	}
	if r.probation && f.lease.Events > 0 {
		r.probation = false
		r.retry.Succeeded()
		r.noteSuccess()
		r.group.setFailing(r.rank, false)
	}
	return nil
}

func (r *sinkRunner) commitFinally() error {
	if err := r.land(); err != nil {
		return err
	}
	if err := r.commit(true); err != nil {
		return err
	}
	return r.land()
}

// fail gives all that is unconfirmed back to the channel, where any sink may take it.
func (r *sinkRunner) fail(err error) {
	unconfirmed := []*channel.Lease{r.lease}
	if f := r.flight; f != nil {
		if <-f.done; !f.confirmed {
			unconfirmed = []*channel.Lease{f.lease, r.lease}
		}
	}
	r.flight, r.lease, r.probation, r.unflushed = nil, new(channel.Lease), true, false
	r.noteFailure(err)
	r.group.setFailing(r.rank, true)
	salvager, salvages := r.sink.(component.Salvager)
	if salvages {
		r.salvage(salvager, unconfirmed)
	}
	r.queue.Return(unconfirmed...)
	if resetter, ok := r.sink.(component.Resetter); ok && !salvages {
		resetter.Reset()
	}
	r.dead.Discard()
}

// salvage resets the sink, and confirms what its destination has of the leases.
func (r *sinkRunner) salvage(sink component.Salvager, leases []*channel.Lease) {
	sink.Reset()
	if count := sink.Salvage() - (r.delivered.Load() - r.deliveredAtReset); count > 0 && r.dead.Flush(r.life) == nil {
		r.delivered.Add(r.queue.ConfirmFirst(count, leases...))
	}
	r.deliveredAtReset = r.delivered.Load()
}

// recover has the sink undo what no commit covers.
func (r *sinkRunner) recover() error {
	if r.recoverer == nil {
		return nil
	}
	// The sink is about to act on the ledger, so the disk must not say otherwise.
	if err := r.queue.Ledger().Flush(r.life); err != nil {
		return err
	}
	if err := r.recoverer.Recover(r.life, r.queue.Recovery(r.id)); err != nil {
		return err
	}
	r.queue.Recovered(r.id)
	r.keeping = false
	return nil
}

// protectOnlyCopy tells a later recovery not to cut what no source can bring again.
func (r *sinkRunner) protectOnlyCopy() error {
	if r.recoverer == nil || r.keeping || !r.lease.OnlyCopy {
		return nil
	}
	r.keeping = true
	r.queue.Ledger().SetKeep(r.id, true)
	return r.queue.Ledger().Flush(r.life)
}

// notebook implements component.Notebook.
type notebook struct{ *sinkRunner }

func (n notebook) Record(notes ...component.Note) error {
	return n.queue.Ledger().Commit(n.life, n.id, nil, notes)
}

func (n notebook) Erase(keys ...string) {
	notes := make([]component.Note, len(keys))
	for i, key := range keys {
		notes[i].Key = key
	}
	n.queue.Ledger().SetNotes(n.id, notes)
}
