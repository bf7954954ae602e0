//go:build interop

package hive

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// relay stands between an agent and the metastore.
type relay struct {
	uri string
	// down makes it hang up, as a metastore that restarts does.
	down atomic.Bool
	trap atomic.Pointer[trap]
}

// trap stops the first call of a method, before the metastore gets it or after it has answered.
type trap struct {
	method string
	after  bool
	sprung chan struct{}
}

func newRelay(t *testing.T, address string) *relay {
	listener := rig.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	r := &relay{uri: "thrift://" + listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.serve(client, address)
		}
	}()
	return r
}

func (r *relay) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go r.pass(client, server, true)
	r.pass(server, client, false)
}

// pass relies on a call and its reply both starting with the method's name.
func (r *relay) pass(to io.Writer, from io.Reader, replies bool) {
	for data := make([]byte, 64<<10); ; {
		n, err := from.Read(data)
		if err != nil || r.down.Load() && !replies {
			return
		}
		if trap := r.trap.Load(); trap != nil && trap.after == replies && bytes.Contains(data[:min(n, 40)], []byte(trap.method)) && r.trap.CompareAndSwap(trap, nil) {
			close(trap.sprung)
			continue
		}
		_, _ = to.Write(data[:n])
	}
}

// stall starts an agent, and returns once it waits for the call that is trapped.
func (r *relay) stall(f *flow, flags []string, method string, after bool) *harness.Process {
	trap := &trap{method, after, make(chan struct{})}
	r.trap.Store(trap)
	agent := f.Start(flags...)
	harness.Eventually(f.t, "a call of "+method, func() bool {
		select {
		case <-trap.sprung:
			return true
		default:
			return false
		}
	})
	return agent
}

const bucketed = "CREATE TABLE $T (id int, msg string) CLUSTERED BY (id) INTO 2 BUCKETS" + transactional

func TestKillAtEachStepOfATransaction(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version string) {
		f := newFlow(t, version, bucketed)
		f.Env = append(f.Env, "HADOOP_USER_NAME=killed")
		r := newRelay(t, f.hive.Address)
		flags := f.configure(with(idAndText, "hive.metastore = "+r.uri, "rollSize = 1000")...)
		open := func() (ids []string) {
			for line := range strings.Lines(rig.Must(f.hive.Do("transactions"))(t)) {
				if id, found := strings.CutSuffix(line, " OPEN killed\n"); found {
					ids = append(ids, id)
				}
			}
			return ids
		}
		lines, rows := numbered(400)
		for i, step := range []struct {
			method          string
			after, timedOut bool
		}{{"lock", true, false}, {"commit_txn", false, false}, {"commit_txn", false, true}, {"commit_txn", true, false}} {
			f.add(lines[100*i : 100*i+100]...)
			r.stall(f, flags, step.method, step.after).Kill()
			if step.timedOut {
				rig.Must(f.hive.Do("abort", open()[0]))(t)
			}
			f.Once(flags...)
			f.wantRows("SELECT * FROM $T", rows[:100*i+100]...)
			if left := open(); left != nil {
				t.Errorf("%+v left %v open", step, left)
			}
		}
	})
}

func TestKillWhileRowsFlow(t *testing.T) {
	t.Parallel()
	f := newFlow(t, rig.Hive3, "CREATE EXTERNAL TABLE $T (id int, msg string) STORED AS PARQUET")
	flags := f.configure(with(idAndText, "rollSize = 20000")...)
	lines, rows := numbered(60_000)
	files := func() int { return len(rig.Must(filepath.Glob(filepath.Join(f.hive.Warehouse, f.table, "*")))(t)) }
	for i := range 3 {
		f.add(lines[20_000*i : 20_000*(i+1)]...)
		before, agent := files(), f.Start(flags...)
		harness.Eventually(t, "some more files", func() bool { return files() > before+2*i })
		agent.Kill()
	}
	f.Once(flags...)
	f.wantRows("SELECT * FROM $T", rows...)
	if hidden := rig.Must(filepath.Glob(filepath.Join(f.hive.Warehouse, f.table, ".*")))(t); hidden != nil {
		t.Errorf("left %q", hidden)
	}
}

func TestMetastoreIsDownAndFailsOver(t *testing.T) {
	t.Parallel()
	f := newFlow(t, rig.Hive3, bucketed)
	first, second := newRelay(t, f.hive.Address), newRelay(t, f.hive.Address)
	first.down.Store(true)
	second.down.Store(true)
	lines, rows := numbered(300)
	f.add(lines[:100]...)
	agent := f.Start(f.configure(with(idAndText, "rollInterval = 1",
		fmt.Sprintf("hive.metastore = thrift://127.0.0.1:%d, %s, %s", harness.FreePort(t), first.uri, second.uri))...)...)
	agent.WaitFor("connection refused")
	awaitDeltas := func(count int) {
		harness.Eventually(t, "a delta", func() bool {
			return len(rig.Must(filepath.Glob(filepath.Join(f.hive.Warehouse, f.table, "delta_*")))(t)) >= count
		})
	}
	first.down.Store(false)
	awaitDeltas(1)
	second.down.Store(false)
	first.down.Store(true)
	f.add(lines[100:]...)
	awaitDeltas(2)
	agent.Stop()
	f.wantRows("SELECT * FROM $T", rows...)
}
