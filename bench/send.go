//go:build linux

package main

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/test/interop/rig"
)

// sendStream sends the input over one connection. The kernel copies it, which leaves the cores to the agent.
func sendStream(t *trial) error {
	return sendPart(t.address(), t.Input, 0, math.MaxInt64, func(net.Conn) {})
}

// sendAndReadAcks does not wait for one line's acknowledgement before it sends the next.
func sendAndReadAcks(t *trial) error {
	return sendPart(t.address(), t.Input, 0, math.MaxInt64, func(conn net.Conn) {
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 256<<10)) // The output is what is checked.
	})
}

// sendToTwoPorts sends half of the input to each, at once.
func sendToTwoPorts(t *trial) error {
	middle, err := middleLine(t.Input)
	if err != nil {
		return err
	}
	var senders errgroup.Group
	senders.Go(func() error { return sendPart(t.address(), t.Input, 0, middle, func(net.Conn) {}) })
	senders.Go(func() error {
		if err := t.processes[0].Await(rig.Listening(loopback(t.SecondPort))); err != nil {
			return err
		}
		return sendPart(loopback(t.SecondPort), t.Input, middle, math.MaxInt64, func(net.Conn) {})
	})
	return senders.Wait()
}

// middleLine returns the start of a line near the middle of a file.
func middleLine(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	text, readErr := io.ReadAll(io.NewSectionReader(file, size/2, 4096))
	return size/2 + int64(bytes.IndexByte(text, '\n')) + 1, errors.Join(err, readErr)
}

func sendPart(address, path string, from, to int64, listen func(net.Conn)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(from, io.SeekStart); err != nil {
		return err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() { listen(conn) })
	_, err = io.Copy(conn, io.LimitReader(file, to-from))
	return errors.Join(err, conn.(*net.TCPConn).CloseWrite())
}
