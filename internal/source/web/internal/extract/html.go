package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/metrics"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/millrace-dev/millrace/internal/jsontext"
)

func (b *builder) readHTML(ctx context.Context, text []byte) error {
	page, err := html.Parse(newGuardedReader(ctx, text))
	if err != nil && ctx.Err() == nil && !errors.Is(err, errBloated) {
		err = fmt.Errorf("cannot be parsed, as when elements are nested over %d deep: %w", maxDepth, err)
	}
	if err != nil {
		return err
	}
	b.useBase(page)
	var first *html.Node
	for item := range b.rules.Items.matches(ctx, page) {
		if first == nil {
			first = item
		}
		if err := b.addItem(ctx, func(field *Field) bool { return b.appendHTMLField(ctx, field, item) }); err != nil {
			return err
		}
	}
	if first == nil {
		b.warnf("items (%s) matches nothing; %s", b.rules.Items.Text, describePage(page, text))
	} else {
		b.warnOfFields(func() string { return describeItem(first) })
	}
	if next := b.rules.Next; next != nil {
		for node := range next.matches(ctx, page) {
			if link, _ := attribute(node, next.attribute); strings.TrimSpace(link) != "" {
				b.page.Next = link
				break
			}
		}
	}
	return ctx.Err()
}

func (b *builder) useBase(page *html.Node) {
	for node := range page.Descendants() {
		if node.DataAtom == atom.Body {
			return
		}
		if link, found := attribute(node, "href"); found && node.DataAtom == atom.Base {
			if base, err := b.page.Links.Resolve(link); err == nil {
				b.page.Links.Base = base
			}
			return
		}
	}
}

// matches ends early with ctx, since some selectors take quadratic time.
func (s *Selector) matches(ctx context.Context, within *html.Node) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		if s.css == nil {
			yield(within)
			return
		}
		for node := within.FirstChild; node != nil && ctx.Err() == nil; node = following(node, within) {
			if node.Type == html.ElementNode && s.css.Match(node) && !yield(node) {
				return
			}
		}
	}
}

func following(node, within *html.Node) *html.Node {
	if node.FirstChild != nil {
		return node.FirstChild
	}
	for ; node != within; node = node.Parent {
		if node.NextSibling != nil {
			return node.NextSibling
		}
	}
	return nil
}

func attribute(node *html.Node, name string) (value string, found bool) {
	for _, a := range node.Attr {
		if strings.EqualFold(a.Key, name) {
			return a.Val, true
		}
	}
	return "", false
}

func (b *builder) appendHTMLField(ctx context.Context, field *Field, item *html.Node) (found bool) {
	if field.List {
		b.out = append(b.out, '[')
	}
	for node := range field.matches(ctx, item) {
		if field.attribute == "" {
			b.scratch = bytes.TrimSuffix(appendText(b.scratch[:0], node), []byte{' '})
		} else if value, has := attribute(node, field.attribute); has {
			b.scratch = append(b.scratch[:0], strings.TrimSpace(value)...)
		} else {
			continue
		}
		if found {
			b.out = append(b.out, ',')
		}
		if field.link && len(b.scratch) > 0 {
			b.out = jsontext.AppendString(b.out, jsontext.Bytes(b.page.Links.absolute(string(b.scratch))))
		} else {
			b.out = jsontext.AppendString(b.out, b.scratch)
		}
		if found = true; !field.List || len(b.out) > maxOutput {
			break
		}
	}
	if field.List {
		b.out = append(b.out, ']')
	} else if !found {
		b.out = append(b.out, "null"...)
	}
	return found
}

// appendText appends the text within an element as it reads: with one space for each run of
// white space and between blocks, and without scripts and styles.
func appendText(dst []byte, element *html.Node) []byte {
	for node := element.FirstChild; node != nil; node = node.NextSibling {
		if node.Type == html.TextNode {
			dst = appendWords(dst, node.Data)
			continue
		}
		switch node.DataAtom {
		case atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Iframe:
		case atom.Br, atom.Hr, atom.P, atom.Div, atom.Li, atom.Dt, atom.Dd, atom.Td, atom.Th, atom.Option, atom.Pre, atom.Blockquote,
			atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Section, atom.Article, atom.Header, atom.Footer, atom.Figcaption:
			dst = appendSpace(appendText(appendSpace(dst), node))
		default:
			dst = appendText(dst, node)
		}
	}
	return dst
}

func appendWords(dst []byte, text string) []byte {
	word := 0
	for i, r := range text {
		if (r <= ' ' || r >= utf8.RuneSelf) && unicode.IsSpace(r) {
			dst, word = appendSpace(append(dst, text[word:i]...)), i+utf8.RuneLen(r)
		}
	}
	return append(dst, text[word:]...)
}

func appendSpace(dst []byte) []byte {
	if len(dst) == 0 || dst[len(dst)-1] == ' ' {
		return dst
	}
	return append(dst, ' ')
}

var errBloated = errors.New("takes too much memory to parse, as when hundreds of formatting tags are left open")

// guardedReader stops the parser, which has no other way to be stopped. HTML has every
// paragraph reopen the formatting tags left open, so a small page can ask for gigabytes of nodes.
type guardedReader struct {
	ctx     context.Context
	text    *bytes.Reader
	heap    [1]metrics.Sample
	maxHeap uint64
}

func newGuardedReader(ctx context.Context, text []byte) *guardedReader {
	r := &guardedReader{ctx: ctx, text: bytes.NewReader(text)}
	r.heap[0].Name = "/memory/classes/heap/objects:bytes"
	r.maxHeap = r.heapSize() + 256<<20 + 32*uint64(len(text))
	return r
}

func (r *guardedReader) heapSize() uint64 {
	metrics.Read(r.heap[:])
	return r.heap[0].Value.Uint64()
}

func (r *guardedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.heapSize() > r.maxHeap {
		return 0, errBloated
	}
	return r.text.Read(p[:min(len(p), 4<<10)])
}
