//go:build interop

package sql

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

func (s server) testSourceFormats(t *testing.T) {
	s.run(t, `CREATE TABLE shapes (id bigint PRIMARY KEY, name text, price decimal(6,2), wall timestamp(0) NULL, instant timestamptz(3) NULL, raw bytea);
		INSERT INTO shapes VALUES (9007199254740992, 'old', 0, '2023-11-15 06:13:19', '2023-11-15 06:13:20.1', NULL),
			(9007199254740993, '张三', -0.5, '2023-11-15 06:13:20', '2023-11-15 06:13:20.12', 'ab'), (1, NULL, NULL, '2999-01-01', NULL, NULL)`)
	for _, c := range []struct{ keys, want string }{
		{"startAfter = 9007199254740992|columns = id, name, price, wall, raw, NULL AS nothing",
			`{"id":9007199254740993,"name":"张三","price":-0.50,"wall":"2023-11-15 06:13:20","raw":"YWI=","nothing":null}`},
		{"increasingColumn = instant|startAfter = 2023-11-15 06:13:20.1|columns = instant", `{"instant":"2023-11-15T06:13:20.12+08:00"}`},
		{"query = SELECT name, wall FROM shapes;|increasingColumn = wall|startAfter = 2023-11-15 06:13:19|format = csv", "张三,2023-11-15 06:13:20"},
	} {
		home := harness.NewHome(t)
		conf := flow(home, s.keys(append(strings.Split(c.keys, "|"), "table = shapes", "commitLag = 0")...), toFiles(home))
		home.Once("-f", conf)
		home.Once("-f", conf)
		harness.SameLines(t, harness.Lines(t, home.Path("out")), []string{c.want})
	}
}

// testLateCommits has a row with a lower key commit after one with a higher key. An agent that
// does not wait shows when the poll has come, and that the row is otherwise missed.
func (s server) testLateCommits(t *testing.T) {
	for _, column := range []string{"id", "at"} {
		table := "late_" + column
		s.run(t, "CREATE TABLE "+table+" (id serial PRIMARY KEY, at timestamp(6) DEFAULT CURRENT_TIMESTAMP(6), name text)")
		slow, insert := s.session(t), "INSERT INTO "+table+" (name) VALUES "
		slow("BEGIN")
		// PostgreSQL's time is that of BEGIN, so there the row may even be written late.
		writesLate := s.isPostgreSQL && column == "at"
		if !writesLate {
			slow(insert + "('slow')")
		}
		s.run(t, insert+"('quick')")
		start := func(more ...string) (*harness.Home, *harness.Process) {
			home := harness.NewHome(t)
			keys := s.keys(append(more, "table = "+table, "increasingColumn = "+column, "columns = name", "format = csv", "pollInterval = 20")...)
			agent := home.Start("-f", flow(home, keys, toFiles(home)))
			agent.WaitFor("column=" + column)
			return home, agent
		}
		home, careful := start("commitLag = 0")
		hastyHome, hasty := start("commitLag = 300", "waitForTransactions = false")
		harness.WaitForLines(t, hastyHome.Path("out"), 1)
		if writesLate {
			slow(insert + "('slow')")
		}
		slow("COMMIT")
		hasty.WaitFor("rows have appeared behind the position")
		lines := harness.WaitForLines(t, home.Path("out"), 2)
		s.run(t, "DELETE FROM "+table+" WHERE name = 'quick'")
		hasty.WaitFor("every row is behind the position")
		hasty.Stop()
		if careful.Stop(); !slices.Equal(lines, []string{"slow", "quick"}) {
			t.Errorf("by %s: got %q", column, lines)
		}
	}
}

// testSourceKilled reads rows that tie in sevens, in pages of a size that is no multiple of that.
func (s server) testSourceKilled(t *testing.T) {
	const side, rows = 200, 200 * 200
	s.run(t, fmt.Sprintf(`CREATE TABLE many (n int, name text); CREATE INDEX many_n ON many (n);
		INSERT INTO many WITH RECURSIVE side(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM side WHERE i < %[1]d)
		SELECT floor(i / 7), concat('第', i, '行') FROM (SELECT (a.i - 1) * %[1]d + b.i AS i FROM side a, side b) numbers`, side))
	home := harness.NewHome(t)
	conf := flow(home, s.keys("table = many", "increasingColumn = n", "columns = name", "format = csv", "commitLag = 0", "maxRows = 500"), toFiles(home))
	for round := range 3 {
		agent := home.Start("-f", conf)
		harness.WaitForLines(t, home.Path("out"), (round+1)*rows/5)
		agent.Kill()
	}
	home.Once("-f", conf)
	harness.SameLines(t, harness.Lines(t, home.Path("out")), numbered("第%d行", 1, rows))
}

func (s server) testKeedio(t *testing.T) {
	s.run(t, `CREATE TABLE people (id int PRIMARY KEY, name text, born timestamp(0) NULL);
		INSERT INTO people VALUES (10, 'read', NULL), (20, 'read', NULL), (30, '李四', '2001-02-03 04:05:06'), (40, NULL, NULL)`)
	const query = "SELECT name, p.id FROM people p WHERE p.id > $@$ ORDER BY id"
	for _, c := range []struct {
		key, status, after string
		want               []string
	}{
		{"table = people", `"Table":"people","ColumnsToSelect":"*","LastIndex":"2"`, "4", []string{`"30"|"李四"|"2001-02-03 04:05:06.0"`, `"40"|""|""`}},
		{"custom.query = " + query, `"Query":"` + query + `","LastIndex":"20"`, "40", []string{`"李四"|"30"`, `""|"40"`}},
	} {
		home := harness.NewHome(t)
		status := home.Write("status", fmt.Sprintf(`{"SourceName":"r","URL":%q,%s}`, s.URL, c.status))
		conf := flow(home, []string{
			"type = org.keedio.flume.source.SQLSource", "hibernate.connection.url = " + s.URL, "hibernate.connection.user = flume",
			"hibernate.connection.password = " + rig.SQLPassword, "hibernate.dialect = any", c.key, "delimiter.entry = |",
			"status.file.path = " + home.Path(), "status.file.name = status", "commitLag = 0",
		}, toFiles(home))
		home.Once("-f", conf)
		home.Once("-f", conf)
		harness.SameLines(t, harness.Lines(t, home.Path("out")), c.want)
		harness.WantIn(t, string(rig.Must(os.ReadFile(status))(t)), `"LastIndex":"`+c.after+`"`, s.URL)
	}
}
