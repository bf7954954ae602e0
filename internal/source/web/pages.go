package web

import (
	"crypto/sha256"
	"maps"
	"net/http"
	"net/url"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/avrobin"
)

// These bound the table at a few megabytes. Other pages are always fetched whole.
const (
	maxKnownPages = 10_000
	maxKnownBytes = 1024
)

// pages holds what a conditional request needs, and what to do after a 304.
type pages struct {
	table  component.Streams
	stream component.Stream
	// extraction goes into each page's key, so that other selectors see every page afresh.
	extraction string
	known      map[pageKey]knownPage
	visited    map[pageKey]bool
	changed    bool
}

type (
	pageKey [sha256.Size]byte
	// digest stands for the items of a page.
	digest [sha256.Size]byte
)

type knownPage struct {
	etag, modified string
	// next is the next page's URL, if any.
	next  string
	items digest
	// generation is the oldest that may hold the page's items. Once that is no longer the
	// newer one the page is fetched whole, so that its items are seen before they are forgotten.
	generation int64
}

func newPages(table component.Streams, extraction string) *pages {
	return &pages{table: table, extraction: extraction, known: map[pageKey]knownPage{}, visited: map[pageKey]bool{}}
}

func (p *pages) key(u *url.URL) pageKey { return sha256.Sum256([]byte(p.extraction + u.String())) }

func (p *pages) load(stream component.Stream, fields *avrobin.Reader) {
	for p.stream = stream; len(fields.Rest) > 0 && fields.Err == nil; {
		var key pageKey
		copy(key[:], fields.Fixed(sha256.Size))
		page := knownPage{etag: string(fields.Bytes()), modified: string(fields.Bytes()), next: string(fields.Bytes()), generation: fields.Long()}
		copy(page.items[:], fields.Fixed(sha256.Size))
		p.known[key] = page
	}
}

func (p *pages) find(u *url.URL, generation int64) (page knownPage, found bool) {
	key := p.key(u)
	if page, found = p.known[key]; !found || page.generation != generation {
		return knownPage{}, false
	}
	p.visited[key] = true
	return page, true
}

func (k knownPage) addConditions(header http.Header) {
	if k.etag != "" {
		header.Set("If-None-Match", k.etag)
	}
	if k.modified != "" {
		header.Set("If-Modified-Since", k.modified)
	}
}

// learn must follow the storing of the page's items.
func (p *pages) learn(u *url.URL, header http.Header, next *url.URL, items digest, generation int64) {
	page := knownPage{etag: header.Get("Etag"), items: items, generation: generation}
	// A page can change again within the second that its Last-Modified names.
	if modified := header.Get("Last-Modified"); modified != header.Get("Date") {
		page.modified = modified
	}
	if next != nil {
		page.next = next.String()
	}
	key := p.key(u)
	old, known := p.known[key]
	delete(p.known, key)
	if size := len(page.etag) + len(page.modified); size > 0 && size+len(page.next) <= maxKnownBytes && len(p.known) < maxKnownPages {
		p.known[key], p.visited[key], known = page, true, true
	}
	p.changed = p.changed || known && old != p.known[key]
}

// prune forgets the pages that no link has led to since the last call.
func (p *pages) prune() {
	before := len(p.known)
	maps.DeleteFunc(p.known, func(key pageKey, _ knownPage) bool { return !p.visited[key] })
	p.changed = p.changed || len(p.known) < before
	clear(p.visited)
}

func (p *pages) save() {
	if !p.changed {
		return
	}
	identity := newIdentity(kindPages, 0)
	for key, page := range p.known {
		identity = append(identity, key[:]...)
		for _, text := range []string{page.etag, page.modified, page.next} {
			identity = avrobin.AppendBytes(identity, text)
		}
		identity = append(avrobin.AppendLong(identity, page.generation), page.items[:]...)
	}
	if p.changed = false; p.stream == nil {
		p.stream = p.table.Add(identity, 0)
	} else {
		p.stream.SetIdentity(identity)
	}
}
