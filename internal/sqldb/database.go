package sqldb

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

const connectTimeout = 20 * time.Second

// Database says where a database is and how to get in.
type Database struct {
	Dialect Dialect
	// Name is a path for SQLite.
	Name string
	// Zone is the time zone that the URL names, or else the agent's.
	Zone *time.Location
	// Timeout bounds a query or a transaction.
	Timeout time.Duration

	host           string
	port           int
	user, password string
	// session holds PostgreSQL's run-time parameters.
	session map[string]string
	// security is nil without TLS. With mayBePlain a server that offers none is accepted.
	security   *tlsconfig.Client
	mayBePlain bool
}

// Read declares the keys url, user and password, each after prefix, and timeout.
func Read(s *component.Settings, prefix string) *Database {
	key := s.Key(prefix+"url", "The database: `jdbc:postgresql://host:5432/name`, `jdbc:mysql://host:3306/name` (or `jdbc:mariadb:`), or `jdbc:sqlite:path`. "+
		"`jdbc:` may be left out. [SQL databases](../sql.md#connecting) lists the parameters, among them those for TLS.").Required()
	text := key.Path()
	if lower := strings.ToLower(text); strings.Contains(lower, "@") || strings.Contains(lower, "passw") {
		key.Secret() // where a password ends in a mistyped URL is anyone's guess
	}
	db, unused, err := parseURL(text)
	if err != nil && text != "" {
		key.Errorf("%v", err)
	} else if len(unused) > 0 {
		key.Remarkf("has parameters that have no effect: %s", strings.Join(unused, ", "))
	}
	db.user = cmp.Or(s.Key(prefix+"user", "The user. It outranks one in the URL.").Alias(prefix+"username").Word(), db.user)
	db.password = cmp.Or(s.Key(prefix+"password", "The password. It outranks one in the URL.").Secret().Text(), db.password)
	db.Timeout = time.Duration(s.Key("timeout", "How many seconds a query or a transaction may take before it is given up and tried again.").
		Default("300").IntBetween(1, 1<<30)) * time.Second
	return db
}

// String names the database without a secret.
func (db *Database) String() string {
	if db.Dialect == SQLite {
		return "sqlite:" + db.Name
	}
	return fmt.Sprintf("%s://%s/%s", db.Dialect, db.address(), db.Name)
}

func (db *Database) address() string { return net.JoinHostPort(db.host, strconv.Itoa(db.port)) }

// CheckFiles reads the certificates and keys that the URL names.
func (db *Database) CheckFiles() error {
	_, err := db.loadTLS()
	return err
}

func (db *Database) loadTLS() (*tls.Config, error) {
	forHost, err := db.security.Load()
	if forHost == nil {
		return nil, err
	}
	return forHost(db.host), nil
}

// Connect opens a connection. It never creates a database.
func (db *Database) Connect(ctx context.Context) (conn Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	security, err := db.loadTLS()
	switch {
	case err != nil:
	case db.Dialect == PostgreSQL:
		conn, err = connectPostgreSQL(ctx, db, security)
	case db.Dialect == MySQL:
		conn, err = connectMySQL(ctx, db, security)
	default:
		conn, err = OpenSQLite(db.Name)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		err = fmt.Errorf("%w; check the URL's host and port, and that the server runs", failure)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", db, err)
	}
	return conn, nil
}
