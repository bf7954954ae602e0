//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

type hbaseServer struct {
	*rig.HBase
	trials int
}

func serveHBase(*job) (server, error) {
	ports, err := rig.FreePorts(1)
	if err != nil {
		return nil, err
	}
	cluster, err := rig.StartHBase(rig.HBaseOptions{Port: ports[0], JVM: []string{rig.FullSpeed, "-Xmx2g"}})
	if err != nil {
		return nil, err
	}
	// Whoever came first would otherwise pay for the server's warming up.
	if _, err := cluster.Do("warm", "warm"); err != nil {
		cluster.Stop()
		return nil, err
	}
	return &hbaseServer{HBase: cluster}, nil
}

// prepare makes a table of four regions, over which the default keys spread evenly.
func (s *hbaseServer) prepare(t *trial) error {
	s.trials++
	t.Remote, t.Place = s.Quorum, fmt.Sprint("trial-", s.trials)
	_, err := s.Do("create", t.Place, "default4", "default8", "defaultc")
	return err
}

// flume adds HBase's client, which an installed Flume lacks.
func (s *hbaseServer) flume(config, state string) (*exec.Cmd, error) {
	text, readErr := os.ReadFile(config)
	classpath, err := rig.FlumeHBaseClasspath()
	if err = errors.Join(readErr, err); err != nil {
		return nil, err
	}
	program, err := rig.Flume{
		Dir: state, Agent: "a", Config: string(text), MoreClasspath: classpath, JavaOptions: append(rig.HBaseJVM(), rig.FullSpeed, "-Xmx1g"),
	}.Program()
	return program.Cmd, err
}

func (s *hbaseServer) progress(t *trial) float64 {
	time.Sleep(4 * pollInterval) // Each question takes some of the server's time.
	count, _ := s.Count(t.Place)
	return float64(count) / float64(t.lines)
}

func (s *hbaseServer) fetch(t *trial) error {
	_, err := s.Do("export", t.Place, filepath.Join(t.Out, onlyPartition), "pCol")
	_, dropErr := s.Do("drop", t.Place)
	return errors.Join(err, dropErr)
}

func (s *hbaseServer) stop() { s.Stop() }
