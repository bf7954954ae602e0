package hadoopconf

import (
	"os"
	"strings"

	"github.com/millrace-dev/millrace/internal/hostinfo"
)

// maxSubstitutions is Hadoop's own limit, and ends a cycle.
const maxSubstitutions = 20

// expand replaces ${name}, innermost first. As in Hadoop, it stops at an unknown name.
func (c *Conf) expand(value string) string {
	for range maxSubstitutions {
		start, end := innermostVariable(value)
		if start < 0 {
			break
		}
		replacement, ok := c.variable(value[start+len("${") : end])
		if !ok {
			break
		}
		value = value[:start] + replacement + value[end+1:]
	}
	return value
}

// innermostVariable returns the places of the first "${" and "}" with no other between.
func innermostVariable(value string) (start, end int) {
	start = -1
	for i := range len(value) {
		switch {
		case strings.HasPrefix(value[i:], "${"):
			start = i
		case value[i] == '}' && start >= 0:
			return start, i
		}
	}
	return -1, -1
}

func (c *Conf) variable(name string) (string, bool) {
	if reference, ok := strings.CutPrefix(name, "env."); ok {
		return environment(reference)
	}
	if value, ok := hostinfo.Property(c.process, name); ok {
		return value, true
	}
	value, ok := c.values[name]
	return value, ok
}

// environment reads NAME, NAME-default (if unset) or NAME:-default (if unset or empty).
func environment(reference string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(reference, "-")
	name, orEmpty := strings.CutSuffix(name, ":")
	value, ok := os.LookupEnv(name)
	if hasFallback && (!ok || orEmpty && value == "") {
		return fallback, true
	}
	return value, ok
}
