package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/component"
	ct "github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/sqldb"
	"github.com/millrace-dev/millrace/internal/sqldb/sqltest"
)

// poller runs a source again and again in one agent.
type poller struct {
	*ct.StreamAgent
	t    *testing.T
	spec component.Spec[component.Source]
	keys []string
	seen int
}

func newPoller(t *testing.T, spec component.Spec[component.Source], keys ...string) *poller {
	return &poller{StreamAgent: ct.NewStreamAgent(t), t: t, spec: spec, keys: append(keys, "commitLag = 0")}
}

func (p *poller) poll() []string {
	p.t.Helper()
	if err := p.RunOnce(ct.New(p.t, p.spec, p.keys...)); err != nil {
		p.t.Fatal(err)
	}
	fresh := ct.Bodies(p.Events()[p.seen:])
	p.seen += len(fresh)
	return fresh
}

func (p *poller) want(bodies ...string) {
	p.t.Helper()
	if got := p.poll(); !slices.Equal(got, bodies) {
		p.t.Error(cmp.Diff(bodies, got))
	}
}

func fill(rows int, values string) string {
	return fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO t SELECT %s FROM n;", rows, values)
}

func TestRowsBecomeEventsAndARestartGoesOn(t *testing.T) {
	db := sqltest.New(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, "名" TEXT, x REAL, day DATE, raw BLOB);
		INSERT INTO t VALUES (-1, 'a,"b"', 0.5, '2020-01-02', x'ff'), (2, NULL, 9e999, NULL, NULL)`)
	json, csv := newPoller(t, Spec(), db.Key(), "table = t"), newPoller(t, Spec(), db.Key(), "table = t", "format = csv", "columns = 名, id")
	json.want(`{"id":-1,"名":"a,\"b\"","x":0.5,"day":"2020-01-02","raw":"/w=="}`, `{"id":2,"名":null,"x":"+Inf","day":null,"raw":null}`)
	csv.want(`"a,""b""",-1`, ",2")
	db.Exec(t, "INSERT INTO t (id) VALUES (10)")
	csv.want(",10")
	csv.want()
	if csv.StreamCount() != 1 {
		t.Errorf("%d streams are kept", csv.StreamCount())
	}
}

func TestTiesLoseNothingWhereverAPageEnds(t *testing.T) {
	db := sqltest.New(t, "CREATE TABLE t (at DATETIME, n INT);"+fill(60, "datetime(1700000000 + i * i / 200, 'unixepoch'), i + 100"))
	for _, maxRows := range []int{1, 2, 3, 7, 60} {
		newPoller(t, Spec(), db.Key(), "table = t", "columns = n", "format = csv", "increasingColumn = at", fmt.Sprint("maxRows = ", maxRows)).
			want(db.Rows(t, "SELECT n FROM t")...)
	}
}

func TestPagesThatAreNotSafeAreRecognised(t *testing.T) {
	// The rows that tie fill more than a page.
	db := sqltest.New(t, "CREATE TABLE t (k INT, body TEXT);"+fill(90, "min(i, 20) + max(i - 85, 0), printf('%03d%.*c', i, 80000, 'x')"))
	p := newPoller(t, Spec(), db.Key(), "table = t", "columns = body", "format = csv", "increasingColumn = k", "maxRows = 8")
	p.Hold(true)
	if got := p.poll(); !slices.Equal(got, db.Rows(t, "SELECT body FROM t")) {
		t.Errorf("got %d rows", len(got))
	}
	db.Exec(t, "UPDATE t SET body = 'updated' WHERE k = 2")
	p.want()
	// With a row gone, those after it would take the places of rows that a channel has.
	db.Exec(t, "DELETE FROM t WHERE k BETWEEN 1 AND 5")
	p.want(db.Rows(t, "SELECT body FROM t WHERE k <= 7")...)
	p.Hold(false)
	if p.want(); p.StreamCount() != 1 {
		t.Errorf("%d streams are kept", p.StreamCount())
	}
}

func TestAPositionBelongsToItsTable(t *testing.T) {
	db := sqltest.New(t, "CREATE TABLE t (id INTEGER PRIMARY KEY); CREATE TABLE u (id INTEGER PRIMARY KEY); INSERT INTO u VALUES (1);"+fill(3, "i"))
	p := newPoller(t, Spec(), "table = t", "startAfter = 1", "format = csv", db.Key())
	p.want("2", "3")
	p.keys[1] = "startAfter = 0"
	p.want()
	p.keys[0] = "table = u"
	p.want("1")
}

func TestARowBehindThePositionIsCountedOnce(t *testing.T) {
	db := sqltest.New(t, "CREATE TABLE t (id INTEGER PRIMARY KEY);"+fill(3, "10 * i"))
	p := newPoller(t, Spec(), db.Key(), "table = t")
	r := ct.New(t, p.spec, p.keys...).(*source)
	err := p.RunOnce(r)
	if err == nil {
		r.selection, err = openSelection(t.Context(), &r.config, r.book.cursor)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer r.selection.conn.Close()
	db.Exec(t, "INSERT INTO t VALUES (15), (40)")
	for range 2 {
		if err := r.checkBehind(t.Context()); err != nil || p.Env.Counters.Dropped.Load() != 1 {
			t.Errorf("%d dropped, %v", p.Env.Counters.Dropped.Load(), err)
		}
	}
}

func TestStatusFileMovesThePosition(t *testing.T) {
	db, dir := sqltest.New(t, "CREATE TABLE t (id INTEGER PRIMARY KEY);"+fill(3, "10 * i")), filepath.Join(t.TempDir(), "new")
	keys := []string{"hibernate.connection." + db.Key(), "table = t", "start.from = 1", "status.file.path = " + dir, "status.file.name = s"}
	p, path := newPoller(t, KeedioSpec(), keys...), filepath.Join(dir, "s")
	edit := func(from, to string) {
		text, err := os.ReadFile(path)
		if err != nil || !strings.Contains(string(text), from) || os.WriteFile(path, []byte(strings.Replace(string(text), from, to, 1)), 0o600) != nil {
			t.Fatal(string(text), err)
		}
	}
	p.want(`"20"`, `"30"`)
	p.want()
	newPoller(t, KeedioSpec(), keys...).want() // the file is enough, if the state folder is lost
	edit(`"LastIndex":"3"`, `"LastIndex":"2"`)
	p.want(`"30"`)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	p.want(`"20"`, `"30"`)
	for _, step := range [][3]string{{`"LastIndex":"3"`, `"LastIndex":"9"`, "the table has fewer"}, {`"LastIndex":"9"`, `"LastIndex":`, "correct it"}} {
		edit(step[0], step[1])
		if err := p.RunOnce(ct.New(t, p.spec, p.keys...)); err == nil || !strings.Contains(err.Error(), step[2]) {
			t.Errorf("got %v, want %s", err, step[2])
		}
	}
}

func TestKeedioQueryInGBK(t *testing.T) {
	db := sqltest.New(t, "CREATE TABLE t (name TEXT, id INT);"+fill(3, "'中', 10 * i"))
	p := newPoller(t, KeedioSpec(), "hibernate.connection."+db.Key(), "custom.query = SELECT * FROM t WHERE id > $@$", "start.from = 20",
		"status.file.path = "+t.TempDir(), "status.file.name = s", "enclose.by.quotes = false", "default.charset.resultset = GBK")
	p.want("\xd6\xd0,30")
	db.Exec(t, "INSERT INTO t VALUES ('a', 31)")
	p.want("a,31")
}

func TestQueriesThatWouldLoseOrRepeatAreRefused(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT * FROM t": "set increasingColumn", "SELECT * FROM t WHERE id > $@$ LIMIT 10;": "set max.rows",
	} {
		if got := ct.Problems(KeedioSpec(), "hibernate.connection.url = jdbc:mysql://localhost/d", "status.file.name = s", "custom.query = "+query); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", query, got)
		}
	}
	for query, want := range map[string]string{
		"where a.`编号`>$@$": "编号", "WHERE x = 1 AND t >= from_unixtime('$@$')": "t", "WHERE unix_timestamp(t) > $@$": "", "WHERE a + b > $@$": "",
	} {
		if got := comparedColumn(query); got != want {
			t.Errorf("%s: got %q", query, got)
		}
	}
}

func TestEncodingAllocatesNothing(t *testing.T) {
	var e encoder
	e.setColumns([]sqldb.Column{{Name: "a"}, {Name: "b"}}, true)
	row, dst := []sqldb.Value{sqldb.TextValue("中文"), {Kind: sqldb.Integer, Data: []byte("12")}}, make([]byte, 0, 64)
	if allocations := testing.AllocsPerRun(10, func() { e.append(dst, row) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
