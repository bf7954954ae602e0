package hive

import (
	"encoding/binary"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
)

type fields = thriftrpc.Struct

// stub plays a metastore, for the turns that a real one takes only after hours. The real
// ones are in test/interop/hive.
type stub struct {
	t          *testing.T
	address    string
	folder     string
	notebook   *failingNotebook
	stateDir   string
	mu         sync.Mutex
	properties map[string]string
	columns    []string
	created    int32
	calls      []string
	// answers take the place of the usual ones, once each.
	answers map[string]fields
	txn     int64
}

// failingNotebook stores the note that has a word, and then fails as if the agent were killed.
type failingNotebook struct {
	componenttest.Notebook
	failAfter string
}

func (n *failingNotebook) Record(notes ...component.Note) error {
	err := n.Notebook.Record(notes...)
	if n.failAfter != "" && slices.ContainsFunc(notes, func(note component.Note) bool { return strings.Contains(string(note.Value), " "+n.failAfter+" ") }) {
		n.failAfter = ""
		return os.ErrClosed
	}
	return err
}

func newStub(t *testing.T, properties map[string]string) *stub {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	m := &stub{
		t: t, address: listener.Addr().String(), folder: t.TempDir(), stateDir: t.TempDir(), notebook: new(failingNotebook),
		properties: properties, columns: []string{"a"}, answers: map[string]fields{},
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go m.serve(conn)
		}
	}()
	return m
}

func (m *stub) serve(conn net.Conn) {
	defer conn.Close()
	for call := make([]byte, 64<<10); ; {
		if _, err := conn.Read(call); err != nil {
			return
		}
		const versionAndLength, serial, reply = 8, 4, 2
		method := call[versionAndLength:][:binary.BigEndian.Uint32(call[4:])]
		call[3] = reply
		_, _ = conn.Write(slices.Concat(call[:versionAndLength+len(method)+serial], m.answer(string(method)), []byte{0}))
	}
}

func (m *stub) answer(method string) fields {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, method)
	if answer, found := m.answers[method]; found {
		delete(m.answers, method)
		return answer
	}
	var value fields
	switch method {
	case "getVersion":
		return fields{}.WithText(0, "3.0")
	case "get_table_req":
		var columns []fields
		for _, name := range m.columns {
			columns = append(columns, fields{}.WithText(1, name).WithText(2, "string"))
		}
		format, serDe := "TextInputFormat", "LazySimpleSerDe"
		if m.properties != nil {
			format, serDe = "OrcInputFormat", "OrcSerde"
		}
		storage := fields{}.WithChildren(1, columns...).WithText(2, "file:///"+filepath.ToSlash(m.folder)).WithText(3, format).WithChild(7, fields{}.WithText(2, serDe))
		value = value.WithChild(1, fields{}.WithI32(4, m.created).WithChild(7, storage).WithTextMap(9, m.properties).WithText(12, "EXTERNAL_TABLE"))
	case "open_txns":
		m.txn++
		value = value.WithI64s(1, m.txn)
	case "allocate_table_write_ids":
		value = value.WithChildren(1, fields{}.WithI64(1, m.txn).WithI64(2, m.txn))
	case "lock", "check_lock":
		value = value.WithI32(2, 1)
	}
	return fields{}.WithChild(0, value)
}

func (m *stub) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *stub) count(method string) (n int) {
	m.change(func() { n = strings.Count(" "+strings.Join(m.calls, "  ")+" ", " "+method+" ") })
	return n
}

// start opens a sink, which recovers.
func (m *stub) start() *sink {
	s := componenttest.New(m.t, Spec(), with("hive.metastore = thrift://"+m.address)...).(*sink)
	s.config.heartbeat = time.Millisecond
	env, _ := componenttest.Env(m.t)
	m.must(s.Open(component.SinkEnv{Env: env, Notebook: m.notebook, StateDir: m.stateDir}))
	m.t.Cleanup(func() { s.Close() })
	m.must(s.Recover(m.t.Context(), component.Recovery{Notes: m.notebook.Notes()}))
	return s
}

func (m *stub) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *stub) write(s *sink) error {
	return s.Write(m.t.Context(), componenttest.Batch(componenttest.Event{Body: `{"a":"1","b":"2"}`}))
}

func (m *stub) finish(s *sink) error {
	return m.notebook.Commit(m.t.Context(), s, component.Cut{Final: true})
}

func (m *stub) crashAfter(step step) {
	s := m.start()
	m.notebook.failAfter = string(step)
	if m.must(m.write(s)); m.finish(s) == nil {
		m.t.Fatal("never came to", step)
	}
	m.must(s.Close())
}

func (m *stub) files() (texts []string) {
	paths, _ := filepath.Glob(filepath.Join(m.folder, "*"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if m.must(err); strings.HasPrefix(filepath.Base(path), ".") {
			text = []byte("hidden")
		}
		texts = append(texts, string(text))
	}
	slices.Sort(texts)
	return texts
}

var acid = map[string]string{"transactional": "true"}

func TestForgottenTransactionIsRepeatedOnlyIfItsDeltaIsGone(t *testing.T) {
	for compacted, want := range map[bool]int{false: 1, true: 2} {
		m := newStub(t, acid)
		m.crashAfter(committing)
		m.change(func() { m.answers["commit_txn"] = fields{}.WithChild(1, fields{}.WithText(1, "No such transaction")) })
		if compacted {
			m.must(os.RemoveAll(filepath.Join(m.folder, "delta_0000001_0000001")))
		}
		if m.start(); m.count("open_txns") != want || len(m.notebook.Notes()) > 0 {
			t.Errorf("compacted %t: %d transactions, and the notes %s", compacted, m.count("open_txns"), m.notebook.Notes())
		}
	}
}

func TestFileIsNotWrittenAgainOnceItWasRenamed(t *testing.T) {
	for taken, want := range map[bool][]string{false: {"1\n"}, true: nil} {
		m := newStub(t, nil)
		m.crashAfter(renaming)
		if got := m.files(); !slices.Equal(got, []string{"hidden"}) {
			t.Fatalf("got %q", got)
		}
		if taken {
			m.must(os.RemoveAll(m.folder))
		}
		if m.start(); !slices.Equal(m.files(), want) || len(m.notebook.Notes()) > 0 {
			t.Errorf("taken %t: got %q, and the notes %s", taken, m.files(), m.notebook.Notes())
		}
	}
}

func TestLockIsWaitedForWithHeartbeats(t *testing.T) {
	m := newStub(t, acid)
	waiting := fields{}.WithChild(0, fields{}.WithI32(2, 2))
	m.change(func() { maps.Copy(m.answers, map[string]fields{"lock": waiting, "check_lock": waiting}) })
	s := m.start()
	m.must(m.write(s))
	if m.must(m.finish(s)); m.count("check_lock") != 2 || m.count("heartbeat") == 0 || m.count("commit_txn") != 1 {
		t.Errorf("called %v", slices.Compact(m.calls))
	}
}

func TestAddedColumnStartsAnotherFile(t *testing.T) {
	m := newStub(t, nil)
	s := m.start()
	m.must(m.write(s))
	m.change(func() { m.columns = []string{"a", "b"} })
	s.shape.expires = time.Time{}
	m.must(m.write(s))
	if m.must(m.finish(s)); !slices.Equal(m.files(), []string{"1\x012\n", "1\n"}) {
		t.Errorf("got %q", m.files())
	}
}

func TestStagedRowsStayOutOfANewTableWithOtherColumns(t *testing.T) {
	for _, test := range []struct {
		created int32
		columns []string
		added   bool
	}{{0, []string{"renamed"}, true}, {1, []string{"a", "b"}, true}, {1, []string{"b", "a"}, false}} {
		m := newStub(t, acid)
		s := m.start()
		m.must(m.write(s))
		m.change(func() { m.created, m.columns = test.created, test.columns })
		if err := m.finish(s); (err == nil) != test.added || (m.count("open_txns") == 1) != test.added {
			t.Errorf("%v: got %v after %d transactions", test, err, m.count("open_txns"))
		}
		m.must(s.Close())
		m.change(func() { m.columns = []string{"a"} })
		if m.start(); m.count("commit_txn") != 1 {
			t.Errorf("%v: %d commits once the columns are restored", test, m.count("commit_txn"))
		}
	}
}

func TestTransactionsOfHive4AreRefused(t *testing.T) {
	m := newStub(t, acid)
	m.change(func() { m.answers["getVersion"] = fields{}.WithText(0, "4.0.1") })
	if err := m.write(m.start()); err == nil || !strings.Contains(err.Error(), "Hive 4.0.1") {
		t.Errorf("got %v", err)
	}
}
