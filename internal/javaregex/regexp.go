// Package javaregex matches regular expressions written for java.util.regex, with the
// results that Java 17 gives. What it does not support it refuses to compile.
//
// It works on UTF-8 in place; each byte that is not UTF-8 counts as U+FFFD. A search has
// three stages:
//
//   - A prefilter looks for a few adjacent bytes that every match must hold.
//   - A backtracker tries the places that the prefilter leaves, and finds the groups.
//   - When several places have failed, a DFA takes over from the prefilter.
//
// A search takes time linear in the text, unless the pattern has look-around, atomic
// groups or back-references. Every search gives up with ErrTimeout past a limit of work.
package javaregex

import (
	"errors"
	"sync"

	"github.com/millrace-dev/millrace/component"
)

// ErrTimeout is the answer to a search that took too much work or memory.
var ErrTimeout = errors.New("the pattern timed out on this text; avoid a repeat inside a repeat, and anchor it with ^")

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern string
	groups  int
	names   map[string]int
	// full finds the match that Java finds; trimmed only whether there is one.
	full, trimmed *plan
	matchers      sync.Pool
}

// plan holds the stages of a search.
type plan struct {
	program
	anchored  bool
	prefilter *prefilter
	nfa       *nfa
}

// Compile reads a pattern. Its error gives the cause and the cure.
func Compile(pattern string) (*Regexp, error) {
	root, p := parse(pattern)
	if p.err != nil {
		return nil, p.err
	}
	re := &Regexp{pattern: pattern, groups: p.groups, names: p.names}
	var err error
	if re.full, err = newPlan(root, p.groups); err != nil {
		return nil, err
	}
	if re.trimmed = re.full; !root.contains(kindBackreference) {
		re.trimmed, err = newPlan(root.trimmed(true).trimmed(false), p.groups)
	}
	return re, err
}

func newPlan(root *node, groups int) (*plan, error) {
	code, err := compile(root, groups)
	if err != nil {
		return nil, err
	}
	return &plan{code, root.anchored(), newPrefilter(shapeOf(root).rarest), newNFA(root)}, nil
}

// Read compiles the text that read, such as (*component.Key).Path, gets from key.
// It returns nil for an absent key with no default, and may do so for a bad pattern.
func Read(key *component.Key, read func(*component.Key) string) *Regexp {
	return component.Parse(key, "regex", read, Compile)
}

// String returns the pattern.
func (re *Regexp) String() string { return re.pattern }

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return re.groups }

// Matches reports whether all of name matches, like Java's Matcher.matches. It is for
// short texts: a timeout reads as false.
func (re *Regexp) Matches(name string) bool {
	m := re.Matcher()
	defer m.Release()
	matches, _ := m.Matches([]byte(name))
	return matches
}

// Contains reports whether some part of name matches, like Java's Matcher.find. It is for
// short texts: a timeout reads as false.
func (re *Regexp) Contains(name string) bool {
	m := re.Matcher()
	defer m.Release()
	found, _ := m.Contains([]byte(name))
	return found
}

// Split returns the parts of text between matches, leaving out those that are empty.
func (re *Regexp) Split(text string) ([]string, error) {
	m := re.Matcher()
	defer m.Release()
	var parts []string
	done := 0
	add := func(end int) {
		if end > done {
			parts = append(parts, text[done:end])
		}
	}
	err := m.each([]byte(text), func(start, end int) bool {
		add(start)
		done = end
		return true
	})
	add(len(text))
	return parts, err
}

// AppendFields appends the first limit parts of text that lie between matches. Unlike Split
// it keeps those that are empty.
func (m *Matcher) AppendFields(fields [][]byte, text []byte, limit int) ([][]byte, error) {
	done := 0
	err := m.each(text, func(start, end int) bool {
		if end > 0 {
			fields, done, limit = append(fields, text[done:start]), end, limit-1
		}
		return limit > 0
	})
	if limit > 0 {
		fields = append(fields, text[done:])
	}
	return fields, err
}
