//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/tidwall/gjson"
)

// An endpoint takes posts into this process's memory. It reads them only afterwards,
// which leaves the cores to the agent.
type endpoint struct {
	*httptest.Server
	// asJSON says that a request holds an array of objects, and not one bare line.
	asJSON bool

	mu       sync.Mutex
	requests [][]byte
	events   int
}

func serveEndpoint(*job) (server, error)     { return new(endpoint), nil }
func serveJSONEndpoint(*job) (server, error) { return &endpoint{asJSON: true}, nil }

// prepare starts a new server, so that nothing of a killed agent reaches the next trial.
func (e *endpoint) prepare(t *trial) error {
	e.stop()
	e.Server, e.requests, e.events = httptest.NewServer(e), nil, 0
	t.Remote = e.Listener.Addr().String()
	return nil
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, body); err != nil || len(body) == 0 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	events := 1
	if e.asJSON {
		events = bytes.Count(body, []byte{'['}) - 1 // Each line has one before its date.
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.requests, e.events = append(e.requests, body), e.events+events
}

func (e *endpoint) progress(t *trial) float64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return float64(e.events) / float64(t.lines)
}

func (e *endpoint) fetch(t *trial) error {
	e.stop()
	return writeOutput(t, func(out *bufio.Writer) error {
		for _, body := range e.requests {
			if !e.asJSON {
				_, _ = out.Write(append(body, '\n'))
				continue
			}
			if !gjson.ValidBytes(body) {
				return errors.New("wrong output: a request is not JSON")
			}
			field := "#.body"
			if t.contender == fluentBit {
				field = "#.log"
			}
			for _, line := range gjson.GetBytes(body, field).Array() {
				_, _ = out.WriteString(line.Str + "\n")
			}
		}
		return nil
	})
}

func (e *endpoint) stop() {
	if e.Server != nil {
		e.Close()
	}
}
