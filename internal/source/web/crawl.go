package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/source/web/internal/extract"
	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
)

// maxWarnings bounds what one crawl logs.
const maxWarnings = 20

// crawl is one pass over the start URLs and the pages after them.
type crawl struct {
	*source
	// trails are those that have pages left.
	trails  []*trail
	visited map[pageKey]bool
	warned  map[string]bool

	read, unchanged, found, sent int
}

// trail is the way from one start URL through the next pages.
type trail struct {
	// start is the place in urls.
	start int
	at    *url.URL
	pages int
	// last is of the page before.
	last digest
}

func (s *source) newCrawl() *crawl {
	c := &crawl{source: s, visited: map[pageKey]bool{}, warned: map[string]bool{}}
	for i, start := range s.fetch.Starts {
		c.trails = append(c.trails, &trail{start: i, at: withoutUser(start)})
	}
	return c
}

// withoutUser keeps a password out of the links that are resolved against u.
func withoutUser(u *url.URL) *url.URL {
	plain := *u
	plain.User = nil
	return &plain
}

// run keeps the trails that met a passing failure, each at the page that failed.
func (c *crawl) run(ctx context.Context) (failures []error) {
	c.trails = slices.DeleteFunc(c.trails, func(t *trail) bool {
		err := c.follow(ctx, t)
		if err == nil {
			c.unstick(t)
			return true
		}
		if ctx.Err() != nil {
			return false
		}
		kind := fetch.KindOf(err)
		if kind != fetch.Passing {
			c.env.Counters.Refused.Add(1)
		}
		if kind == fetch.OffLimits && t.pages > 0 {
			c.warn(t.at, "the next page is left out: "+err.Error())
			c.unstick(t)
		} else {
			failures, c.stuck[t.start] = append(failures, err), t.pages
		}
		return kind != fetch.Passing
	})
	return failures
}

func (c *crawl) follow(ctx context.Context, t *trail) error {
	for t.at != nil && !c.visited[c.identify(t.at)] {
		if t.pages == c.maxPages {
			c.warn(t.at, "there are more pages than maxPages; raise it to read them")
			break
		}
		if err := c.outbox.awaitRoom(ctx); err != nil {
			return err
		}
		next, err := c.visit(ctx, t)
		if err != nil {
			return err
		}
		c.visited[c.identify(t.at)] = true
		t.at, t.pages, c.read, c.pause = next, t.pages+1, c.read+1, 0
		if pages, stuck := c.stuck[t.start]; stuck && t.pages > pages {
			c.unstick(t)
		}
	}
	return nil
}

// identify ignores a fragment, unless scripts can see it.
func (c *crawl) identify(u *url.URL) pageKey {
	page := *u
	if !c.render {
		page.Fragment, page.RawFragment = "", ""
	}
	return sha256.Sum256([]byte(page.String()))
}

func (c *crawl) visit(ctx context.Context, t *trail) (next *url.URL, err error) {
	generation := c.seen.newer.number
	var known knownPage
	var conditional bool
	response, err := c.reader.get(ctx, t.at, func(u *url.URL, header http.Header) {
		known, conditional = c.pages.find(u, generation)
		known.addConditions(header)
	})
	switch {
	case err != nil:
		return nil, err
	case response.Status == http.StatusNotModified && conditional:
		t.last = known.items
		if c.unchanged++; known.next == "" {
			return nil, nil
		}
		return url.Parse(known.next)
	case response.Status == http.StatusNotFound && t.pages > 0 && c.countsPages():
		return nil, nil
	}
	page, err := c.reader.read(ctx, response)
	if err != nil {
		return nil, err
	}
	c.send(response.URL, page.Items)
	next = c.nextAfter(response.URL, response.Header, page)
	if t.repeats(page.Items) && c.countsPages() {
		next = nil // Many sites answer every number past the last with the last page.
	}
	// Counting can only find the end by reading a page that is empty.
	if len(page.Items) > 0 || t.pages == 0 || !c.countsPages() {
		for _, warning := range page.Warnings {
			c.warn(response.URL, warning)
		}
	}
	if t.pages == 0 && next == nil && c.rules.Next != nil && !c.rules.JSON && len(page.Items) > 0 {
		c.warn(response.URL, "next ("+c.rules.Next.Text+") finds no link on the first page; check it if the site has more pages")
	}
	// What scripts make of a page can change while the page does not.
	if !c.render && len(page.Items) > 0 && (next != nil || !c.countsPages() && !c.nextFromHeader) {
		c.pages.learn(response.URL, response.Header, next, t.last, generation)
	}
	return next, nil
}

func (t *trail) repeats(items []extract.Item) bool {
	hash, before := sha256.New(), t.last
	for i := range items {
		hash.Write(items[i].Key[:])
	}
	hash.Sum(t.last[:0])
	return t.last == before
}

// send stores the new items before it remembers them, so no crash can leave one remembered and unsent.
func (c *crawl) send(from *url.URL, items []extract.Item) {
	p := &parcel{url: c.fetch.Public(from), time: time.Now().UnixMilli()}
	var taken map[extract.Key]int
	for i, item := range items {
		switch first, twice := taken[item.Key]; {
		case twice && !bytes.Equal(item.Body, items[first].Body):
			c.warn(from, "items that differ have the same id, and only the first is sent; if they are not one item, add a field to id")
		case !twice && !c.seen.has(item.Key):
			if p.items == nil {
				p.items, taken = make([]extract.Item, 0, len(items)-i), make(map[extract.Key]int, len(items)-i)
			}
			p.items, taken[item.Key] = append(p.items, item), i
		}
	}
	if c.found, c.sent = c.found+len(items), c.sent+len(p.items); len(p.items) > 0 {
		c.outbox.add(p)
	}
	for _, item := range items {
		c.seen.note(item.Key)
	}
	c.seen.save()
	c.outbox.send()
}

func (c *crawl) warn(u *url.URL, text string) {
	if !c.warned[text] && len(c.warned) < maxWarnings {
		c.warned[text] = true
		c.env.Log.Warn(text, "page", fetch.Shown(u))
	}
}

func (c *crawl) report() {
	c.env.Log.Info("crawled", "pages", c.read, "unchanged", c.unchanged, "items", c.found, "new", c.sent)
	if c.found > c.remember {
		c.env.Log.Warn("one crawl finds more items than are remembered, so the next may send some again; raise remember", "items", c.found, "remember", c.remember)
	}
}
