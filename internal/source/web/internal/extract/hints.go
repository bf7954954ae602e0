package extract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const maxHints = 8

// describePage says what a page has, for one whose selector found nothing in it.
func describePage(page *html.Node, text []byte) string {
	if checkJSON(text) == nil {
		return "the page is JSON, so set format = json"
	}
	counts, scripts := map[string]int{}, false
	for node := range page.Descendants() {
		scripts = scripts || node.DataAtom == atom.Script
		if name := nameOf(node); strings.Contains(name, ".") || slices.Contains([]atom.Atom{atom.Li, atom.Tr, atom.Article}, node.DataAtom) {
			counts[name]++
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < 2 })
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	names = names[:min(len(names), maxHints)]
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	hint := "the page has no repeated elements"
	if len(names) > 0 {
		hint = "the page's repeated elements are " + strings.Join(names, ", ")
	}
	if scripts {
		hint += "; if its scripts make the items, they need render = true"
	}
	return hint
}

func nameOf(node *html.Node) string {
	if node.Type != html.ElementNode {
		return ""
	}
	classes, _ := attribute(node, "class")
	for class := range strings.FieldsSeq(classes) {
		return shorten(node.Data + "." + class)
	}
	return shorten(node.Data)
}

func describeItem(item *html.Node) string {
	var names []string
	for node := range item.Descendants() {
		if name := nameOf(node); name != "" && len(names) < 2*maxHints && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return "fields are sought inside an item (. is its own text, and @name its attribute), and the first one holds " +
		cmp.Or(strings.Join(names, ", "), "no element")
}

// describeArrays names the arrays near the top of a document.
func describeArrays(document gjson.Result) string {
	var paths []string
	var search func(path string, value gjson.Result, depth int)
	search = func(path string, value gjson.Result, depth int) {
		if value.IsArray() {
			paths = append(paths, shorten(path))
		} else if value.IsObject() && depth < 4 {
			value.ForEach(func(name, member gjson.Result) bool {
				search(path+"."+name.Str, member, depth+1)
				return len(paths) < maxHints
			})
		}
	}
	if search("$", document, 0); len(paths) == 0 {
		return "the answer has no array, and " + describeMembers(document)
	}
	return "the answer's arrays are " + strings.Join(paths, ", ")
}

func describeMembers(value gjson.Result) string {
	var names []string
	if value.IsObject() {
		value.ForEach(func(name, _ gjson.Result) bool {
			names = append(names, shorten(name.Str))
			return len(names) < 3*maxHints
		})
	}
	return "its members are " + cmp.Or(strings.Join(names, ", "), "none")
}
