//go:build interop

// Package sql tests the sql source and sink against PostgreSQL and MariaDB, and reads
// what they hold with the servers' own clients.
package sql

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"flag"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/sqldb"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

type server struct {
	*rig.SQLServer
	isPostgreSQL bool
	certificate  []byte
}

func TestPostgreSQL(t *testing.T) { testServer(t, rig.StartPostgreSQL, true) }

func TestMariaDB(t *testing.T) { testServer(t, rig.StartMariaDB, false) }

var withMySQL = flag.Bool("mysql", false, "also test Oracle's MySQL, which is slow to install and start")

func TestMySQL(t *testing.T) {
	if !*withMySQL {
		t.Skip("needs -mysql")
	}
	testServer(t, rig.StartMySQL, false)
}

func testServer(t *testing.T, start func(rig.SQLOptions) (*rig.SQLServer, error), isPostgreSQL bool) {
	t.Parallel()
	certificate, key := selfSigned(t)
	s := server{rig.Must(start(rig.SQLOptions{Certificate: certificate, Key: key}))(t), isPostgreSQL, certificate}
	t.Cleanup(s.Remove)
	t.Run("types and refused rows", s.testSinkTypes)
	t.Run("hard values", s.testHardValues)
	t.Run("sink killed", s.testSinkKilled)
	t.Run("mistakes and TLS", s.testMistakes)
	t.Run("formats", s.testSourceFormats)
	t.Run("late commits", s.testLateCommits)
	t.Run("source killed", s.testSourceKilled)
	t.Run("Keedio", s.testKeedio)
	t.Run("outage", s.testOutage)
	if !isPostgreSQL {
		t.Run("MyISAM", s.testMyISAM)
	}
}

func selfSigned(t *testing.T) (certificate, key []byte) {
	private := rig.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = "database"
	der := rig.Must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))(t)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: rig.Must(x509.MarshalPKCS8PrivateKey(private))(t)})
}

// sql rewrites PostgreSQL's types for MariaDB.
func (s server) sql(text string) string {
	if s.isPostgreSQL {
		return text
	}
	return strings.NewReplacer("timestamptz(", "timestamp(", "timestamp(", "datetime(", "bytea", "blob", "jsonb", "json", `"`, "`").Replace(text)
}

func (s server) run(t *testing.T, text string) []string {
	t.Helper()
	return rig.Must(s.Run(s.sql(text)))(t)
}

func (s server) count(t *testing.T, table string) (rows int) {
	t.Helper()
	rig.Must(fmt.Sscan(s.run(t, "SELECT count(*) FROM "+table)[0], &rows))(t)
	return rows
}

// session returns a function that runs statements on one connection.
func (s server) session(t *testing.T) func(string) {
	db := sqldb.Read(componenttest.Settings("url = "+s.URL, "user = flume", "password = "+rig.SQLPassword), "")
	conn := rig.Must(db.Connect(context.Background()))(t)
	t.Cleanup(conn.Close)
	return func(statement string) {
		t.Helper()
		if err := conn.Exec(context.Background(), s.sql(statement)); err != nil {
			t.Fatal(err)
		}
	}
}

// flow writes a configuration with the given keys of the source and the sink.
func flow(home *harness.Home, source, sink []string) string {
	text := "a.sources = r\na.channels = c\na.sinks = k\na.sources.r.channels = c\na.sinks.k.channel = c\na.channels.c.type = memory\n"
	text += harness.Keys("a.sources.r.", source) + harness.Keys("a.sinks.k.", sink)
	return home.Write("agent.conf", text)
}

func (s server) keys(more ...string) []string {
	return slices.Concat([]string{"type = sql", "url = " + s.URL + "?serverTimezone=Asia/Shanghai", "user = flume", "password = " + rig.SQLPassword}, more)
}

func tail(home *harness.Home) []string {
	return harness.Taildir(home.Mkdir("in")+"/log", home.Path("positions.json"))
}

func toFiles(home *harness.Home) []string {
	return []string{"type = file_roll", "sink.directory = " + home.Mkdir("out"), "sink.rollInterval = 0"}
}

func numbered(format string, from, to int) (lines []string) {
	for i := from; i <= to; i++ {
		lines = append(lines, fmt.Sprintf(format, i))
	}
	return lines
}

func (s server) testOutage(t *testing.T) {
	s.run(t, "CREATE TABLE outage (id serial PRIMARY KEY, body text)")
	writing, reading := harness.NewHome(t), harness.NewHome(t)
	writing.Append("in/log", harness.Text(numbered("第%d行", 1, 100)))
	s.Crash()
	writer := writing.Start("-f", flow(writing, tail(writing), s.keys("table = outage", "columns = body", "progressTable = progress")))
	reader := reading.Start("-f", flow(reading, s.keys("table = outage", "columns = body", "format = csv", "pollInterval = 50", "commitLag = 0"), toFiles(reading)))
	writer.WaitFor("that the server runs")
	reader.WaitFor("that the server runs")
	resume := func(lines int) {
		if err := s.Resume(); err != nil {
			t.Fatal(err)
		}
		harness.WaitForLines(t, reading.Path("out"), lines)
	}
	resume(100)
	writing.Append("in/log", harness.Text(numbered("第%d行", 101, 30_000)))
	harness.Eventually(t, "more rows", func() bool { return s.count(t, "outage") > 100 })
	s.Crash()
	writing.Append("in/log", harness.Text(numbered("第%d行", 30_001, 31_000)))
	resume(31_000)
	writer.Stop()
	reader.Stop()
	harness.SameLines(t, harness.Lines(t, reading.Path("out")), numbered("第%d行", 1, 31_000))
	harness.WantIn(t, writer.Output()+reader.Output())
}
