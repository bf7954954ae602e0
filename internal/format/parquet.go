package format

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/avrofile"
	"github.com/millrace-dev/millrace/internal/columnmap"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/parquet"
)

// A Parquet file is useless without its footer, so its rows are first logged in an Avro
// file. Each field there is a union of null and the column's type.
const (
	parquetPlanKey      = "millrace.parquet.v1"
	parquetLogBlockSize = 256 << 10

	branchNull, branchValue = 0, 2 // as Avro encodes 0 and 1
)

// parquetPlan is stored in the log, and is all that its conversion needs.
type parquetPlan struct {
	Codec  parquet.Codec   `json:"codec"`
	Fields []parquet.Field `json:"fields"`
}

var parquetSpec = component.Spec[*Format]{
	Type: "parquet",
	Doc: "Writes a Parquet file whose columns come from the body, the headers or the fields of a JSON body. " +
		"A missing value is null, and an event with a value that its column cannot hold becomes a dead letter.",
	New: func(s *component.Settings) *Format {
		rows := readColumns(s)
		plan := parquetPlan{Codec: parquet.Codec(s.Key("compressionCodec", "The compression of the file's pages.").Default("snappy").
			Choice(string(parquet.Snappy), string(parquet.Zstd), string(parquet.Gzip), string(parquet.None)))}
		for _, c := range rows.columns {
			plan.Fields = append(plan.Fields, c.Field)
		}
		planText, _ := json.Marshal(plan)
		schema, metadata := plan.logSchema(), map[string]string{parquetPlanKey: string(planText)}
		return &Format{name: nameParquet, extension: ".parquet", setUp: func(e *Encoder) {
			header := avrofile.NewHeader(schema, avrofile.Snappy)
			e.layout, header.Metadata = rows, metadata
			e.startAvro(header, parquetLogBlockSize)
		}}
	},
}

func (p parquetPlan) logSchema() string {
	fields := make([]string, len(p.Fields))
	for i, field := range p.Fields {
		avroType := string(field.Type)
		switch field.Type {
		case parquet.Binary:
			avroType = "bytes"
		case parquet.Timestamp:
			avroType = "long"
		}
		fields[i] = fmt.Sprintf(`{"name":%s,"type":["null","%s"]}`, jsontext.AppendString(nil, []byte(field.Name)), avroType)
	}
	return `{"type":"record","name":"Row","fields":[` + strings.Join(fields, ",") + `]}`
}

type parquetRows struct {
	columns []column
	mapping *columnmap.Map
}

func (p *parquetRows) encode(_ context.Context, e *Encoder, b *event.Batch, from, to int) (int, error) {
	row, headers := newBuffer(0), newBuffer(0)
	scratch := &rowScratch{row, headers, newBuffer(0), p.mapping.NewFields()}
	defer row.release()
	defer headers.release()
	defer scratch.text.release()
	for i := from; i < to; i++ {
		if !b.Uniform() {
			headers.data = headers.data[:0]
		}
		if err := p.fill(scratch, b, i); err != nil {
			e.dead.Add(b, i, err)
			continue
		}
		k := e.room(len(row.data))
		k.records.data = append(k.records.data, row.data...)
		k.count++
	}
	return to, nil
}

// fill makes the row of event i.
func (p *parquetRows) fill(s *rowScratch, b *event.Batch, i int) error {
	if p.mapping.Scan(b.Body(i), s.fields) != nil {
		return errors.New("the body is not JSON (an object or an array), but Parquet columns are taken from its fields")
	}
	row := s.row
	row.data = row.data[:0]
	for n := range p.columns {
		c := &p.columns[n]
		text, found := c.find(b, i, s)
		var fits bool
		if row.data, fits = c.appendValue(row.data, jsontext.View(text), found); !fits {
			return c.misfit()
		}
	}
	// Its conversion could never read it back.
	if len(row.data) > avrofile.MaxBlockSize/2 {
		return fmt.Errorf("the row for Parquet has more than %d MiB", avrofile.MaxBlockSize/2>>20)
	}
	return nil
}

func convertToParquet(dst io.Writer, log io.Reader) error {
	r, err := avrofile.NewReader(bufio.NewReaderSize(log, parquetLogBlockSize))
	var plan parquetPlan
	if err == nil {
		err = json.Unmarshal([]byte(r.Metadata[parquetPlanKey]), &plan)
	}
	if err != nil {
		return fmt.Errorf("cannot read the rows for a Parquet file: %w", err)
	}
	w := parquet.NewWriter(dst, plan.Fields, plan.Codec)
	for {
		count, err := r.Next()
		if errors.Is(err, io.EOF) {
			return w.Close()
		}
		var rows avrobin.Reader
		if err == nil {
			rows.Rest, err = r.Block()
		}
		for ; count > 0 && err == nil; count-- {
			err = copyRow(w, &rows)
		}
		if err != nil {
			return fmt.Errorf("cannot make a Parquet file of its rows: %w", err)
		}
	}
}

func copyRow(w *parquet.Writer, rows *avrobin.Reader) error {
	for _, c := range w.Columns {
		if rows.Long() == 0 {
			c.Null()
			continue
		}
		switch c.Type {
		case parquet.Long, parquet.Timestamp:
			c.Long(rows.Long())
		case parquet.Boolean:
			if value := rows.Fixed(1); rows.Err == nil {
				c.Boolean(value[0] == 1)
			}
		case parquet.Double:
			if value := rows.Fixed(8); rows.Err == nil {
				c.Double(math.Float64frombits(binary.LittleEndian.Uint64(value)))
			}
		default:
			c.Bytes(rows.Bytes())
		}
	}
	if rows.Err != nil {
		return rows.Err
	}
	return w.EndRow()
}
