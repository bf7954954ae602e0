//go:build !linux && !windows

package logfile

// Writers cannot tell on this system.
func Writers(Descriptor) Writing { return MaybeWriting }
