package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// driverConn is what MySQL and SQLite share. It does without database/sql, whose pool would
// change the connection under a session's settings, and whose Scan copies every value.
type driverConn struct {
	conn driver.Conn
	// kindOf takes the name of a column's type, and bind returns the driver's form of a value.
	kindOf func(typeName string) Kind
	bind   func(Value) driver.Value
	// bytesAreBinary means that the driver gives text as a string.
	bytesAreBinary bool
	// prepared are the statements to close with the connection.
	prepared []driver.Stmt
}

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func (c *driverConn) Close() {
	for _, statement := range c.prepared {
		statement.Close()
	}
	c.conn.Close()
}

func (c *driverConn) appendArgs(args []driver.NamedValue, values []Value) []driver.NamedValue {
	for i, value := range values {
		arg := driver.NamedValue{Ordinal: i + 1}
		if value.Kind != Null {
			if value.Data == nil {
				value.Data = []byte{} // drivers take nil for null
			}
			arg.Value = c.bind(value)
		}
		args = append(args, arg)
	}
	return args
}

func (c *driverConn) prepare(ctx context.Context, statement string) (driver.Stmt, error) {
	return c.conn.(driver.ConnPrepareContext).PrepareContext(ctx, statement)
}

func (c *driverConn) Exec(ctx context.Context, statement string, args ...Value) error {
	if len(args) == 0 {
		_, err := c.conn.(driver.ExecerContext).ExecContext(ctx, statement, nil)
		return err
	}
	prepared, err := c.prepare(ctx, statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	_, err = prepared.(driver.StmtExecContext).ExecContext(ctx, c.appendArgs(nil, args))
	return err
}

func (c *driverConn) Query(ctx context.Context, query string, args []Value, use func([]Value) error) ([]Column, error) {
	prepared, err := c.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	rows, err := prepared.(driver.StmtQueryContext).QueryContext(ctx, c.appendArgs(nil, args))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var columns []Column
	for i, name := range rows.Columns() {
		columns = append(columns, Column{name, c.kindOf(rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))})
	}
	fields, row, scratch := make([]driver.Value, len(columns)), make([]Value, len(columns)), make([][]byte, len(columns))
	for use != nil {
		if err := rows.Next(fields); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for i, field := range fields {
			row[i] = c.valueOf(field, columns[i].Kind, &scratch[i])
		}
		if err := use(row); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// valueOf goes by the field more than by its column, since SQLite lets any column hold anything.
func (c *driverConn) valueOf(field driver.Value, declared Kind, scratch *[]byte) Value {
	kind := Float
	switch field := field.(type) {
	case nil:
		return Value{}
	case []byte:
		if c.bytesAreBinary {
			declared = Binary
		}
		return Value{declared, field}
	case string:
		return Value{Text, unsafe.Slice(unsafe.StringData(field), len(field))}
	case int64:
		kind, *scratch = Integer, strconv.AppendInt((*scratch)[:0], field, 10)
	case float32:
		*scratch = strconv.AppendFloat((*scratch)[:0], float64(field), 'g', -1, 32)
	case float64:
		*scratch = strconv.AppendFloat((*scratch)[:0], field, 'g', -1, 64)
	case time.Time:
		kind, *scratch = Text, field.AppendFormat((*scratch)[:0], time.RFC3339Nano)
	default:
		kind, *scratch = Text, fmt.Append((*scratch)[:0], field)
	}
	return Value{kind, *scratch}
}

// inserter loads with an INSERT of many rows, which either adds all of them or none.
// The numbers of rows are powers of two, so few statements need preparing.
type inserter struct {
	*driverConn
	// head is the statement up to VALUES, and row the placeholders of one row.
	head, row string
	width     int
	// A statement takes maxRows and maxBytes at most.
	maxRows, maxBytes int
	transactional     bool
	classify          func(error) error
	statements        map[int]driver.Stmt
	args              []driver.NamedValue
}

// maxParams is below the limits of MySQL and SQLite.
const maxParams = 32_000

func (in *inserter) Transactional() bool { return in.transactional }

func (in *inserter) Load(ctx context.Context, values []Value) (int, error) {
	const overhead = 16 // of a value in a packet
	n, size := 0, 0
	for ; n < min(len(values)/in.width, in.maxRows, maxParams/in.width); n++ {
		for _, value := range values[n*in.width:][:in.width] {
			size += len(value.Data) + overhead
		}
		if size > in.maxBytes {
			break
		}
	}
	if n == 0 {
		return 1, Rejection(fmt.Sprintf("it has %d bytes, more than the server's max_allowed_packet admits", size))
	}
	n = 1 << (bits.Len(uint(n)) - 1)
	if in.statements[n] == nil {
		statement, err := in.prepare(ctx, in.head+strings.Repeat(in.row+",", n-1)+in.row)
		if err != nil {
			return n, err
		}
		in.statements[n], in.prepared = statement, append(in.prepared, statement)
	}
	in.args = in.appendArgs(in.args[:0], values[:n*in.width])
	defer clear(in.args)
	if _, err := in.statements[n].(driver.StmtExecContext).ExecContext(ctx, in.args); err != nil {
		return n, in.classify(err)
	}
	return n, nil
}
