// Package filesink writes events to files exactly once. It is the body of the hdfs and
// file_roll sinks, on every store.
//
// The ledger holds a note for each file that is not yet published:
//
//	intended   Recorded before the file is created. The name may be another writer's,
//	           so the file is only ever removed, and only if it is empty.
//	open       Recorded once the exclusive create has succeeded, before the first byte.
//	           Each commit syncs the file and notes its length, in the same record as
//	           the events that it holds.
//	finished   The file is closed, and its last commit is durable. Publishing gives it
//	           its final name, makes that durable and erases the note.
//	scrap      The file is ours, and nothing in it counts.
//
// After a crash or an error, Recover cuts each open file back to its noted length and
// publishes it. What was cut off is what the channel delivers again.
//
// A file that cannot be appended to where it belongs, being an object or having a footer,
// goes through the same steps in the state folder. Publishing then uploads or converts it.
package filesink

import (
	"log/slog"
	"time"

	"github.com/millrace-dev/millrace/internal/format"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/store"
	"github.com/millrace-dev/millrace/internal/vfs"
)

// Config says where files go, what they are called and when they end.
//
// A file's path is Folder, Stem, Label, a number and Suffix.
type Config struct {
	// Disk holds the files of the local location, and those that are staged.
	Disk vfs.FS
	// Location is a scheme and authority, such as hdfs://namenode:8020, or Local.
	// It is stored and logged, so it holds no secret.
	Location string
	// Connect returns the place at a location other than Local, without contacting it.
	// Recovery may ask for one that an earlier configuration wrote to.
	Connect func(location string, log *slog.Logger) (Place, error)

	// Folder is absolute, with forward slashes, and ends in one. No file leaves it.
	Folder string
	// Stem may hold further folders. Events with the same stem share a file.
	Stem *pathtemplate.Template
	// Forbidden are the printable characters that the place cannot have in a name.
	Forbidden string
	// Label, if set, names a series of files that are numbered from 1. Otherwise the
	// numbers of each stem start at the time in milliseconds.
	Label  func(now time.Time) string
	Suffix string
	// InUsePrefix and InUseSuffix surround a file's name until it is published.
	InUsePrefix, InUseSuffix string
	// InTurn starts no file until the one that time has ended is committed. Without an
	// in-use mark, a later file is a reader's only sign that this one is closed.
	InTurn bool

	Format *format.Format
	Roll   Roll
}

// Local is the location of this host's disks.
const Local = ""

// Place is a Store or a Bucket.
type Place struct {
	Store  store.Store
	Bucket store.Bucket
}

func (p Place) close() error {
	if p.Bucket != nil {
		return p.Bucket.Close()
	}
	return p.Store.Close()
}

// Roll says when a file ends. A value that is not positive sets no limit.
type Roll struct {
	// Interval counts from a file's first event, and Idle from its last.
	Interval, Idle time.Duration
	// Bytes counts the bodies of events, before any framing or compression.
	Bytes, Events int64
	// OpenFiles is how many files take events at once. The least recently used one ends.
	OpenFiles int
}
