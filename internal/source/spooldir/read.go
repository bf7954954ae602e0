package spooldir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/millrace-dev/millrace/internal/deserializer"
	"github.com/millrace-dev/millrace/internal/logfile"
)

var errChanged = errors.New("it changed while it was being read")

// readFile puts the events of a file, from where it was left.
func (s *source) readFile(ctx context.Context, f *file) {
	err := s.putEvents(ctx, f)
	_, ofTheSystem := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, io.EOF):
		f.state, f.complete, s.unsafe = read, true, append(s.unsafe, f)
		s.setDone(f, f.size)
	case err == nil:
		s.queue = append(s.queue, f)
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errChanged):
		// The next listing finds out what became of it.
		f.state, f.trouble = stuck, err
	default:
		f.bad = !ofTheSystem
		s.stall(f, err)
	}
}

// putEvents returns io.EOF at the end of the file, and nil if ctx ends first.
func (s *source) putEvents(ctx context.Context, f *file) error {
	path := s.path(f.name)
	handle, err := logfile.Open(path)
	if err != nil {
		return err
	}
	defer handle.Close()
	content := &fixedContent{handle: handle, identity: &f.identity}
	reader, err := s.deserializer.Open(s.unpacked(handle, content, f.size), f.sent)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		b, err := reader.Next()
		if err != nil {
			return err
		}
		b.Range.Stream, f.sent = f.stream.ID(), b.Range.To
		if s.pathHeader != "" {
			b.SetCommonHeader(s.pathHeader, path)
		}
		if s.nameHeader != "" {
			b.SetCommonHeader(s.nameHeader, filepath.Base(path))
		}
		s.env.Out.Put(b)
		s.setDone(f, content.reached)
		if content.reached < f.size && len(s.unsafe) > 0 && s.unsafe[0].stream.Safe() >= s.unsafe[0].sent {
			s.retireSafe()
		}
	}
	return nil
}

func (s *source) setDone(f *file, done int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.done = done
}

// unpacked returns what the deserializer is to read. Only lines are looked for inside
// gzip: others, such as the one for blobs, are meant to carry a file as it is.
func (s *source) unpacked(handle *logfile.File, content io.ReaderAt, size int64) deserializer.File {
	file := deserializer.File{ReaderAt: content, SizeHint: size, Charset: s.charset, BadBytes: s.badBytes}
	if _, isLine := s.deserializer.(*deserializer.Line); isLine && isGzip(handle) {
		const usualRatio = 8
		file.ReaderAt, file.SizeHint = &gzipContent{packed: content}, usualRatio*size
	}
	return file
}

// fixedContent is the content that an identity stands for. It hands over nothing once the
// file has been overwritten, so no event is half of one content and half of another.
type fixedContent struct {
	handle *logfile.File
	*identity
	reached int64
}

func (c *fixedContent) ReadAt(into []byte, offset int64) (int, error) {
	want := int(min(int64(len(into)), c.size-offset))
	if want <= 0 {
		return 0, io.EOF
	}
	n, err := c.handle.ReadAt(into[:want], offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	info, err := logfile.Describe(c.handle)
	if err != nil {
		return 0, err
	}
	if n < want || !c.untouched(info) && (info.Inode != c.inode || info.Size == c.size || !c.begins(c.handle)) {
		return 0, errChanged
	}
	if c.reached = offset + int64(n); n < len(into) {
		return n, io.EOF
	}
	return n, nil
}
