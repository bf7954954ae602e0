package hive

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/javaregex"
	"github.com/millrace-dev/millrace/internal/sink/hive/row"
)

func serializers() component.Specs[row.Serializer] {
	return component.Specs[row.Serializer]{{
		Type:    "DELIMITED",
		Aliases: []string{"org.apache.flume.sink.hive.HiveDelimitedTextSerializer"},
		Doc:     "Splits the body into fields. A field that does not fit its column's type is NULL, as in Hive.",
		New:     readDelimited,
	}, {
		Type:    "JSON",
		Aliases: []string{"org.apache.flume.sink.hive.HiveJsonSerializer"},
		Doc: "Takes each column from the member of that name, in any letter case, of a JSON object. " +
			"An event with a member that does not fit its column's type becomes a dead letter.",
		New: func(*component.Settings) row.Serializer { return row.JSON },
	}}
}

func readDelimited(s *component.Settings) row.Serializer {
	var d row.Delimited
	names := s.Key("fieldnames", "The column of each field, in the order of the fields and parted by commas. A blank item skips a field.").Required()
	list := names.Word()
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		if name = strings.TrimSpace(name); name != "" && slices.Contains(d.FieldNames, name) {
			names.Errorf("names %s twice; leave one of the items blank", name)
		}
		d.FieldNames = append(d.FieldNames, name)
	}
	if list != "" && strings.Join(d.FieldNames, "") == "" {
		names.Errorf("names no column; list at least one")
	}

	delimiter := s.Key("delimiter", "What parts the fields: one character, or else a regular expression. It may be in double quotes, as in `\"\\t\"`.").Default(",")
	d.Delimiter = unquoted(delimiter.Text(), `"`)
	switch text, isPlain := plainText(d.Delimiter); {
	case text == "":
		delimiter.Errorf("is empty; give what parts the fields")
	case isPlain:
		d.Delimiter = text
	default:
		var err error
		if d.Pattern, err = javaregex.Compile(d.Delimiter); err != nil {
			delimiter.Errorf("%v", err)
		} else if d.Pattern.Matches("") {
			delimiter.Errorf(`is a regular expression that matches between any two characters; write \\ before each of its signs, as in \\|\\|`)
		}
	}

	separator := s.Key("serdeSeparator", "One character, perhaps in single quotes. If it is also the delimiter and `fieldnames` are in the table's order, "+
		"missing fields are NULL; otherwise an event with too few fields becomes a dead letter. Without it, Ctrl-A.")
	switch d.SerDeSeparator = unquoted(separator.Text(), "'"); utf8.RuneCountInString(d.SerDeSeparator) {
	case 0:
		d.SerDeSeparator = "\x01"
	case 1:
	default:
		separator.Errorf(`%q is not one character; write it as in '\t'`, d.SerDeSeparator)
	}
	return d.Parser
}

// unquoted also drops the spaces that follow a value by accident.
func unquoted(text, quote string) string {
	if trimmed := strings.TrimRight(text, " "); trimmed != "" {
		text = trimmed
	}
	if len(text) > 1 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
		return text[1 : len(text)-1]
	}
	return text
}

// plainText returns the one text that a delimiter stands for, if that is easy to see.
func plainText(delimiter string) (text string, isPlain bool) {
	if delimiter == `\t` {
		return "\t", true
	}
	text = strings.ReplaceAll(delimiter, `\`, "")
	if utf8.RuneCountInString(delimiter) > 1 && regexp.QuoteMeta(text) == delimiter {
		return text, true
	}
	return delimiter, utf8.RuneCountInString(delimiter) == 1
}
