// Package web is the source that collects items from web pages and JSON APIs.
package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/source/web/internal/extract"
	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

// Spec describes the web source.
func Spec() component.Spec[component.Source] {
	return component.Spec[component.Source]{
		Type: "web",
		Doc: "Reads web pages or a JSON API on a schedule, and sends each item that it has not sent before as a JSON object, with the " +
			"headers `url` and `timestamp`. It obeys robots.txt and a pace, and stays on the hosts that it is given. " +
			"[Web pages](../web.md) has examples.",
		New: func(s *component.Settings) component.Source { return &source{settings: configure(s)} },
	}
}

type settings struct {
	fetch   fetch.Options
	tls     *tlsconfig.Client
	rules   extract.Rules
	charset encoding.Encoding

	nextParameter  string
	nextFromHeader bool
	maxPages       int
	schedule       schedule
	remember       int

	render            bool
	browser           string
	renderWait        time.Duration
	maxRenderRequests int

	// extraction is the text of the keys that decide what a page yields.
	extraction string
}

func configure(s *component.Settings) (c settings) {
	c.fetch.Starts = readStarts(s.Key("urls", "The pages to start from, parted by spaces. A user and password in one are sent to its host as basic authentication.").Alias("url").Required())
	c.readRules(s)
	c.readPaging(s)
	c.schedule = readSchedule(s)
	c.remember = s.Key("remember", "An item is not sent again until at least this many others have been seen since it was last seen. "+
		"Each takes up to about 150 bytes of memory.").Default("200000").IntBetween(1, 10_000_000)
	c.readRequests(s)

	render := s.Key("render", "Whether to run the page's JavaScript in a headless Chromium first.").Default("false")
	if c.render = render.Bool(); c.render && c.rules.JSON {
		render.Errorf("has no use with format = json; remove one of them")
	}
	c.browser = s.Key("browser", "The program that renders. By default it is the first Chromium, Chrome or Edge on PATH.").Path()
	c.renderWait = positive(s.Key("renderWait", "How long a rendered page may take to show its items and stop changing, not counting the time of its requests.").Default("10000"), (*component.Key).Millis)
	c.maxRenderRequests = s.Key("maxRenderRequests", "The most requests that the scripts of one page may make.").Default("100").IntBetween(0, 100_000)
	c.tls = tlsconfig.ReadClientIf(s, true)

	for entry, declaration := range s.Entries {
		if declaration != nil && !declaration.Secret {
			c.extraction += entry.Key + "=" + entry.Value + "\n"
		}
	}
	return c
}

func positive(key *component.Key, read func(*component.Key) time.Duration) time.Duration {
	value := read(key)
	if value <= 0 {
		key.Errorf("must be above zero")
	}
	return value
}

func readStarts(key *component.Key) (starts []*url.URL) {
	// People also part them by commas, which a URL may hold too.
	return component.Parse(key, "URLs", (*component.Key).Path, func(text string) ([]*url.URL, error) {
		if strings.ContainsAny(text, "@?;") || fetch.HoldsToken(text) {
			key.Secret()
		}
		for word := range strings.FieldsSeq(strings.NewReplacer(",http://", " http://", ",https://", " https://", ", ", " ", " ,", " ").Replace(text)) {
			u, err := fetch.ParseURL(word)
			if err != nil {
				return nil, fmt.Errorf("entry %d %w", len(starts)+1, err)
			}
			u.RawQuery = fetch.EscapeQuery(u.RawQuery)
			starts = append(starts, u)
		}
		return starts, nil
	})
}

func (c *settings) readSelector(key *component.Key) extract.Selector {
	parse := extract.ParseCSS
	if c.rules.JSON {
		parse = extract.ParsePath
	}
	return component.Parse(key, "selector", (*component.Key).Text, func(text string) (extract.Selector, error) { return parse(strings.TrimSpace(text)) })
}

func (c *settings) readRules(s *component.Settings) {
	r := &c.rules
	r.JSON = s.Key("format", "What the pages are. Selectors are CSS for `html`, and paths such as `data.items[*].title` for `json`.").
		Default("html").Choice("html", "json") == "json"
	items := s.Key("items", "Selects the items of a page. `.` is the whole page, or the elements of an answer that is an array.").Required()
	if r.Items = c.readSelector(items); r.Items.TakesAttribute() {
		items.Errorf("must select elements; move the part from @ on to a field, such as fields.link = @href")
	}
	add := func(key *component.Key, list bool) {
		if slices.ContainsFunc(r.Fields, func(f extract.Field) bool { return f.Name == key.Member() }) {
			key.Errorf("%s is both a field and a list; rename one", key.Member())
		}
		r.Fields = append(r.Fields, extract.Field{Name: key.Member(), Selector: c.readSelector(key.Required()), List: list})
	}
	for _, key := range s.Keys("fields.<name>", "Selects a field within an item: the first match, or null. `h2` gives text, `a @href` an attribute, "+
		"and `.` or `@id` the item's own. `href`, `src` and what ends in ` @link` are made absolute. Without fields a JSON item is sent whole.") {
		add(key, false)
	}
	for _, key := range s.Keys("lists.<name>", "Like a field, but gives an array of all matches.") {
		add(key, true)
	}
	if r.Whole = len(r.Fields) == 0; r.Whole && !r.JSON {
		s.Errorf("has no fields; add one such as fields.title = h2, or fields.text = . for an item's whole text")
	}
	id := s.Key("id", "The fields that tell items apart, or their paths if JSON items are sent whole. By default all do, so an item that changes is sent again.")
	for _, name := range strings.Fields(strings.Join(id.List(), " ")) {
		if i := slices.IndexFunc(r.Fields, func(f extract.Field) bool { return f.Name == name }); i >= 0 {
			r.Fields[i].Identifies = true
		} else if !r.Whole {
			id.Errorf("%s is not a field; add fields.%[1]s, or correct the name", name)
		} else if path, err := extract.ParsePath(name); err != nil {
			id.Errorf("%v", err)
		} else {
			r.Fields = append(r.Fields, extract.Field{Name: name, Selector: path, Identifies: true})
		}
	}
	c.charset = component.Parse(s.Key("charset", "The pages' charset, for a site that names none or the wrong one. A byte order mark outranks it."),
		"charset", (*component.Key).Word, extract.Charset)
}

func (c *settings) readPaging(s *component.Settings) {
	if next := c.readSelector(s.Key("next", "Selects the link to the next page.")); next.Text != "" {
		c.rules.Next = new(next.OrHref())
	}
	c.nextParameter = s.Key("nextParameter", "A query parameter that turns the pages. It is set to the value that `next` selects, such as a cursor. "+
		"Without `next` it counts up, from its value in the URL or from 1, until a page has no items.").Word()
	fromHeader := s.Key("nextFromHeader", "Whether the next page is the one that the Link header gives as `rel=next`.").Default("false")
	if c.nextFromHeader = fromHeader.Bool(); c.nextFromHeader && (c.rules.Next != nil || c.nextParameter != "") {
		fromHeader.Errorf("cannot be combined with next or nextParameter; remove one of them")
	}
	c.maxPages = s.Key("maxPages", "The most pages that one crawl reads from each start URL.").Default("1000").IntBetween(1, 1_000_000)
}

func (c *settings) readRequests(s *component.Settings) {
	o := &c.fetch
	hosts := s.Key("hosts", "Hosts beyond those of `urls` that links, redirects and scripts may lead to, such as `cdn.example.com`, `*.example.com` or `example.com:8443`.")
	for _, text := range strings.Fields(strings.Join(hosts.List(), " ")) {
		host, err := fetch.ParseHost(text)
		if o.Hosts = append(o.Hosts, host); err != nil {
			hosts.Errorf("%v", err)
		}
	}
	o.Delay = s.Key("requestDelay", "The pause between two requests to one host. A longer Crawl-delay or Retry-After wins.").Default("1000").Millis()
	o.Timeout = positive(s.Key("requestTimeout", "How long one request may take, and how long selecting in one page may.").Default("30000"), (*component.Key).Millis)
	o.MaxBytes = s.Key("maxPageBytes", "The size of the largest answer, after decompression.").Default("16777216").IntBetween(1, 256<<20)
	o.IgnoreRobots = ignoresRobots(s.Key("obeyRobots", "Whether to obey robots.txt. Turn it off only for a site of your own.").Default("true"))
	o.UserAgent = component.Parse(s.Key("userAgent", "The User-Agent. Its first word is the name that is sought in robots.txt.").Default("millrace"),
		"text", (*component.Key).Text, headerValue)
	o.Header = http.Header{}
	for _, key := range s.Keys("requestHeaders.<name>", "A header for requests, such as Authorization or Cookie. Only the hosts of `urls` get it, and it is never shown.") {
		name := http.CanonicalHeaderKey(key.Secret().Member())
		switch {
		case name == "User-Agent":
			key.Errorf("would not be the name that robots.txt is read for; use the key userAgent")
		case !httpguts.ValidHeaderFieldName(name), slices.Contains([]string{"Host", "Accept-Encoding", "Content-Length", "Connection", "Transfer-Encoding"}, name):
			key.Errorf("is not a header that can be set; remove it")
		case slices.ContainsFunc(o.Starts, func(u *url.URL) bool { return fetch.HostOf(u) != fetch.HostOf(o.Starts[0]) }):
			key.Warnf("is sent to each of the hosts in urls; if it is a secret of one, give the others a source of their own")
		}
		o.Header.Set(name, component.Parse(key, "text", (*component.Key).Text, headerValue))
	}
}

// ignoresRobots does not take a misspelt word for false, as other booleans do.
func ignoresRobots(key *component.Key) bool { return key.Choice("true", "false") == "false" }

func headerValue(text string) (string, error) {
	if !httpguts.ValidHeaderFieldValue(text) {
		return "", errors.New("holds a control character, which a request's header cannot; remove it")
	}
	return strings.TrimSpace(text), nil
}
