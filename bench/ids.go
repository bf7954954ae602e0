//go:build linux

package main

import (
	"bytes"
	"encoding/hex"
)

// blankID stands for any random UUID that no other line has.
const blankID = "xxxxxxxx-xxxx-4xxx-xxxx-xxxxxxxxxxxx"

func withIDHeader(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, "{id=", blankID, "} "), r)
}
func withIDField(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, blankID, " "), r)
}

// blankNewIDs leaves an id that is malformed or was seen before, so that its line counts as altered.
func blankNewIDs() func(line []byte) {
	seen := map[[16]byte]struct{}{}
	return func(line []byte) {
		id := bytes.TrimPrefix(line, []byte("{id="))
		if len(id) < len(blankID) {
			return
		}
		digits := make([]byte, 0, len(blankID))
		for i, c := range id[:len(blankID)] {
			if blankID[i] != 'x' && c != blankID[i] {
				return
			}
			if blankID[i] != '-' {
				digits = append(digits, c)
			}
		}
		var bits [16]byte
		if _, err := hex.Decode(bits[:], digits); err != nil {
			return
		}
		before := len(seen)
		if seen[bits] = struct{}{}; len(seen) > before {
			copy(id, blankID)
		}
	}
}
