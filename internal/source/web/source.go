package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/source/web/internal/browser"
	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
)

// After a passing failure the pause doubles from firstPause up to longestPause. The agent's
// own few seconds would be rude to a site that is in trouble.
const (
	firstPause   = 2 * time.Second
	longestPause = 10 * time.Minute
	// maxReported keeps an error readable when every start URL fails.
	maxReported = 5
)

type source struct {
	settings
	state
	env    component.SourceEnv
	reader reader

	crawl *crawl
	// due is when the next crawl is, and resume when an unfinished one goes on.
	due, resume time.Time
	pause       time.Duration
	// stuck holds, for each start URL that fails, after how many pages it did.
	stuck   map[int]int
	working func()
}

// OnSuccess implements component.Poller.
func (s *source) OnSuccess(report func()) { s.working = report }

// unstick reports success once no start URL fails any more.
func (s *source) unstick(t *trail) {
	if delete(s.stuck, t.start); len(s.stuck) == 0 && s.working != nil {
		s.working()
	}
}

func (s *source) Open(env component.SourceEnv) (err error) {
	s.env, s.stuck = env, map[int]int{}
	if s.reader, err = s.newReader(env.Log); err != nil {
		return err
	}
	if s.render && !browser.Sandboxed() {
		env.Log.Warn("as root the browser runs without its sandbox; run the agent as another user")
	}
	s.state, err = loadState(env, &s.settings)
	return err
}

func (c *settings) newReader(log *slog.Logger) (r reader, err error) {
	options := c.fetch
	if options.TLS, err = c.tls.Load(); err != nil {
		return r, err
	}
	options.Log = log
	r = reader{settings: c, client: fetch.NewClient(options)}
	if c.render {
		r.program, err = browser.Find(c.browser)
	}
	return r, err
}

func (s *source) Run(ctx context.Context) error {
	s.outbox.send()
	for s.await(ctx) {
		// A crawl that was cut short goes on first, unless it has had its whole turn.
		if now := time.Now(); s.crawl == nil || !now.Before(s.due) {
			s.crawl, s.due = s.newCrawl(), s.schedule.after(now)
		}
		failures := s.crawl.run(ctx)
		if err := s.reader.rest(); err != nil {
			s.env.Log.Warn("the browser's profile was not removed", "error", err)
		}
		if len(s.crawl.trails) == 0 {
			s.pages.prune()
		}
		if s.pages.save(); ctx.Err() != nil {
			return nil //nolint:nilerr // a stop is no failure
		}
		s.planNext()
		if len(failures) > maxReported {
			failures = append(failures[:maxReported], fmt.Errorf("and %d more", len(failures)-maxReported))
		}
		if len(failures) > 0 || s.env.Once {
			return errors.Join(failures...)
		}
	}
	return nil
}

func (s *source) planNext() {
	s.resume = s.due
	if len(s.crawl.trails) == 0 {
		s.crawl.report()
		s.crawl, s.pause = nil, 0
		return
	}
	s.pause = min(max(2*s.pause, firstPause), longestPause)
	if again := time.Now().Add(s.pause); again.Before(s.due) {
		s.resume = again
	}
}

// await reports whether there is crawling to do before ctx ends.
func (s *source) await(ctx context.Context) bool {
	for s.outbox.settle(); ctx.Err() == nil && time.Now().Before(s.resume); s.outbox.settle() {
		select {
		case <-ctx.Done():
		case <-s.outbox.table.Advanced():
		// Timers stand still while the host sleeps, and times of day do not.
		case <-time.After(min(time.Until(s.resume), time.Minute)):
		}
	}
	return ctx.Err() == nil
}

func (s *source) Close() error {
	s.outbox.settle()
	return nil
}
