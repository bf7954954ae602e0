package sqlitechannel_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/agent"
	"github.com/millrace-dev/millrace/internal/sqldb/sqltest"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestRowsPassASmallChannelIntoAnotherTable(t *testing.T) {
	const rows = 3000
	from := sqltest.New(t, fmt.Sprintf(`CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO t SELECT i, '第' || i FROM n`, rows))
	to, channel := sqltest.New(t, "CREATE TABLE t (id INT, name TEXT, headers TEXT)"), sqltest.New(t, "VACUUM")
	text := strings.ReplaceAll(strings.Join([]string{
		"a.sources = r", "channels = c", "sinks = k", "sources.r.channels = c", "sinks.k.channel = c",
		"sources.r.type = sql", "sources.r." + from.Key(), "sources.r.table = t", "sources.r.commitLag = 0", "sources.r.maxRows = 200",
		"channels.c.type = jdbc", "channels.c.driver." + channel.Key(), "channels.c.maximum.capacity = 500",
		"sinks.k.type = sql", "sinks.k." + to.Key(), "sinks.k.table = t", "sinks.k.columns = id name headers", "sinks.k.progressTable = progress",
	}, "\na."), `\`, "/")
	running, err := agent.Start(t.Context(), agent.Options{
		Config: []agent.Origin{agent.Text("test", text)}, StateDir: t.TempDir(), Once: true, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	<-running.Done()
	if err := running.Stop(); err != nil {
		t.Fatal(err)
	}
	harness.SameLines(t, to.Rows(t, "SELECT id, name FROM t WHERE headers LIKE '%timestamp%'"), from.Rows(t, "SELECT * FROM t"))
	harness.SameLines(t, channel.Rows(t, "SELECT next, (SELECT count(*) FROM batches) FROM channel"), []string{fmt.Sprint(rows, "|0")})
}
