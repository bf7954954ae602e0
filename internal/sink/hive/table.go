package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/metastore"
	"github.com/millrace-dev/millrace/internal/orc"
	"github.com/millrace-dev/millrace/internal/parquet"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
)

// table is one that rows can be added to.
type table struct {
	*metastore.Table
	name metastore.Name
	// A transactional table has ORC deltas with row ids, unless it is insert-only.
	transactional, insertOnly bool
}

func (t *table) refusal(cause error) error {
	return fmt.Errorf("cannot add rows to the table %s: %w", t.name, cause)
}

func lookUpTable(ctx context.Context, client *metastore.Client, name metastore.Name) (*table, error) {
	found, err := client.Table(ctx, name)
	if errors.Is(err, metastore.ErrNotFound) {
		return nil, fmt.Errorf("%w; create it, or correct hive.database and hive.table", err)
	} else if err != nil {
		return nil, err
	}
	t := &table{Table: found, name: name}
	t.transactional = strings.EqualFold(cmp.Or(t.Properties["transactional"], t.Properties["TRANSACTIONAL"]), "true")
	t.insertOnly = t.transactional && strings.EqualFold(t.Properties["transactional_properties"], "insert_only")
	if t.transactional {
		version, err := client.Version(ctx)
		if err != nil {
			return nil, err
		}
		// Hive 4 answers count(*) from statistics that every writer must keep up.
		if major, _, _ := strings.Cut(version, "."); major != "1" && major != "2" && major != "3" {
			return nil, t.refusal(fmt.Errorf("it is transactional and the metastore is that of Hive %s, but transactions are written for Hive 1 to 3; use an external table", version))
		}
	}
	if err := t.check(); err != nil {
		return nil, t.refusal(err)
	}
	return t, nil
}

func (t *table) check() error {
	switch handler := t.Properties["storage_handler"]; {
	case handler != "":
		return fmt.Errorf("its rows are kept by %s; use a table of plain files", handler)
	case strings.HasSuffix(t.Kind, "VIEW"):
		return errors.New("it is a view; name a table")
	case !t.transactional && t.Kind != "EXTERNAL_TABLE":
		return errors.New("it is neither transactional nor external, so Hive would answer queries from statistics that miss the new rows; " +
			"set its property 'transactional'='true' or 'EXTERNAL'='TRUE'")
	}
	at, err := parseFolder(t.Location)
	if err == nil && at.system == filesink.Local {
		if _, err = os.Stat(at.path); err != nil {
			return fmt.Errorf("its folder is on a local disk, but not on this host's: %w; keep the table on HDFS", err)
		}
	}
	return err
}

// takes reports whether rows that were staged earlier still suit the table. Hive reads a table's
// older files across an ALTER TABLE, and an external table keeps them even when it is made anew.
// But to a new transactional table they would bring values in the wrong columns, or make it unreadable.
func (t *table) takes(p plan) bool {
	sameColumns := slices.Equal(p.Columns, t.Columns[:min(len(p.Columns), len(t.Columns))])
	return len(p.Partition) == len(t.PartitionKeys) && (sameColumns || p.Created == t.Created || !t.transactional)
}

func (t *table) partitionKeys() []string {
	keys := make([]string, len(t.PartitionKeys))
	for i, key := range t.PartitionKeys {
		keys[i] = key.Name
	}
	return keys
}

// partitionName returns the name of the partition with one value for each key.
func (t *table) partitionName(values []string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		key := metastore.AppendEscaped(nil, strings.ToLower(t.PartitionKeys[i].Name))
		parts[i] = string(metastore.AppendEscaped(append(key, '='), value))
	}
	return strings.Join(parts, "/")
}

// properties returns what a SerDe is given.
func (t *table) properties(s metastore.Storage) map[string]string {
	properties := maps.Clone(s.SerDeProperties)
	maps.Copy(properties, t.Properties)
	return properties
}

// storageOf looks a partition up, and may add it. A table without partitions has no values.
func (t *table) storageOf(ctx context.Context, client *metastore.Client, values []string, add bool) (metastore.Storage, error) {
	if len(values) == 0 {
		return t.Storage, nil
	}
	storage, err := client.Partition(ctx, t.name, values)
	if errors.Is(err, metastore.ErrNotFound) && add {
		storage, err = client.AddPartition(ctx, t.name, values)
	} else if errors.Is(err, metastore.ErrNotFound) {
		err = fmt.Errorf("%w; add it, or set autoCreatePartitions = true", err)
	}
	if err != nil {
		return storage, fmt.Errorf("the partition %s of %s: %w", t.partitionName(values), t.name, err)
	}
	return storage, nil
}

// target says where and how rows of a schema are written for a table or a partition.
type target struct {
	folder    folder
	schema    *row.Type
	extension string
	// Files are text if there is a layout, Parquet if there are fields, and otherwise ORC.
	layout      *row.Layout
	fields      []parquet.Field
	codec       parquet.Codec
	compression orc.Compression
	bucketing   *row.Bucketing
}

func (t *table) target(s metastore.Storage, schema *row.Type) (*target, error) {
	to := &target{schema: schema}
	err := cmp.Or(to.locate(s.Location), to.readFormat(s, t.properties(s)))
	switch hasRowIDs := t.transactional && !t.insertOnly; {
	case err != nil:
	case s.Sorted || s.Skewed:
		err = errors.New("it has SORTED BY or STORED AS DIRECTORIES, which a stream cannot keep to; use a table without them")
	case hasRowIDs && (to.layout != nil || to.fields != nil):
		err = errors.New("it is transactional but not stored as ORC")
	case !hasRowIDs && len(s.BucketColumns) > 0:
		err = errors.New("it has buckets, which can be added to only in a transactional ORC table; use one, or a table without CLUSTERED BY")
	default:
		to.bucketing, err = row.NewBucketing(schema, s.BucketColumns, s.Buckets, t.Properties["bucketing_version"])
	}
	if err != nil {
		return nil, t.refusal(err)
	}
	return to, nil
}

func (to *target) locate(location string) (err error) {
	to.folder, err = parseFolder(location)
	return err
}

func (to *target) readFormat(s metastore.Storage, properties map[string]string) (err error) {
	className := func(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }
	switch format := className(s.InputFormat) + " and " + className(s.SerDe); format {
	case "OrcInputFormat and OrcSerde":
		compressions := map[string]orc.Compression{"none": orc.None, "snappy": orc.Snappy, "zstd": orc.Zstd}
		var known bool
		if to.compression, known = compressions[strings.ToLower(properties["orc.compress"])]; !known {
			to.compression = orc.Zlib
		}
		to.extension = ".orc"
	case "MapredParquetInputFormat and ParquetHiveSerDe":
		codecs := map[string]parquet.Codec{"uncompressed": parquet.None, "gzip": parquet.Gzip, "zstd": parquet.Zstd}
		to.extension, to.codec = ".parquet", cmp.Or(codecs[strings.ToLower(properties["parquet.compression"])], parquet.Snappy)
		to.fields, err = row.ParquetFields(to.schema)
	case "TextInputFormat and LazySimpleSerDe":
		for _, property := range []string{"skip.header.line.count", "skip.footer.line.count"} {
			if cmp.Or(properties[property], "0") != "0" {
				return fmt.Errorf("%s would hide rows of every file; remove that property", property)
			}
		}
		if encoding := properties["serialization.encoding"]; encoding != "" && !strings.EqualFold(strings.ReplaceAll(encoding, "-", ""), "utf8") {
			return fmt.Errorf("its serialization.encoding is %s, and only UTF-8 is written; remove that property", encoding)
		}
		to.layout, err = row.NewLayout(to.schema, properties)
	default:
		return fmt.Errorf("it is read with %s; use a table that is STORED AS ORC, PARQUET or TEXTFILE with the default SerDe", format)
	}
	return err
}
