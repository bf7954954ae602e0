package channelspec

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/sqldb"
	"github.com/millrace-dev/millrace/internal/sqlitechannel"
)

const (
	// jdbcQueueBytes bounds each of the queues on the way to and from the database.
	jdbcQueueBytes = 2 << 20
	jdbcOldPrefix  = "org.apache.flume.channel.jdbc."
	jdbcRefusal    = "but the jdbc channel keeps events only in an embedded database; let Flume empty the channel, " +
		"then remove driver.url and db.type, or use the file channel"
)

// JDBC is the channel that keeps events in an embedded database.
var JDBC = component.Spec[component.Channel]{
	Type:    "jdbc",
	Aliases: []string{"org.apache.flume.channel.jdbc.JdbcChannel"},
	Doc: "Keeps events in an embedded SQLite database, where Flume has Derby, and acknowledges a sender only after a commit. " +
		"The file channel gives the same guarantees and is faster. See [SQL databases](../sql.md#the-jdbc-channel).",
	New: newJDBC,
}

func newJDBC(s *component.Settings) component.Channel {
	key := func(name, doc string) *component.Key { return s.Key(name, doc).Alias(jdbcOldPrefix + name) }
	location := key("driver.url", "`jdbc:sqlite:PATH` names the file. With `jdbc:derby:PATH` it is `PATH.millrace/CHANNEL.db`. "+
		"By default PATH is ~/.flume/jdbc-channel/db.")
	options := readJDBCLocation(s, location)
	options.Capacity = max(0, key("maximum.capacity", "How many events the database may hold; 0 is no limit. An empty channel admits any batch.").Default("0").Int())
	kind := key("db.type", "`DERBY` or `SQLITE`, which both mean SQLite. As in Flume it counts only with driver.url.").Default("DERBY")
	if name := strings.ToUpper(kind.Word()); name != "DERBY" && name != "SQLITE" && (options.File != "" || options.Derby != "") {
		if location.IsSet() {
			kind.Errorf("names another database, %s", jdbcRefusal)
		} else {
			kind.Warnf("is ignored without driver.url, as in Flume: events go to the embedded database; remove it")
		}
	}
	for _, name := range []string{"driver.class", "db.username", "db.password", "connection.properties.file", "maximum.connections", "transaction.isolation"} {
		key(name, "The database is a file that only this agent opens, with one connection.").NoEffect()
	}
	for _, name := range []string{"create.schema", "create.index", "create.foreignkey"} {
		key(name, "The channel always makes its own tables.").NoEffect()
	}
	s.NoEffect("There is no JVM.", "sysprop.<key>", jdbcOldPrefix+"sysprop.<key>")
	s.NoEffect("Flume ignores it too; use maximum.capacity.", "capacity")
	declareTransactionCapacity(s)
	return component.Channel{
		Capacity: min(cmp.Or(options.Capacity, math.MaxInt32), math.MaxInt32), ByteCapacity: jdbcQueueBytes,
		KeepAlive: readKeepAlive(s), Store: sqlitechannel.New(options),
	}
}

func readJDBCLocation(s *component.Settings, key *component.Key) (options sqlitechannel.Options) {
	text := key.Path()
	if text == "" {
		home, _ := s.Process().Home() // with no home, the working folder has to do
		// Flume's documentation moves the database by this property.
		home = cmp.Or(s.Key("sysprop.user.home", "The folder that stands for ~ in the default place.").Alias(jdbcOldPrefix+"sysprop.user.home").Path(), home)
		return sqlitechannel.Options{Derby: filepath.Join(home, ".flume", "jdbc-channel", "db")}
	}
	scheme, rest := sqldb.SplitURL(text)
	path, _, _ := strings.Cut(strings.TrimPrefix(rest, "directory:"), ";")
	switch {
	case scheme == "sqlite":
		var err error
		if options.File, err = sqldb.SQLitePath(rest); err != nil {
			key.Errorf("%v", err)
		}
	case scheme != "derby" || strings.HasPrefix(path, "//") || strings.HasPrefix(path, "memory:"):
		key.Secret().Errorf("names another database, %s", jdbcRefusal)
	case path == "":
		key.Errorf("names no folder; write jdbc:derby:PATH")
	default:
		if options.Derby = path; !filepath.IsAbs(path) && !os.IsPathSeparator(path[0]) {
			options.Derby = filepath.Join(s.Process().Properties["derby.system.home"], path)
		}
	}
	return options
}
