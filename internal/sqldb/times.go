package sqldb

import (
	"strconv"
	"time"
)

// WallLayout is how all three databases write a time without a zone.
const WallLayout = "2006-01-02 15:04:05.999999"

// ParseTime reads seconds or milliseconds since 1970 (10 or 13 digits), or a date of ISO 8601
// with or without a time and a zone. A date without a zone is taken to be in zone.
func ParseTime(data []byte, zone *time.Location) (t time.Time, ok bool) {
	text := view(data)
	if len(text) < len(time.DateOnly) {
		return t, false
	}
	if text[4] != '-' {
		n, err := strconv.ParseInt(text, 10, 64)
		if len(text) == 10 {
			return time.Unix(n, 0), err == nil
		}
		return time.UnixMilli(n), err == nil && len(text) == 13
	}
	layout := time.DateOnly
	if len(text) >= len(time.DateTime) {
		suffix := text[len(time.DateTime):]
		for suffix != "" && (suffix[0] == '.' || suffix[0] == ',' || '0' <= suffix[0] && suffix[0] <= '9') {
			suffix = suffix[1:]
		}
		layouts := [...]string{"2006-01-02 15:04:05", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07:00"}
		if text[10] == 'T' {
			layouts = [...]string{"2006-01-02T15:04:05", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700", time.RFC3339}
		}
		switch len(suffix) {
		case 0:
			layout = layouts[0]
		case len("+08"):
			layout = layouts[1]
		case len("+0800"):
			layout = layouts[2]
		default:
			layout = layouts[3]
		}
	}
	t, err := time.ParseInLocation(layout, text, zone)
	return t, err == nil
}
