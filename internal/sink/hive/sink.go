package hive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrofile"
	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/format"
	"github.com/millrace-dev/millrace/internal/metastore"
	"github.com/millrace-dev/millrace/internal/orc"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const (
	// The headers of a batch of rows. A staged file keeps the plan in its metadata.
	planHeader, partitionHeader = "millrace.hive.v1", "partition"

	// lookUpInterval is how soon a changed table is noticed.
	lookUpInterval = time.Minute
	// maxRemembered bounds the partitions that are known to exist.
	maxRemembered = 10_000
	// A folder's name has at most so many bytes, and the metastore holds so many of a partition's.
	maxFolderName, maxPartitionName = 255, 767
)

// plan says what the rows of a staged file are.
type plan struct {
	Columns   []metastore.Column `json:"columns"`
	Partition []string           `json:"partition"`
	// Created tells the table from a later one of its name.
	Created int32 `json:"created"`
}

type sink struct {
	*filesink.Sink
	config *config
	env    component.SinkEnv
	client *metastore.Client
	notes  *notes

	// shape is nil until the table has been looked up, and after an error.
	shape     *shape
	values    *pathtemplate.Evaluator
	warned    bool
	gathering []*partition
	row, line []byte
}

// shape is what was last learnt of the table.
type shape struct {
	*table
	schema     *row.Type
	parser     row.Parser
	partitions map[string]*partition
	expires    time.Time
}

type partition struct {
	values     []string
	name, plan string
	// refusal is why there can be no such partition.
	refusal error
	// target is nil until the partition has had a row, since only then is it added.
	target *target
	rows   *event.Batch
}

func newSink(c *config) *sink {
	s := &sink{config: c, client: metastore.New(c.metastore), notes: new(notes)}
	stem, _ := pathtemplate.Compile("%{"+partitionHeader+"}/millrace.", pathtemplate.Options{})
	s.Sink = filesink.New(filesink.Config{
		Disk: vfs.OS, Location: locationOf(c.metastore.Addresses, c.table), Folder: "/", Stem: stem,
		Format: format.Records(planHeader), Roll: c.roll,
		Connect: func(location string, log *slog.Logger) (filesink.Place, error) {
			bucket, err := newPublisher(c, location, s.notes, log)
			return filesink.Place{Bucket: bucket}, err
		},
	})
	return s
}

func (s *sink) Open(env component.SinkEnv) error {
	s.env, s.notes.Notebook = env, env.Notebook
	env.Notebook = s.notes
	return s.Sink.Open(env)
}

func (s *sink) Recover(ctx context.Context, r component.Recovery) (err error) {
	if r.Notes, err = s.notes.recover(r.Notes); err != nil {
		return err
	}
	return s.Sink.Recover(ctx, r)
}

func (s *sink) Reset() {
	s.shape = nil
	s.Sink.Reset()
}

func (s *sink) Close() error {
	s.client.Close()
	return s.Sink.Close()
}

func (s *sink) lookUp(ctx context.Context) (*shape, error) {
	t, err := lookUpTable(ctx, s.client, s.config.table)
	if err != nil {
		return nil, err
	}
	keys := t.partitionKeys()
	if len(keys) != s.config.partitionValues {
		return nil, t.refusal(fmt.Errorf("its partition columns are %v, but hive.partition has %d values; give one for each", keys, s.config.partitionValues))
	}
	sh := &shape{table: t, partitions: map[string]*partition{}, expires: time.Now().Add(lookUpInterval)}
	if sh.schema, err = row.Schema(t.Columns); err != nil {
		return nil, t.refusal(err)
	}
	properties := t.properties(t.Storage)
	if properties["timestamp.formats"] != "" && row.Has(sh.schema, orc.Timestamp) {
		return nil, t.refusal(errors.New("it has timestamp.formats, which are not followed; remove that property, and send times as 2024-01-31 23:59:59"))
	}
	if sh.parser, err = s.config.serializer(sh.schema, keys, properties); err != nil {
		return nil, t.refusal(err)
	}
	_, err = t.target(t.Storage, sh.schema)
	return sh, err
}

// Write sorts the events' rows into a batch for each partition, and stages those.
func (s *sink) Write(ctx context.Context, b *event.Batch) (err error) {
	if s.shape == nil || time.Now().After(s.shape.expires) || len(s.shape.partitions) > maxRemembered {
		if s.shape, err = s.lookUp(ctx); err != nil {
			s.shape = nil
			return err
		}
	}
	if s.values == nil {
		s.values = s.config.partition.NewEvaluator()
	}
	for from := 0; from < b.Len() && err == nil; {
		values, to := s.values.Run(b, from)
		err, from = s.gather(ctx, s.shape.partition(values), b, from, to), to
	}
	for _, p := range s.gathering {
		if err == nil {
			err = s.Sink.Write(ctx, p.rows)
		}
		p.rows.Release()
		p.rows = nil
	}
	s.gathering = s.gathering[:0]
	if s.values.Untimed && !s.warned {
		s.warned = true
		s.env.Log.Warn("events without a timestamp header in milliseconds go to the partition of their time of arrival; " +
			"add a timestamp interceptor, or set useLocalTimeStamp = true")
	}
	return err
}

func (s *sink) gather(ctx context.Context, p *partition, b *event.Batch, from, to int) error {
	for i := from; i < to; i++ {
		refusal := s.parse(p, b.Body(i))
		if refusal == nil && p.target == nil {
			storage, err := s.shape.storageOf(ctx, s.client, p.values, s.config.addsPartitions)
			if err != nil {
				return err
			}
			if p.target, err = s.shape.target(storage, s.shape.schema); err != nil {
				return err
			}
		}
		if refusal == nil && p.target.layout != nil {
			// When the line is written, it is too late for a dead letter.
			s.line, refusal = p.target.layout.AppendLine(s.line[:0], s.shape.schema, s.row)
		}
		if refusal != nil {
			s.env.DeadLetters.Add(b, i, refusal)
			continue
		}
		if p.rows == nil {
			p.rows, s.gathering = event.New(min((to-i)*len(s.row), event.FullSize)), append(s.gathering, p)
			p.rows.SetCommonHeader(planHeader, p.plan)
			p.rows.SetCommonHeader(partitionHeader, p.name)
		}
		p.rows.Add(s.row)
	}
	return nil
}

// parse sets s.row, or says why the event has none.
func (s *sink) parse(p *partition, body []byte) error {
	if p.refusal != nil {
		return p.refusal
	}
	parsed, err := s.shape.parser.AppendRow(s.row[:0], body)
	if err != nil {
		return err
	} else if len(parsed) > avrofile.MaxBlockSize/2 {
		return fmt.Errorf("the row has more than %d MiB", avrofile.MaxBlockSize/2>>20)
	}
	s.row = parsed
	return nil
}

var errBadPartition = errors.New("its headers give a partition that Hive cannot hold: a value is too long for a folder's name, has a NUL or is not UTF-8")

func (sh *shape) partition(text []byte) *partition {
	if p := sh.partitions[string(text)]; p != nil {
		return p
	}
	values := splitValues(text)
	if len(values) != len(sh.PartitionKeys) || !utf8.Valid(text) {
		return &partition{refusal: errBadPartition}
	}
	name := sh.partitionName(values)
	if len(name) > maxPartitionName || slices.ContainsFunc(strings.Split(name, "/"), func(folder string) bool { return len(folder) > maxFolderName }) {
		return &partition{refusal: errBadPartition}
	}
	planText, _ := json.Marshal(plan{Columns: sh.Columns, Partition: values, Created: sh.Created})
	p := &partition{values: values, name: name, plan: string(planText)}
	sh.partitions[string(text)] = p
	return p
}

func splitValues(text []byte) []string {
	values := strings.Split(string(text), valueEnd)
	for i, value := range values {
		if value == "" {
			values[i] = metastore.DefaultPartition
		}
	}
	return values[:len(values)-1]
}

// Destination returns the table and the values of the partition that event i would go to.
func (s *sink) Destination(b *event.Batch, i int) string {
	if s.config.partitionValues == 0 {
		return s.config.table.String()
	}
	values, _ := s.config.partition.NewEvaluator().Run(b, i)
	return fmt.Sprintf("%s, partition (%s)", s.config.table, strings.Join(splitValues(values), ", "))
}

// Probe opens no transaction, since an aborted one would stay in the metastore's lists.
func (s *sink) Probe(ctx context.Context) []component.Probe {
	defer s.client.Close()
	sh, err := s.lookUp(ctx)
	probes := []component.Probe{{Goal: "add rows to the Hive table " + s.config.table.String(), Err: err}}
	if err != nil {
		return probes
	}
	at, _ := parseFolder(sh.Location)
	return append(probes, filesink.New(filesink.Config{
		Location: at.system, Folder: at.path + "/",
		Connect: func(system string, log *slog.Logger) (filesink.Place, error) {
			files, err := s.config.connect(system, log)
			return filesink.Place{Store: files}, err
		},
	}).Probe(ctx)...)
}
