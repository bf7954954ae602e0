//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/codec"
)

// packers call the libraries directly, at their default levels, so that the baseline
// shares no cost with Millrace's own code. Each core makes its own packer.
var packers = map[string]func() func(dst, src []byte) []byte{
	"gzip": func() func(dst, src []byte) []byte { return streamPacker(gzip.NewWriter(nil), (*gzip.Writer).Reset) },
	"snappy": func() func(dst, src []byte) []byte {
		return func(dst, src []byte) []byte {
			// Hadoop puts a block's plain and packed lengths before it.
			packed := len(s2.EncodeSnappy(dst[8:], src))
			binary.BigEndian.PutUint64(dst, uint64(len(src))<<32|uint64(packed))
			return dst[:8+packed]
		}
	},
	"deflate": func() func(dst, src []byte) []byte { return streamPacker(zlib.NewWriter(nil), (*zlib.Writer).Reset) },
	"bzip2": func() func(dst, src []byte) []byte {
		// Hadoop's blocks of 900 KB. Neither call fails with these arguments.
		w, _ := bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestCompression})
		return streamPacker(w, func(w *bzip2.Writer, dst io.Writer) { _ = w.Reset(dst) })
	},
	"lz4": func() func(dst, src []byte) []byte {
		var compressor lz4.Compressor
		return func(dst, src []byte) []byte {
			packed, _ := compressor.CompressBlock(src, dst[8:]) // There is room for the worst case.
			binary.BigEndian.PutUint64(dst, uint64(len(src))<<32|uint64(packed))
			return dst[:8+packed]
		}
	},
	"zstd": func() func(dst, src []byte) []byte {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) // The option is valid.
		return func(dst, src []byte) []byte { return encoder.EncodeAll(src, dst[:0]) }
	},
}

func streamPacker[W io.WriteCloser](w W, reset func(W, io.Writer)) func(dst, src []byte) []byte {
	return func(dst, src []byte) []byte {
		buffer := bytes.NewBuffer(dst[:0])
		reset(w, buffer)
		_, _ = w.Write(src) // A buffer takes everything.
		_ = w.Close()
		return buffer.Bytes()
	}
}

// compress packs blocks of the size that Millrace uses on all cores, and writes them in order.
func compress(name string, dst io.Writer, src io.Reader) error {
	if packers[name] == nil {
		return fmt.Errorf("there is no baseline for the codec %q", name)
	}
	size := codec.Find(name).MemberSize
	if name == "snappy" || name == "lz4" {
		size = 128 << 10 // A member has several blocks, so that each fits Hadoop's buffer.
	}
	var mu sync.Mutex
	latest := make(chan struct{})
	close(latest)
	var workers sync.WaitGroup
	errs := make([]error, runtime.GOMAXPROCS(0))
	for i := range errs {
		workers.Go(func() {
			pack, plain, room := packers[name](), make([]byte, size), make([]byte, 2*size)
			for errs[i] == nil {
				mu.Lock()
				n, err := io.ReadFull(src, plain)
				earlier, done := latest, make(chan struct{})
				latest = done
				mu.Unlock()
				packed := pack(room, plain[:n])
				<-earlier
				if errs[i] = err; n > 0 {
					_, errs[i] = dst.Write(packed)
				}
				close(done)
			}
			if errors.Is(errs[i], io.EOF) {
				errs[i] = nil
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}

// eagerFile has the disk start on each megabyte, which leaves little for the one sync at the end.
type eagerFile struct {
	*os.File
	size, started int64
}

func (f *eagerFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.size += int64(n)
	if whole := f.size &^ (1<<20 - 1); err == nil && whole > f.started {
		err = unix.SyncFileRange(int(f.Fd()), f.started, whole-f.started, unix.SYNC_FILE_RANGE_WRITE)
		f.started = whole
	}
	return n, err
}
