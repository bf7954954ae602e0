// Package sqltest gives tests a SQLite database.
package sqltest

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/sqldb"
)

// File is the path of a database.
type File string

// New returns a database that the statements have set up.
func New(t testing.TB, statements string) File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "数据 100%.db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	File(path).Exec(t, statements)
	return File(path)
}

// Key returns the line of a configuration that names the database.
func (f File) Key() string { return "url = jdbc:sqlite:" + string(f) }

func (f File) use(t testing.TB, work func(sqldb.Conn) error) {
	t.Helper()
	conn, err := sqldb.OpenSQLite(string(f))
	if err == nil {
		defer conn.Close()
		err = work(conn)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Exec runs statements.
func (f File) Exec(t testing.TB, statements string) {
	t.Helper()
	f.use(t, func(conn sqldb.Conn) error { return conn.Exec(context.Background(), statements) })
}

// Rows returns the rows of a query, with | between their fields.
func (f File) Rows(t testing.TB, query string) (rows []string) {
	t.Helper()
	f.use(t, func(conn sqldb.Conn) error {
		_, err := conn.Query(context.Background(), query, nil, func(row []sqldb.Value) error {
			var fields []string
			for _, value := range row {
				fields = append(fields, string(value.Data))
			}
			rows = append(rows, strings.Join(fields, "|"))
			return nil
		})
		return err
	})
	return rows
}
