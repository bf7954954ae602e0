package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const windowSize = 32 << 10

// cursor walks over the records of one segment.
type cursor struct {
	segment *segment
	file    vfs.File
	// The cursor is at offset, and reads nothing from limit on.
	offset, limit int64
	// passed is the sequence number below which no record lies ahead.
	passed int64

	window      []byte // so that small records share a read
	windowStart int64
	index       []byte
}

func openCursor(disk vfs.FS, s *segment) (*cursor, error) {
	file, err := disk.Open(s.path())
	if err != nil {
		return nil, err
	}
	c := &cursor{segment: s, file: file, offset: segmentHeaderSize, passed: s.first, window: make([]byte, 0, windowSize)}
	if c.limit, err = file.Size(); err == nil && c.limit >= segmentHeaderSize {
		var header [segmentHeaderSize]byte
		if _, err = file.ReadAt(header[:], 0); err == nil {
			err = checkVersion(header[:])
		}
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", s.path(), err)
	}
	return c, nil
}

// peek returns at least size bytes from offset on, which must end within the limit.
func (c *cursor) peek(offset int64, size int) ([]byte, error) {
	if offset < c.windowStart || offset+int64(size) > c.windowStart+int64(len(c.window)) {
		c.window, c.windowStart = c.window[:min(windowSize, c.limit-offset)], offset
		if _, err := c.file.ReadAt(c.window, offset); err != nil {
			c.window = c.window[:0]
			return nil, err
		}
	}
	return c.window[offset-c.windowStart:], nil
}

func (c *cursor) read(dst []byte, offset int64) error {
	if len(dst) > windowSize/2 {
		_, err := c.file.ReadAt(dst, offset)
		return err
	}
	src, err := c.peek(offset, len(dst))
	copy(dst, src)
	return err
}

// seek moves to the next sound header, over any damage. At the end it returns io.EOF.
func (c *cursor) seek() (recordHeader, error) {
	for c.offset+recordHeaderSize <= c.limit {
		ahead, err := c.peek(c.offset, recordHeaderSize)
		if err != nil {
			return recordHeader{}, err
		}
		if h, ok := parseRecordHeader(ahead, c.segment.salt()); ok && c.offset+h.size() <= c.limit {
			return h, nil
		}
		if at := bytes.Index(ahead[1:], []byte(recordMarker)); at >= 0 {
			c.offset += int64(at + 1)
		} else {
			c.offset += int64(len(ahead) - len(recordMarker))
		}
	}
	return recordHeader{}, io.EOF
}

func (c *cursor) skip(h recordHeader) { c.offset, c.passed = c.offset+h.size(), h.end() }

// load reads the record at the cursor as part of stream, and moves past it. It returns
// no batch if the record is damaged.
func (c *cursor) load(h recordHeader, stream event.StreamID) (*event.Batch, error) {
	b := event.New(int(h.bodySize))
	c.index = append(c.index[:0], make([]byte, h.indexSize)...)
	bodies := b.Spare(int(h.bodySize))[:h.bodySize]
	start := c.offset + recordHeaderSize
	if err := errors.Join(c.read(c.index, start), c.read(bodies, start+int64(h.indexSize))); err != nil {
		b.Release()
		return nil, err
	}
	c.skip(h)
	b.Use(len(bodies))
	b.Range = event.Range{Stream: stream, From: h.sequence, To: h.end()}
	whole := checksum(checksum(0, c.index), bodies) == h.payloadChecksum && b.Restore(c.index) == nil && b.Len() == int(h.count)
	if !whole {
		b.Release()
		return nil, nil
	}
	return b, nil
}
