package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

func (b *builder) readJSON(ctx context.Context, text []byte) error {
	if err := checkJSON(text); err != nil {
		return err
	}
	// Compact once, so that every value can be copied as it is and still fit on a line.
	document := gjson.ParseBytes(pretty.UglyInPlace(text))
	var first gjson.Result
	var found bool
	var err error
	add := func(item gjson.Result) bool {
		if !first.Exists() {
			first = item
		}
		err = b.addJSONItem(ctx, item)
		return err == nil
	}
	walk(document, b.rules.Items.path, func(value gjson.Result) bool {
		found = true
		return spread(value, b.rules.Items.path, add)
	})
	// An empty array is how an API says that there is no more.
	if !found && !b.rules.Items.reachesArray(document) {
		b.warnf("items (%s) matches nothing; %s", b.rules.Items.Text, describeArrays(document))
	} else if first.Exists() {
		b.warnOfFields(func() string { return "of the first item, " + describeMembers(first) })
	}
	if b.rules.Next != nil {
		walk(document, b.rules.Next.path, func(next gjson.Result) bool {
			switch next.Type {
			case gjson.String:
				b.page.Next = next.Str
			case gjson.Number:
				b.page.Next = next.Raw
			}
			return b.page.Next == ""
		})
	}
	return err
}

// checkJSON looks at the depth first, since validating recurses.
func checkJSON(text []byte) error {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return fmt.Errorf("is nested over %d deep", maxDepth)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	switch {
	case gjson.ValidBytes(text):
		return nil
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")):
		return errors.New("is HTML and not JSON; check the URL and the credentials, or set format = html")
	}
	return errors.New("is not valid JSON; check the URL")
}

// walk yields the values other than null that path leads to, until yield returns false.
func walk(value gjson.Result, path []step, yield func(gjson.Result) bool) (more bool) {
	if len(path) == 0 {
		return value.Type == gjson.Null || yield(value)
	}
	more = true
	if value.Type != gjson.JSON {
		return more
	}
	value.ForEach(func(key, member gjson.Result) bool {
		if key.Type == gjson.Number && !path[0].each {
			key.Str = strconv.Itoa(int(key.Num))
		}
		if !path[0].each && key.Str != path[0].name {
			return true
		}
		more = walk(member, path[1:], yield)
		return more && path[0].each
	})
	return more
}

// spread yields an array's elements, unless the path has done so, and any other value itself.
func spread(value gjson.Result, path []step, yield func(gjson.Result) bool) bool {
	if !value.IsArray() || len(path) > 0 && path[len(path)-1].each {
		return yield(value)
	}
	return walk(value, []step{{each: true}}, yield)
}

// reachesArray reports whether the path ends in [*] at an array.
func (s Selector) reachesArray(document gjson.Result) bool {
	last := len(s.path) - 1
	return last >= 0 && s.path[last].each && !walk(document, s.path[:last], func(value gjson.Result) bool { return !value.IsArray() })
}

func (b *builder) addJSONItem(ctx context.Context, item gjson.Result) error {
	fields := b.rules.Fields
	if !b.rules.Whole {
		return b.addItem(ctx, func(field *Field) bool { return b.appendJSONField(field, item) })
	}
	start := len(b.out)
	b.identity = b.identity[:0]
	for i := range fields {
		walk(item, fields[i].path, func(value gjson.Result) bool {
			if b.found[i] = true; !isBlank(jsontext.Bytes(value.Raw)) {
				b.identity = append(append(jsontext.AppendString(b.identity, jsontext.Bytes(fields[i].Name)), ':'), value.Raw...)
			}
			return true
		})
	}
	b.out = append(b.out, item.Raw...)
	return b.endItem(ctx, start)
}

func (b *builder) appendJSONField(field *Field, item gjson.Result) (found bool) {
	add := func(value gjson.Result) bool {
		if found {
			b.out = append(b.out, ',')
		}
		if found = true; field.link && value.Str != "" {
			b.out = jsontext.AppendString(b.out, jsontext.Bytes(b.page.Links.absolute(value.Str)))
		} else {
			b.out = append(b.out, value.Raw...)
		}
		return field.List && len(b.out) <= maxOutput
	}
	if field.List {
		b.out = append(b.out, '[')
		walk(item, field.path, func(value gjson.Result) bool { return spread(value, field.path, add) })
		b.out = append(b.out, ']')
	} else if walk(item, field.path, add); !found {
		b.out = append(b.out, "null"...)
	}
	return found
}
