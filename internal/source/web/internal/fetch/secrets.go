package fetch

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const hidden = "(hidden)"

// Public returns u without its user, and without the values that have the names of secrets.
func Public(u *url.URL) string {
	return hiding(u, func(string) bool { return false }, func(name, _ string) bool { return secretName(name) })
}

// Public also hides a token in the path, if all start URLs on u's host have it. That is how
// an API's key looks, and unlike a page's id it tells no pages apart.
func (o *Options) Public(u *url.URL) string {
	return hiding(u, func(segment string) bool {
		if !HoldsToken(segment) {
			return false
		}
		host, found := HostOf(u), false
		for _, start := range o.Starts {
			if has := strings.Contains(start.EscapedPath(), segment); has {
				found = true
			} else if HostOf(start) == host {
				return false
			}
		}
		return found
	}, func(name, _ string) bool { return secretName(name) })
}

// Shown is for a log. It hides every token in the path, and of the query's values keeps only small numbers.
func Shown(u *url.URL) string {
	text := hiding(u, HoldsToken, func(name, value string) bool {
		return secretName(name) || len(value) > 5 || strings.Trim(value, "0123456789") != ""
	})
	text, _, _ = strings.Cut(text, "#")
	return strings.ToValidUTF8(text[:min(len(text), 300)], "")
}

// HoldsToken reports whether text has a stretch that looks random: 16 or more letters, digits,
// hyphens and underscores that often change between digits, small letters and capitals. The
// words and dates of a title seldom change.
func HoldsToken(text string) bool {
	const shortest, fewestChanges, longestStride = 16, 4, 6
	for stretch := range strings.FieldsFuncSeq(text, func(r rune) bool { return classOf(r) == foreign }) {
		changes, last := 0, joiner
		for _, r := range stretch {
			class := classOf(r)
			// A word may start with a capital.
			if class != last && class != joiner && last != joiner && (last != capital || class != small) {
				changes++
			}
			last = class
		}
		if len(stretch) >= shortest && changes >= min(fewestChanges, len(stretch)/longestStride) {
			return true
		}
	}
	return false
}

type class int

const (
	foreign class = iota
	joiner
	digit
	small
	capital
)

func classOf(r rune) class {
	switch {
	case r == '-', r == '_':
		return joiner
	case r > unicode.MaxASCII:
		return foreign
	case unicode.IsDigit(r):
		return digit
	case unicode.IsLower(r):
		return small
	case unicode.IsUpper(r):
		return capital
	}
	return foreign
}

func secretName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "key") || slices.Contains([]string{"ak", "sk", "appid", "auth", "sig", "sign", "sid", "pwd"}, name) ||
		slices.ContainsFunc([]string{"token", "secret", "passw", "signature", "session", "credential", "authorization"},
			func(word string) bool { return strings.Contains(name, word) })
}

func hiding(u *url.URL, hideSegment func(string) bool, hideValue func(name, value string) bool) string {
	segments := strings.Split(u.EscapedPath(), "/")
	for i, segment := range segments {
		// Java's servers put a session after a semicolon.
		name, parameters, found := strings.Cut(segment, ";")
		if hideSegment(name) {
			name = hidden
		}
		if segments[i] = name; found {
			segments[i] += ";" + hidingValues(parameters, ";", hideValue)
		}
	}
	shown := *u
	shown.User, shown.RawPath, shown.RawQuery = nil, strings.Join(segments, "/"), hidingValues(u.RawQuery, "&", hideValue)
	shown.Path, _ = url.PathUnescape(shown.RawPath)
	return shown.String()
}

func hidingValues(list, separator string, hide func(name, value string) bool) string {
	pairs := strings.Split(list, separator)
	for i, pair := range pairs {
		name, value, isPair := strings.Cut(pair, "=")
		if !isPair {
			name, value = "", pair
		}
		if hide(name, value) {
			pairs[i] = strings.TrimSuffix(pair, value) + hidden
		}
	}
	return strings.Join(pairs, separator)
}
