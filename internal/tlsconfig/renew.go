package tlsconfig

import (
	"fmt"
	"log/slog"
	"os"
	"sync"
)

// renewing calls read now, and returns a function that gives its result, read again if a
// file of the stores has changed. While that fails, as when only a certificate has been
// replaced and not yet its key, the last good result stays in use.
func renewing[T any](read func() (T, error), stores ...Store) (current func() T, err error) {
	readAt := stampOf(stores)
	value, err := read()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var warnedAt string
	return func() T {
		mu.Lock()
		defer mu.Unlock()
		stamp := stampOf(stores)
		if stamp == readAt {
			return value
		}
		if fresh, err := read(); err == nil {
			value, readAt = fresh, stamp
		} else if stamp != warnedAt {
			warnedAt = stamp
			slog.Warn("a TLS store has changed and cannot be used, so the earlier one stays in use", "error", err)
		}
		return value
	}, nil
}

// stampOf changes when a file of the stores does.
func stampOf(stores []Store) (stamp string) {
	for _, store := range stores {
		for _, path := range []string{store.Path, store.KeyPath} {
			if info, err := os.Stat(path); err == nil {
				stamp += fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
			stamp += ";"
		}
	}
	return stamp
}
