//go:build unix

package logfile

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Open opens a file for reading. It does not hang if the name has become a pipe.
//
// Whoever may write in a folder could otherwise have any file of the agent's user sent
// on, so a link is not followed to a private file of someone other than its maker.
func Open(path string) (*File, error) {
	file, err := open(path, unix.O_NOFOLLOW)
	if err == nil {
		return file, nil
	}
	var link, target unix.Stat_t
	if lstat(path, &link) != nil || link.Mode&unix.S_IFMT != unix.S_IFLNK {
		return nil, err
	}
	if file, err = open(path, 0); err != nil {
		return nil, err
	}
	err = file.stat(&target)
	if maker := link.Uid; err == nil && maker != 0 && int(maker) != os.Geteuid() && maker != target.Uid && target.Mode&0o004 == 0 {
		err = &fs.PathError{Op: "open", Path: path, Err: errForeignLink}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

var errForeignLink = errors.New("it is one user's link to another's private file; if that is meant, give the link to the file's owner with chown -h")

func lstat(path string, into *unix.Stat_t) error {
	return try("stat", path, func() error { return unix.Lstat(path, into) })
}

// Stat describes the file that path leads to.
func Stat(path string) (Info, error) {
	var stat unix.Stat_t
	err := lstat(path, &stat)
	link := err == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK
	if link {
		err = try("stat", path, func() error { return unix.Stat(path, &stat) })
	}
	if err != nil {
		return Info{}, err
	}
	info := describe(&stat)
	info.OnlyName = !link && (info.Dir || stat.Nlink == 1)
	return info, nil
}

// Describe describes an open file.
func Describe(file *File) (Info, error) {
	var stat unix.Stat_t
	if err := file.stat(&stat); err != nil {
		return Info{}, err
	}
	return describe(&stat), nil
}

func describe(stat *unix.Stat_t) Info {
	return Info{
		Inode: stat.Ino, Device: uint64(stat.Dev), //nolint:unconvert // its type differs between systems
		Size: stat.Size, Modified: time.Unix(stat.Mtim.Unix()),
		Regular: stat.Mode&unix.S_IFMT == unix.S_IFREG, Dir: stat.Mode&unix.S_IFMT == unix.S_IFDIR, Deleted: stat.Nlink == 0,
	}
}

// OpenLimit returns how many files the process may have open.
func OpenLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 1024
	}
	return int(min(limit.Cur, 1<<20))
}
