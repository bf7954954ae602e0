// Package hdfs is the store for hdfs:// paths. It speaks Hadoop's own protocols.
//
// Blocks travel to and from datanodes through the library colinmarc/hdfs. Calls to the
// namenode, the library's included, go through this package's client, because the
// library's cannot be cancelled, runs one call at a time, overwrites on rename, knows no
// proxy user, and sends in the clear what should be encrypted.
package hdfs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/store"
)

// forever stands in for no timeout.
const forever = 100 * 365 * 24 * time.Hour

// Options say which cluster to use, and as whom.
type Options struct {
	// Authority is a namenode's host and port, or a name service. Empty means fs.defaultFS.
	Authority string
	Conf      *hadoopconf.Conf
	Process   component.Process
	// Principal and Keytab are both set or both empty.
	Principal, Keytab string
	ProxyUser         string
	// CallTimeout bounds each wait for the cluster. Zero or less means no bound.
	CallTimeout time.Duration
	// MinReplicas is the number below which a block is worth a warning. Zero means the
	// file's replication.
	MinReplicas int
	Log         *slog.Logger
}

// Store is one user's view of one cluster.
type Store struct {
	cluster
	namenodes   *namenodes
	suspects    suspects
	name        string
	minReplicas int
	log         *slog.Logger
	openFiles   atomic.Int64

	defaults           atomic.Pointer[serverDefaults]
	lastReplicaWarning atomic.Int64
	firstFile          sync.Once
}

var _ store.Store = (*Store)(nil)

// New checks the options against Hadoop's files, and contacts nobody.
func New(options Options) (*Store, error) {
	found, err := readCluster(options)
	if err != nil {
		return nil, err
	}
	if options.CallTimeout <= 0 {
		options.CallTimeout = forever
	}
	return &Store{
		cluster: found, namenodes: newNamenodes(found.addresses, found.who, options.CallTimeout),
		name: "millrace-" + rand.Text(), minReplicas: options.MinReplicas, log: options.Log,
	}, nil
}

// Location returns the cluster's URL, such as hdfs://namenode:8020.
func (s *Store) Location() string { return "hdfs://" + s.authority }

// Close implements store.Store.
func (s *Store) Close() error {
	s.namenodes.close()
	if s.who.account != nil {
		go s.who.account.Forget() // A login that is under way must not hold up the stop.
	}
	return nil
}

// explain adds what was being done, where and by whom.
func (s *Store) explain(action, path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s%s as %s: %w", action, s.Location(), path, s.who, err)
}

func (s *Store) call(ctx context.Context, method string, request message) (message, error) {
	return s.namenodes.call(ctx, prompt, method, request)
}

func about(path string) message { return message{}.WithText(1, path) }

func permission(mode uint64) message { return message{}.WithNumber(1, mode) }

// fileStatus is Hadoop's HdfsFileStatusProto.
type fileStatus message

func (f fileStatus) isDir() bool          { return message(f).Number(1) == 1 }
func (f fileStatus) length() int64        { return int64(message(f).Number(3)) }
func (f fileStatus) id() uint64           { return message(f).Number(13) }
func (f fileStatus) isErasureCoded() bool { return message(f).Child(17) != nil }

func (s *Store) status(ctx context.Context, path string) (fileStatus, error) {
	answer, err := s.call(ctx, "getFileInfo", about(path))
	if err == nil && answer.Child(1) == nil {
		err = fs.ErrNotExist
	}
	return fileStatus(answer.Child(1)), err
}

// MkdirAll implements store.Store.
func (s *Store) MkdirAll(ctx context.Context, dir string) error {
	_, err := s.call(ctx, "mkdirs", about(dir).With(2, permission(0o777&^s.umask)).WithFlag(3, true).With(4, permission(0o777)))
	return s.explain("making the folder", dir, err)
}

func (s *Store) warnIfErasureCoded(ctx context.Context, dir string) {
	if status, err := s.status(ctx, dir); err == nil && status.isErasureCoded() {
		s.log.Warn("the folder is erasure-coded, but files in it get replicas, since HDFS can neither sync nor truncate an erasure-coded file", "path", dir)
	}
}

// Stat implements store.Store.
func (s *Store) Stat(ctx context.Context, path string) (store.Info, error) {
	status, err := s.status(ctx, path)
	if err != nil || status.length() > 0 || status.isDir() {
		return store.Info{ID: status.id()}, s.explain("looking at", path, err)
	}
	// The namenode does not know the length of a block that is being written.
	answer, err := s.call(ctx, "getBlockLocations", about(path).WithNumber(2, 0).WithNumber(3, 1))
	blocks := answer.Child(1)
	return store.Info{ID: status.id(), Empty: blocks != nil && blocks.Child(2) == nil && blocks.Child(4) == nil}, s.explain("looking at", path, err)
}

// Seize implements store.Store.
func (s *Store) Seize(ctx context.Context, path string) (int64, error) {
	// The namenode has the datanode with the latest heartbeat lead the recovery, and waits
	// 90 seconds for it. One that has just died must first miss a heartbeat.
	if err := s.awaitClosed(ctx, path, s.suspects.latest().Add(recoveryGrace)); err != nil {
		return 0, s.explain("recovering the lease of", path, err)
	}
	status, err := s.status(ctx, path)
	return status.length(), s.explain("looking at", path, err)
}

// recoveryGrace is a little over a datanode's heartbeat. A recovery is left alone for that
// long, since asking again restarts it.
const recoveryGrace = 4 * time.Second

// awaitClosed waits until nobody has the file open, and recovers its lease at the given time.
func (s *Store) awaitClosed(ctx context.Context, path string, recoverAt time.Time) error {
	grace := recoveryGrace
	return s.namenodes.poll(ctx, "the recovery of its last block, which needs a live datanode that has it,", func() (bool, error) {
		method, request := "isFileClosed", about(path)
		if !time.Now().Before(recoverAt) {
			method, request = "recoverLease", request.WithText(2, s.name)
			recoverAt = time.Now().Add(grace)
			grace *= 2
		}
		answer, err := s.call(ctx, method, request)
		if leased(err) {
			return false, nil
		}
		return answer.Flag(1), err
	})
}

// Truncate implements store.Store.
func (s *Store) Truncate(ctx context.Context, path string, size int64) error {
	answer, err := s.call(ctx, "truncate", about(path).WithNumber(2, uint64(size)).WithText(3, s.name))
	if thrown(err, "RpcNoSuchMethodException") {
		err = errors.New("this needs Hadoop 2.7 or later")
	}
	if err == nil && !answer.Flag(1) {
		err = s.awaitClosed(ctx, path, time.Now().Add(2*recoveryGrace))
	}
	return s.explain("truncating", path, err)
}

// Rename implements store.Store.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	const overwrite = false
	_, err := s.call(ctx, "rename2", about(from).WithText(2, to).WithFlag(3, overwrite))
	return s.explain("renaming", from+" to "+to, err)
}

// Remove implements store.Store.
func (s *Store) Remove(ctx context.Context, path string) error {
	const recursive = false
	status, err := s.status(ctx, path)
	if err == nil && status.isDir() {
		err = errors.New("it is a folder")
	}
	if err == nil {
		_, err = s.call(ctx, "delete", about(path).WithFlag(2, recursive))
	}
	return s.explain("removing", path, err)
}

// SyncDir has nothing to do: a namenode syncs each change before it answers.
func (s *Store) SyncDir(context.Context, string) error { return nil }
