package hbase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/hbase"
)

// memoryTable applies each call, and may then lose the answer.
type memoryTable struct {
	rows   map[string]map[string]string
	nonces map[[2]uint64]int64
	answer func() error
}

func (m *memoryTable) Put(_ context.Context, rows *hbase.Rows) error {
	for cell := range rows.Cells() {
		if m.rows[string(cell.Key)] == nil {
			m.rows[string(cell.Key)] = map[string]string{}
		}
		m.rows[string(cell.Key)][string(cell.Qualifier)] = string(cell.Value)
	}
	return m.answer()
}

func (m *memoryTable) Increment(_ context.Context, i hbase.Increment) error {
	if _, seen := m.nonces[i.Nonce]; !seen {
		m.nonces[i.Nonce] = i.Amount
	}
	return m.answer()
}

func (*memoryTable) Close() {}

type fixture struct {
	*sink
	*memoryTable
	t    testing.TB
	dead *componenttest.DeadLetters
}

func open(t testing.TB, keys ...string) fixture {
	k := componenttest.New(t, Spec(), append([]string{"table = t", "columnFamily = f"}, keys...)...).(*sink)
	env, dead := componenttest.Env(t)
	if err := k.Open(component.SinkEnv{Env: env, Origin: func(*event.Batch) (component.Origin, bool) { return component.Origin{}, false }}); err != nil {
		t.Fatal(err)
	}
	table := &memoryTable{map[string]map[string]string{}, map[[2]uint64]int64{}, func() error { return nil }}
	k.table = table
	return fixture{k, table, t, dead}
}

func (b fixture) try(batches ...*event.Batch) error {
	for _, batch := range batches {
		if err := b.Write(b.t.Context(), batch); err != nil {
			return err
		}
	}
	return new(componenttest.Notebook).Commit(b.t.Context(), b.sink, component.Cut{})
}

func (b fixture) deliver(batches ...*event.Batch) map[string]map[string]string {
	b.t.Helper()
	if err := b.try(batches...); err != nil {
		b.t.Fatal(err)
	}
	return b.rows
}

func batchOf(bodies ...string) *event.Batch {
	b := event.New(0)
	for _, body := range bodies {
		b.Add([]byte(body))
	}
	return b
}

// inStream gives each two events one offset.
func inStream(b *event.Batch, serial uint64, from int64) *event.Batch {
	b.Range = event.Range{Stream: event.StreamID{Issuer: 1, Serial: serial}, From: from, To: from + int64(b.Len())}
	for i := range b.Len() {
		b.SetOffset(i, from+int64(i/2))
	}
	return b
}

func TestKeysHaveFlumesFormAndNeverCollide(t *testing.T) {
	const uuid = `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`
	for keys, form := range map[string]string{
		"batchSize = 1":                                     "default" + uuid,
		"serializer.suffix = other":                         "default" + uuid,
		"serializer.suffix = random":                        `default-?\d{1,19}`,
		"serializer.suffix = timestamp":                     `default\d{13}-\w{10}-\d+`,
		"serializer.suffix = nano;serializer.rowPrefix = 行": `行\d{19}-\w{10}-\d+`,
		"serializer = regex":                                `\d{13}-\w{10}-\d+`,
		"serializer = regex;serializer.rowKeys = uuid":      uuid,
	} {
		same, rows := slices.Repeat([]string{"same"}, 100), map[string]map[string]string{}
		for agent := range uint64(2) {
			maps.Copy(rows, open(t, strings.Split(keys, ";")...).deliver(
				batchOf(same...), batchOf(same...), inStream(batchOf(same...), agent, 0), inStream(batchOf(same...), agent, 100)))
		}
		if len(rows) != 800 {
			t.Errorf("%s: 800 events have %d keys", keys, len(rows))
		}
		pattern := regexp.MustCompile("^" + form + "$")
		for key := range rows {
			if !pattern.MatchString(key) {
				t.Fatalf("%s: the key %q is not %s", keys, key, form)
			}
		}
	}
}

func TestAnEventReadAgainKeepsItsKeyUnlessOnAClone(t *testing.T) {
	whole := inStream(batchOf("a", "b", "c", "d"), 1, 10)
	first := open(t).deliver(whole)
	if diff := cmp.Diff(first, open(t).deliver(whole.Within(11, 14), whole.Within(10, 11))); diff != "" {
		t.Error(diff)
	}
	clone := open(t)
	clone.keys.host += "2"
	clone.deliver(whole)
	maps.Copy(first, clone.rows)
	maps.Copy(first, open(t).deliver(inStream(batchOf("e", "f", "g", "h"), 1, 10)))
	if len(first) != 12 {
		t.Errorf("12 events have %d keys", len(first))
	}
}

func TestRegexColumns(t *testing.T) {
	b := open(t, "serializer = org.apache.flume.sink.hbase.RegexHbaseEventSerializer", `serializer.regex = ID=(\w*) (x)?(.*)`,
		"serializer.colNames = row_key, 甲,rest,", "serializer.rowKeyIndex = 0", "serializer.regexIgnoreCase = true",
		"serializer.depositHeaders = true", "serializer.charset = GBK")
	const gbk = "\xbc\xd7"
	got := b.deliver(componenttest.Batch(
		componenttest.Event{Body: "id=1 x" + gbk + "\nmore", Headers: map[string]string{"h": "甲"}},
		componenttest.Event{Body: "before id=9 x"}, componenttest.Event{Body: "id= x"}, componenttest.Event{Body: "id=2 "}))
	if diff := cmp.Diff(map[string]map[string]string{"1": {gbk: "x", "rest": "甲\nmore", "h": gbk}, "2": {"rest": ""}}, got); diff != "" {
		t.Error(diff)
	}
	if dead := b.dead.All(); len(dead) != 2 || !errors.Is(dead[0].Reason, errNoMatch) || dead[1].Body != "id= x" || len(b.nonces) > 0 {
		t.Errorf("dead letters: %v; increments: %v", dead, b.nonces)
	}
}

// The loop does what the agent does: it confirms what is salvaged, and brings the rest again.
func TestLostAnswersRepeatNoRowAndNoCount(t *testing.T) {
	for seed := range uint64(10) {
		random, luck := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
		b := open(t, "serializer.suffix = timestamp")
		b.answer = func() error { return []error{nil, nil, errors.New("no answer")}[luck.IntN(3)] }
		var queue []*event.Batch
		total := 0
		for range 20 {
			batch := batchOf(make([]string, 1+random.IntN(1<<random.IntN(13)))...)
			if seed%2 == 1 {
				inStream(batch, 1, int64(total))
			}
			queue, total = append(queue, batch), total+batch.Len()
		}
		for confirmed := 0; len(queue) > 0; {
			taken := 1 + random.IntN(len(queue))
			if b.try(queue[:taken]...) == nil {
				for ; taken > 0; taken-- {
					confirmed, queue = confirmed+queue[0].Len(), queue[1:]
				}
				continue
			}
			b.Reset()
			for int64(confirmed) < b.Salvage() {
				confirmed, queue = confirmed+queue[0].Len(), queue[1:]
			}
			if confirmed = 0; seed%2 == 1 {
				queue[0] = queue[0].Clone()
			}
		}
		var count int64
		for _, amount := range b.nonces {
			count += amount
		}
		if len(b.rows) != total || count != int64(total) {
			t.Errorf("seed %d: %d events became %d rows and a count of %d", seed, total, len(b.rows), count)
		}
	}
}

func TestBatchesThatAnotherSinkTookAreNotSentAgain(t *testing.T) {
	b := open(t, "serializer = regex", "serializer.regex = (.)(.)", "serializer.colNames = ROW_KEY,v", "serializer.rowKeyIndex = 0")
	b.answer = func() error { return errors.New("down") }
	if b.try(batchOf("a1", "bad")) == nil {
		t.Fatal("the failure is not reported")
	}
	b.Reset()
	clear(b.rows)
	b.answer = func() error { return nil }
	if rows := b.deliver(batchOf("b2", "c3")); len(rows) != 2 || rows["a"] != nil || len(b.dead.All()) > 0 {
		t.Errorf("rows: %v; dead letters: %v", rows, b.dead.All())
	}
}

func TestProblems(t *testing.T) {
	for keys, want := range map[string]string{
		"table = logs_%Y":                                  "escapes such as %Y",
		"columnFamily = f:q":                               "write the family alone",
		"zookeeperQuorum = a/b":                            "put a path in znodeParent",
		"enableWal = false":                                "loses rows",
		"kerberosPrincipal = a":                            "kerberosKeytab: is missing",
		"serializer = com.example.Own":                     "Java classes cannot be loaded",
		"serializer = regex;serializer.regex = (a)(b)":     "has 1 for 2",
		"serializer = regex;serializer.regex = (":          "serializer.regex",
		"serializer = regex;serializer.rowKeyIndex = 1":    "the place of ROW_KEY",
		"serializer = regex;serializer.colNames = ROW_KEY": "set serializer.rowKeyIndex = 0",
		"serializer = regex;serializer.colNames = ROW_KEY;serializer.rowKeyIndex = 0": "a row needs a column",
	} {
		if got := componenttest.Problems(Spec(), strings.Split(keys, ";")...); !strings.Contains(got, want) {
			t.Errorf("%s: want %q in:\n%s", keys, want, got)
		}
	}
}

func TestKeysWinOverTheSiteFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HBASE_CONF_DIR", dir)
	site := "<configuration>"
	for name, value := range map[string]string{"hbase.zookeeper.quorum": "a, b:2182", "zookeeper.znode.parent": "/h", "hbase.rpc.timeout": "2000"} {
		site += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", name, value)
	}
	if err := os.WriteFile(filepath.Join(dir, "hbase-site.xml"), []byte(site+"</configuration>"), 0o600); err != nil {
		t.Fatal(err)
	}
	if o := open(t).options; o.Quorum != "a:2182,b:2182" || o.Parent != "/h" || o.Timeout != 2*time.Second {
		t.Errorf("from the site file: %+v", o)
	}
	if o := open(t, "zookeeperQuorum = [::1]:5, c", "znodeParent = /k", "timeout = 1000").options; o.Quorum != "[::1]:5,c:2181" || o.Parent != "/k" || o.Timeout != time.Second {
		t.Errorf("from the keys: %+v", o)
	}
}

func TestSerializingAllocatesNothingPerEvent(t *testing.T) {
	for _, keys := range [][]string{nil, {"serializer = regex", "serializer.depositHeaders = true"}} {
		b, batch := open(t, keys...), inStream(batchOf(slices.Repeat([]string{"一行 text"}, 1000)...), 1, 0)
		batch.SetCommonHeader("host", "web-1")
		l := new(load)
		if allocations := testing.AllocsPerRun(5, func() {
			b.serialize(l, batch)
			b.recycle(&l)
			l = b.spare
		}); allocations > 10 {
			t.Errorf("%v: %v allocations for a batch", keys, allocations)
		}
	}
}
