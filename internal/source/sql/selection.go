package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/sqldb"
)

// selection is a connection, and the statements that read the user's rows through it.
type selection struct {
	conn sqldb.Conn
	db   *sqldb.Database
	// The rows are "SELECT list FROM from", and key names the increasing column there.
	list, from, key string
	increasing      sqldb.Column
	columns         []sqldb.Column
}

// openSelection finds the increasing column, which at names unless it is new.
func openSelection(ctx context.Context, c *config, at *cursor) (*selection, error) {
	conn, err := c.db.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &selection{conn: conn, db: c.db, list: c.columns, from: c.db.Dialect.Table(c.table)}
	owner := s.from
	if c.query != "" {
		owner = "millrace_rows"
		s.list, s.from = owner+".*", "("+strings.ReplaceAll(c.query, placeholder, at.Start)+"\n) "+owner
	}
	ctx, cancel := context.WithTimeout(ctx, c.db.Timeout)
	defer cancel()
	if err = s.findIncreasing(ctx, c, at); err == nil {
		s.key = owner + "." + c.db.Dialect.Quote(s.increasing.Name)
		err = s.describe(ctx)
	}
	if err == nil && s.inUTC() {
		err = conn.Exec(ctx, "SET time_zone = '+00:00'")
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot read from %s: %w", c.db, err)
	}
	return s, nil
}

// inUTC reports whether the session must be in UTC, since a local hour can occur twice.
func (s *selection) inUTC() bool {
	return s.db.Dialect == sqldb.MySQL && s.increasing.Kind == sqldb.Instant
}

func (s *selection) isTime() bool {
	return s.increasing.Kind == sqldb.WallTime || s.increasing.Kind == sqldb.Instant
}

func (s *selection) findIncreasing(ctx context.Context, c *config, at *cursor) error {
	all, err := sqldb.Describe(ctx, s.conn, "* FROM "+s.from)
	if err != nil {
		return fmt.Errorf("%w; check the table or query, and that the user may SELECT from it", err)
	}
	name := c.column
	switch {
	case name != "":
	case at.Column != "":
		name = at.Column
	case c.query != "":
		if name = comparedColumn(c.query); name == "" {
			name = all[0].Name
		}
	default:
		keys, err := s.primaryKey(ctx, c.table)
		if err != nil {
			return err
		}
		if key, _ := sqldb.FindColumn(all, strings.Join(keys, " ")); len(keys) != 1 || key.Kind != sqldb.Integer {
			return fmt.Errorf("%s has no primary key of one integer; set increasingColumn to a number or a time that is higher in new rows", c.table)
		}
		name = keys[0]
	}
	if s.increasing, err = sqldb.FindColumn(all, name); err != nil {
		return fmt.Errorf("the increasing column must be selected, but %w as increasingColumn", err)
	}
	if kind := s.increasing.Kind; kind != sqldb.Integer && kind != sqldb.Decimal && !s.isTime() && s.db.Dialect != sqldb.SQLite {
		return fmt.Errorf("the column %s is no integer, decimal or time; set increasingColumn to one, or CAST it in a query", name)
	}
	return nil
}

func (s *selection) primaryKey(ctx context.Context, name sqldb.Name) ([]string, error) {
	schema, table := name.Split()
	switch s.db.Dialect {
	case sqldb.PostgreSQL:
		return sqldb.Strings(ctx, s.conn, "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) "+
			"WHERE indisprimary AND indrelid = $1::text::regclass", sqldb.TextValue(s.from))
	case sqldb.MySQL:
		return sqldb.Strings(ctx, s.conn, "SELECT column_name FROM information_schema.statistics WHERE index_name = 'PRIMARY' "+
			"AND table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?", sqldb.TextValue(schema), sqldb.TextValue(table))
	}
	return sqldb.Strings(ctx, s.conn, "SELECT name FROM pragma_table_info(?) WHERE pk > 0", sqldb.TextValue(table))
}

func (s *selection) describe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, s.db.Timeout)
	defer cancel()
	s.columns, err = sqldb.Describe(ctx, s.conn, s.list+" FROM "+s.from)
	return err
}

// param returns the placeholder of the nth argument, a position.
func (s *selection) param(n int) string {
	if s.db.Dialect == sqldb.MySQL && !s.isTime() {
		return "CAST(? AS DECIMAL(65,30))" // text would be compared as a float
	}
	return s.db.Dialect.Param(n)
}

// between returns the FROM and WHERE of the rows in (after, last]. A zero position sets no bound.
func (s *selection) between(after, last position) (clauses string, args []sqldb.Value) {
	clauses = " FROM " + s.from + " WHERE " + s.key + " IS NOT NULL"
	for i, bound := range []position{after, last} {
		if !bound.isStart() {
			args = append(args, sqldb.Value{Kind: bound.Kind, Data: []byte(bound.Value)})
			clauses += " AND " + s.key + []string{" > ", " <= "}[i] + s.param(len(args))
		}
	}
	return clauses, args
}

// rawKey selects the key. To SQLite's driver a + hides the declared type, by which it would rewrite dates.
func (s *selection) rawKey() string {
	if s.db.Dialect == sqldb.SQLite {
		return "+" + s.key
	}
	return s.key
}

func (s *selection) query(ctx context.Context, query string, args []sqldb.Value, use func([]sqldb.Value) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.db.Timeout)
	defer cancel()
	_, err := s.conn.Query(ctx, query, args, use)
	return err
}

// value returns the first field of a query's last row.
func (s *selection) value(ctx context.Context, query string, args []sqldb.Value) (found position, err error) {
	err = s.query(ctx, query, args, func(row []sqldb.Value) error {
		found = positionOf(row[0])
		return nil
	})
	return found, err
}

// nth returns the key of the nth row in (after, last], counted from 1, or the zero position.
func (s *selection) nth(ctx context.Context, after, last position, n int64) (position, error) {
	clauses, args := s.between(after, last)
	return s.value(ctx, fmt.Sprintf("SELECT %s%s ORDER BY %s LIMIT 1 OFFSET %d", s.rawKey(), clauses, s.key, n-1), args)
}

var errAltered = errors.New("the columns have just changed")

// rows lends use the rows in (after, last] with their keys, in order. A limit of zero is none.
func (s *selection) rows(ctx context.Context, after, last position, limit int, use func(row []sqldb.Value, key sqldb.Value) error) error {
	clauses, args := s.between(after, last)
	query := "SELECT " + s.list + ", " + s.rawKey() + " AS millrace_key" + clauses + " ORDER BY " + s.key
	if limit > 0 {
		query += " LIMIT " + strconv.Itoa(limit)
	}
	if s.db.Dialect == sqldb.SQLite && slices.ContainsFunc(s.columns, func(c sqldb.Column) bool { return c.Kind == sqldb.WallTime }) {
		var list string
		for _, c := range s.columns {
			list += "+" + sqldb.SQLite.Quote(c.Name) + ", "
		}
		query = "SELECT " + list + "millrace_key FROM (" + query + ") ORDER BY millrace_key"
	}
	return s.query(ctx, query, args, func(row []sqldb.Value) error {
		if len(row) != len(s.columns)+1 {
			return errAltered
		}
		return use(row[:len(s.columns)], row[len(s.columns)])
	})
}

// locate returns the position that a new cursor stands for.
func (s *selection) locate(ctx context.Context, c *config, at *cursor) (position, error) {
	switch {
	case c.countsRows():
		return s.afterRows(ctx, at.Rows)
	case at.Start == "", strings.Contains(c.query, placeholder), c.status != nil && at.Start == "0":
		return position{}, nil
	}
	start := position{at.Start, sqldb.Text}
	if _, err := strconv.ParseFloat(at.Start, 64); err == nil && (!s.isTime() || s.db.Dialect == sqldb.SQLite) {
		start.Kind = sqldb.Float
	} else if s.db.Dialect != sqldb.SQLite {
		t, ok := sqldb.ParseTime([]byte(at.Start), s.db.Zone)
		switch {
		case !ok || !s.isTime():
			return start, fmt.Errorf("%q is no value of the column %s to start after; write a number, or a time as 2026-01-31 08:00:00", at.Start, s.increasing.Name)
		case s.inUTC():
			start.Value = t.UTC().Format(sqldb.WallLayout)
		case s.increasing.Kind == sqldb.Instant:
			start.Value = t.Format(sqldb.WallLayout + "-07:00")
		default:
			start.Value = t.In(s.db.Zone).Format(sqldb.WallLayout)
		}
	}
	return start, nil
}

// afterRows returns the position after the first rows, or before a tie that goes on beyond them.
func (s *selection) afterRows(ctx context.Context, rows int64) (position, error) {
	if rows == 0 {
		return position{}, nil
	}
	next, err := s.nth(ctx, position{}, position{}, rows+1)
	if err != nil {
		return next, err
	}
	if !next.isStart() {
		clauses, args := s.between(position{}, next)
		return s.value(ctx, "SELECT MAX("+s.key+")"+strings.TrimSuffix(clauses, "<= "+s.param(1))+"< "+s.param(1), args)
	}
	last, err := s.nth(ctx, position{}, position{}, rows)
	if err == nil && last.isStart() {
		err = fmt.Errorf("the status file or start.from says that %d rows were read, but the table has fewer; "+
			"stop the agent, and set LastIndex in the status file to how many of the present rows were read", rows)
	}
	return last, err
}
