//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Nothing slows a sender of datagrams, so this one holds itself back, alike for every agent.
const (
	// A burst follows once the socket holds less than queueLimit bytes. Together they
	// fit the 208 KiB that a socket has by default.
	burst      = 64
	queueLimit = 96 << 10
	// unwrittenLimit keeps within the queues of the agents themselves.
	unwrittenLimit = 50_000
)

// sendDatagrams sends each line of the input as one.
func sendDatagrams(t *trial) error {
	file, err := os.Open(t.Input)
	if err != nil {
		return err
	}
	defer file.Close()
	conn, err := net.Dial("udp", t.address())
	if err != nil {
		return err
	}
	defer conn.Close()
	input := bufio.NewReaderSize(file, 1<<20)
	var written int
	for sent := range t.lines {
		for sent%burst == 0 {
			queued, bound := receiveQueue(t.Port)
			if !bound {
				return errors.New("the agent has closed its socket")
			}
			if sent+burst-written > unwrittenLimit {
				written = int(t.progress() * float64(t.lines))
			}
			if queued < queueLimit && sent+burst-written <= unwrittenLimit {
				break
			}
			pause := unix.NsecToTimespec(int64(20 * time.Microsecond))
			_ = unix.Nanosleep(&pause, nil) // time.Sleep may take a millisecond.
		}
		line, err := input.ReadSlice('\n')
		if err == nil {
			_, err = conn.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// receiveQueue returns how much memory the unread datagrams of a port on loopback take.
func receiveQueue(port int) (queued uint64, bound bool) {
	// Java binds 127.0.0.1 with a socket for IPv6.
	for _, table := range []string{"/proc/net/udp", "/proc/net/udp6"} {
		text, _ := os.ReadFile(table)
		for line := range bytes.Lines(text) {
			// The fields are a number, the local and remote address, the state, and both queues.
			if f := bytes.Fields(line); bytes.HasSuffix(f[1], fmt.Appendf(nil, ":%04X", port)) {
				_, unread, _ := bytes.Cut(f[4], []byte{':'})
				queued, err := strconv.ParseUint(string(unread), 16, 64)
				return queued, err == nil
			}
		}
	}
	return 0, false
}
