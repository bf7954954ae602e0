package orc

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/flate"
)

// Hive reads whole files in test/interop/hive.

func TestRunsAsSpecified(t *testing.T) {
	var countdown []int64
	for n := int64(100); n > 0; n-- {
		countdown = append(countdown, n)
	}
	for want, got := range map[string][]byte{
		"\x61\x00":                 appendByteRuns(nil, make([]byte, 100)),
		"\xfe\x44\x45":             appendByteRuns(nil, []byte{0x44, 0x45}),
		"\x61\x00\x07":             appendIntegerRuns(nil, slices.Repeat([]int64{7}, 100), false),
		"\x61\xff\x64":             appendIntegerRuns(nil, countdown, false),
		"\xfb\x02\x03\x06\x07\x0b": appendIntegerRuns(nil, []int64{2, 3, 6, 7, 11}, false),
	} {
		if string(got) != want {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}

func TestIntegerRunsDecode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var want, got []int64
	for range 300 {
		value, step := []int64{0, math.MaxInt64, math.MinInt64, random.Int64()}[random.IntN(4)], []int64{0, 1, -128, 127, 128, -129}[random.IntN(6)]
		for range []int{1, 2, 3, 130, 131, 300}[random.IntN(6)] {
			want, value = append(want, value), value+step
		}
	}
	r := bytes.NewReader(appendIntegerRuns(nil, want, true))
	for head, err := r.ReadByte(); err == nil; head, err = r.ReadByte() {
		for range -int(int8(head)) {
			value, _ := binary.ReadVarint(r)
			got = append(got, value)
		}
		if int8(head) >= 0 {
			step, _ := r.ReadByte()
			first, _ := binary.ReadVarint(r)
			for i := range int64(head) + shortestRun {
				got = append(got, first+i*int64(int8(step)))
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%d values came back as %d others", len(want), len(got))
	}
}

func TestChunksAreStoredUnlessTheyShrink(t *testing.T) {
	if got := Zlib.pack(nil, []byte("hello")); string(got) != "\x0b\x00\x00hello" {
		t.Errorf("got %q", got)
	}
	packed := Zlib.pack(nil, make([]byte, chunkSize+1))
	header := int(binary.LittleEndian.Uint32(packed) & 0xffffff)
	first, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed[3:][:header/2])))
	if rest := packed[3+header/2:]; err != nil || header%2 != 0 || len(first) != chunkSize || string(rest) != "\x03\x00\x00\x00" {
		t.Errorf("got a chunk of %d bytes and %q: %v", len(first), rest, err)
	}
}
