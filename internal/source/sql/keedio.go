package sql

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/sqldb"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// placeholder stands for the position in a query of Keedio's. Here it keeps the value that
// it starts with, and the source's own condition moves on.
const placeholder = "$@$"

// KeedioSpec describes the source with the keys of Keedio's flume-ng-sql-source.
func KeedioSpec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type:    "keedio_sql",
		Aliases: []string{"org.keedio.flume.source.SQLSource"},
		Doc: "The `sql` source with the keys, the CSV and the status file of Keedio's plugin. It follows a column rather than " +
			"counting rows. See [SQL databases](../sql.md#keedios-source).",
		New: newKeedio,
	}
}

func newKeedio(s *component.Settings) component.Source {
	c := readConfig(s, sqldb.Read(s, "hibernate.connection."), keyNames{query: "custom.query", columns: "columns.to.select", maxRows: "max.rows"})
	start := s.Key("start.from", "With no status file: the first value of `$@$` in the query, or how many rows of the table to leave out.").Default("0")
	c.start = start.Path()
	if err := c.checkIndex(c.start); err != nil {
		start.Errorf("%v", err)
	}
	c.interval = readInterval(s.Key("run.query.delay", "The time from one look for new rows to the next.").Default("10000"))
	c.encoder.csv, c.encoder.javaTimes = true, true
	c.encoder.delimiter = readDelimiter(s.Key("delimiter.entry", "The character between fields."))
	c.encoder.quoteAll = s.Key("enclose.by.quotes", "Whether every field is in quotes, or only those that need them.").Default("true").Bool()
	if output := charset.Read(s.Key("default.charset.resultset", "The charset of the events.").Default("UTF-8")); !output.IsUTF8() {
		c.encoder.charset = output.NewEncoder()
	}
	c.status = &statusFile{path: filepath.Join(
		s.Key("status.file.path", "The folder of the status file.").Default("/var/lib/flume").Path(),
		s.Key("status.file.name", "The status file. One left by the plugin is taken over. While the agent is stopped, edit its "+
			"`LastIndex` to move the position, or delete it to start again.").Required().Path())}
	s.NoEffect("Batches grow under load.", "batch.size")
	s.NoEffect("The source only ever reads.", "read.only")
	s.NoEffect("The URL chooses a built-in driver, which keeps one connection.", "hibernate.<key>")
	return &source{config: c}
}

// checkIndex vets a LastIndex, which for a query becomes part of its text.
func (c *config) checkIndex(index string) error {
	if c.query == "" {
		if rows, err := strconv.ParseInt(index, 10, 64); err != nil || rows < 0 {
			return fmt.Errorf("%q is no number of rows; write digits only", index)
		}
	} else if !regexp.MustCompile(`^('?)[-+]?[\w.]+([-+ :/][\w.]+)*('?)$`).MatchString(index) {
		return fmt.Errorf("%q is no number or time; write one", index)
	}
	return nil
}

// comparedColumn returns the name that a query compares with the placeholder, if it is a plain one.
func comparedColumn(query string) string {
	match := regexp.MustCompile("(?i)(?:where|and|on|\\()\\s*(?:[\\pL\\w`\"]+\\.)*[`\"]?([\\pL\\w]+)[`\"]?\\s*>=?\\s*(?:\\w+\\s*\\(\\s*)?['\"]?\\$@\\$").FindStringSubmatch(query)
	if match == nil {
		return ""
	}
	return match[1]
}

// statusFile is the plugin's file, a JSON object of strings. The table of streams has the
// last word, unless someone else has written LastIndex: then it differs from MillraceIndex.
type statusFile struct {
	path string
	// fields is nil if there is no file.
	fields map[string]string
	// foreign means that the file was about another table or query.
	foreign bool
}

const lastIndex, ownIndex, ownCursor = "LastIndex", "MillraceIndex", "MillraceCursor"

func (f *statusFile) read(c *config) error {
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &f.fields)
	}
	if err == nil && f.describes(c) && f.isEdited() {
		err = c.checkIndex(f.fields[lastIndex])
	}
	if err != nil {
		return fmt.Errorf("cannot use the status file %s: %w; correct it, or delete it to start at start.from", f.path, err)
	}
	return nil
}

func (f *statusFile) isEdited() bool {
	own, ours := f.fields[ownIndex]
	return !ours || own != f.fields[lastIndex]
}

// describes reports whether the file is about what c reads.
func (f *statusFile) describes(c *config) bool {
	if c.query != "" {
		return slices.Equal(strings.Fields(trimQuery(f.fields["Query"])), strings.Fields(c.query))
	}
	table, _ := c.db.Dialect.ParseName(f.fields["Table"])
	return table.String() == c.table.String()
}

// choose returns where to start, given the saved cursor, which may be nil. It returns nil for start.from.
func (f *statusFile) choose(c *config, saved *cursor) *cursor {
	switch {
	case f.fields == nil && saved != nil && saved.InStatusFile:
		return nil
	case !f.describes(c):
		f.fields, f.foreign = nil, f.fields != nil
		return saved
	case f.isEdited():
		return c.cursorAt(f.fields[lastIndex])
	case saved != nil:
		return saved
	}
	var copied cursor
	if decodeIdentity(cursorMagic, []byte(f.fields[ownCursor]), &copied) && c.accepts(&copied) {
		return &copied
	}
	return nil
}

func (f *statusFile) write(c *config, name string, at *cursor) error {
	if f.fields == nil {
		f.fields = map[string]string{"SourceName": name}
		if c.query != "" {
			f.fields["Query"] = c.query
		} else {
			f.fields["Table"], f.fields["ColumnsToSelect"] = c.db.Dialect.Table(c.table), c.columns
		}
	}
	index := strconv.FormatInt(at.Rows, 10)
	if c.query != "" {
		index = cmp.Or(at.After.Value, at.Start)
	}
	f.fields[lastIndex], f.fields[ownIndex], f.fields[ownCursor] = index, index, string(encodeIdentity(cursorMagic, at))
	text, _ := json.Marshal(f.fields) // strings cannot fail
	if err := replaceFile(f.path, text); err != nil {
		return fmt.Errorf("cannot write the status file: %w; make its folder writable, or change status.file.path", err)
	}
	return nil
}

func replaceFile(path string, text []byte) error {
	if err := vfs.MkdirAll(vfs.OS, filepath.Dir(path), vfs.Shared); err != nil {
		return err
	}
	file, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, vfs.Private)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return vfs.OS.SyncDir(filepath.Dir(path))
}
