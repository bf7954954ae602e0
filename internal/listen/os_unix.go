//go:build unix

package listen

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	errPortBusy = unix.EADDRINUSE
	errNotLocal = unix.EADDRNOTAVAIL
)

// Aborted reports whether the sender reset the connection before it had ended its input.
func Aborted(err error) bool { return errors.Is(err, unix.ECONNRESET) }

func isReset(err error) bool { return errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE) }

func pendingBytes(fd uintptr) int {
	fionread := uint(0x4004667f)
	if runtime.GOOS == "linux" {
		fionread = 0x541b
	}
	n, _ := unix.IoctlGetInt(int(fd), fionread)
	return n
}
