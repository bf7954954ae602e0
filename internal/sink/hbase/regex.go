package hbase

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/charset"
	"github.com/millrace-dev/millrace/internal/hbase"
	"github.com/millrace-dev/millrace/internal/javaregex"
)

const rowKeyColumn = "ROW_KEY"

var errNoMatch = errors.New("the body does not match serializer.regex, which must match all of it")

type regex struct {
	matcher *javaregex.Matcher
	columns [][]byte
	// keyIndex is negative if keys are made by scheme.
	keyIndex int
	scheme   scheme
	headers  bool
	decoder  *charset.Decoder
	encoder  *charset.Encoder

	text, madeKey, key, name, value []byte
}

func regexSpec() component.Spec[serializer] {
	return component.Spec[serializer]{
		Type:    "regex",
		Aliases: []string{flumePackage + "RegexHbaseEventSerializer", flumePackage2 + "RegexHBase2EventSerializer"},
		Doc: "Stores each group of a pattern in a column. A group that took no part in the match gets no cell. " +
			"An event that does not match goes to dead letters.",
		New: readRegex,
	}
}

func readRegex(s *component.Settings) serializer {
	pattern := s.Key("regex", "A Java pattern that must match the whole body. A dot also matches a line break.").Default("(.*)")
	re, flags := javaregex.Read(pattern, (*component.Key).Text), "(?s)"
	if s.Key("regexIgnoreCase", "Whether the pattern ignores letter case.").Default("false").Bool() {
		flags = "(?is)"
	}
	columns := s.Key("colNames", "The column of each group, parted by commas.").Default("payload")
	names := readColumns(columns)
	index := s.Key("rowKeyIndex", "Which of `colNames`, counted from 0, is the row key. It must be called `ROW_KEY`, and is not stored as a column.").Default("-1")
	r := &regex{keyIndex: index.IntBetween(math.MinInt32, math.MaxInt32), scheme: timestampKeys}
	if s.Key("rowKeys", "The keys without `rowKeyIndex`: `time` is Flume's `<milliseconds>-<tag>-<counter>`; with `uuid`, an event that is read again after a crash keeps its row.").
		Default("time").Choice("time", "uuid") == "uuid" {
		r.scheme = uuidKeys
	}
	r.headers = s.Key("depositHeaders", "Whether each header becomes a column too.").Default("false").Bool()
	set := charset.Read(s.Key("charset", "The charset of bodies, and in which column names, headers and generated keys are stored. Groups are stored as UTF-8.").Default("UTF-8"))
	r.decoder, r.encoder = set.NewDecoder(charset.Keep), set.NewEncoder()
	for _, name := range names {
		r.columns = append(r.columns, r.encoder.Append(nil, []byte(name)))
	}

	marked := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, rowKeyColumn) })
	switch {
	case r.keyIndex < 0:
		if marked >= 0 {
			columns.Warnf("%s is stored as an ordinary column; set serializer.rowKeyIndex = %d to make it the key", names[marked], marked)
		}
	case r.keyIndex >= len(names) || !strings.EqualFold(names[r.keyIndex], rowKeyColumn):
		index.Errorf("must be the place of %s in serializer.colNames, counted from 0", rowKeyColumn)
	case len(names) == 1 && !r.headers:
		columns.Errorf("has only the row key, and a row needs a column; add a group and its name")
	}
	if re == nil {
		return r
	}
	flagged, err := javaregex.Compile(flags + re.String())
	switch {
	case err != nil:
		pattern.Errorf("%v", err)
	case re.Groups() != len(names):
		columns.Errorf("needs a name for each group of serializer.regex, but has %d for %d, so no event could be stored; "+
			"add names, or write (?:...) for a group that is no column", len(names), re.Groups())
	default:
		r.matcher = flagged.Matcher()
	}
	return r
}

// readColumns keeps an empty name, which HBase allows, except at the end, as Java's split does.
func readColumns(key *component.Key) []string {
	names := strings.Split(strings.TrimRight(component.Parse(key, "list", (*component.Key).Word, func(text string) (string, error) { return text, nil }), ", "), ",")
	spaced := false
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
		spaced = spaced || names[i] != name
	}
	if spaced {
		key.Warnf("is read without the spaces beside its commas, though Flume made them part of the columns' names; remove them")
	}
	return names
}

func (r *regex) add(rows *hbase.Rows, keys *keyMaker, b *event.Batch, i int) error {
	if r.keyIndex < 0 {
		r.madeKey = keys.appendKey(r.madeKey[:0], r.scheme, i)
		r.key = r.encoder.Append(r.key[:0], r.madeKey)
	}
	text, key := b.Body(i), r.key
	if !r.decoder.Unchanged(text) {
		r.text, _ = r.decoder.Append(r.text[:0], text)
		text = r.text
	}
	if matches, err := r.matcher.Matches(text); err != nil {
		return err
	} else if !matches {
		return errNoMatch
	}
	if r.keyIndex >= 0 {
		key, _ = r.matcher.Group(r.keyIndex + 1)
	}
	for n, column := range r.columns {
		if value, ok := r.matcher.Group(n + 1); ok && n != r.keyIndex {
			rows.Add(key, column, value)
		}
	}
	if r.headers {
		for name, value := range b.Headers(i) {
			r.name, r.value = r.encoder.Append(r.name[:0], name), r.encoder.Append(r.value[:0], value)
			rows.Add(key, r.name, r.value)
		}
	}
	return rows.End(key)
}

func (*regex) counter() (key, qualifier string) { return "", "" }
