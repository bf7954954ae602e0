package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	// This is the module's only import of it: it takes long to compile.
	"modernc.org/sqlite"
)

type sqLite struct{ *driverConn }

// OpenSQLite opens the database in a file that exists.
func OpenSQLite(path string) (Conn, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w; create the database, or correct its path", err)
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=rw&_pragma=busy_timeout(5000)"}
	conn, err := new(sqlite.Driver).Open(uri.String())
	if err != nil {
		return nil, err
	}
	return sqLite{&driverConn{conn: conn, kindOf: sqliteKind, bind: bindSQLite, bytesAreBinary: true}}, nil
}

func bindSQLite(v Value) driver.Value {
	switch v.Kind {
	case Binary:
		return v.Data
	case Integer, Float:
		if n, err := strconv.ParseInt(view(v.Data), 10, 64); err == nil {
			return n
		}
		if x, err := strconv.ParseFloat(view(v.Data), 64); err == nil && v.Kind == Float && !math.IsNaN(x) {
			return x
		}
	}
	return view(v.Data)
}

// sqliteKind follows SQLite's rules of affinity, and the custom for times and booleans.
func sqliteKind(typeName string) Kind {
	has := func(part string) bool { return strings.Contains(typeName, part) }
	switch {
	case has("INT"), has("BOOL"):
		return Integer
	case has("BLOB"):
		return Binary
	case has("REAL"), has("FLOAT"), has("DOUBLE"), has("NUMERIC"), has("DECIMAL"):
		return Float
	case has("DATE"), has("TIMESTAMP"):
		return WallTime
	}
	return Text
}

func (s sqLite) Begin(ctx context.Context) error { return s.Exec(ctx, "BEGIN IMMEDIATE") }

func (s sqLite) Loader(_ context.Context, table Name, columns []Column) (Loader, error) {
	_, name := table.Split()
	classify := func(err error) error {
		const tooBig, constraint, mismatch = 18, 19, 20
		answer, ok := errors.AsType[*sqlite.Error](err)
		if !ok || answer.Code()&0xff != tooBig && answer.Code()&0xff != constraint && answer.Code()&0xff != mismatch {
			return err
		}
		if _, rest, found := strings.Cut(err.Error(), "NOT NULL constraint failed: "+name+"."); found {
			column := rest[:max(0, strings.LastIndex(rest, " ("))]
			if _, unknown := FindColumn(columns, column); unknown != nil {
				return errUnfilled(column)
			}
		}
		return Rejection(strings.TrimPrefix(err.Error(), "constraint failed: "))
	}
	return undoing{&inserter{
		driverConn: s.driverConn, head: "INSERT INTO " + SQLite.tableWithColumns(table, columns) + " VALUES ",
		row: "(" + strings.Repeat("?,", len(columns)-1) + "?)", width: len(columns), maxRows: 128, maxBytes: 1 << 30,
		transactional: true, classify: classify, statements: map[int]driver.Stmt{},
	}}, nil
}

// undoing takes back a refused statement, since a constraint or trigger that says FAIL keeps
// the rows before the one that it refuses.
type undoing struct{ *inserter }

func (u undoing) Load(ctx context.Context, values []Value) (int, error) {
	if err := u.Exec(ctx, "SAVEPOINT load"); err != nil {
		return 1, err
	}
	n, refusal := u.inserter.Load(ctx, values)
	if refusal == nil {
		return n, u.Exec(ctx, "RELEASE load")
	} else if !IsRejection(refusal) {
		return n, refusal
	}
	if err := u.Exec(ctx, "ROLLBACK TO load; RELEASE load"); err != nil {
		return n, fmt.Errorf("%s, and cannot go on: %w; if a trigger or an ON CONFLICT says ROLLBACK, change that to ABORT", refusal.Error(), err)
	}
	return n, refusal
}
