//go:build linux

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Nothing slows a sender of datagrams, so this one holds itself back, alike for every agent.
const (
	// A burst follows once the socket's buffer is less than half full. It fits the other
	// half of the 208 KiB that a socket has by default.
	burst = 64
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
			used, err := bufferUse(t.Port)
			if err != nil {
				return err
			}
			if sent+burst-written > unwrittenLimit {
				written = int(t.progress() * float64(t.lines))
			}
			if used < 0.5 && sent+burst-written <= unwrittenLimit {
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

// socketQuery is the kernel's inet_diag_req_v2 behind its header. Ports are big-endian.
type socketQuery struct {
	unix.NlMsghdr
	Family, Protocol, Extensions, _ uint8
	States                          uint32
	FromPort, ToPort                [2]byte
	From, To                        [16]byte
	Interface                       uint32
	Cookie                          uint64
}

// bufferUse returns how much of its buffer is taken, from 0 to 1, for the socket that gets
// the datagrams of a port on loopback. It asks as `ss` does, since /proc has no buffer's size.
func bufferUse(port int) (float64, error) {
	const memoryInfo, beforeAttributes = 7, 72
	query := socketQuery{
		Family: unix.AF_INET, Protocol: unix.IPPROTO_UDP, Extensions: 1 << (memoryInfo - 1),
		ToPort: [2]byte{byte(port >> 8), byte(port)}, To: [16]byte{127, 0, 0, 1}, Cookie: 1<<64 - 1,
	}
	query.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	order, answer := binary.NativeEndian, make([]byte, 1024)
	question, _ := binary.Append(nil, order, query) // Its size is fixed.
	if _, err := unix.Write(fd, question); err != nil {
		return 0, err
	}
	size, err := unix.Read(fd, answer)
	if err != nil {
		return 0, err
	}
	if order.Uint16(answer[4:]) == unix.NLMSG_ERROR {
		return 0, fmt.Errorf("looking for UDP port %d: %w", port, unix.Errno(-order.Uint32(answer[unix.SizeofNlMsghdr:])))
	}
	for at := unix.SizeofNlMsghdr + beforeAttributes; at < size; at += (int(order.Uint16(answer[at:])) + 3) &^ 3 {
		if order.Uint16(answer[at+2:]) == memoryInfo {
			return float64(order.Uint32(answer[at+4:])) / float64(order.Uint32(answer[at+8:])), nil
		}
	}
	return 0, errors.New("the kernel does not tell a socket's memory")
}
