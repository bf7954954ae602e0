//go:build !linux

package tuning

func unmapProgram() {}
