package vfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

func (f osFile) Sync() error {
	return f.syncBy(func(fd int) error {
		if errno := blockingCall(unix.SYS_FDATASYNC, fd); errno != 0 {
			return errno
		}
		return nil
	})
}

func (f osFile) StartSync(offset, length int64) {
	_ = f.syncBy(func(fd int) error {
		return unix.SyncFileRange(fd, offset, length, unix.SYNC_FILE_RANGE_WRITE)
	})
}

func (f osFile) Uncache(offset, length int64) {
	_ = f.syncBy(func(fd int) error { return unix.Fadvise(fd, offset, length, unix.FADV_DONTNEED) })
}

func (f osFile) syncBy(call func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	if closedErr := raw.Control(func(fd uintptr) { err = call(int(fd)) }); closedErr != nil {
		return closedErr
	}
	if err != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}
