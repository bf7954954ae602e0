//go:build unix

package logfile

import (
	"errors"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"
)

// File is a file that is open for reading, by one goroutine at a time. An os.File would
// add a system call and a finalizer to each of what may be many small files.
type File struct {
	fd   int
	path string
}

func open(path string, flags int) (*File, error) {
	file := &File{path: path}
	err := try("open", path, func() (err error) {
		file.fd, err = unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC|flags, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// try makes a system call until no signal interrupts it.
func try(operation, path string, call func() error) error {
	for {
		if err := call(); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: operation, Path: path, Err: err}
		}
	}
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(into []byte, offset int64) (total int, err error) {
	for total < len(into) {
		var n int
		err := try("read", f.path, func() (err error) {
			n, err = unix.Pread(f.fd, into[total:], offset+int64(total))
			return err
		})
		if err != nil {
			return total, err
		} else if n == 0 {
			return total, io.EOF
		}
		total += n
	}
	return total, nil
}

func (f *File) stat(into *unix.Stat_t) error {
	return try("stat", f.path, func() error { return unix.Fstat(f.fd, into) })
}

// Fd returns the descriptor.
func (f *File) Fd() uintptr { return uintptr(f.fd) }

// Close closes the file. Any later use of it fails.
func (f *File) Close() error {
	if f == nil {
		return fs.ErrInvalid
	}
	fd := f.fd
	f.fd = -1
	return unix.Close(fd)
}
