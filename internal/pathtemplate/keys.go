package pathtemplate

import (
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/javatime"
)

// ReadOptions declares the keys about time, whose names start with prefix.
func ReadOptions(s *component.Settings, prefix, defaultUnit string) Options {
	var options Options
	round := s.Key(prefix+"round", "Whether the time in escapes, except `%t`, is rounded down.").Default("false").Bool()
	valueKey := s.Key(prefix+"roundValue", "The multiple of `"+prefix+"roundUnit` to round down to: up to 60, or 24 for hours.").Default("1")
	unitKey := s.Key(prefix+"roundUnit", "The field to round: `second`, `minute` or `hour`.").Default(defaultUnit)
	value, unit := valueKey.Int(), unitKey.Word()
	options.Zone = component.Parse(s.Key(prefix+"timeZone", "The time zone of the escapes, such as `Asia/Shanghai`. Without it, the host's."),
		"time zone", (*component.Key).Word, javatime.Zone)
	options.UseClock = s.Key(prefix+"useLocalTimeStamp", "Whether escapes show the time of writing in place of the `timestamp` header. "+
		"Otherwise an event without that header gets its time of arrival.").Default("false").Bool()
	if !round {
		return options
	}

	highest := int64(60)
	switch strings.ToLower(unit) {
	case "second":
		options.RoundUnit = time.Second
	case "minute":
		options.RoundUnit = time.Minute
	case "hour":
		options.RoundUnit, highest = time.Hour, 24
	default:
		unitKey.Warnf("%q turns rounding off, as in Flume; write second, minute or hour", unit)
		return options
	}
	if value < 1 || value > highest {
		valueKey.Errorf("%d is out of range for a %s; use a number from 1 to %d", value, unit, highest)
		value = 1
	}
	options.RoundValue = int(value)
	return options
}

// CheckEscapes returns text if it is a valid template, and nothing otherwise.
func CheckEscapes(key *component.Key, text string) string {
	template, err := Compile(text, Options{})
	if err != nil {
		key.Errorf("%v", err)
		return ""
	}
	for _, escape := range template.Unknown() {
		key.Warnf("%s is not an escape and stands for nothing, as in Flume; write %%%% for a percent sign, or see the escapes in docs/output-files.md", escape)
	}
	return text
}
