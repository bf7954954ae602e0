package web

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/source/web/internal/extract"
)

func (c *settings) countsPages() bool { return c.nextParameter != "" && c.rules.Next == nil }

// nextAfter returns the page after the one at u, or nil.
func (c *settings) nextAfter(u *url.URL, header http.Header, page *extract.Page) *url.URL {
	link := page.Next
	switch {
	case c.countsPages() && len(page.Items) > 0:
		number, err := strconv.Atoi(u.Query().Get(c.nextParameter))
		if err != nil {
			number = 1
		}
		return withParameter(u, c.nextParameter, strconv.Itoa(number+1))
	case c.nextParameter != "" && link != "":
		return withParameter(u, c.nextParameter, link)
	case c.nextFromHeader:
		link = nextInLinkHeader(strings.Join(header.Values("Link"), ","))
	}
	// The last page's link is often "#" or "javascript:;".
	next, err := page.Links.Resolve(link)
	if link == "" || link == "#" || err != nil || next.Scheme != "http" && next.Scheme != "https" {
		return nil
	}
	return withoutUser(next)
}

// withParameter leaves the rest of the query as it was written.
func withParameter(u *url.URL, name, value string) *url.URL {
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return pair == "" || key == name
	})
	next := *u
	next.RawQuery = strings.Join(append(pairs, url.Values{name: {value}}.Encode()), "&")
	return &next
}

// nextInLinkHeader reads a list such as `<a>; rel="prev", <b>; rel="next"`.
func nextInLinkHeader(header string) string {
	for entry := range strings.SplitSeq(header, "<") {
		link, parameters, _ := strings.Cut(entry, ">")
		for parameter := range strings.SplitSeq(strings.ToLower(parameters), ";") {
			name, value, _ := strings.Cut(parameter, "=")
			if strings.TrimSpace(name) == "rel" && slices.Contains(strings.Fields(strings.Trim(value, `", `)), "next") {
				return link
			}
		}
	}
	return ""
}
