package web

import (
	"time"

	"github.com/millrace-dev/millrace/component"
)

// schedule says when the crawls after the first are due.
type schedule struct {
	interval time.Duration
	// daily are times of day; their dates mean nothing.
	daily []time.Time
}

func readSchedule(s *component.Settings) (c schedule) {
	interval := s.Key("interval", "The time from the start of one crawl to that of the next. The first is at the agent's start.").Default("3600")
	c.interval = positive(interval, (*component.Key).Seconds)
	daily := s.Key("dailyAt", "Local times of day at which to crawl in place of `interval`, such as `06:00, 18:30`.")
	for _, text := range daily.List() {
		at, err := time.Parse("15:04", text)
		if c.daily = append(c.daily, at); err != nil {
			daily.Errorf("%q is not a time of day; write times like 06:00, 18:30", text)
		}
	}
	if len(c.daily) > 0 && interval.IsSet() {
		daily.Errorf("cannot be combined with interval; remove one of them")
	}
	return c
}

// after returns when the crawl is due that follows one begun at start.
func (c schedule) after(start time.Time) time.Time {
	if len(c.daily) == 0 {
		return start.Add(c.interval)
	}
	first := start.AddDate(0, 0, 2)
	for _, at := range c.daily {
		for day := range 2 {
			if due := time.Date(start.Year(), start.Month(), start.Day()+day, at.Hour(), at.Minute(), 0, 0, start.Location()); due.After(start) && due.Before(first) {
				first = due
			}
		}
	}
	return first
}
