package sqldb

import (
	"errors"
	"strconv"
	"strings"
)

// Dialect is a make of database.
type Dialect string

// The dialects. MySQL includes MariaDB.
const (
	PostgreSQL Dialect = "postgresql"
	MySQL      Dialect = "mysql"
	SQLite     Dialect = "sqlite"
)

// Quote returns an identifier that means exactly name.
func (d Dialect) Quote(name string) string {
	quote := "`" // SQLite takes a name in double quotes for a string, if no column has it
	if d == PostgreSQL {
		quote = `"`
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// Param returns the placeholder of a statement's nth argument, counted from 1.
func (d Dialect) Param(n int) string {
	if d == PostgreSQL {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// Name is a table's name, after those of its schema and database if they are given.
type Name []string

var errName = errors.New("is not a table's name; write `table` or `schema.table`, with double quotes around a part that holds a space or a dot")

// ParseName reads a name as SQL does: PostgreSQL takes what is not in quotes for lower case.
func (d Dialect) ParseName(text string) (name Name, err error) {
	for {
		var part string
		if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "`") {
			part, text = cutQuoted(text)
		} else {
			end := strings.IndexAny(text+".", ". \t\"`")
			if part, text = text[:end], text[end:]; d == PostgreSQL {
				part = strings.Map(lowerASCII, part)
			}
		}
		if part == "" || strings.ContainsRune(part, 0) || text != "" && text[0] != '.' {
			return nil, errName
		}
		if name = append(name, part); text == "" {
			return name, nil
		}
		text = text[1:]
	}
}

// cutQuoted returns no content if the quote that text starts with is not closed.
func cutQuoted(text string) (content, rest string) {
	quote := text[:1]
	for strings.HasPrefix(text, quote) {
		piece, after, closed := strings.Cut(text[1:], quote)
		if !closed {
			return "", ""
		}
		content, text = content+quote+piece, after
	}
	return content[1:], text
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// String returns the name for a message.
func (n Name) String() string { return strings.Join(n, ".") }

// Split returns the schema, which may be empty, and the table.
func (n Name) Split() (schema, table string) {
	if len(n) > 1 {
		schema = n[len(n)-2]
	}
	return schema, n[len(n)-1]
}

// Table returns the name for a statement.
func (d Dialect) Table(name Name) string {
	parts := make([]string, len(name))
	for i, part := range name {
		parts[i] = d.Quote(part)
	}
	return strings.Join(parts, ".")
}

func (d Dialect) tableWithColumns(table Name, columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = d.Quote(c.Name)
	}
	return d.Table(table) + " (" + strings.Join(names, ", ") + ")"
}
