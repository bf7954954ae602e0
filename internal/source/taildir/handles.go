package taildir

import (
	"container/list"
	"errors"
	"io/fs"

	"github.com/millrace-dev/millrace/internal/logfile"
)

// handles keeps files open within a budget. An open file can be finished wherever it is
// moved, even if it is deleted.
type handles struct {
	budget int
	byUse  list.List // of *file, the least lately used first
}

// open gives f a handle and describes its file. Its error matches fs.ErrNotExist if f's
// path leads elsewhere.
func (h *handles) open(f *file) (logfile.Info, error) {
	if f.handle != nil {
		h.byUse.MoveToBack(f.used)
		return logfile.Describe(f.handle)
	}
	h.makeRoom()
	handle, info, err := openSame(f.path, f.info)
	if errors.Is(err, fs.ErrNotExist) && f.target != "" && f.head.Length > 0 {
		if other, otherInfo, otherErr := openSame(f.target, f.info); otherErr == nil {
			handle, info, err = other, otherInfo, nil
		}
	}
	if err == nil {
		f.handle, f.used = handle, h.byUse.PushBack(f)
	}
	return info, err
}

func openSame(path string, want logfile.Info) (*logfile.File, logfile.Info, error) {
	handle, err := logfile.Open(path)
	if err != nil {
		return nil, logfile.Info{}, err
	}
	info, err := logfile.Describe(handle)
	if err == nil && !info.SameFile(want) {
		err = fs.ErrNotExist
	}
	if err != nil {
		handle.Close()
		return nil, logfile.Info{}, err
	}
	return handle, info, nil
}

// makeRoom closes a file if the budget is spent. Those that are unread and have lost
// their name may not be found again, so they get a second budget.
func (h *handles) makeRoom() {
	for tries := h.byUse.Len(); tries > 0 && h.byUse.Len() >= h.budget; tries-- {
		f := h.byUse.Front().Value.(*file)
		if len(f.names) == 0 && f.unread() && h.byUse.Len() < 2*h.budget {
			h.byUse.MoveToBack(f.used)
		} else {
			h.close(f)
		}
	}
}

func (h *handles) close(f *file) {
	if f.handle != nil {
		f.handle.Close()
		h.byUse.Remove(f.used)
		f.handle, f.used = nil, nil
	}
	if f.sent == f.read {
		f.reader, f.joiner = nil, nil // they hold nothing, and quiet files can be many
	}
}
