package vfs

import (
	"syscall"
	_ "unsafe" // for go:linkname
)

// A goroutine in a system call keeps its share of GOMAXPROCS until the runtime notices, which
// takes up to 20 ms. On two cores each sync would stop half of the agent. The runtime has a
// way to give the share up at once, and keeps it open to other packages: go.dev/issue/67401.

//go:linkname enterBlockingCall runtime.entersyscallblock
func enterBlockingCall()

//go:linkname exitCall runtime.exitsyscall
func exitCall()

// blockingCall makes a system call that waits for the disk. Until exitCall, the stack must
// not grow and the race detector must not run.
//
//go:nosplit
//go:norace
func blockingCall(call uintptr, fd int) syscall.Errno {
	enterBlockingCall()
	_, _, errno := syscall.RawSyscall6(call, uintptr(fd), 0, 0, 0, 0, 0)
	exitCall()
	return errno
}
