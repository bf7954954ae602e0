package metastore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
)

// ErrNotFound means that there is no such table or partition.
var ErrNotFound = errors.New("the metastore does not have it")

// Name names a table.
type Name struct{ Database, Table string }

func (n Name) String() string { return n.Database + "." + n.Table }

func (n Name) fields() fields { return fields{}.WithText(1, n.Database).WithText(2, n.Table) }

// Table describes a table.
type Table struct {
	// Kind is MANAGED_TABLE, EXTERNAL_TABLE, VIRTUAL_VIEW or the like.
	Kind string
	// Created is in seconds since 1970.
	Created       int32
	Properties    map[string]string
	PartitionKeys []Column
	Storage
}

// Column has its type as Hive writes it, such as array<decimal(10,2)>.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Storage says where and how a table or a partition keeps its rows.
type Storage struct {
	Location string
	Columns  []Column
	// InputFormat and SerDe are Java classes.
	InputFormat, SerDe string
	SerDeProperties    map[string]string
	// Buckets counts only if there are BucketColumns.
	Buckets       int
	BucketColumns []string
	// Sorted means that buckets are, and Skewed that some values have folders of their own.
	Sorted, Skewed bool
}

func readColumns(list []fields) []Column {
	columns := make([]Column, len(list))
	for i, column := range list {
		columns[i] = Column{Name: column.Text(1), Type: column.Text(2)}
	}
	return columns
}

func readStorage(s fields) Storage {
	return Storage{
		Columns: readColumns(s.Children(1)), Location: s.Text(2), InputFormat: s.Text(3),
		SerDe: s.Child(7).Text(2), SerDeProperties: s.Child(7).TextMap(3),
		Buckets: int(s.I32(6)), BucketColumns: s.Texts(8), Sorted: len(s.Children(9)) > 0, Skewed: s.Bool(12),
	}
}

// Table looks a table up.
func (c *Client) Table(ctx context.Context, name Name) (*Table, error) {
	const insertOnlyTables, noSuchObject = 2, 2
	result, err := c.call(ctx, "get_table_req", fields{}.WithChild(1, name.fields().WithChild(3, fields{}.WithI32s(1, insertOnlyTables))))
	table := result.Child(0).Child(1)
	if errors.Is(err, thriftrpc.ErrUnknownMethod) { // before Hive 2.3
		result, err = c.call(ctx, "get_table", name.fields())
		table = result.Child(0)
	}
	if threw(err, noSuchObject) {
		return nil, fmt.Errorf("looking up the table %s: %w", name, ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	return &Table{
		Storage: readStorage(table.Child(7)), PartitionKeys: readColumns(table.Children(8)),
		Properties: table.TextMap(9), Kind: table.Text(12), Created: table.I32(4),
	}, nil
}

// Partition looks a partition up.
func (c *Client) Partition(ctx context.Context, table Name, values []string) (Storage, error) {
	const noSuchObject = 2
	result, err := c.call(ctx, "get_partition", table.fields().WithTexts(3, values...))
	if threw(err, noSuchObject) {
		err = ErrNotFound
	}
	return readStorage(result.Child(0).Child(6)), err
}

// AddPartition makes a partition and its folder, unless someone else just has.
func (c *Client) AddPartition(ctx context.Context, table Name, values []string) (Storage, error) {
	_, addErr := c.call(ctx, "append_partition", table.fields().WithTexts(3, values...))
	// The loser of a race gets any of several exceptions, so only looking tells.
	storage, err := c.Partition(ctx, table, values)
	if err != nil && addErr != nil {
		err = addErr
	}
	return storage, err
}

// DefaultPartition is the value that stands for none.
const DefaultPartition = "__HIVE_DEFAULT_PARTITION__"

// AppendEscaped appends a partition's key or value as it appears in the partition's name.
func AppendEscaped[T string | []byte](name []byte, value T) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(value) {
		if c := value[i]; c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			name = append(name, '%', hex[c>>4], hex[c&15])
		} else {
			name = append(name, c)
		}
	}
	return name
}
