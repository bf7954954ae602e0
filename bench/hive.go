//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

// A flumeServer starts Flume itself, with libraries that an installed one lacks.
type flumeServer interface {
	flume(config, state string) (*exec.Cmd, error)
}

// hiveServer is the release that Flume is built for.
type hiveServer struct {
	*rig.Hive
	trials int
}

func serveHive(*job) (server, error) {
	hive, err := rig.StartHive(rig.Hive1, rig.FullSpeed, "-Xmx1g")
	return &hiveServer{Hive: hive}, err
}

func (s *hiveServer) prepare(t *trial) error {
	s.trials++
	t.Remote, t.Place = s.Address, fmt.Sprint("trial", s.trials)
	_, err := s.SQL("CREATE TABLE " + t.Place + ` (time string, ip string, method string, path string, status int, bytes bigint, kind string, app string, shop string)
		CLUSTERED BY (ip) INTO 4 BUCKETS STORED AS ORC LOCATION 'file://` + s.folder(t) + "' TBLPROPERTIES ('transactional'='true')")
	return err
}

// folder is on the disk that is measured.
func (s *hiveServer) folder(t *trial) string { return filepath.Join(filepath.Dir(t.Out), "table") }

func (s *hiveServer) flume(config, state string) (*exec.Cmd, error) {
	text, err := os.ReadFile(config)
	if err != nil {
		return nil, err
	}
	program, err := s.Flume(rig.Flume{Dir: state, Agent: "a", Config: string(text), JavaOptions: []string{rig.FullSpeed, "-Xmx1g"}})
	return program.Cmd, err
}

func (s *hiveServer) progress(t *trial) float64 {
	time.Sleep(250 * time.Millisecond) // Each question takes some of the machine's time.
	text, _ := s.Do("flushed", s.folder(t))
	rows, _ := strconv.Atoi(text)
	return float64(rows) / float64(t.lines)
}

func (s *hiveServer) fetch(t *trial) error {
	_, err := s.SQL("INSERT OVERWRITE LOCAL DIRECTORY '" + filepath.Join(t.Out, onlyPartition) +
		"' ROW FORMAT DELIMITED FIELDS TERMINATED BY ' ' SELECT ip, method, path, status, bytes FROM " + t.Place)
	return err
}

func (s *hiveServer) stop() { s.Stop() }
