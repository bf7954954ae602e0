package hive

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-dev/millrace/component"
)

// attempt is how far the publishing of a staged file has come. It is recorded before the
// step that it announces.
type attempt struct {
	step step
	txn  int64
	// folder is a transaction's delta, or holds the file of that name.
	folder folder
	name   string
}

type step string

const (
	writing    step = "writing"    // the transaction is open, and its files may be partial
	committing step = "committing" // its files are whole
	renaming   step = "renaming"   // the file is whole, under its hidden name
)

const (
	attemptPrefix = "hive:"
	attemptLayout = "millrace-hive/1 %s txn=%d location=%q folder=%q name=%q"
)

// notes keeps an attempt beside the file sink's note of each staged file, and for as long.
type notes struct {
	component.Notebook

	mu       sync.Mutex
	attempts map[string]attempt // by the key of the staged file
}

func (n *notes) attempt(key string) (attempt, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	a, found := n.attempts[key]
	return a, found
}

// announce needs no copy in memory: only a recovery leads to another attempt.
func (n *notes) announce(key string, a attempt) error {
	return n.Record(component.Note{Key: attemptPrefix + key, Value: fmt.Appendf(nil, attemptLayout, a.step, a.txn, a.folder.system, a.folder.path, a.name)})
}

func (n *notes) Erase(keys ...string) {
	all := slices.Clone(keys)
	for _, key := range keys {
		all = append(all, attemptPrefix+key)
	}
	n.Notebook.Erase(all...)
}

// recover takes the attempts, and returns the file sink's notes.
func (n *notes) recover(stored []component.Note) (ofFiles []component.Note, err error) {
	all, live := map[string]attempt{}, map[string]attempt{}
	for _, note := range stored {
		key, isAttempt := strings.CutPrefix(note.Key, attemptPrefix)
		if !isAttempt {
			ofFiles = append(ofFiles, note)
			continue
		}
		var a attempt
		_, err := fmt.Sscanf(string(note.Value), attemptLayout, &a.step, &a.txn, &a.folder.system, &a.folder.path, &a.name)
		if err != nil || a.step != writing && a.step != committing && a.step != renaming {
			return nil, fmt.Errorf("cannot read the note of unfinished rows, %q; finish them with the version that wrote it", note.Value)
		}
		all[key] = a
	}
	for _, note := range ofFiles {
		if a, found := all[note.Key]; found {
			live[note.Key] = a
			delete(all, note.Key)
		}
	}
	for key := range all {
		n.Notebook.Erase(attemptPrefix + key)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.attempts = live
	return ofFiles, nil
}
