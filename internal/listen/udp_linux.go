package listen

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	datagramsPerCall = 64
	longestPause     = time.Millisecond
)

// mmsghdr is the kernel's struct of that name.
type mmsghdr struct {
	header unix.Msghdr
	length uint32
}

// receiver reads many datagrams with one system call.
//
// To be woken for each datagram costs several times as much as to read it. So while they come
// densely the receiver pauses between reads. Go's poller would wake a thread for each even then,
// so it is given an epoll set in place of the socket, which is in that set only during a wait.
type receiver struct {
	*os.File // the epoll set
	set      syscall.RawConn
	socket   int
	watched  bool
	closing  sync.Once

	pause    time.Duration
	lastRead time.Time
	dense    bool // the last read emptied the socket, and more is likely to follow at once

	drops     uint32 // the socket's count when it was last read
	messages  [datagramsPerCall]mmsghdr
	vectors   [datagramsPerCall]unix.Iovec
	senders   [datagramsPerCall][unix.SizeofSockaddrInet6]byte
	datagrams [datagramsPerCall]Datagram
	buffer    []byte // only the pages that datagrams reach take up memory
}

// newReceiver takes the socket over, and closes conn.
func newReceiver(conn *net.UDPConn) (*receiver, error) {
	defer conn.Close()
	r := &receiver{buffer: make([]byte, datagramsPerCall*maxDatagram)}
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	if err := raw.Control(func(fd uintptr) { r.socket, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		_ = unix.Close(r.socket)
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	_ = unix.SetNonblock(set, true) // has Go poll it; fails only for a closed descriptor
	r.File = os.NewFile(uintptr(set), "udp")
	r.set, _ = r.SyscallConn() // fails only for a nil file
	room, _ := unix.GetsockoptInt(r.socket, unix.SOL_SOCKET, unix.SO_RCVBUF)
	r.pause = pauseFor(room)
	for i := range r.messages {
		r.vectors[i].Base = &r.buffer[i*maxDatagram]
		r.vectors[i].SetLen(maxDatagram)
		r.messages[i].header = unix.Msghdr{Name: &r.senders[i][0], Namelen: unix.SizeofSockaddrInet6, Iov: &r.vectors[i], Iovlen: 1}
	}
	return r, nil
}

// pauseFor returns the time in which a million datagrams a second, at the kernel's
// kilobyte or so for each, fill a quarter of a socket's buffer.
func pauseFor(room int) time.Duration {
	return min(time.Duration(room/4)*time.Nanosecond, longestPause)
}

// Close waits for a read that is under way, so none can use the socket's number afterwards.
func (r *receiver) Close() error {
	err := r.File.Close()
	r.closing.Do(func() { err = errors.Join(err, unix.Close(r.socket)) })
	return err
}

// receive waits for datagrams. It also says how many the kernel has newly dropped.
func (r *receiver) receive() (datagrams []Datagram, lost int, err error) {
	if r.dense {
		pause := unix.NsecToTimespec(int64(r.pause))
		_ = unix.Nanosleep(&pause, nil) // time.Sleep takes a millisecond at least
	}
	var count int
	var readErr error
	err = r.set.Read(func(set uintptr) bool {
		count, readErr = r.read()
		empty := errors.Is(readErr, unix.EAGAIN)
		if count > 1 { // a queue that overflowed holds more than one
			lost = r.newDrops()
		}
		if err := r.watch(int(set), empty); err != nil {
			readErr, empty = err, false
		}
		return !empty
	})
	now := time.Now()
	r.dense = count < datagramsPerCall && (count > 1 || now.Sub(r.lastRead) < r.pause/2)
	r.lastRead = now
	if err = cmp.Or(err, readErr); err != nil {
		return nil, 0, err
	}
	for i := range count {
		r.datagrams[i] = Datagram{r.buffer[i*maxDatagram:][:r.messages[i].length], parseSockaddr(r.senders[i][:])}
	}
	return r.datagrams[:count], lost, nil
}

func (r *receiver) read() (int, error) {
	count, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, uintptr(r.socket), uintptr(unsafe.Pointer(&r.messages[0])), datagramsPerCall, 0, 0, 0)
	switch errno {
	case 0:
		return int(count), nil
	case unix.EINTR:
		return 0, nil
	}
	return 0, os.NewSyscallError("recvmmsg", errno)
}

// watch puts the socket into the set, or takes it out.
func (r *receiver) watch(set int, wanted bool) error {
	if r.watched == wanted {
		return nil
	}
	change := unix.EPOLL_CTL_DEL
	if wanted {
		change = unix.EPOLL_CTL_ADD
	}
	if err := unix.EpollCtl(set, change, r.socket, &unix.EpollEvent{Events: unix.EPOLLIN}); err != nil {
		return os.NewSyscallError("epoll_ctl", err)
	}
	r.watched = wanted
	return nil
}

func (r *receiver) newDrops() int {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(r.socket), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return 0
	}
	lost := info[unix.SK_MEMINFO_DROPS] - r.drops
	r.drops += lost
	return int(lost)
}

func parseSockaddr(raw []byte) netip.AddrPort {
	port := binary.BigEndian.Uint16(raw[2:])
	if binary.NativeEndian.Uint16(raw) == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port)
}
