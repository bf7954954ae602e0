//go:build interop

// Package hbase tests the binary against Apache HBase, and reads the rows back with
// HBase's own client.
package hbase

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// One cluster serves all tests, and starts when the first one needs it. Tests that
// disturb all of it are not parallel.
var (
	kdc     *rig.KDC
	port    int
	started *rig.HBase
	start   = sync.OnceValue(func() (err error) {
		started, err = rig.StartHBase(rig.HBaseOptions{Port: port, KDC: kdc})
		return err
	})
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("test.parallel", "4"), run(m)); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) error {
	ports, err := rig.FreePorts(1)
	if err != nil {
		return err
	}
	port = ports[0]
	if kdc, err = rig.StartKDC(); err != nil {
		return err
	}
	defer kdc.Stop()
	if m.Run(); started != nil {
		started.Stop()
	}
	return nil
}

// site is a test's folder and its table.
type site struct {
	*harness.Home
	t     *testing.T
	table string
}

func newSite(t *testing.T) site {
	harness.Binary(t)
	return site{harness.NewHome(t), t, strings.ReplaceAll(t.Name(), "/", ".")}
}

func (s site) cluster() *rig.HBase {
	s.t.Helper()
	if err := start(); err != nil {
		s.t.Fatal(err)
	}
	return started
}

// do runs one of the cluster's commands on the table.
func (s site) do(command string, args ...string) string {
	s.t.Helper()
	return rig.Must(s.cluster().Do(append([]string{command, s.table}, args...)...))(s.t)
}

func (s site) create(splits ...string) site {
	s.t.Helper()
	s.do("create", splits...)
	s.cluster().ShowLogOnFailure(s.t)
	return s
}

func (s site) rows() map[string]map[string]string { return rig.Must(s.cluster().Rows(s.table))(s.t) }

func (s site) count() int { return rig.Must(s.cluster().Count(s.table))(s.t) }

func (s site) awaitCount(count int) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint("the counter reaches ", count), func() bool { return s.count() >= count })
}

func (s site) bodies() (values []string) {
	for _, row := range s.rows() {
		if value, ok := row["pCol"]; ok {
			values = append(values, value)
		}
	}
	return values
}

// flow leads from in.log to the table. Its keys are as for harness.Home.TailFlow.
func (s site) flow(keys ...string) string {
	return s.TailFlow(append([]string{
		"type = hbase2", "table = " + s.table, "columnFamily = f", fmt.Sprint("zookeeperQuorum = 127.0.0.1:", port),
	}, keys...)...)
}

func (s site) conf(keys ...string) []string {
	return []string{"-f", s.Write("agent.conf", s.flow(keys...))}
}

func (s site) check(flags []string) (output string, status int) {
	return s.Run(append([]string{"check", "--connect"}, flags...)...)
}

func (s site) deadLetters() []string {
	return harness.DeadLetters(s.t, s.Path("state"))
}
