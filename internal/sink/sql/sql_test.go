package sql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/component"
	ct "github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/sqldb"
	"github.com/millrace-dev/millrace/internal/sqldb/sqltest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func open(t *testing.T, notebook *ct.Notebook, keys ...string) (component.Sink, *ct.DeadLetters) {
	env, dead := ct.Env(t)
	k := ct.New(t, Spec(), keys...)
	must(t, k.Open(component.SinkEnv{Env: env, Notebook: notebook}))
	t.Cleanup(func() { k.Close() })
	return k, dead
}

func deliver(t *testing.T, k component.Sink, events ...ct.Event) error {
	must(t, k.Write(t.Context(), ct.Batch(events...)))
	return new(ct.Notebook).Commit(t.Context(), k, component.Cut{})
}

func TestPartsOfAnEventBecomeColumns(t *testing.T) {
	db := sqltest.New(t, "CREATE TABLE `a;b` (id INTEGER, `select` TEXT, price REAL, ok BOOLEAN, at DATETIME, headers TEXT, body BLOB)")
	k, dead := open(t, nil, db.Key(), "table = a;b", "columns = ID, select, price, ok, at, headers, body", "timeZone = Asia/Shanghai",
		"from.id = json:user.ids.1", "from.at = header:timestamp")
	must(t, deliver(t, k,
		ct.Event{Body: `{"user":{"ids":[1,9007199254740993]},"select":"'中\n","price":1.5,"ok":true}`, Headers: map[string]string{"timestamp": "1700000000123"}},
		ct.Event{Body: `not JSON`}, ct.Event{Body: "\ufeff" + `{"select":"","price":" ","ok":null}`}))
	same(t, db.Rows(t, "SELECT quote(id), quote(`select`), quote(price), quote(ok), quote(at), headers, typeof(body) FROM `a;b`"), []string{
		"9007199254740993|'''中\n'|1.5|1|'2023-11-15 06:13:20.123'|{\"timestamp\":\"1700000000123\"}|blob", "NULL|''|NULL|NULL|NULL|{}|blob",
	})
	same(t, len(dead.All()), 1)
}

func TestRefusedRowsCostNoNeighbour(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, share := range []float64{0, 0.003, 0.3, 1} {
		db := sqltest.New(t, "CREATE TABLE t (body TEXT CHECK (body NOT LIKE 'bad%'))")
		k, dead := open(t, nil, db.Key(), "table = t", "columns = body")
		var events []ct.Event
		var good, bad, refused []string
		for i := range 1000 {
			body := fmt.Sprint(i)
			if random.Float64() < share {
				body = "bad" + body
				bad = append(bad, body)
			} else {
				good = append(good, body)
			}
			events = append(events, ct.Event{Body: body})
		}
		must(t, deliver(t, k, events...))
		for _, letter := range dead.All() {
			refused = append(refused, letter.Body)
		}
		same(t, db.Rows(t, "SELECT * FROM t"), good)
		same(t, refused, bad)
	}
}

// SQLite's FAIL keeps the rows before the refused one, and its ROLLBACK ends the transaction.
func TestOtherWaysToRefuseARowRepeatNone(t *testing.T) {
	for action, want := range map[string][]string{"FAIL": {"a", "b", "c"}, "ROLLBACK": nil} {
		db := sqltest.New(t, "CREATE TABLE t (body TEXT); CREATE TRIGGER guard BEFORE INSERT ON t WHEN new.body = 'bad' BEGIN SELECT RAISE("+action+", 'no'); END")
		k, _ := open(t, nil, db.Key(), "table = t", "columns = body")
		err := deliver(t, k, ct.Event{Body: "a"}, ct.Event{Body: "b"}, ct.Event{Body: "bad"}, ct.Event{Body: "c"})
		if (err != nil) != (want == nil) || err != nil && !strings.Contains(err.Error(), "to ABORT") {
			t.Errorf("%s: got %v", action, err)
		}
		must(t, k.Close())
		same(t, db.Rows(t, "SELECT * FROM t"), want)
	}
}

func TestTheServerNeverChoosesTheZoneOfAnInstant(t *testing.T) {
	m := mapping{dialect: sqldb.PostgreSQL, zone: time.UTC}
	for text, want := range map[string]bool{
		"15/Nov/2023:06:13:20 +0800": true, "2023-11-15 06:13-03:30": true,
		"2023/11/15 06:13:20": false, "15-11-2023": false, "Wed Nov 15 06:13:20 CST 2023": false, "2023-11-15 06:13:20 GMT+8": false,
	} {
		if _, passed := m.convert(sqldb.Instant, []byte(text)); passed != want {
			t.Errorf("%s is passed on: %t", text, passed)
		}
	}
}

func TestMistakesAreNoEventsFault(t *testing.T) {
	db := sqltest.New(t, "CREATE TABLE t (body TEXT, needed INT NOT NULL)")
	for keys, want := range map[string]string{
		"table = t|columns = body": "the column needed needs a value", "table = u|columns = body": "create it", "table = t|columns = x": "use one of body, needed",
	} {
		k, dead := open(t, nil, append(strings.Split(keys, "|"), db.Key())...)
		if err := deliver(t, k, ct.Event{Body: "{}"}); err == nil || !strings.Contains(err.Error(), want) || len(dead.All()) > 0 {
			t.Errorf("%s: got %v", keys, err)
		}
	}
	problems := ct.Problems(Spec(), db.Key(), "table = a b", "columns = a A", "from.b = body", "from.a = field:x")
	for _, want := range []string{"not a table's name", "twice", "b is not among", "not a part of an event"} {
		if !strings.Contains(problems, want) {
			t.Errorf("%q is not in:\n%s", want, problems)
		}
	}
}

func TestACommitThatTheLedgerMissedIsReportedOnce(t *testing.T) {
	db, notebook := sqltest.New(t, "CREATE TABLE t (body TEXT CHECK (body <> 'bad'))"), new(ct.Notebook)
	restart := func() (k component.Sink, delivered []event.Range) {
		k, _ = open(t, notebook, db.Key(), "table = t", "columns = body", "progressTable = progress")
		must(t, k.(component.Recoverer).Recover(t.Context(), component.Recovery{Notes: notebook.Notes(), Delivered: func(r []event.Range) { delivered = r }}))
		return k, delivered
	}
	stream := event.StreamID{Issuer: 1, Serial: 2}
	write := func(k component.Sink, ledger *ct.Notebook) {
		b := ct.Batch(ct.Event{Body: "a"}, ct.Event{Body: "bad"}, ct.Event{Body: "c"})
		b.Range = event.Range{Stream: stream, From: 10, To: 40}
		for i := range b.Len() {
			b.SetOffset(i, int64(10+10*i))
		}
		must(t, k.Write(t.Context(), b))
		must(t, ledger.Commit(t.Context(), k, component.Cut{}))
	}
	k, _ := restart()
	write(k, notebook)
	k, delivered := restart()
	same(t, delivered, nil)

	write(k, new(ct.Notebook))
	_, delivered = restart()
	// The refused event comes again, as its dead letter may be lost.
	same(t, delivered, []event.Range{{Stream: stream, From: 10, To: 20}, {Stream: stream, From: 21, To: 40}})
	_, delivered = restart()
	same(t, delivered, nil)
}
