package extract

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
)

// Selector finds values in a page or an item.
type Selector struct {
	// Text is the selector as written.
	Text string
	// css is nil, and path empty, for the page or the item itself.
	css       cascadia.Matcher
	attribute string
	path      []step
	link      bool
}

// step is a member's name, an array's index, or all elements.
type step struct {
	name string
	each bool
}

// ParseCSS reads a CSS selector or ".", then perhaps @attribute, then perhaps @link.
func ParseCSS(text string) (Selector, error) {
	s := Selector{Text: text}
	text, s.link = cutLink(text)
	if at := strings.LastIndexByte(text, '@'); at >= 0 && at < len(text)-1 && !strings.ContainsAny(text[at:], ` "'])`) && !strings.HasSuffix(text[:at], `\`) {
		text, s.attribute = strings.TrimSpace(text[:at]), strings.ToLower(text[at+1:])
		s.link = s.link || slices.Contains([]string{"href", "src", "action", "poster", "data-src", "data-href", "data-url"}, s.attribute)
	}
	if text == "" || text == "." {
		return s, nil
	}
	group, err := cascadia.ParseGroup(text)
	if err != nil {
		cure := "write one like div.item, h2 > a, or a @href for an attribute"
		if strings.HasPrefix(text, "$") {
			cure = "for a JSON path, set format = json"
		}
		return Selector{}, fmt.Errorf("%q is not a CSS selector (%w); %s", text, err, cure)
	}
	s.css = group
	return s, nil
}

func cutLink(text string) (rest string, found bool) {
	rest, found = strings.CutSuffix(text, " @link")
	return strings.TrimSpace(rest), found
}

// ParsePath reads a JSON path such as data.items[0].tags[*].name or $["a.b"], then perhaps @link.
func ParsePath(text string) (Selector, error) {
	s := Selector{Text: text}
	text, s.link = cutLink(text)
	rest := text
	if rest == "." || rest == "$" || strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$[") {
		rest = rest[1:]
	}
	for rest != "" {
		var next step
		if next, rest = cutStep(rest); next == (step{}) || len(s.path) == maxDepth {
			return Selector{}, fmt.Errorf(`%q is not a JSON path; write one like data.items, tags[0], tags[*].name or ["a.b"]`, text)
		}
		s.path = append(s.path, next)
	}
	return s, nil
}

// cutStep returns the zero step for a mistake.
func cutStep(path string) (first step, rest string) {
	path = strings.TrimPrefix(path, ".")
	if !strings.HasPrefix(path, "[") {
		end := strings.IndexAny(path+".", ".[")
		return step{name: path[:end], each: path[:end] == "*"}, path[end:]
	}
	for _, quote := range []string{`"`, `'`} {
		if inside, quoted := strings.CutPrefix(path, "["+quote); quoted {
			if name, rest, closed := strings.Cut(inside, quote+"]"); closed {
				return step{name: name}, rest
			}
		}
	}
	inside, rest, closed := strings.Cut(path[1:], "]")
	if _, err := strconv.ParseUint(inside, 10, 31); !closed || err != nil && inside != "*" {
		return step{}, ""
	}
	return step{name: inside, each: inside == "*"}, rest
}

// TakesAttribute reports whether the selector gives a value, where an item needs an element.
func (s Selector) TakesAttribute() bool { return s.attribute != "" || s.link }

// OrHref returns s, made to read an element's link unless it names an attribute.
func (s Selector) OrHref() Selector {
	s.attribute = cmp.Or(s.attribute, "href")
	return s
}
