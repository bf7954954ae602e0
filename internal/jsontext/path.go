package jsontext

import (
	"fmt"
	"slices"
	"strings"
)

// Path leads to a field by names and array indexes.
type Path []string

// ParsePath reads a path such as user.tags.0, or $.user.tags[0]. A backslash makes the
// next character part of a name.
func ParsePath(text string) (Path, error) {
	var path Path
	var name []byte
	rest := strings.TrimPrefix(text, "$.")
	for i := 0; i < len(rest); i++ {
		switch index := arrayIndex(rest[i:]); {
		case rest[i] == '\\' && i+1 < len(rest):
			i++
			name = append(name, rest[i])
		case rest[i] == '.':
			path, name = append(path, string(name)), nil
		case index != "":
			if i > 0 {
				path = append(path, string(name))
			}
			name, i = []byte(index), i+len(index)+1
		default:
			name = append(name, rest[i])
		}
	}
	if path = append(path, string(name)); slices.Contains(path, "") || len(path) > maxDepth {
		return nil, fmt.Errorf("%.100q is not a path; write names parted by single dots, as in user.id", text)
	}
	return path, nil
}

// arrayIndex returns the digits of a [12] that starts text.
func arrayIndex(text string) string {
	inside, opened := strings.CutPrefix(text, "[")
	if !opened {
		return ""
	}
	if after := strings.TrimLeft(inside, "0123456789"); strings.HasPrefix(after, "]") {
		return inside[:len(inside)-len(after)]
	}
	return ""
}
