package sqldb

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"
)

type mySQL struct{ *driverConn }

func connectMySQL(ctx context.Context, db *Database, security *tls.Config) (Conn, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName, config.User, config.Passwd = "tcp", db.address(), db.Name, db.user, db.password
	config.TLS, config.AllowFallbackToPlaintext = security, db.mayBePlain
	config.MaxAllowedPacket, config.Logger = 0, &mysql.NopLogger{} // zero asks the server
	if err := config.Apply(mysql.Charset("utf8mb4", ""), mysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	const accessDenied = 1045
	if errors.Is(err, &mysql.MySQLError{Number: accessDenied}) {
		return nil, fmt.Errorf("%w; check the user and the password", err)
	} else if err != nil {
		return nil, err
	}
	m := mySQL{&driverConn{conn: conn, kindOf: mySQLKind, bind: func(v Value) driver.Value { return v.Data }}}
	// A server may be set to open a transaction at the first query, whose snapshot would never end.
	if err := m.Exec(ctx, "SET autocommit = 1"); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func mySQLKind(typeName string) Kind {
	switch typeName = strings.TrimPrefix(typeName, "UNSIGNED "); typeName {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR":
		return Integer
	case "DECIMAL":
		return Decimal
	case "FLOAT", "DOUBLE":
		return Float
	case "DATE", "DATETIME":
		return WallTime
	case "TIMESTAMP":
		return Instant
	case "JSON":
		return JSON
	case "BIT", "GEOMETRY", "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB":
		return Binary
	}
	return Text
}

func (m mySQL) Begin(ctx context.Context) error { return m.Exec(ctx, "BEGIN") }

// Loader takes the value of an Instant column in UTC.
func (m mySQL) Loader(ctx context.Context, table Name, columns []Column) (Loader, error) {
	// Without a strict mode the server cuts or zeroes what does not fit.
	if err := m.Exec(ctx, "SET SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')"); err != nil {
		return nil, err
	}
	packet, err := Int(ctx, m, "SELECT @@max_allowed_packet")
	if err != nil {
		return nil, err
	}
	schema, name := table.Split()
	undoable, err := String(ctx, m, "SELECT e.transactions FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine "+
		"WHERE t.table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND t.table_name = ?", TextValue(schema), TextValue(name))
	if err != nil {
		return nil, err
	}
	places := make([]string, len(columns))
	for i, c := range columns {
		if places[i] = "?"; c.Kind == Instant {
			places[i] = "CONVERT_TZ(?, '+00:00', @@session.time_zone)"
		}
	}
	in := &inserter{
		driverConn: m.driverConn, head: "INSERT INTO " + MySQL.tableWithColumns(table, columns) + " VALUES ", row: "(" + strings.Join(places, ",") + ")",
		width: len(columns), maxRows: 1024, maxBytes: int(packet) - 64, transactional: undoable != "NO",
		classify: classifyMySQL, statements: map[int]driver.Stmt{},
	}
	if !in.transactional {
		in.maxRows = 1 // MyISAM keeps the rows before one that it refuses
	}
	return in, nil
}

func classifyMySQL(err error) error {
	answer, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return err
	}
	const rowTooLarge, truncated, badString, noDefault, badValue, noPartition, failedCheck = 1118, 1265, 1300, 1364, 1366, 1526, 3819
	const outsideCharset = 3988 // such as an emoji for a column of utf8mb3
	switch state := string(answer.SQLState[:]); answer.Number {
	case noDefault:
		return fmt.Errorf("%w; add it to the sink's columns, or give it a default", err)
	case rowTooLarge, truncated, badString, badValue, noPartition, failedCheck, outsideCharset:
	default:
		if state[:2] != "22" && state[:2] != "23" && state != "45000" {
			return err
		}
	}
	// As in: Duplicate entry 'value' for key 'name'.
	if end := strings.LastIndex(answer.Message, "' for "); end >= 0 {
		return Rejection(withoutQuoted(answer.Message[:end+1], "'") + answer.Message[end+1:])
	} else if strings.Contains(answer.Message, ": '") || strings.HasPrefix(answer.Message, "Duplicate") {
		return Rejection(withoutQuoted(answer.Message, "'"))
	}
	return Rejection(answer.Message)
}
