//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var seed = maphash.MakeSeed()

// A digest stands for lines, each in a partition, in no order.
type digest struct {
	hashes []uint64
	sum    uint64
	bytes  int64
	// blank is the workload's.
	blank func() func(line []byte)
}

func (d *digest) add(line []byte, partition string) {
	hash := maphash.Bytes(seed, line) * (maphash.String(seed, partition) | 1)
	d.hashes = append(d.hashes, hash)
	d.sum += hash
	d.bytes += int64(len(line)) + 1
}

// expect wants each line in its own partition, and in those of alsoIn.
func expect(count int, want outcome, alsoIn ...string) *digest {
	d := &digest{hashes: make([]uint64, 0, count)}
	var event []byte
	var partition string
	for r := range records(count) {
		if event, partition = want(event[:0], r); partition == "" {
			continue
		}
		for line := range bytes.SplitSeq(event, []byte{'\n'}) {
			d.add(line, partition)
			for _, other := range alsoIn {
				d.add(line, other)
			}
		}
	}
	return d
}

// verify checks that dir holds each wanted line once, and nothing else. The output of
// an agent that was cut short may lack lines, and its files may end within one.
func verify(dir string, want *digest, cutShort bool) error {
	got := &digest{hashes: make([]uint64, 0, len(want.hashes))}
	blank := func([]byte) {}
	if want.blank != nil {
		blank = want.blank()
	}
	err := filepath.WalkDir(dir, func(path string, file fs.DirEntry, err error) error {
		// Hadoop's local file system keeps checksums beside the files.
		if err != nil || file.IsDir() || filepath.Ext(path) == ".crc" {
			return err
		}
		partition, _, _ := strings.Cut(path[len(dir)+1:], "/")
		lines := &lineWriter{each: func(line []byte) { blank(line); got.add(line, partition) }}
		if err := unpack(lines, path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if len(lines.rest) > 0 && !cutShort {
			return fmt.Errorf("wrong output: %s ends within a line", path)
		}
		return nil
	})
	if err != nil || len(got.hashes) == len(want.hashes) && got.sum == want.sum {
		return err
	}
	lost, repeated, altered := differences(got.hashes, want.hashes)
	if cutShort && repeated+altered == 0 {
		return nil
	}
	return fmt.Errorf("wrong output: %d lost, %d repeated, %d altered or misplaced", lost, repeated, altered)
}

func differences(got, want []uint64) (lost, repeated, altered int) {
	slices.Sort(got)
	slices.Sort(want)
	lost = len(want)
	var lastMatched uint64
	for _, hash := range got {
		for len(want) > 0 && want[0] < hash {
			want = want[1:]
		}
		switch {
		case len(want) > 0 && want[0] == hash:
			want, lastMatched = want[1:], hash
			lost--
		case hash == lastMatched:
			repeated++
		default:
			altered++
		}
	}
	return lost, repeated, altered
}

// writeOutput makes the file that is verified, for output that went elsewhere. Flush reports write errors.
func writeOutput(t *trial, fill func(*bufio.Writer) error) error {
	file, err := os.Create(filepath.Join(t.Out, onlyPartition))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(fill(out), out.Flush(), file.Close())
}

type lineWriter struct {
	each func(line []byte)
	rest []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if w.rest = append(w.rest, line...); line[len(line)-1] == '\n' {
			w.each(w.rest[:len(w.rest)-1])
			w.rest = w.rest[:0]
		}
	}
	return len(data), nil
}
