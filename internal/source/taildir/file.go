package taildir

import (
	"bytes"
	"cmp"
	"container/list"
	"errors"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/avrobin"
	"github.com/millrace-dev/millrace/internal/lines"
	"github.com/millrace-dev/millrace/internal/logfile"
)

// identity is what the table of streams keeps of a file.
type identity struct {
	inode uint64
	// head covers the file's start, and tail the bytes before the furthest offset read.
	// The head alone would not tell apart files that open with the same banner.
	head, tail logfile.Fingerprint
	// anchor is a tail of a minute ago or more. A power cut takes only a file's last
	// seconds, so the anchor tells that from a file that was replaced.
	anchor logfile.Fingerprint
	// origin is the path under which the file was found. It gives the headers, which must
	// not change when events are read again.
	origin string
	// path is where the file was last seen, and target where that led if it was a link.
	path, target string
	// sealed is the size of the copy that stands in for a truncated file, or 0.
	sealed int64
	// emptyAt is set for a file that was found empty, and so has no fingerprint to know its
	// copies by. Those changed after this time, in nanoseconds, have not been read.
	emptyAt int64
	// cuts are the offsets at which an event was ended by waiting, not by its content.
	// Read again without them, the event would have grown, and a channel that has the
	// short one would skip the long one.
	cuts []int64
}

const (
	identityMagic = "MRTF\x02"
	// firstMagic opens an identity that has no emptyAt.
	firstMagic = "MRTF\x01"
)

func (id *identity) encode() []byte {
	const usualNumbers = 64
	data := append(make([]byte, 0, usualNumbers+len(id.origin)+len(id.path)+len(id.target)), identityMagic...)
	data = avrobin.AppendLong(data, int64(id.inode))
	data = id.anchor.Append(id.tail.Append(id.head.Append(data)))
	for _, text := range []string{id.origin, id.path, id.target} {
		data = avrobin.AppendBytes(data, text)
	}
	data = avrobin.AppendLong(avrobin.AppendLong(data, id.sealed), id.emptyAt)
	for _, cut := range id.cuts {
		data = avrobin.AppendLong(data, cut)
	}
	return data
}

func decodeIdentity(data []byte) (identity, error) {
	current := bytes.HasPrefix(data, []byte(identityMagic))
	if !current && !bytes.HasPrefix(data, []byte(firstMagic)) {
		return identity{}, errors.New("it was written by another kind of source or a later version")
	}
	r := &avrobin.Reader{Rest: data[len(identityMagic):]}
	id := identity{
		inode: uint64(r.Long()), head: logfile.ReadFingerprint(r), tail: logfile.ReadFingerprint(r), anchor: logfile.ReadFingerprint(r),
		origin: string(r.Bytes()), path: string(r.Bytes()), target: string(r.Bytes()), sealed: r.Long(),
	}
	if current {
		id.emptyAt = r.Long()
	}
	for len(r.Rest) > 0 {
		id.cuts = append(id.cuts, r.Long())
	}
	return id, r.Err
}

// home returns the file's own path, beside which its rotated forms appear.
func (id *identity) home() string { return cmp.Or(id.target, id.path) }

// state is how far a file has come in its life.
type state uint8

const (
	// missing: known from an earlier run, and not seen in this one.
	missing state = iota
	// following: there, or lately so.
	following
	// ending: nothing more will be read, and what is held has yet to be put.
	ending
	// ended: the stream is forgotten once it is safe.
	ended
)

// file is one stream and what is known of its file.
type file struct {
	identity
	stream component.Stream
	group  *group
	// number counts the files in the order found.
	number int
	state  state
	// unsaved is set while identity differs from the table's in what may lag.
	unsaved bool
	// discarded is set if the stream is already forgotten.
	discarded bool
	// nextAnchor was the tail at anchoredAt.
	nextAnchor logfile.Fingerprint
	anchoredAt time.Time

	info    logfile.Info
	changed time.Time // when the file was last seen to change
	// names are the paths in file groups that lead to the file.
	names []string
	// left is when it lost the last of them, and searched whether it was looked for since.
	left     time.Time
	searched bool
	// If that search found nothing, the file has strayed if it is open, and else vanished.
	strayed, vanished bool
	// latest is set until the files that came after it under its name have been looked for.
	latest bool

	handle *logfile.File
	used   *list.Element

	// The reader and the joiner hold what lies between the offsets sent and read.
	sent, read int64
	// verified is the file's size when it was last known to hold the stream.
	verified int64
	// limit is where a --once run stops.
	limit  int64
	reader *lines.Reader
	joiner *lines.Joiner
	// fresh is set until something of the file has been read.
	fresh  bool
	queued bool
	// ignored is set for a compressed file, and failure while a file cannot be read.
	ignored bool
	failure error
}

// end returns the offset up to which there is something to read.
func (f *file) end() int64 {
	if f.ignored || f.state != following {
		return f.read
	}
	return min(f.info.Size, f.limit)
}

func (f *file) unread() bool { return f.read < f.end() }

// lost returns how many bytes are known to be lost if the file cannot be read on.
func (f *file) lost() int64 {
	if f.ignored {
		return 0
	}
	return max(f.verified, f.tail.End()) - f.read
}

// nextCut returns the first cut that has not been made.
func (f *file) nextCut() (offset int64, found bool) {
	i, _ := slices.BinarySearch(f.cuts, f.sent+1)
	if i == len(f.cuts) {
		return 0, false
	}
	return f.cuts[i], true
}

func (f *file) save() {
	if len(f.cuts) > 0 {
		safe := f.stream.Safe()
		f.cuts = slices.DeleteFunc(f.cuts, func(cut int64) bool { return cut <= safe })
	}
	if time.Since(f.anchoredAt) > time.Minute {
		f.anchor, f.nextAnchor, f.anchoredAt = cmp.Or(f.nextAnchor, f.anchor), f.tail, time.Now()
	}
	f.stream.SetIdentity(f.encode())
	f.unsaved = false
}

// note takes in a newer description of the file.
func (f *file) note(info logfile.Info) {
	if now := time.Now(); f.changed.IsZero() && info.Modified.Before(now) {
		f.changed = info.Modified
	} else if !info.Unchanged(f.info) {
		f.changed = now
	}
	f.info = info
}
