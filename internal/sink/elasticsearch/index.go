package elasticsearch

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/javatime"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
)

// indexes chooses each event's index.
type indexes struct {
	template *pathtemplate.Template
	// hidden allows names that start with a dot, as the server's own indexes do.
	hidden bool
	suffix *dateSuffix // nil for none

	evaluator *pathtemplate.Evaluator
	prefix    []byte
	runEnd    int
	second    int64
	// action opens the line that comes before a document of the index called name.
	name, action []byte
	err          error
}

type dateSuffix struct {
	pattern string
	zone    *time.Location
}

func readIndexes(s *component.Settings, dataStream bool) *indexes {
	key := s.Key("indexName", "The index, alias or data stream. It may hold escapes such as `%{header}` and `%Y`.").Default("flume")
	text := key.Word()
	builder := s.Key("indexNameBuilder", "What is added to indexName; with dataStream the default is `simple`.").Default("time")
	if dataStream {
		builder.Default("simple")
	}
	x := &indexes{hidden: strings.HasPrefix(text, ".")}
	x.suffix, _ = component.Part(builder, "indexNameBuilder.", component.Specs[*dateSuffix]{
		{Type: "time", Aliases: []string{flumePackage + "TimeBasedIndexNameBuilder"}, New: readDateSuffix,
			Doc: "Adds a hyphen and the event's date: from the header `timestamp`, else `@timestamp`, else its time of arrival."},
		{Type: "simple", Aliases: []string{flumePackage + "SimpleIndexNameBuilder"}, New: func(*component.Settings) *dateSuffix { return nil },
			Doc: "Adds nothing."},
	})

	var err error
	if x.template, err = pathtemplate.Compile(text, pathtemplate.Options{}); err != nil {
		key.Errorf("%v", err)
		return x
	}
	for _, escape := range x.template.Unknown() {
		key.Warnf("%s is not an escape and stands for nothing, as in Flume; see the escapes in docs/output-files.md", escape)
	}
	fixed := regexp.MustCompile(`%(\{[\w.-]+\}|\[\w+\]|\w)`).ReplaceAllString(text, "x")
	switch err := x.check([]byte(fixed)); {
	case err != nil:
		key.Errorf("%v", err)
	case fixed == strings.ToLower(fixed):
	case x.suffix != nil || dataStream:
		key.Errorf("has capital letters, which the name of an index cannot; write it in lower case")
	default:
		key.Warnf("has capital letters, so unless it is an alias every event becomes a dead letter; write it in lower case")
	}
	return x
}

func readDateSuffix(s *component.Settings) *dateSuffix {
	const daily, utc = "yyyy-MM-dd", "Etc/UTC"
	patternKey := s.Key("dateFormat", "The date's pattern, in Java's letters.").Default(daily)
	zoneKey := s.Key("timeZone", "The zone in which a day begins.").Default(utc)
	suffix := &dateSuffix{
		pattern: component.Parse(patternKey, "date pattern", (*component.Key).Word, checkDatePattern),
		zone: component.Parse(zoneKey, "time zone", (*component.Key).Word, func(id string) (*time.Location, error) {
			if id == utc || id == "UTC" {
				return time.UTC, nil
			}
			return javatime.Zone(id)
		}),
	}
	const ignored = "is applied, though Flume ignored it and named indexes by the day in UTC; remove it to keep those names"
	if suffix.pattern != daily {
		patternKey.Warnf(ignored)
	}
	if suffix.zone != time.UTC {
		zoneKey.Warnf(ignored)
	}
	return suffix
}

func checkDatePattern(pattern string) (string, error) {
	date, err := javatime.AppendDate(nil, time.Time{}, pattern)
	if err == nil && (bytes.ContainsAny(date, notInNames) || !bytes.Equal(date, bytes.ToLower(date)) || strings.Contains(pattern, "S")) {
		err = fmt.Errorf("%s does not suit the name of an index; use a pattern such as yyyy.MM.dd", pattern)
	}
	return pattern, err
}

const notInNames = `\/*?"<>|,#: `

// check keeps a sender's header from reaching a system index or from being read as date math.
// Capital letters are left to the server, since an alias may have them.
func (x *indexes) check(name []byte) error {
	const longest = 255
	var fault string
	switch {
	case len(name) == 0:
		fault = "is empty"
	case len(name) > longest:
		name, fault = name[:longest], "is longer than 255 bytes"
	case strings.IndexByte("_-+", name[0]) >= 0, name[0] == '.' && !x.hidden:
		fault = fmt.Sprintf("starts with %q", name[0])
	case !utf8.Valid(name) || bytes.ContainsAny(name, notInNames) || bytes.ContainsFunc(name, func(r rune) bool { return r < ' ' }):
		fault = "holds a space, a control character or one of " + strings.TrimSpace(notInNames)
	default:
		return nil
	}
	return fmt.Errorf("the index's name %q %s; correct indexName, or the headers that it uses", name, fault)
}

// actionFor returns the start of event i's action line, without its closing braces. It must be
// called for each event of a batch, in order.
func (x *indexes) actionFor(b *event.Batch, i int, millis int64) ([]byte, error) {
	second := millis / 1000
	if i == 0 || i == x.runEnd {
		if x.evaluator == nil {
			x.evaluator = x.template.NewEvaluator()
		}
		x.prefix, x.runEnd = x.evaluator.Run(b, i)
	} else if x.suffix == nil || second == x.second {
		return x.action, x.err
	}
	x.second, x.name = second, append(x.name[:0], x.prefix...)
	if x.suffix != nil {
		x.name, _ = javatime.AppendDate(append(x.name, '-'), time.Unix(second, 0).In(x.suffix.zone), x.suffix.pattern)
	}
	x.action, x.err = jsontext.AppendString(append(x.action[:0], `{"create":{"_index":`...), x.name), x.check(x.name)
	return x.action, x.err
}
