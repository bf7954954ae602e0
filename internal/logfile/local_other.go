//go:build !linux

package logfile

// Announces reports whether a watch on a folder hears at once of each write to its files.
// Windows may tell only when the writer closes the file.
func Announces(string) bool { return false }
