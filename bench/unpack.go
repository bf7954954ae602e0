//go:build linux

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/avroevent"
	"github.com/millrace-dev/millrace/internal/avrofile"
	"github.com/millrace-dev/millrace/internal/codec"
)

// unpack copies the bodies in a file as lines. The extension tells the format or codec.
func unpack(dst io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	extension := filepath.Ext(path)
	read := map[string]func(io.Writer, *bufio.Reader) error{".seq": unpackSequence, ".avro": unpackAvro, ".jsonl": unpackJSON}[extension]
	codecs := codec.All()
	if i := slices.IndexFunc(codecs, func(c *codec.Codec) bool { return c.Extension == extension }); i >= 0 {
		read = func(dst io.Writer, src *bufio.Reader) error {
			return unpackMembers(dst, src, codecs[i])
		}
	}
	if read == nil {
		_, err := io.Copy(dst, file)
		return err
	}
	return read(dst, bufio.NewReaderSize(file, 64<<10))
}

func untilEnd(src *bufio.Reader, step func() error) error {
	for {
		if _, err := src.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		if err := step(); err != nil {
			return err
		}
	}
}

func unpackMembers(dst io.Writer, src *bufio.Reader, c *codec.Codec) error {
	skip := func(text string) bool {
		next, _ := src.Peek(len(text))
		if string(next) != text {
			return false
		}
		_, _ = src.Discard(len(text)) // It has been peeked at.
		return true
	}
	if !skip(c.Header) {
		return codec.ErrDamaged
	}
	return untilEnd(src, func() error {
		if c.Trailer != "" && skip(c.Trailer) {
			return nil
		}
		return c.Unpack(dst, src)
	})
}

// unpackSequence reads an uncompressed SequenceFile of LongWritable and BytesWritable.
func unpackSequence(dst io.Writer, src *bufio.Reader) error {
	const header, marker, beforeBody = 95, 16, 4 + 8 + 4
	if _, err := src.Discard(header); err != nil {
		return err
	}
	var line []byte
	return untilEnd(src, func() error {
		head, err := src.Peek(4 + beforeBody)
		if err != nil {
			return err
		}
		if int32(binary.BigEndian.Uint32(head)) == -1 {
			_, err = src.Discard(4 + marker)
			return err
		}
		record, err := src.Peek(len(head) + int(binary.BigEndian.Uint32(head[beforeBody:])))
		if err != nil {
			return err
		}
		line = append(append(line[:0], record[len(head):]...), '\n')
		_, _ = src.Discard(len(record)) // It has been peeked at.
		_, err = dst.Write(line)
		return err
	})
}

func unpackAvro(dst io.Writer, src *bufio.Reader) error {
	blocks, err := avrofile.NewReader(src)
	if err != nil {
		return err
	}
	return untilEnd(src, func() error {
		if _, err := blocks.Next(); err != nil {
			return err
		}
		records, err := blocks.Block()
		b := event.New(len(records))
		defer b.Release()
		for err == nil && len(records) > 0 {
			records, err = avroevent.Decode(b, records)
		}
		if err == nil {
			_, err = dst.Write(b.AppendLines(nil, 0, b.Len()))
		}
		return err
	})
}

func unpackJSON(dst io.Writer, src *bufio.Reader) error {
	return untilEnd(src, func() error {
		line, err := src.ReadSlice('\n')
		if err == nil {
			_, err = dst.Write([]byte(gjson.GetBytes(line, "body").Str + "\n"))
		}
		return err
	})
}
