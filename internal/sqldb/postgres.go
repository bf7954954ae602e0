package sqldb

import (
	"context"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

type postgres struct{ conn *pgconn.PgConn }

func connectPostgreSQL(ctx context.Context, db *Database, security *tls.Config) (Conn, error) {
	place := url.URL{Scheme: "postgresql", User: url.User(db.user), Host: db.address(), Path: "/" + db.Name, RawQuery: "sslmode=disable"}
	config, err := pgconn.ParseConfig(place.String())
	if err != nil {
		return nil, err
	}
	if db.password != "" {
		config.Password = db.password
	}
	if config.TLSConfig = security; db.mayBePlain {
		config.Fallbacks = []*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}
	}
	maps.Copy(config.RuntimeParams, db.session)
	config.RuntimeParams["client_encoding"], config.RuntimeParams["DateStyle"] = "UTF8", "ISO"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(answer.Code, "28") {
		return nil, fmt.Errorf("%w; check the user, the password and the server's pg_hba.conf", answer)
	} else if ok {
		return nil, answer
	} else if err != nil {
		return nil, err
	}
	return postgres{conn}, nil
}

func (p postgres) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = p.conn.Close(ctx) // the socket is closed whatever the server says
}

func (p postgres) Exec(ctx context.Context, statement string, args ...Value) error {
	if len(args) == 0 {
		return p.conn.Exec(ctx, statement).Close()
	}
	_, err := p.Query(ctx, statement, args, nil)
	return err
}

// Begin makes deferred constraints refuse a row and not the commit, and has the server drop
// the locks of an agent that is cut off from it.
func (p postgres) Begin(ctx context.Context) error {
	return p.Exec(ctx, "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL idle_in_transaction_session_timeout = '60s'")
}

func (p postgres) Query(ctx context.Context, query string, args []Value, use func([]Value) error) ([]Column, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = arg.Data
	}
	result := p.conn.ExecParams(ctx, query, params, nil, nil, nil)
	var columns []Column
	for _, field := range result.FieldDescriptions() {
		columns = append(columns, Column{field.Name, postgresKind(field.DataTypeOID)})
	}
	row := make([]Value, len(columns))
	for use != nil && result.NextRow() {
		for i, data := range result.Values() {
			switch row[i] = (Value{columns[i].Kind, data}); {
			case data == nil:
				row[i].Kind = Null
			case row[i].Kind == Boolean && data[0] == 't':
				row[i].Data = textTrue
			case row[i].Kind == Boolean:
				row[i].Data = textFalse
			case row[i].Kind == Binary && strings.HasPrefix(view(data), `\x`):
				n, _ := hex.Decode(data, data[2:])
				row[i].Data = data[:n]
			}
		}
		if err := use(row); err != nil {
			return nil, err
		}
	}
	_, err := result.Close()
	return columns, err
}

var textTrue, textFalse = []byte("true"), []byte("false")

// postgresKind knows the fixed ids of pg_type.
func postgresKind(oid uint32) Kind {
	switch oid {
	case 16:
		return Boolean
	case 17:
		return Binary
	case 20, 21, 23:
		return Integer
	case 114, 3802:
		return JSON
	case 700, 701:
		return Float
	case 1082, 1114:
		return WallTime
	case 1184:
		return Instant
	case 1700:
		return Decimal
	}
	return Text
}

func (p postgres) Loader(_ context.Context, table Name, columns []Column) (Loader, error) {
	_, name := table.Split()
	return &copier{postgres: p, table: name, columns: columns, statement: "COPY " + PostgreSQL.tableWithColumns(table, columns) + " FROM STDIN"}, nil
}

// copier loads with COPY. It encodes rows while the server works on the earlier ones.
type copier struct {
	postgres
	table, statement string
	columns          []Column
	// values are yet to be encoded, and buffer[sent:] is yet to be sent.
	values []Value
	buffer []byte
	sent   int
}

func (c *copier) Transactional() bool { return true }

func (c *copier) Load(ctx context.Context, values []Value) (int, error) {
	n := len(values) / len(c.columns)
	if err := c.Exec(ctx, "SAVEPOINT load"); err != nil {
		return n, err
	}
	c.values, c.buffer, c.sent = values, c.buffer[:0], 0
	_, err := c.conn.CopyFrom(ctx, c, c.statement)
	if err == nil {
		return n, c.Exec(ctx, "RELEASE load")
	}
	if err = c.classify(err); IsRejection(err) {
		if err := c.Exec(ctx, "ROLLBACK TO load; RELEASE load"); err != nil {
			return n, err
		}
	}
	return n, err
}

func (c *copier) classify(err error) error {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	const notNull, tooLarge, tooDeep, raised, sequenceUsedUp = "23502", "54000", "54001", "P0001", "2200H"
	switch class := answer.Code[:min(2, len(answer.Code))]; {
	case answer.Code == notNull && answer.TableName == c.table && answer.ColumnName != "" &&
		!slices.ContainsFunc(c.columns, func(column Column) bool { return column.Name == answer.ColumnName }):
		return errUnfilled(answer.ColumnName)
	case class == "22" && answer.Code != sequenceUsedUp:
		reason := withoutQuoted(answer.Message, `"`)
		for _, column := range c.columns {
			if strings.Contains(answer.Where, ", column "+column.Name+":") {
				return Rejection(reason + ", in the column " + column.Name)
			}
		}
		return Rejection(reason)
	case answer.Routine == "GetNewTransactionId", answer.Routine == "GetNewMultiXactId":
		return err // A server that has run out of ids refuses every row, with the code of one that is too large.
	case class == "23", answer.Code == tooLarge, answer.Code == tooDeep, answer.Code == raised:
		return Rejection(answer.Message)
	}
	return err
}

// withoutQuoted blanks all from the first quote to the last, or to the end if it is the only one.
func withoutQuoted(message, quote string) string {
	before, rest, found := strings.Cut(message, quote)
	if !found {
		return message
	}
	if end := strings.LastIndex(rest, quote); end >= 0 {
		return before + "…" + rest[end+1:]
	}
	return before + "…"
}

func (c *copier) Read(dst []byte) (int, error) {
	if c.sent == len(c.buffer) {
		if len(c.values) == 0 {
			return 0, io.EOF
		}
		// Stopping a little short of dst's size saves a message for each remainder.
		for c.buffer, c.sent = c.buffer[:0], 0; len(c.values) > 0 && len(c.buffer) <= len(dst)*7/8; c.values = c.values[len(c.columns):] {
			c.buffer = appendCopyRow(c.buffer, c.values[:len(c.columns)])
		}
	}
	n := copy(dst, c.buffer[c.sent:])
	c.sent += n
	return n, nil
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendCopyRow(dst []byte, row []Value) []byte {
	for _, value := range row {
		switch value.Kind {
		case Null:
			dst = append(dst, `\N`...)
		case Binary:
			dst = hex.AppendEncode(append(dst, `\\x`...), value.Data)
		default:
			start := 0
			for i, c := range value.Data {
				if letter := copyEscapes[c]; letter != 0 {
					dst, start = append(append(dst, value.Data[start:i]...), '\\', letter), i+1
				}
			}
			dst = append(dst, value.Data[start:]...)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}
