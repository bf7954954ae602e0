//go:build interop

package sql

import (
	"net/url"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

func (s server) testSinkTypes(t *testing.T) {
	s.run(t, `CREATE TABLE typed (id bigint PRIMARY KEY, "order" varchar(12), price decimal(6,2) CHECK (price >= 0), paid boolean,
		wall timestamp(3) NULL, instant timestamptz(3) NULL, extra jsonb, raw bytea, host text, note varchar(9) DEFAULT 'default')`)
	home := harness.NewHome(t)
	lines := []string{
		`{"id":9007199254740993,"order":"订单😀","price":1.5,"paid":true,"at":1700000000123,"extra":[1],"raw":"a\\b"}`,
		`{"id":2,"order":"');--\t\\N\\","price":"","paid":false,"at":"2023-11-14T22:13:20Z","extra":["x"],"raw":""}`,
		`{"id":3,"order":"","at":"2023-11-15 06:13:20"}`,
		`{"id":3,"order":"duplicate"}`,
		`{"id":"private"}`,
		`{"id":5,"order":"much too long to fit"}`,
		`{"id":6,"price":-1}`,
		`{"id":7,"at":"never"}`,
		`{"order":"no id"}`,
		"{\"id\":8,\"order\":\"\xff\xfe\"}",
		`no JSON`,
	}
	home.Write("in/log", harness.Text(numbered(`{"id":%d}`, 100, 3000))+harness.Text(lines)+harness.Text(numbered(`{"id":%d}`, 3001, 6000)))
	source := append(tail(home), "interceptors = i", "interceptors.i.type = static", "interceptors.i.key = h", "interceptors.i.value = 主机")
	conf := flow(home, source, s.keys("table = typed", "columns = ID order price paid wall instant extra raw host",
		"from.ID = json:id", "from.wall = json:at", "from.instant = json:at", "from.host = header:h"))
	harness.WantIn(t, home.Once("-f", conf), "8 sent to dead letters")

	query := `SELECT id, "order", price, paid::int, to_char(wall, 'DD HH24:MI:SS.MS'), extract(epoch FROM instant)::numeric(13,3), extra, upper(encode(raw, 'hex')), host, note`
	if !s.isPostgreSQL {
		query = `SELECT id, "order", price, paid, substr(wall, 9), UNIX_TIMESTAMP(instant), extra, hex(raw), host, note`
	}
	got := strings.ReplaceAll(harness.Text(s.run(t, query+" FROM typed WHERE id NOT BETWEEN 100 AND 6000 ORDER BY id")), "NULL", "")
	want := "2\t');--\t\\N\\\t\t0\t15 06:13:20.000\t1700000000.000\t[\"x\"]\t\t主机\tdefault\n" +
		"3\t\t\t\t15 06:13:20.000\t1700000000.000\t\t\t主机\tdefault\n" +
		"9007199254740993\t订单😀\t1.50\t1\t15 06:13:20.123\t1700000000.123\t[1]\t615C62\t主机\tdefault\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if rows, empty := s.count(t, "typed"), s.count(t, `typed WHERE "order" = ''`); rows != 5904 || empty != 1 {
		t.Errorf("%d rows, %d with an empty order", rows, empty)
	}
	letters, _ := home.Run("deadletter", "list", "-f", conf, "--state-dir", home.Path("state"))
	if harness.WantIn(t, letters, "the database refuses the row"); strings.Count(letters, "private") != 1 { // the body is listed too
		t.Errorf("a reason quotes an event:\n%s", letters)
	}
}

func (s server) testHardValues(t *testing.T) {
	lines, refused := []string{`{"at":"15/Nov/2023:06:13:20 +0800"}`, `{"at":"2023/11/15 06:13:20"}`, `{"narrow":"😀"}`}, "1 sent"
	columns := "at timestamptz(3) NULL, narrow varchar(9)"
	if !s.isPostgreSQL {
		lines[0], refused, columns = `{"at":"2023-11-15T06:13:20+08:00"}`, "2 sent", columns+" CHARACTER SET utf8mb3"
	}
	s.run(t, "CREATE TABLE hard ("+columns+")")
	home := harness.NewHome(t)
	home.Write("in/log", harness.Text(lines))
	harness.WantIn(t, home.Once("-f", flow(home, tail(home), s.keys("table = hard", "columns = at narrow"))), refused+" to dead letters")

	s.run(t, "CREATE TABLE deep (body jsonb)")
	home = harness.NewHome(t)
	home.Write("in/log", harness.Text([]string{strings.Repeat("[", 100_000), "[]"}))
	harness.WantIn(t, home.Once("-f", flow(home, tail(home), s.keys("table = deep", "columns = body"))), "1 delivered", "1 sent to dead letters")
}

func (s server) testSinkKilled(t *testing.T) {
	s.run(t, "CREATE TABLE killed (body varchar(20))")
	home := harness.NewHome(t)
	conf := flow(home, tail(home), s.keys("table = killed", "columns = body", "progressTable = progress"))
	const rounds, each = 4, 30_000
	for round := range rounds {
		before := s.count(t, "killed")
		home.Append("in/log", harness.Text(numbered("第%d行", round*each+1, (round+1)*each))+"this line is too long for the column\n")
		agent := home.Start("-f", conf)
		harness.Eventually(t, "a commit", func() bool { return s.count(t, "killed") > before })
		agent.Kill()
	}
	home.Once("-f", conf)
	harness.SameLines(t, s.run(t, "SELECT body FROM killed"), numbered("第%d行", 1, rounds*each))
}

func (s server) testMyISAM(t *testing.T) {
	s.run(t, "CREATE TABLE old (body varchar(3)) ENGINE=MyISAM; SET GLOBAL sql_mode = ''")
	home := harness.NewHome(t)
	home.Write("in/log", "a\nb\ntoo long\nc\n")
	harness.WantIn(t, home.Once("-f", flow(home, tail(home), s.keys("table = old", "columns = body"))), "1 sent to dead letters")
	harness.SameLines(t, s.run(t, "SELECT body FROM old"), []string{"a", "b", "c"})
	output, _ := home.Run("check", "--connect", "-f", flow(home, tail(home), s.keys("table = old", "columns = body", "progressTable = progress")))
	harness.WantIn(t, output, "ENGINE=InnoDB")
}

func (s server) testMistakes(t *testing.T) {
	s.run(t, "CREATE TABLE plain (body text, needed int NOT NULL)")
	home := harness.NewHome(t)
	stranger, _ := selfSigned(t)
	trusted, other := home.Write("ca.pem", string(s.certificate)), home.Write("other.pem", string(stranger))
	login := s.URL + "?user=flume&password=" + url.QueryEscape(rig.SQLPassword)
	for _, c := range []struct{ url, table, columns, failure string }{
		{login + "&sslmode=verify-full&sslrootcert=" + trusted, "plain", "body", ""},
		{login + "&sslmode=disable", "plain", "body", ""},
		{strings.Replace(s.URL, "//", "//flume:"+rig.SQLPassword+"@", 1), "plain", "body", ""},
		{login + "&sslmode=verify-ca&sslrootcert=" + other, "plain", "body", "is not trusted"},
		{login + "&ssl=true&verifyServerCertificate=true", "plain", "body", "is not trusted"},
		{login + "x", "plain", "body", "check the user"},
		{login, "absent", "body", "create it"},
		{login, "plain", "bdy", "use one of body, needed"},
	} {
		output, status := home.Run("check", "--connect", "-f", flow(home, tail(home), []string{"type = sql", "url = " + c.url, "table = " + c.table, "columns = " + c.columns}))
		if harness.WantIn(t, output, c.failure); (status == 0) != (c.failure == "") {
			t.Errorf("status %d for %v:\n%s", status, c, output)
		}
	}

	// A mistake that spoils every row is no event's fault.
	home.Write("in/log", "kept\n")
	agent := home.Start("-f", flow(home, tail(home), s.keys("table = plain", "columns = body")))
	agent.WaitFor("give it a default")
	s.run(t, "ALTER TABLE plain ALTER needed SET DEFAULT 1")
	harness.Eventually(t, "the row", func() bool { return s.count(t, "plain") == 1 })
	agent.Stop()
}
