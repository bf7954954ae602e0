// Package sql is the source that polls a table or a query for rows whose increasing
// column has passed the last one read.
package sql

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/sqldb"
)

// Spec describes the source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type: "sql",
		Doc: "Polls a table or a query of PostgreSQL, MySQL, MariaDB or SQLite by a column that increases, and makes an event of each new row. " +
			"It waits for transactions that commit late, and resumes where it was. See [SQL databases](../sql.md).",
		New: func(s *component.Settings) component.Source {
			c := readConfig(s, sqldb.Read(s, ""), keyNames{query: "query", columns: "columns", maxRows: "maxRows"})
			c.start = s.Key("startAfter", "With no saved position, the value of the increasing column after which to start. By default all rows are read.").Path()
			c.interval = readInterval(s.Key("pollInterval", "The time from one look for new rows to the next.").Default("5000"))
			c.encoder.csv = s.Key("format", "What a row becomes: a JSON object, or a line of CSV.").Default("json").Choice("json", "csv") == "csv"
			c.encoder.delimiter = readDelimiter(s.Key("delimiter", "The character between the fields of CSV."))
			if strings.Contains(c.query, placeholder) {
				s.Errorf("the query has %s; leave that condition out, since the source adds its own on increasingColumn", placeholder)
			}
			return &source{config: c}
		},
	}
}

type config struct {
	db *sqldb.Database
	// Rows come from query if it is set, and otherwise from columns of table.
	table          sqldb.Name
	columns, query string
	// column is the increasing column, if the user names it.
	column              string
	start               string
	maxRows             int
	interval, lag       time.Duration
	waitForTransactions bool
	encoder             encoder
	// status is nil except for Keedio's source.
	status *statusFile
}

// keyNames are the keys that Keedio's source spells otherwise.
type keyNames struct{ query, columns, maxRows string }

func readConfig(s *component.Settings, db *sqldb.Database, names keyNames) config {
	table := s.Key("table", "The table or view: `name` or `schema.name`.")
	query := s.Key(names.query, "A SELECT to read in place of a table. Its result must have the increasing column.")
	c := config{
		db: db, query: trimQuery(query.Command()), encoder: encoder{zone: db.Zone},
		columns: s.Key(names.columns, "What to select from the table, as SQL.").Default("*").Command(),
		column: s.Key("increasingColumn", "The column, a number or a time, in which new rows have higher values. It should have an index. "+
			"By default the table's primary key, if that is one integer.").Word(),
		maxRows: s.Key(names.maxRows, "The most rows that a query asks for; 0 is the default. Rows that tie are read together, however many.").
			Default("50000").IntBetween(0, 1<<30),
		lag: max(0, s.Key("commitLag", "How long a value must have been visible before the rows up to it are read. Raise it if "+
			"applications set the increasing column well before they write the row, or if the database is a replica.").Default("2000").Millis()),
		waitForTransactions: s.Key("waitForTransactions", "Whether to wait also for open transactions, which may yet commit rows with lower values.").
			Default("true").Bool(),
	}
	if c.maxRows == 0 {
		c.maxRows = 50_000
	}
	switch name := table.Path(); {
	case c.query == "" && name == "":
		s.Errorf("has nothing to read; add table or %s", names.query)
	case c.query == "":
		var err error
		if c.table, err = db.Dialect.ParseName(name); err != nil {
			table.Errorf("%v", err)
		}
	case name != "":
		table.Remarkf("has no effect, since %s is set", names.query)
	}
	switch {
	case c.query == "":
	case regexp.MustCompile(`(?i)\b(limit\s+\d+(\s*(,|offset)\s*\d+)?|rows?\s+only)$`).MatchString(c.query):
		query.Errorf("ends with a limit, so rows beyond it would never be read; remove it, and set %s", names.maxRows)
	case c.column == "" && !strings.Contains(c.query, placeholder):
		query.Errorf("does not say which rows are new; set increasingColumn to a column of its result that increases, such as an id")
	}
	return c
}

func trimQuery(query string) string { return strings.TrimRight(query, "; \t") }

func readInterval(key *component.Key) time.Duration { return max(key.Millis(), 10*time.Millisecond) }

func readDelimiter(key *component.Key) []byte {
	text := key.Default(",").Text()
	_, size := utf8.DecodeRuneInString(text)
	if size < len(text) {
		key.Warnf("has several characters, and only the first is used")
	}
	return []byte(text[:size])
}

// subject says what is read. A position is good for one subject only, on whichever host.
func (c *config) subject() string {
	if c.query != "" {
		return fmt.Sprintf("%s %s: %s", c.db.Dialect, c.db.Name, strings.Join(strings.Fields(c.query), " "))
	}
	return fmt.Sprintf("%s %s: %s", c.db.Dialect, c.db.Name, c.table)
}
