package logfile

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Writers asks for a read lease and gives it back at once: the kernel refuses one while
// the file is open for writing. Only the file's owner, or a process with CAP_LEASE, may ask.
func Writers(file Descriptor) Writing {
	var volume unix.Statfs_t
	// Network file systems refuse leases for reasons of their own.
	if unix.Fstatfs(int(file.Fd()), &volume) != nil || !isLocal(&volume) {
		return MaybeWriting
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case err == nil:
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		return NotWriting
	case errors.Is(err, unix.EAGAIN):
		return StillWriting
	}
	return MaybeWriting
}
