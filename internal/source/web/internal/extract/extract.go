// Package extract turns a page of HTML or JSON into one JSON object for each of its items.
package extract

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
)

const (
	maxDepth = 512
	// maxOutput bounds a page's events, which nested items can make far larger than the page.
	maxOutput = 128 << 20
)

// Rules say what to take from a page. They are all for HTML or all for JSON.
type Rules struct {
	JSON   bool
	Items  Selector
	Fields []Field
	// Whole sends a JSON item as it is. Fields then only identify it.
	Whole bool
	// Next is nil if pages name no next one.
	Next *Selector
}

// Field is one member of an item's object.
type Field struct {
	Name string
	Selector
	// List takes every match and not only the first.
	List bool
	// Identifies marks the fields that tell items apart. If none has a value, all do.
	Identifies bool
}

// Key stands for an item's identity.
type Key [16]byte

// Item is one object.
type Item struct {
	Key  Key
	Body []byte
}

// Page is what was found.
type Page struct {
	Items []Item
	// Next is the value that the rule for the next page found.
	Next string
	// Warnings tell of rules that found nothing, with what the page has instead.
	Warnings []string
	// Links resolves the page's links.
	Links Links
}

// Links holds what the meaning of a page's links depends on.
type Links struct {
	Base *url.URL
	// charset is nil for Unicode.
	charset encoding.Encoding
}

// Resolve makes a link absolute as a browser would, which writes a query in the page's charset.
func (l Links) Resolve(link string) (*url.URL, error) {
	link = strings.TrimSpace(link)
	if strings.ContainsAny(link, "\t\r\n") {
		link = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(link)
	}
	u, err := l.Base.Parse(link)
	if err != nil || u.RawQuery == "" || u.Opaque != "" {
		return u, err
	}
	if l.charset != nil {
		u.RawQuery, _ = encoding.HTMLEscapeUnsupported(l.charset.NewEncoder()).String(u.RawQuery)
	}
	u.RawQuery = fetch.EscapeQuery(u.RawQuery)
	return u, nil
}

// absolute keeps a link that is none as it is.
func (l Links) absolute(link string) string {
	switch u, err := l.Resolve(link); {
	case err != nil:
		return link
	case strings.HasPrefix(link, "#"): // It inherits the page's query, which may hold a secret.
		return fetch.Public(u)
	default:
		return u.String()
	}
}

// Extract applies the rules to a page that was found at base. It may overwrite the text.
func (r *Rules) Extract(ctx context.Context, text Text, base *url.URL) (*Page, error) {
	b := &builder{rules: r, found: make([]bool, len(r.Fields)), out: make([]byte, 0, min(len(text.UTF8), 1<<20))}
	b.page.Links = Links{Base: base}
	if !isUnicode(text.charset) && !r.JSON {
		b.page.Links.charset = text.charset
	}
	if text.Doubt != "" {
		b.warnf("%s", text.Doubt)
	}
	read := b.readHTML
	if r.JSON {
		read = b.readJSON
	}
	if err := read(ctx, text.UTF8); err != nil {
		return nil, err
	}
	start := 0
	for i, end := range b.ends {
		b.page.Items[i].Body, start = b.out[start:end:end], end
	}
	return &b.page, nil
}

// builder writes the items' objects one after another.
type builder struct {
	rules    *Rules
	page     Page
	out      []byte
	ends     []int
	identity []byte
	scratch  []byte
	// found tells for each field whether any item had it.
	found []bool
}

func (b *builder) warnf(format string, args ...any) {
	b.page.Warnings = append(b.page.Warnings, fmt.Sprintf(format, args...))
}

// addItem leaves out an item that has none of the fields, such as a table's heading.
// appendValue appends a field's value to b.out, and reports whether it has one.
func (b *builder) addItem(ctx context.Context, appendValue func(*Field) bool) error {
	start, empty := len(b.out), true
	b.identity = b.identity[:0]
	for i := range b.rules.Fields {
		field, separator := &b.rules.Fields[i], byte(',')
		if i == 0 {
			separator = '{'
		}
		member := len(b.out)
		b.out = append(jsontext.AppendString(append(b.out, separator), jsontext.Bytes(field.Name)), ':')
		value := len(b.out)
		if !appendValue(field) {
			continue
		}
		if b.found[i], empty = true, false; field.Identifies && !isBlank(b.out[value:]) {
			// Without the separator, so that adding other fields keeps the identity.
			b.identity = append(b.identity, b.out[member+1:]...)
		}
	}
	if b.out = append(b.out, '}'); empty {
		b.out = b.out[:start]
		return ctx.Err()
	}
	return b.endItem(ctx, start)
}

// isBlank reports whether a JSON value is one that all items without an id would share.
func isBlank(value []byte) bool { return string(value) == `""` || string(value) == "[]" }

func (b *builder) endItem(ctx context.Context, start int) error {
	identity := b.identity
	if len(identity) == 0 {
		identity = b.out[start:]
	}
	if len(b.out)-start > event.MaxBody || len(b.out) > maxOutput {
		return fmt.Errorf("gives an item of over %d MiB, or over %d MiB in all; choose narrower items or fields", event.MaxBody>>20, maxOutput>>20)
	}
	sum := sha256.Sum256(identity)
	b.page.Items, b.ends = append(b.page.Items, Item{Key: Key(sum[:len(Key{})])}), append(b.ends, len(b.out))
	return ctx.Err()
}

func (b *builder) warnOfFields(hint func() string) {
	for i, field := range b.rules.Fields {
		if !b.found[i] {
			b.warnf("the field %s (%s) matches nothing in any item; %s", field.Name, field.Text, hint())
		}
	}
}

// shorten bounds what a page can put into a message.
func shorten(text string) string {
	if utf8.RuneCountInString(text) > 60 {
		return fmt.Sprintf("%.60s...", text)
	}
	return text
}
