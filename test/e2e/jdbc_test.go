package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/sqldb/sqltest"
	"github.com/millrace-dev/millrace/test/harness"
)

const jdbcFile = ".flume/jdbc-channel/db.millrace/c.db"

// jdbcFlow tails in/log into a jdbc channel. It has a sink if withSink is set.
func jdbcFlow(home *harness.Home, withSink bool, keys ...string) string {
	text := fmt.Sprintf("a.sources = r\na.channels = c\na.sources.r.channels = c\na.sources.r.type = TAILDIR\na.sources.r.filegroups = f\n"+
		"a.sources.r.filegroups.f = %s/log\na.sources.r.positionFile = positions.json\na.channels.c.type = jdbc\n", home.Mkdir("in"))
	if withSink {
		text += "a.sinks = k\na.sinks.k.channel = c\na.sinks.k.type = file_roll\na.sinks.k.sink.directory = " + home.Mkdir("out") + "\n"
	}
	for _, key := range keys {
		text += "a.channels.c." + key + "\n"
	}
	return home.Write("agent.conf", text)
}

func jdbcAppend(home *harness.Home, lines []string, count int) []string {
	start := len(lines)
	for i := range count {
		lines = append(lines, fmt.Sprintf("第%d行 %0100d", start+i, 0))
	}
	home.Append("in/log", strings.Join(lines[start:], "\n")+"\n")
	return lines
}

func TestJDBCChannelIsExactlyOnceAfterKills(t *testing.T) {
	t.Parallel()
	for _, capacity := range []string{"0", "5000"} {
		home := harness.NewHome(t)
		conf := jdbcFlow(home, true, "maximum.capacity = "+capacity)
		var lines []string
		for range 5 {
			lines = jdbcAppend(home, lines, 20_000)
			agent := home.Start("-f", conf)
			harness.WaitForLines(t, home.Path("out"), len(lines)-15_000)
			agent.Kill()
		}
		home.Once("-f", conf)
		harness.SameLines(t, harness.Lines(t, home.Path("out")), lines)
	}
}

func TestJDBCChannelKeepsABacklogAndShrinks(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	lines := jdbcAppend(home, nil, 150_000)
	conf := jdbcFlow(home, false)
	tool := func(args ...string) (string, int) {
		return home.Run(append([]string{"channel"}, append(args, "-f", conf, "--state-dir", home.Path("state"))...)...)
	}
	size := func() int64 {
		info, err := os.Stat(home.Path(jdbcFile))
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	home.Once("-f", conf)
	home.Write("in/log", "") // the database has the only copy
	full := size()
	output, _ := tool("inspect")
	expectIn(t, output, "150,000 events", "c.db")
	output, _ = tool("dump")
	expectIn(t, output, "第149999行")

	db := sqltest.File(home.Path(jdbcFile))
	var damaged int
	if _, err := fmt.Sscan(db.Rows(t, "UPDATE batches SET crc = crc + 1 WHERE last = events RETURNING events")[0], &damaged); err != nil {
		t.Fatal(err)
	}
	if output, status := tool("verify"); status == 0 || strings.Contains(output, " 0 damaged") {
		t.Errorf("status %d:\n%s", status, output)
	}

	agent := home.Start("-f", jdbcFlow(home, true))
	output, _ = home.Run("agent", "-f", conf, "--state-dir", home.Path("other state"))
	expectIn(t, output, "c.db", "in use by another agent")
	agent.WaitFor("a batch is damaged")
	harness.Eventually(t, "the file to shrink", func() bool { return size() < full/2 })
	agent.Stop()
	harness.SameLines(t, harness.Lines(t, home.Path("out")), lines[damaged:])
	expectIn(t, fmt.Sprint(db.Rows(t, "SELECT events FROM damaged")), fmt.Sprint(damaged))
}

func TestJDBCChannelStopsAtItsCapacity(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	lines := jdbcAppend(home, nil, 50_000)
	agent := home.Start("-f", jdbcFlow(home, false, "org.apache.flume.channel.jdbc.maximum.capacity = 10000"))
	agent.WaitFor("raise maximum.capacity")
	agent.Kill()
	expectIn(t, sqltest.File(home.Path(jdbcFile)).Rows(t, "SELECT iif(next BETWEEN 1 AND 10000, 'within', next) FROM channel")[0], "within")
	home.Once("-f", jdbcFlow(home, true, "maximum.capacity = 10000"))
	harness.SameLines(t, harness.Lines(t, home.Path("out")), lines)
}

func TestJDBCChannelRefusesWhatItCannotKeep(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Write("moved/.flume/jdbc-channel/db/service.properties", "")
	home.Write("derby/service.properties", "")
	home.Write("text", strings.Repeat("no database\n", 100))
	for key, want := range map[string]string{
		"driver.url = jdbc:mysql://localhost/flume?password=s3cr3t":                      "names another database",
		"driver.url = jdbc:derby://localhost:1527/flume":                                 "names another database",
		"driver.url = jdbc:derby:derby;create=true":                                      "is a Derby database",
		"sysprop.user.home = moved":                                                      "is a Derby database",
		"driver.url = jdbc:sqlite:text":                                                  "name another file",
		"driver.url = jdbc:sqlite:" + string(sqltest.New(t, "CREATE TABLE orders (id)")): "another program's",
		"driver.url = jdbc:sqlite:" + string(sqltest.New(t, "PRAGMA user_version = 2")):  "newer Millrace",
	} {
		output, status := home.Run("agent", "--once", "-f", jdbcFlow(home, true, strings.ReplaceAll(key, `\`, "/")))
		if expectIn(t, output, want); status == 0 || strings.Contains(output, "s3cr3t") {
			t.Errorf("%s: status %d:\n%s", key, status, output)
		}
	}
}
