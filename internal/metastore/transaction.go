package metastore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/hostinfo"
	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
)

const agentInfo = "millrace"

// The ways in which a transaction is found not to be open.
var (
	ErrAborted   = errors.New("the transaction was aborted")
	ErrForgotten = errors.New("the metastore no longer knows the transaction")
)

// Begin opens a transaction.
func (c *Client) Begin(ctx context.Context) (txn int64, err error) {
	request := fields{}.WithI32(1, 1).WithText(2, c.options.User).WithText(3, hostinfo.Name()).WithText(4, agentInfo)
	result, err := c.call(ctx, "open_txns", fields{}.WithChild(1, request))
	if err != nil {
		return 0, err
	}
	ids := result.Child(0).I64s(1)
	if len(ids) != 1 {
		return 0, fmt.Errorf("the metastore opened %d transactions in place of one", len(ids))
	}
	return ids[0], nil
}

// WriteID returns the number under which a transaction writes to a table. It is zero before
// Hive 3, where that is the transaction's own.
func (c *Client) WriteID(ctx context.Context, txn int64, table Name) (int64, error) {
	result, err := c.call(ctx, "allocate_table_write_ids", fields{}.WithChild(1, table.fields().WithI64s(3, txn)))
	if errors.Is(err, thriftrpc.ErrUnknownMethod) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	for _, pair := range result.Child(0).Children(1) {
		if pair.I64(1) == txn && pair.I64(2) > 0 {
			return pair.I64(2), nil
		}
	}
	return 0, fmt.Errorf("the metastore gave transaction %d no write id for %s", txn, table)
}

// Lock takes the lock for inserting into a partition, or into a table that has none. It
// waits while a statement such as DROP or TRUNCATE holds it, up to patience.
func (c *Client) Lock(ctx context.Context, txn int64, table Name, partition string, patience time.Duration) error {
	const (
		sharedRead, insert         = 1, 2
		tableLevel, partitionLevel = 2, 3
		acquired, waiting          = 1, 2
	)
	component := fields{}.WithI32(1, sharedRead).WithText(3, table.Database).WithText(4, table.Table).WithI32(6, insert).WithBool(7, true)
	if partition == "" {
		component = component.WithI32(2, tableLevel)
	} else {
		component = component.WithI32(2, partitionLevel).WithText(5, partition)
	}
	request := fields{}.WithChildren(1, component).WithI64(2, txn).WithText(3, c.options.User).WithText(4, hostinfo.Name()).WithText(5, agentInfo)
	result, err := c.call(ctx, "lock", fields{}.WithChild(1, request))
	deadline := time.Now().Add(patience)
	for pause := 50 * time.Millisecond; err == nil && result.Child(0).I32(2) == waiting && time.Now().Before(deadline); pause = min(2*pause, 2*time.Second) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		result, err = c.call(ctx, "check_lock", fields{}.WithChild(1, fields{}.WithI64(1, result.Child(0).I64(1))))
	}
	if err == nil && result.Child(0).I32(2) != acquired {
		return fmt.Errorf("got no lock on %s in %v; SHOW LOCKS tells who holds it", table, patience)
	}
	return err
}

// Heartbeat keeps a transaction and its lock from timing out.
func (c *Client) Heartbeat(ctx context.Context, txn int64) error {
	_, err := c.call(ctx, "heartbeat", fields{}.WithChild(1, fields{}.WithI64(2, txn)))
	return err
}

// Commit succeeds if the metastore knows the transaction to be committed, now or earlier.
// With ErrForgotten it was committed, or else aborted and cleaned up after.
func (c *Client) Commit(ctx context.Context, txn int64) error {
	const noSuchTxn, txnAborted = 1, 2
	_, err := c.call(ctx, "commit_txn", fields{}.WithChild(1, fields{}.WithI64(1, txn)))
	switch {
	case threw(err, noSuchTxn) && strings.Contains(err.Error(), "already committed"):
		return nil
	case threw(err, noSuchTxn):
		return fmt.Errorf("committing transaction %d: %w", txn, ErrForgotten)
	case threw(err, txnAborted):
		return fmt.Errorf("committing transaction %d: %w", txn, ErrAborted)
	}
	return err
}

// Abort succeeds if the transaction is then not open.
func (c *Client) Abort(ctx context.Context, txn int64) error {
	const noSuchTxn = 1
	_, err := c.call(ctx, "abort_txn", fields{}.WithChild(1, fields{}.WithI64(1, txn)))
	if threw(err, noSuchTxn) {
		return nil
	}
	return err
}
