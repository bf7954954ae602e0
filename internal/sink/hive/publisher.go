package hive

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/avrofile"
	"github.com/millrace-dev/millrace/internal/metastore"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
	"github.com/millrace-dev/millrace/internal/store"
)

// maxLarge is how many staged files beyond smallFile are converted at once, each with buffers of its own.
const maxLarge, smallFile = 2, 256 << 10

func locationOf(addresses []string, table metastore.Name) string {
	return "thrift://" + strings.Join(addresses, ",") + "/" + table.String()
}

// publisher is a table as a store.Bucket, whose objects are staged files.
type publisher struct {
	config *config
	table  metastore.Name
	client *metastore.Client
	notes  *notes
	log    *slog.Logger
	large  chan struct{}

	mu     sync.Mutex
	stores map[string]store.Store
}

// newPublisher also serves the location of an earlier configuration.
func newPublisher(c *config, location string, notes *notes, log *slog.Logger) (store.Bucket, error) {
	servers, name, _ := strings.Cut(strings.TrimPrefix(location, "thrift://"), "/")
	database, table, found := strings.Cut(name, ".")
	if !found {
		return nil, fmt.Errorf("%q is not a Hive table", location)
	}
	// A transaction's id means something else in another metastore.
	options, addresses := c.metastore, strings.Split(servers, ",")
	if !slices.ContainsFunc(addresses, func(address string) bool { return slices.Contains(options.Addresses, address) }) {
		options.Addresses = addresses
	}
	return &publisher{
		config: c, table: metastore.Name{Database: database, Table: table}, client: metastore.New(options),
		notes: notes, log: log, large: make(chan struct{}, maxLarge), stores: map[string]store.Store{},
	}, nil
}

func (p *publisher) Close() (err error) {
	p.client.Close()
	for _, files := range p.stores {
		err = errors.Join(err, files.Close())
	}
	return err
}

func (p *publisher) storeOf(f folder) (files store.Store, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if files = p.stores[f.system]; files == nil {
		if files, err = p.config.connect(f.system, p.log); err != nil {
			return nil, err
		}
		p.stores[f.system] = files
	}
	return files, nil
}

// Upload adds the rows of a staged file to the table, unless an earlier attempt has.
func (p *publisher) Upload(ctx context.Context, name string, content *io.SectionReader, key string) error {
	if a, found := p.notes.attempt(key); found {
		if done, err := p.resume(ctx, a); done || err != nil {
			return err
		}
	}
	if content.Size() > smallFile {
		p.large <- struct{}{}
		defer func() { <-p.large }()
	}
	err := p.add(ctx, path.Base(name)+"-"+key, content, key)
	if errors.Is(err, fs.ErrExist) {
		return errors.New(err.Error()) // which must not pass for a name that is taken
	}
	return err
}

// resume finishes an attempt, or makes sure that nothing comes of it.
func (p *publisher) resume(ctx context.Context, a attempt) (done bool, err error) {
	switch a.step {
	case renaming:
		return true, p.reveal(ctx, a.folder, a.name)
	case committing:
		if err = p.commit(ctx, a); errors.Is(err, metastore.ErrForgotten) {
			p.log.Warn("cannot tell whether a transaction was committed, since its delta is gone; its rows are added again, and may be there twice",
				"transaction", a.txn, "delta", a.folder)
		} else if !errors.Is(err, metastore.ErrAborted) {
			return true, err
		}
		return false, nil
	}
	return false, p.client.Abort(ctx, a.txn)
}

func (p *publisher) add(ctx context.Context, name string, content io.Reader, key string) error {
	rows, err := readStaged(content)
	if err != nil {
		return fmt.Errorf("reading the staged file %s: %w", key, err)
	}
	t, err := lookUpTable(ctx, p.client, p.table)
	if err != nil {
		return err
	}
	if !t.takes(rows.plan) {
		return t.refusal(fmt.Errorf("it was made anew with other columns since rows were staged; "+
			"restore the columns until those are added, or drop the rows by deleting %s in the state folder", key))
	}
	if t.transactional {
		return p.addInTransaction(ctx, t, rows, key)
	}
	to, files, err := p.locate(ctx, t, rows)
	if err != nil {
		return err
	}
	name += to.extension
	if err := files.Remove(ctx, to.folder.file(hidden(name))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := writeFile(ctx, files, to, name, rows); err != nil {
		return err
	}
	if err := files.SyncDir(ctx, to.folder.path); err != nil {
		return err
	}
	if err := p.notes.announce(key, attempt{step: renaming, folder: to.folder, name: name}); err != nil {
		return err
	}
	return p.reveal(ctx, to.folder, name)
}

// locate asks the metastore anew, since the partition may have been moved or dropped.
func (p *publisher) locate(ctx context.Context, t *table, rows *staged) (*target, store.Store, error) {
	storage, err := t.storageOf(ctx, p.client, rows.Partition, p.config.addsPartitions)
	if err != nil {
		return nil, nil, err
	}
	to, err := t.target(storage, rows.schema)
	if err != nil {
		return nil, nil, err
	}
	files, err := p.storeOf(to.folder)
	return to, files, err
}

// reveal gives a file its name. If its hidden name is gone, that has been done.
func (p *publisher) reveal(ctx context.Context, in folder, name string) error {
	files, err := p.storeOf(in)
	if err != nil {
		return err
	}
	if err = files.Rename(ctx, in.file(hidden(name)), in.file(name)); errors.Is(err, fs.ErrExist) {
		err = files.Remove(ctx, in.file(hidden(name)))
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = files.SyncDir(ctx, in.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// staged is a file of rows.
type staged struct {
	plan
	schema *row.Type
	blocks *avrofile.Reader
}

func readStaged(content io.Reader) (s *staged, err error) {
	s = new(staged)
	if s.blocks, err = avrofile.NewReader(bufio.NewReader(content)); err != nil {
		return nil, err
	}
	if err = json.Unmarshal([]byte(s.blocks.Metadata[planHeader]), &s.plan); err != nil {
		return nil, err
	}
	s.schema, err = row.Schema(s.Columns)
	return s, err
}

func (s *staged) each(ctx context.Context, visit func(row []byte) error) error {
	for ctx.Err() == nil {
		count, err := s.blocks.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var rows avrobin.Reader
		if err == nil {
			rows.Rest, err = s.blocks.Block()
		}
		for ; count > 0 && err == nil; count-- {
			next := rows.Bytes()
			if err = rows.Err; err == nil {
				err = visit(next)
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
