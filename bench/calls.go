//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const callers = 4

// errBusy is an agent's answer that it has stored nothing, and wants the call again.
var errBusy = errors.New("the agent is busy")

// A caller gives lines to the agent, and waits for its answer.
type caller interface {
	call(lines []byte) error
	io.Closer
}

// sendCalls shares the input among callers, who each take some lines at a time.
func sendCalls(t *trial, linesPerCall int, connect func(address string) (caller, error)) error {
	file, err := os.Open(t.Input)
	if err != nil {
		return err
	}
	defer file.Close()
	input := bufio.NewReaderSize(file, 1<<20)
	var mu sync.Mutex
	next := func(lines []byte) []byte {
		mu.Lock()
		defer mu.Unlock()
		for range linesPerCall {
			line, _ := input.ReadSlice('\n') // What cannot be read is missed in the output.
			lines = append(lines, line...)
		}
		return lines
	}
	var group errgroup.Group
	for range callers {
		group.Go(func() error {
			c, err := connect(t.address())
			if err != nil {
				return err
			}
			defer c.Close()
			for lines := next(nil); len(lines) > 0 && err == nil; lines = next(lines[:0]) {
				for err = c.call(lines); errors.Is(err, errBusy); err = c.call(lines) {
					time.Sleep(pollInterval)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// sendRequests posts each line of the input.
func sendRequests(t *trial) error { return sendCalls(t, 1, newHTTPCaller) }

func sendLineRequests(t *trial) error { return sendCalls(t, eventsPerRequest, newHTTPCaller) }

type httpCaller struct {
	http.Client
	url string
}

func newHTTPCaller(address string) (caller, error) {
	return &httpCaller{http.Client{Transport: &http.Transport{WriteBufferSize: 64 << 10}}, "http://" + address + "/events"}, nil
}

func (c *httpCaller) call(body []byte) error {
	response, err := c.Post(c.url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reason, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode/100 == 2:
		return err
	case response.StatusCode == http.StatusServiceUnavailable:
		return errBusy
	}
	return fmt.Errorf("the agent answered %s: %s", response.Status, reason)
}

func (c *httpCaller) Close() error {
	c.CloseIdleConnections()
	return nil
}

func sendScribeCalls(t *trial) error {
	return sendCalls(t, eventsPerRequest, func(address string) (caller, error) {
		conn, err := net.Dial("tcp", address)
		return &scribeCaller{Conn: conn}, err
	})
}

type scribeCaller struct {
	net.Conn
	frame []byte
}

// These are in Thrift's binary protocol, in which a field starts with its type and number.
const (
	scribeMethod = "\x00\x00\x00\x03Log" + "\x00\x00\x00\x00"
	scribeCall   = "\x80\x01\x00\x01" + scribeMethod + "\x0f\x00\x01\x0c"
	scribeEntry  = "\x0b\x00\x01\x00\x00\x00\x03web" + "\x0b\x00\x02"
	scribeReply  = "\x00\x00\x00\x17" + "\x80\x01\x00\x02" + scribeMethod + "\x08\x00\x00\x00\x00\x00"
	scribeOK     = scribeReply + "\x00\x00"
	scribeLater  = scribeReply + "\x01\x00"
)

func (c *scribeCaller) call(lines []byte) error {
	number := func(dst []byte, n int) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }
	frame := number(join(number(c.frame[:0], 0), scribeCall), bytes.Count(lines, []byte{'\n'}))
	for line := range bytes.Lines(lines) {
		frame = append(append(number(join(frame, scribeEntry), len(line)-1), line[:len(line)-1]...), 0)
	}
	frame = append(frame, 0)
	c.frame = frame
	number(c.frame[:0], len(c.frame)-4)
	if _, err := c.Write(c.frame); err != nil {
		return err
	}
	var reply [len(scribeOK)]byte
	switch _, err := io.ReadFull(c, reply[:]); {
	case err != nil || string(reply[:]) == scribeOK:
		return err
	case string(reply[:]) == scribeLater:
		return errBusy
	}
	return fmt.Errorf("the agent answered %q", reply)
}
