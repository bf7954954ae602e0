package logfile

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

var reOpenFile = windows.NewLazySystemDLL("kernel32.dll").NewProc("ReOpenFile")

// File is a file that is open for reading.
type File = os.File

// Open opens a file for reading. Unlike os.Open it lets others rename and delete the file.
func Open(path string) (*os.File, error) { return open(path, windows.GENERIC_READ, shareAll) }

func open(path string, access, share uint32) (*os.File, error) {
	wide, err := windows.UTF16PtrFromString(longPath(path))
	var handle windows.Handle
	if err == nil {
		handle, err = windows.CreateFile(wide, access, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// longPath lifts the limit on the length of a clean, absolute path.
func longPath(path string) string {
	if len(path) < windows.MAX_PATH-12 || strings.HasPrefix(path, `\\?\`) {
		return path
	}
	if share, remote := strings.CutPrefix(path, `\\`); remote {
		return `\\?\UNC\` + share
	}
	return `\\?\` + path
}

// Stat describes the file that path leads to. It asks the file itself, since its folder
// learns of a new size only when the writer closes it.
func Stat(path string) (Info, error) {
	file, err := open(path, windows.FILE_READ_ATTRIBUTES, shareAll)
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	return Describe(file)
}

// Describe describes an open file.
func Describe(file *os.File) (Info, error) {
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info); err != nil {
		return Info{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	dir := info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0
	return Info{
		Inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), Device: uint64(info.VolumeSerialNumber),
		Size: int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow), Modified: time.Unix(0, info.LastWriteTime.Nanoseconds()),
		Regular: !dir, Dir: dir, Deleted: info.NumberOfLinks == 0,
	}, nil
}

// Writers opens the file for a moment without sharing it for writing, which Windows
// refuses while there is a writer.
func Writers(file Descriptor) Writing {
	alone, _, err := reOpenFile.Call(file.Fd(), windows.GENERIC_READ, shareAll&^windows.FILE_SHARE_WRITE, 0)
	switch {
	case windows.Handle(alone) != windows.InvalidHandle:
		_ = windows.CloseHandle(windows.Handle(alone))
		return NotWriting
	case errors.Is(err, windows.ERROR_SHARING_VIOLATION):
		return StillWriting
	}
	return MaybeWriting
}

// OpenLimit returns how many files the process may have open.
func OpenLimit() int { return 1 << 20 }
