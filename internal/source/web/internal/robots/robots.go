// Package robots reads robots.txt as RFC 9309 says, and its common extension Crawl-delay.
package robots

import (
	"net/url"
	"strconv"
	"strings"
	"time"
)

// MaxSize is how much of a file counts. The RFC asks for at least 500 KiB.
const MaxSize = 512 << 10

const maxDelay = 24 * time.Hour

// Rules are what a site asks of one crawler. The zero Rules allow everything.
type Rules struct {
	// Delay is the least time between two requests.
	Delay time.Duration
	rules []rule
}

type rule struct {
	line  string
	allow bool
	// parts are the pattern's pieces between its stars.
	parts    []string
	anchored bool
	length   int
}

// Parse returns the rules of the groups that name the agent's product, or else those for *.
func Parse(text, userAgent string) Rules {
	if len(text) > MaxSize {
		// Half of an Allow line would allow more than the whole.
		text = text[:strings.LastIndexAny(text[:MaxSize], "\r\n")+1]
	}
	var own, general Rules
	var named, forUs, forAll, inRules bool
	product := productOf(userAgent)
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, isRecord := strings.Cut(line, ":")
		if !isRecord {
			continue
		}
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch key {
		case "user-agent":
			if inRules {
				forUs, forAll, inRules = false, false, false
			}
			forAll = forAll || value == "*"
			forUs = forUs || product != "" && strings.EqualFold(productOf(value), product)
			named = named || forUs
		case "allow", "disallow", "crawl-delay":
			// Records that the RFC does not define must not end a list of agents.
			inRules = inRules || key != "crawl-delay"
			if forUs {
				own.add(key, value)
			}
			if forAll {
				general.add(key, value)
			}
		}
	}
	if named {
		return own
	}
	return general
}

func productOf(agent string) string {
	rest := strings.TrimLeftFunc(agent, func(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' || r == '_' || r == '-' })
	return agent[:len(agent)-len(rest)]
}

func (r *Rules) add(key, value string) {
	if key == "crawl-delay" {
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
			r.Delay = max(r.Delay, time.Duration(min(seconds, maxDelay.Seconds())*float64(time.Second)))
		}
		return
	}
	if value == "" {
		return
	}
	pattern, anchored := strings.CutSuffix(value, "$")
	added := rule{line: value, allow: key == "allow", anchored: anchored, length: len(value) - len(pattern) - 1}
	for part := range strings.SplitSeq(pattern, "*") {
		part = normalize(part)
		added.parts, added.length = append(added.parts, part), added.length+len(part)+1
	}
	r.rules = append(r.rules, added)
}

// Forbids reports whether the rules forbid a URL, and by which pattern.
func (r Rules) Forbids(u *url.URL) (pattern string, forbidden bool) {
	path := normalize(u.RequestURI())
	if path == "/robots.txt" {
		return "", false
	}
	best := rule{allow: true}
	for _, candidate := range r.rules {
		if (candidate.length > best.length || candidate.length == best.length && candidate.allow) && candidate.matches(path) {
			best = candidate
		}
	}
	return best.line, !best.allow
}

// matches needs no backtracking: after a star the earliest match is always the best.
func (r rule) matches(path string) bool {
	path, found := strings.CutPrefix(path, r.parts[0])
	for i, part := range r.parts[1:] {
		if !found {
			return false
		}
		if r.anchored && i == len(r.parts)-2 {
			return strings.HasSuffix(path, part)
		}
		_, path, found = strings.Cut(path, part)
	}
	return found && (!r.anchored || path == "")
}

// normalize gives each way to write a path one spelling. Reserved characters differ from
// their escapes, except * and $, which a pattern can only write escaped.
func normalize(path string) string {
	const hex, reserved = "0123456789ABCDEF", ":/?#[]@!&'()+,;="
	out := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		c, escaped := path[i], false
		if c == '%' && i+2 < len(path) {
			if n, err := strconv.ParseUint(path[i+1:i+3], 16, 8); err == nil {
				c, escaped, i = byte(n), true, i+2
			}
		}
		unreserved := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
		if unreserved || !escaped && strings.IndexByte(reserved, c) >= 0 {
			out = append(out, c)
		} else {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(out)
}
