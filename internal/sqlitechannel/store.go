// Package sqlitechannel keeps a channel's events in an embedded SQLite database.
//
// The file's application_id is "MRJC" and its user_version is 1. Events are numbered from
// zero, and each row of the table batches holds those numbered [last - events, last) as
// package event stores them. The one row of the table channel has the file's random id, the
// next number, and the mark (see sqldb.Progress) of the last transaction that added events.
package sqlitechannel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/sqldb"
	"github.com/millrace-dev/millrace/internal/vfs"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	applicationID = 'M'<<24 | 'R'<<16 | 'J'<<8 | 'C'
	version       = 1

	// The log is emptied into the file at 8 MiB, and then cut back to that. The cache of 2 MiB is
	// given in pages, since in a new file SQLite's default counts those of 4 KiB.
	settings = `PRAGMA page_size = 32768; PRAGMA cache_size = 64; PRAGMA temp_store = MEMORY; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
		PRAGMA fullfsync = ON; PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 8388608`
	schema = `BEGIN;
		CREATE TABLE channel (id TEXT NOT NULL, next INTEGER NOT NULL, mark TEXT NOT NULL);
		CREATE TABLE batches (last INTEGER PRIMARY KEY, events INTEGER NOT NULL, crc INTEGER NOT NULL, head BLOB NOT NULL, bodies BLOB NOT NULL);
		CREATE TABLE damaged (last INTEGER, events INTEGER, crc INTEGER, head BLOB, bodies BLOB);
		INSERT INTO channel VALUES ('%s', 0, '');
		PRAGMA application_id = %d; PRAGMA user_version = %d;
		COMMIT`
)

// Options say where the events go. Either File or Derby is set.
type Options struct {
	File string
	// Derby is the folder in which Flume would keep its database. Each channel has a file beside it.
	Derby string
	// Capacity bounds the stored events. Zero is no bound.
	Capacity int64
}

// New returns the two ends of a channel.
func New(options Options) *component.ChannelStore {
	s := &store{Options: options, added: wake.New(), freed: wake.New(), full: wake.New()}
	return &component.ChannelStore{Writer: &writer{store: s}, Reader: &reader{store: s}}
}

// store is the database, which both ends share.
type store struct {
	Options
	// The events in [first, next) are stored and not yet delivered.
	first, next        atomic.Int64
	added, freed, full wake.Signal
	recent             recent

	mu       sync.Mutex
	users    int
	path, id string
	lock     io.Closer
	conn     sqldb.Conn
}

func (o Options) pathOf(channel string) string {
	if o.File != "" {
		return o.File
	}
	return filepath.Join(filepath.Clean(o.Derby)+".millrace", url.QueryEscape(channel)+".db")
}

// CheckDerby fails if Flume has left a database, which may hold events.
func (o Options) CheckDerby() error {
	if o.Derby == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Join(o.Derby, "service.properties")); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot look for a database of Flume's: %w", err)
	}
	return fmt.Errorf("%s is a Derby database that may hold events of Flume's, and Millrace cannot read it; "+
		"run Flume without its sources until the channel is empty, then move that folder away", o.Derby)
}

// open is called by each end that runs.
func (s *store) open(channel string) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users > 0 {
		s.users++
		return nil
	}
	if err := s.CheckDerby(); err != nil {
		return err
	}
	s.path = s.pathOf(channel)
	if err = vfs.MkdirAll(vfs.OS, filepath.Dir(s.path), vfs.Private); err == nil {
		s.lock, err = vfs.OS.Lock(s.path + ".lock")
	}
	if errors.Is(err, vfs.ErrLocked) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w; make that folder writable, or choose another with driver.url = jdbc:sqlite:PATH", err)
	}
	if err = s.createFile(); err == nil {
		err = s.connect()
	}
	if err != nil {
		s.lock.Close()
		return fmt.Errorf("cannot open %s: %w", s.path, err)
	}
	s.users++
	return nil
}

// createFile keeps the events from other users, which SQLite would not.
func (s *store) createFile() error {
	file, err := vfs.OS.Create(s.path, vfs.Private)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Close(), vfs.OS.SyncDir(filepath.Dir(s.path)))
}

func (s *store) connect() (err error) {
	if s.conn, err = sqldb.OpenSQLite(s.path); err != nil {
		return err
	}
	if err = s.load(context.Background()); err != nil {
		s.disconnect()
	}
	return err
}

func (s *store) load(ctx context.Context) error {
	// With the file to itself SQLite needs no shared memory.
	if err := s.conn.Exec(ctx, "PRAGMA locking_mode = EXCLUSIVE"); err != nil {
		return err
	}
	var application, format, tables int64
	_, err := s.conn.Query(ctx, "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version", nil,
		func(row []sqldb.Value) error {
			application, format, tables = number(row[0]), number(row[1]), number(row[2])
			return nil
		})
	switch {
	case err != nil:
		return fmt.Errorf("%w; if it is no channel of Millrace's, name another file in driver.url", err)
	case tables > 0 && application != applicationID:
		return errors.New("it is a database of another program's; name a file of the channel's own in driver.url")
	case format > version:
		return fmt.Errorf("it has the format %d; use the newer Millrace that wrote it", format)
	}
	if err = s.conn.Exec(ctx, settings); err == nil && tables == 0 {
		err = s.conn.Exec(ctx, fmt.Sprintf(schema, rand.Text(), applicationID, version))
	}
	if err != nil {
		return err
	}
	_, err = s.conn.Query(ctx, "SELECT id, next, coalesce((SELECT last - events FROM batches ORDER BY last LIMIT 1), next) FROM channel", nil,
		func(row []sqldb.Value) error {
			s.id = string(row[0].Data)
			s.next.Store(number(row[1]))
			s.first.Store(max(s.first.Load(), number(row[2])))
			return nil
		})
	s.added.Send() // a commit that failed may have taken effect
	return err
}

func (s *store) disconnect() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users > 0 {
		return nil
	}
	s.disconnect()
	s.recent.take(math.MaxInt64)
	return s.lock.Close()
}

// with lends the connection. After an error the next use starts from what is on the disk.
// The work takes no context: it is local and short, and is better finished than rolled back.
func (s *store) with(work func(ctx context.Context, conn sqldb.Conn) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		err = s.connect()
	}
	if err == nil {
		err = work(context.Background(), s.conn)
	}
	if err != nil {
		s.disconnect()
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

// Stored counts the events in the database that are not delivered.
func (s *store) Stored() int64 { return max(0, s.next.Load()-s.first.Load()) }

func number(v sqldb.Value) int64 {
	n, _ := strconv.ParseInt(string(v.Data), 10, 64) // what is no number fails a checksum
	return n
}

func integer(n int64) sqldb.Value {
	return sqldb.Value{Kind: sqldb.Integer, Data: strconv.AppendInt(nil, n, 10)}
}
