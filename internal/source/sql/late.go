package sql

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/sqldb"
)

// Rows do not become visible in the order of their keys: the transaction that got id 7 may
// commit after the one that got 8. So the source notes the highest key that it sees, the
// horizon, and reads up to it only once whoever could hold a lower one has finished.

const (
	// stretchRows bounds what one check for uncommitted rows scans.
	stretchRows = 500_000
	// auditRows is the least of the latest rows among which the audit finds a late one.
	auditRows = 50_000

	firstWaitWarning = 10 * time.Second
	waitWarnings     = 5 * time.Minute
)

// horizon returns the highest key after a position, or the zero position. A row with a time
// far in the future waits for its day, or it would carry the position past all that are to come.
func (s *selection) horizon(ctx context.Context, after position) (position, error) {
	clauses, args := s.between(after, position{})
	if s.isTime() && s.db.Dialect != sqldb.SQLite {
		clauses += " AND " + s.key + " < NOW() + INTERVAL '1' DAY"
	}
	return s.value(ctx, "SELECT MAX("+s.key+")"+clauses, args)
}

// settle waits until no row can be committed any more from the position up to the key that
// it returns, which is the horizon or on the way to it. SQLite has one writer at a time.
func (r *source) settle(ctx context.Context, horizon position) (position, error) {
	switch {
	case !r.waitForTransactions:
	case r.db.Dialect == sqldb.PostgreSQL:
		return horizon, r.awaitTransactions(ctx)
	case r.db.Dialect == sqldb.MySQL:
		end, err := r.selection.nth(ctx, r.position, horizon, stretchRows)
		if err != nil {
			return end, err
		} else if end.isStart() {
			end = horizon
		}
		return end, r.awaitUncommitted(ctx, end)
	}
	return horizon, nil
}

// awaitTransactions outwaits the transactions that are open now. Any user may read pg_locks.
// Taking a sequence's value takes a lock, but now() is the start of a transaction that may
// have taken none yet.
func (r *source) awaitTransactions(ctx context.Context) error {
	holds := "l.mode = 'RowExclusiveLock'"
	if r.selection.isTime() {
		holds = "l.locktype = 'virtualxid' AND a.application_name <> 'pg_dump'"
	}
	var open []string
	return r.await(ctx, func(first bool) (string, error) {
		var now []string
		err := r.selection.query(ctx, "SELECT DISTINCT l.pid || ' (' || l.virtualtransaction || ')' FROM pg_locks l JOIN pg_stat_activity a ON a.pid = l.pid "+
			"WHERE a.datname = current_database() AND a.usesysid IS NOT NULL AND l.pid <> pg_backend_pid() AND "+holds, nil,
			func(row []sqldb.Value) error {
				if holder := string(row[0].Data); first || slices.Contains(open, holder) {
					now = append(now, holder)
				}
				return nil
			})
		if open = now; len(open) == 0 {
			return "", err
		}
		return "pid " + strings.Join(open, ", "), err
	})
}

// awaitUncommitted waits until a dirty read finds the same keys as a clean one. Unlike a look
// at InnoDB's transactions that needs no privilege, and unlike a locking read it holds nobody up.
func (r *source) awaitUncommitted(ctx context.Context, end position) error {
	s := r.selection
	clauses, args := s.between(r.position, end)
	return r.await(ctx, func(bool) (string, error) {
		var keys [2]position
		for i, level := range []string{"READ UNCOMMITTED", "READ COMMITTED"} {
			err := s.query(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL "+level, nil, nil)
			if err == nil {
				keys[i], err = s.value(ctx, "SELECT CONCAT_WS(' ', COUNT(*), SUM(CRC32("+s.key+")))"+clauses, args)
			}
			if err != nil {
				return "", err
			}
		}
		if keys[0] == keys[1] {
			return "", nil
		}
		return "see information_schema.innodb_trx", nil
	})
}

// await asks ever less often until obstacle returns none.
func (r *source) await(ctx context.Context, obstacle func(first bool) (string, error)) error {
	warnAt := time.Now().Add(firstWaitWarning)
	for first, pause := true, 10*time.Millisecond; ; first, pause = false, min(2*pause, 2*time.Second) {
		which, err := obstacle(first)
		if which == "" || err != nil {
			return err
		}
		if time.Now().After(warnAt) {
			warnAt = time.Now().Add(waitWarnings)
			r.env.Log.Warn("new rows wait for an open transaction, which may yet commit rows before them; "+
				"end it, or set waitForTransactions = false to risk those rows", "transaction", which)
		}
		if err := r.sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// tally counts the rows that were read after a position.
type tally struct {
	after position
	rows  int64
}

// audit notices rows that appear behind the position all the same, by counting the latest again.
type audit struct{ old, young tally }

func (a *audit) add(rows int64, last position) {
	a.old.rows += rows
	if a.young.rows += rows; a.young.rows > auditRows {
		a.old, a.young = a.young, tally{after: last}
	}
}

func (r *source) checkBehind(ctx context.Context) error {
	s, a := r.selection, &r.audit
	if r.position.isStart() {
		return nil
	}
	clauses, args := s.between(a.old.after, r.position)
	count, err := s.value(ctx, "SELECT COUNT(*)"+clauses, args)
	if err != nil {
		return err
	}
	rows, _ := strconv.ParseInt(count.Value, 10, 64)
	if late := rows - a.old.rows; late > 0 {
		a.young.rows += late
		r.env.Counters.Dropped.Add(late)
		r.env.Log.Error("rows have appeared behind the position, and are not delivered; raise commitLag, "+
			"or use a column that the database fills", "rows", late, "column", s.increasing.Name, "after", a.old.after.Value, "upTo", r.position.Value)
	}
	a.old.rows = rows

	_, args = s.between(r.position, position{})
	highest, err := s.value(ctx, "SELECT MAX("+s.key+") FROM "+s.from+" HAVING MAX("+s.key+") < "+s.param(1), args)
	if !highest.isStart() && !r.warnedOfFall {
		r.env.Log.Warn("every row is behind the position; if the table was emptied and numbered anew, its rows are missed until "+
			"the source is renamed, or its status file deleted", "column", s.increasing.Name, "highest", highest.Value, "position", r.position.Value)
	}
	r.warnedOfFall = !highest.isStart()
	return err
}
