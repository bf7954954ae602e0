package listen

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	errPortBusy = windows.WSAEADDRINUSE
	errNotLocal = windows.WSAEADDRNOTAVAIL
)

// Aborted reports whether the sender reset the connection before it had ended its input.
func Aborted(err error) bool { return errors.Is(err, windows.WSAECONNRESET) }

func isReset(err error) bool {
	return errors.Is(err, windows.WSAECONNRESET) || errors.Is(err, windows.WSAECONNABORTED)
}

func pendingBytes(fd uintptr) int {
	const fionread = 0x4004667f
	var n, size uint32
	_ = windows.WSAIoctl(windows.Handle(fd), fionread, nil, 0, (*byte)(unsafe.Pointer(&n)), 4, &size, nil, 0)
	return int(n)
}
