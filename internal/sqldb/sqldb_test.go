package sqldb

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-dev/millrace/event"
)

func summary(db *Database) string {
	security := "verify-full"
	switch c := db.security; {
	case c == nil:
		security = "plain"
	case db.mayBePlain:
		security = "prefer"
	case c.TrustAll:
		security = "require"
	case c.AnyHost:
		security = "verify-ca"
	}
	return fmt.Sprintf("%s %s:%s %s", db, db.user, db.password, security)
}

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"jdbc:postgresql://h/d":                                      "postgresql://h:5432/d : prefer",
		"jdbc:postgresql:d":                                          "postgresql://localhost:5432/d : prefer",
		"JDBC:PostgreSQL://[::1]:1/d?ssl":                            "postgresql://[::1]:1/d : verify-full",
		"postgres://u:p@s#s/%20@h/d?sslmode=require":                 "postgresql://h:5432/d u:p@s#s/  require",
		"postgres://h/d?sslmode=require&sslrootcert=ca.pem":          "postgresql://h:5432/d : verify-ca",
		"postgres://h/d?ssl=true&sslfactory=o.NonValidatingFactory":  "postgresql://h:5432/d : require",
		"jdbc:mysql://h/d?user=u&amp;password=a%26b@c&useSSL=false":  "mysql://h:3306/d u:a&b@c plain",
		"jdbc:mysql://h/d?useSSL=true":                               "mysql://h:3306/d : require",
		"jdbc:mysql://h/d?useSSL=true&verifyServerCertificate=true":  "mysql://h:3306/d : verify-ca",
		"jdbc:mysql://h/d?sslMode=VERIFY_IDENTITY":                   "mysql://h:3306/d : verify-full",
		"jdbc:mysql://h/d?serverTimezone=GMT+8&requireSSL=true":      "mysql://h:3306/d : require",
		"jdbc:mariadb://h/d?useSsl=true":                             "mysql://h:3306/d : verify-full",
		"jdbc:mariadb://h/d?useSsl=true&trustServerCertificate=true": "mysql://h:3306/d : require",
		"jdbc:sqlite:C:/a b.db":                                      "sqlite:C:/a b.db : plain",
		"jdbc:sqlite:file:///a%20b.db?cache=shared":                  "sqlite:/a b.db : plain",
	} {
		if db, _, err := parseURL(text); err != nil || summary(db) != want {
			t.Errorf("%s: got %s, %v; want %s", text, summary(db), err, want)
		}
	}
}

func TestBadURLsAreNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"jdbc:oracle:thin:u/s3cr3t@h:1521:x":    "oracle database",
		"jdbc:mysql://a,b/d?password=s3cr3t":    "several hosts",
		"jdbc:mysql://u:s3cr3t?x@h/d":           "cannot be read",
		"jdbc:mysql://h/d?password=a&s3cr3t":    "cannot be read",
		"jdbc:mysql://h/d;password=s3cr3t":      "cannot be read",
		"jdbc:mysql://h:99999/d":                "cannot be read",
		"u:s3cr3t@tcp(h:3306)/d":                "cannot be read",
		"jdbc:postgresql://h/d?sslmode=s3cr3t":  "verify-full",
		"jdbc:mysql://h/d?serverTimezone=Earth": "time zone",
		"jdbc:sqlite::memory:":                  "names no file",
	} {
		if _, _, err := parseURL(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		`Logs`: `"logs"`, `App."Log.""s"`: `"app"."Log.""s"`, "`日志`": `"日志"`, `a;b`: `"a;b"`,
		`t WHERE 1`: "", `"open`: "", `a.`: "", `""`: "", `"a"b`: "",
	} {
		if name, err := PostgreSQL.ParseName(text); PostgreSQL.Table(name) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s, %v", text, PostgreSQL.Table(name), err)
		}
	}
}

func TestTimes(t *testing.T) {
	zone := time.FixedZone("", 8*3600)
	for text, want := range map[string]int64{
		"1700000000": 1700000000000, "1700000000123": 1700000000123, "2023-11-15": 1699977600000,
		"2023-11-15 06:13:20,5": 1700000000500, "2023-11-14T22:13:20Z": 1700000000000, "2023-11-14 23:13:20.1+01": 1700000000100,
		"2023-11-14T23:13:20+0100": 1700000000000, "2023-11-15T03:43:20+05:30": 1700000000000,
		"20231115061320": 0, "2023-11-15 06:13": 0, "yesterday!": 0,
	} {
		if got, ok := ParseTime([]byte(text), zone); ok != (want != 0) || ok && got.UnixMilli() != want {
			t.Errorf("%s: got %v, %t", text, got, ok)
		}
	}
}

func TestOnlyARowsOwnFaultIsARejection(t *testing.T) {
	for name, test := range map[string]struct {
		classified error
		want       bool
	}{
		"large row":  {new(copier).classify(&pgconn.PgError{Code: "54000", Routine: "index_form_tuple_context"}), true},
		"wraparound": {new(copier).classify(&pgconn.PgError{Code: "54000", Routine: "GetNewTransactionId"}), false},
		"full disk":  {new(copier).classify(&pgconn.PgError{Code: "53100"}), false},
		"emoji":      {classifyMySQL(&mysql.MySQLError{Number: 3988, SQLState: [5]byte([]byte("HY000"))}), true},
		"deadlock":   {classifyMySQL(&mysql.MySQLError{Number: 1213, SQLState: [5]byte([]byte("40001"))}), false},
	} {
		if IsRejection(test.classified) != test.want {
			t.Errorf("%s: got %v", name, test.classified)
		}
	}
}

func FuzzText(f *testing.F) {
	mark, _ := (&Progress{token: "T"}).Mark([]event.Range{{Stream: event.StreamID{Issuer: 1 << 63}, To: 5}})
	for _, seed := range []string{"jdbc:mysql://u:p@h:1/d?a=b", `a."b""c"`, "2023-11-14 23:13:20.1+01", mark} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if db, _, _ := parseURL(text); db == nil {
			t.Error("no database")
		}
		ParseTime([]byte(text), time.UTC)
		if token, ranges, err := decodeMark(text); err == nil {
			mark, _ := (&Progress{token: token}).Mark(ranges)
			if _, again, _ := decodeMark(mark); !slices.Equal(again, ranges) {
				t.Errorf("%v became %v", ranges, again)
			}
		}
		if name, err := MySQL.ParseName(text); err == nil {
			if again, _ := MySQL.ParseName(MySQL.Table(name)); !slices.Equal(again, name) {
				t.Errorf("%q became %q", name, again)
			}
		}
	})
}
