//go:build linux

package soak

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// collectFiles counts and removes the closed files, as a job downstream would.
func (r *route) collectFiles(stopped bool) error {
	if r.dir == "" {
		return nil
	}
	var paths []string
	err := filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entry.IsDir():
			return err
		case !strings.HasSuffix(path, ".tmp"):
			paths = append(paths, path)
		case stopped:
			return fmt.Errorf("%s is left in use", path)
		}
		return nil
	})
	if r.unmarked && !stopped {
		// The newest is open.
		slices.SortFunc(paths, byRollOrder)
		paths = paths[:max(len(paths)-1, 0)]
	}
	for _, path := range paths {
		text, readErr := readOutput(path)
		if readErr != nil {
			readErr = fmt.Errorf("%s: %w", path, readErr)
		}
		r.count(text)
		err = errors.Join(err, readErr, os.Remove(path))
	}
	return err
}

// byRollOrder compares file_roll's names, which are <start time>-<n>.<extension>.
func byRollOrder(a, b string) int {
	parse := func(path string) (start, n int) {
		_, _ = fmt.Sscanf(filepath.Base(path), "%d-%d", &start, &n) // Any other name is read first.
		return start, n
	}
	startA, nA := parse(a)
	startB, nB := parse(b)
	return cmp.Or(cmp.Compare(startA, startB), cmp.Compare(nA, nB))
}

func readOutput(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil || filepath.Ext(path) != ".gz" {
		return content, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacked)
}

// receiver is the destination of the http sink.
type receiver struct {
	*httptest.Server
	down atomic.Bool
}

func newReceiver(t *testing.T, to *route) *receiver {
	r := new(receiver)
	r.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		text, err := io.ReadAll(request.Body)
		if err != nil || r.down.Load() {
			panic(http.ErrAbortHandler) // It drops the connection.
		}
		to.count(text)
	}))
	t.Cleanup(r.Close)
	return r
}
