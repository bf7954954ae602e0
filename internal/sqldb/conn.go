// Package sqldb is what the sql source, the sql sink and the jdbc channel share: JDBC URLs,
// and one small interface to PostgreSQL, MySQL and SQLite in which every value is text.
package sqldb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is as much of a type as matters to a value's text.
type Kind uint8

// The kinds. Only a Value can be Null.
const (
	Null Kind = iota
	Text
	Integer
	Decimal
	Float
	Boolean
	// WallTime is a date, perhaps with a time of day, in no zone. An Instant has one.
	WallTime
	Instant
	JSON
	Binary
)

// Column describes a column of a table or a result.
type Column struct {
	Name string
	Kind Kind
}

// Value is a field of a row. Data is the bare bytes for Binary, and otherwise text.
type Value struct {
	Kind Kind
	Data []byte
}

// TextValue returns text as a value.
func TextValue(text string) Value { return Value{Text, []byte(text)} }

// Conn is one connection, for one goroutine at a time. After an error that is no Rejection, close it.
type Conn interface {
	Exec(ctx context.Context, statement string, args ...Value) error
	// Query lends each row to use, which may be nil, and returns the result's columns.
	Query(ctx context.Context, query string, args []Value, use func(row []Value) error) ([]Column, error)
	// Begin starts a transaction that writes.
	Begin(ctx context.Context) error
	// Loader prepares to add rows to some columns of a table.
	Loader(ctx context.Context, table Name, columns []Column) (Loader, error)
	Close()
}

// Loader adds rows to a table, inside a transaction.
type Loader interface {
	// Load tries to add the first n of the rows that lie side by side in values, choosing
	// an n of at least one. After a Rejection none of them was added, and the transaction goes on.
	Load(ctx context.Context, values []Value) (n int, err error)
	// Transactional reports whether a rollback takes rows out of the table.
	Transactional() bool
}

// Rejection is a refusal of some row for what it holds. Its text has none of the row's values.
type Rejection string

func (r Rejection) Error() string { return "the database refuses the row: " + string(r) }

// IsRejection reports whether err is a Rejection.
func IsRejection(err error) bool {
	_, is := errors.AsType[Rejection](err)
	return is
}

func errUnfilled(column string) error {
	return fmt.Errorf("the column %s needs a value; add it to the sink's columns, or give it a default", column)
}

// Strings returns the first field of each row of a small result, leaving out nulls.
func Strings(ctx context.Context, conn Conn, query string, args ...Value) (fields []string, err error) {
	_, err = conn.Query(ctx, query, args, func(row []Value) error {
		if row[0].Kind != Null {
			fields = append(fields, string(row[0].Data))
		}
		return nil
	})
	return fields, err
}

// String is Strings for a result of one row at most. It returns "" for none.
func String(ctx context.Context, conn Conn, query string, args ...Value) (string, error) {
	fields, err := Strings(ctx, conn, query, args...)
	return strings.Join(fields, ""), err
}

// Int is String for a whole number. It returns 0 for none.
func Int(ctx context.Context, conn Conn, query string, args ...Value) (int64, error) {
	text, err := String(ctx, conn, query, args...)
	if text == "" {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

// Describe returns the columns of "SELECT selection", without reading a row.
func Describe(ctx context.Context, conn Conn, selection string) ([]Column, error) {
	return conn.Query(ctx, "SELECT "+selection+" WHERE 1 = 0", nil, nil)
}

// FindColumn returns the column with a name, in other letter case if there is no such one.
func FindColumn(columns []Column, name string) (Column, error) {
	i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if i >= 0 {
		return columns[i], nil
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return Column{}, fmt.Errorf("there is no column %s; use one of %s", name, strings.Join(names, ", "))
}
