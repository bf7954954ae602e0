package tuning

import (
	"fmt"
	"maps"
	"testing"
)

func TestOnlyUnchangedPagesOfTheProgramAreUnmapped(t *testing.T) {
	mapping := func(start int, mode, path string, anonymous, swap int) string {
		return fmt.Sprintf("%x-%x %s 00000000 fe:00 12   %s\nRss:   8 kB\nAnonymous:   %d kB\nSwap:   %d kB\nVmFlags: rd mr\n",
			start, start+0x1000, mode, path, anonymous, swap)
	}
	const program = "/opt/my agent/millrace"
	smaps := mapping(0x1000, "r-xp", program, 0, 0) + mapping(0x2000, "r--p", "", 0, 0) + mapping(0x3000, "r--p", program, 4, 0) +
		mapping(0x4000, "r--p", program, 0, 4) + mapping(0x5000, "rw-p", program, 0, 0) + mapping(0x6000, "r--p", program, 0, 0) +
		mapping(0x7000, "r-xp", "/lib/libc.so", 0, 0)
	got, want := maps.Collect(cleanMappings(smaps, program)), map[uintptr]uintptr{0x1000: 0x2000, 0x6000: 0x7000}
	if !maps.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
