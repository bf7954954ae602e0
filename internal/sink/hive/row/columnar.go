package row

import (
	"fmt"

	"github.com/millrace-dev/millrace/internal/orc"
	"github.com/millrace-dev/millrace/internal/parquet"
)

// ToORC gives a row to a column of its schema's type.
func ToORC(c *orc.Column, row []byte) error {
	var r reader
	r.Rest = row
	c.Struct()
	r.eachToORC(c.Columns)
	return r.Err
}

func (r *reader) eachToORC(columns []*orc.Column) {
	for _, c := range columns {
		if r.tag() == null {
			c.Null()
			continue
		}
		switch c.Kind {
		case orc.String, orc.Varchar, orc.Char, orc.Binary:
			c.Bytes(r.Bytes())
		case orc.Float, orc.Double:
			c.Double(r.double())
		case orc.Decimal:
			c.Decimal(r.Long(), uint64(r.Long()))
		case orc.Timestamp:
			c.Timestamp(r.Long(), r.Long())
		case orc.Struct:
			c.Struct()
			r.eachToORC(c.Columns)
		case orc.List, orc.Map:
			count := 0
			for ; r.more(); count++ {
				r.eachToORC(c.Columns)
			}
			c.Items(count)
		default:
			c.Long(r.Long())
		}
	}
}

// ParquetFields returns the columns of a Parquet file as Hive would write them.
func ParquetFields(schema *Type) ([]parquet.Field, error) {
	types := map[orc.Kind]parquet.Type{
		orc.Boolean: parquet.Boolean, orc.Byte: parquet.Int, orc.Short: parquet.Int, orc.Int: parquet.Int, orc.Long: parquet.Long,
		orc.Float: parquet.Float, orc.Double: parquet.Double, orc.Decimal: parquet.Decimal,
		orc.String: parquet.String, orc.Varchar: parquet.String, orc.Char: parquet.String, orc.Binary: parquet.Binary,
		orc.Date: parquet.Date, orc.Timestamp: parquet.WallClock,
	}
	fields := make([]parquet.Field, len(schema.Children))
	for i, t := range schema.Children {
		if t.Children != nil {
			return nil, fmt.Errorf("its column %s is of type %s, which is not written to Parquet; use ORC or text", schema.Names[i], kindNames[t.Kind])
		}
		fields[i] = parquet.Field{Name: schema.Names[i], Type: types[t.Kind], Precision: t.Precision, Scale: t.Scale}
	}
	return fields, nil
}

// ToParquet adds a row to a file that has its schema's ParquetFields.
func ToParquet(w *parquet.Writer, row []byte) error {
	var r reader
	r.Rest = row
	for _, c := range w.Columns {
		if r.tag() == null {
			c.Null()
			continue
		}
		switch c.Type {
		case parquet.Boolean:
			c.Boolean(r.Long() != 0)
		case parquet.Int, parquet.Date:
			c.Int(int32(r.Long()))
		case parquet.Long:
			c.Long(r.Long())
		case parquet.Float:
			c.Float(float32(r.double()))
		case parquet.Double:
			c.Double(r.double())
		case parquet.Decimal:
			c.Decimal(r.Long(), uint64(r.Long()))
		case parquet.WallClock:
			c.WallClock(r.Long(), r.Long())
		default:
			c.Bytes(r.Bytes())
		}
	}
	if r.Err != nil {
		return r.Err
	}
	return w.EndRow()
}
