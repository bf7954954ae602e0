package hive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/metastore"
)

// lockPatience is long because each attempt that gives up leaves an aborted transaction.
const lockPatience = 2 * time.Minute

func (p *publisher) addInTransaction(ctx context.Context, t *table, rows *staged, key string) error {
	// What is wrong with the table is found before it costs a transaction.
	if _, _, err := p.locate(ctx, t, rows); err != nil {
		return err
	}
	txn, err := p.client.Begin(ctx)
	if err != nil {
		return err
	}
	if err := p.notes.announce(key, attempt{step: writing, txn: txn}); err != nil {
		return err
	}
	defer p.keepAlive(ctx, txn)()
	delta, err := p.writeDelta(ctx, t, rows, txn)
	if err != nil {
		// It would hold up compactions. If this fails, the next attempt does it.
		_ = p.client.Abort(ctx, txn)
		return err
	}
	a := attempt{step: committing, txn: txn, folder: delta}
	if err := p.notes.announce(key, a); err != nil {
		return err
	}
	return p.commit(ctx, a)
}

func (p *publisher) keepAlive(ctx context.Context, txn int64) (stop func()) {
	ended := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for ticks := time.Tick(p.config.heartbeat); ; {
			select {
			case <-ticks:
				_ = p.client.Heartbeat(ctx, txn) // The commit fails if it mattered.
			case <-ended:
				return
			}
		}
	})
	return func() {
		close(ended)
		beating.Wait()
	}
}

func (p *publisher) writeDelta(ctx context.Context, t *table, rows *staged, txn int64) (folder, error) {
	writeID, err := p.client.WriteID(ctx, txn, t.name)
	if err != nil {
		return folder{}, err
	}
	if err := p.client.Lock(ctx, txn, t.name, t.partitionName(rows.Partition), lockPatience); err != nil {
		return folder{}, err
	}
	// Whoever held the lock may have dropped the partition.
	to, files, err := p.locate(ctx, t, rows)
	if err != nil {
		return folder{}, err
	}
	d := &delta{files: files, target: to, writeID: writeID, beforeHive3: writeID == 0}
	if d.beforeHive3 {
		d.writeID = txn
	}
	to.folder.path = to.folder.file(fmt.Sprintf("delta_%07d_%07[1]d", d.writeID))
	var names []string
	if t.insertOnly {
		names = []string{"000000_0"}
		err = writeFile(ctx, files, to, names[0], rows)
	} else {
		names, err = d.write(ctx, rows)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = files.Rename(ctx, to.folder.file(hidden(names[i])), to.folder.file(names[i]))
	}
	if err != nil {
		return folder{}, err
	}
	return to.folder, files.SyncDir(ctx, to.folder.path)
}

// commit can be repeated. The metastore forgets an aborted transaction only when its delta
// has been removed, so one that it has forgotten and that still has its delta was committed.
func (p *publisher) commit(ctx context.Context, a attempt) error {
	outcome := p.client.Commit(ctx, a.txn)
	if !errors.Is(outcome, metastore.ErrForgotten) {
		return outcome
	}
	files, err := p.storeOf(a.folder)
	if err == nil {
		_, err = files.Stat(ctx, a.folder.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return outcome
	}
	return err
}
