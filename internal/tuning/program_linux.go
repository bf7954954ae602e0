package tuning

import (
	"fmt"
	"iter"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the pages of the executable that have been read so far. Each
// library touches some as it starts, though an agent uses few of them again. They stay in
// the page cache, and come back from there when needed.
func unmapProgram() {
	path, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for start, end := range cleanMappings(string(smaps), path) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
	}
}

// cleanMappings yields the read-only mappings of a file. It leaves out those with pages that
// a loader or debugger has changed, since the file could not bring these back.
func cleanMappings(smaps, path string) iter.Seq2[uintptr, uintptr] {
	return func(yield func(start, end uintptr) bool) {
		var start, end uintptr
		var mode string
		var clean bool
		for line := range strings.Lines(smaps) {
			switch name, value, _ := strings.Cut(line, ":"); {
			case strings.HasSuffix(line, " "+path+"\n"):
				_, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode)
				clean = err == nil && !strings.Contains(mode, "w")
			case name == "Anonymous" || name == "Swap":
				clean = clean && strings.TrimSpace(value) == "0 kB"
			case name == "VmFlags":
				if clean && !yield(start, end) {
					return
				}
				clean = false
			}
		}
	}
}
