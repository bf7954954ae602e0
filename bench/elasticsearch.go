//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

// The index keeps each line and analyses nothing, so that the server limits the agents less.
const lightIndex = `{"settings":{"number_of_replicas":0,"refresh_interval":-1},"mappings":{"dynamic":false}}`

type searchServer struct {
	*rig.Search
	trials int
}

func serveOpenSearch(*job) (server, error) {
	node, err := rig.NewOpenSearch(rig.SearchOptions{JVM: []string{rig.FullSpeed, "-Xms1g", "-Xmx1g"}})
	if err != nil {
		return nil, err
	}
	s := &searchServer{Search: node}
	if err = errors.Join(node.Restart(), s.warmUp()); err != nil {
		node.Stop()
		return nil, err
	}
	return s, nil
}

// warmUp keeps the JVM's compiling from counting against whoever comes first.
func (s *searchServer) warmUp() error {
	_, err := s.Do(http.MethodPut, "/warm", lightIndex)
	for request := 0; request < 40 && err == nil; request++ {
		var body []byte
		for i := range 5000 {
			body = fmt.Appendf(body, `{"create":{"_id":"%d-%d"}}`+"\n"+`{"body":"%0180d"}`+"\n", request, i, i)
		}
		_, err = s.Do(http.MethodPost, "/warm/_bulk", string(body))
	}
	_, deleteErr := s.Do(http.MethodDelete, "/warm", "")
	return errors.Join(err, deleteErr)
}

func (s *searchServer) prepare(t *trial) error {
	s.trials++
	t.Remote, t.Place = s.Address, fmt.Sprint("trial-", s.trials)
	_, err := s.Do(http.MethodPut, "/"+t.Place, lightIndex)
	return err
}

func (s *searchServer) progress(t *trial) float64 {
	time.Sleep(4 * pollInterval) // Each question takes some of the server's time.
	stats, _ := s.Do(http.MethodGet, "/"+t.Place+"/_stats/indexing", "")
	return gjson.GetBytes(stats, "_all.primaries.indexing.index_total").Float() / float64(t.lines)
}

func (s *searchServer) fetch(t *trial) error {
	err := writeOutput(t, func(out *bufio.Writer) error {
		// Each contender has its own name for the line.
		return s.Each(t.Place, `[\@message,log].0`, func(line string) { fmt.Fprintln(out, line) })
	})
	_, deleteErr := s.Do(http.MethodDelete, "/"+t.Place, "")
	return errors.Join(err, deleteErr)
}

func (s *searchServer) stop() { s.Stop() }
