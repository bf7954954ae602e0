package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/source/web/internal/extract"
	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
)

// Preview returns the events of a saved page, and remarks on it. The page is taken to be from
// address, or else from the first start URL.
func (s *source) Preview(ctx context.Context, saved io.Reader, address string) (b *event.Batch, remarks []string, err error) {
	base := s.fetch.Starts[0]
	if address != "" {
		if base, err = fetch.ParseURL(address); err != nil {
			return nil, nil, fmt.Errorf("--url %w", err)
		}
	}
	base = withoutUser(base)
	body, err := io.ReadAll(io.LimitReader(saved, int64(s.fetch.MaxBytes)+1))
	if err != nil {
		return nil, nil, err
	}
	if len(body) > s.fetch.MaxBytes {
		return nil, nil, fmt.Errorf("it is larger than %d bytes; raise maxPageBytes if that is expected", s.fetch.MaxBytes)
	}
	page, err := s.extract(ctx, s.rules.Decode(body, "", s.charset), base)
	if err != nil {
		return nil, nil, err
	}
	p, taken := &parcel{url: s.fetch.Public(base), time: time.Now().UnixMilli()}, map[extract.Key]bool{}
	for _, item := range page.Items {
		if !taken[item.Key] {
			p.items, taken[item.Key] = append(p.items, item), true
		}
	}
	remarks = page.Warnings
	if repeated := len(page.Items) - len(p.items); repeated > 0 {
		remarks = append(remarks, fmt.Sprintf("%d of the page's %d items repeat an earlier one and are left out; id says which fields tell items apart", repeated, len(page.Items)))
	}
	if s.render {
		remarks = append(remarks, "no scripts are run here; save the page from a browser once it shows the items")
	}
	if next := s.nextAfter(base, nil, page); next != nil {
		remarks = append(remarks, "the next page is "+s.fetch.Public(next))
	} else if s.rules.Next != nil {
		remarks = append(remarks, "next ("+s.rules.Next.Text+") finds no link, so this would be the last page")
	}
	return p.batch(event.StreamID{Issuer: 1}, 0, math.MaxInt), remarks, nil
}

// Probe reads the first page from each host, as a crawl would.
func (s *source) Probe(ctx context.Context) (probes []component.Probe) {
	r, err := s.newReader(slog.New(slog.DiscardHandler))
	if err != nil {
		return []component.Probe{{Goal: "prepare to read pages", Err: err}}
	}
	defer r.rest() //nolint:errcheck // only a temporary folder is at stake
	tried := map[fetch.Host]bool{}
	for _, start := range s.fetch.Starts {
		if host := fetch.HostOf(start); !tried[host] {
			tried[host] = true
			probes = append(probes, r.probe(ctx, withoutUser(start)))
		}
	}
	return probes
}

func (r *reader) probe(ctx context.Context, u *url.URL) component.Probe {
	probe := component.Probe{Goal: "find items at " + fetch.Shown(u)}
	response, err := r.get(ctx, u, func(*url.URL, http.Header) {})
	var page *extract.Page
	if err == nil {
		page, err = r.read(ctx, response)
	}
	switch {
	case ctx.Err() != nil && err != nil:
		// A site's Crawl-delay, or rendering at its pace, can outlast the check.
		probe.Err, probe.Tolerable = errors.New("the page was not read in time; try the agent with --once"), true
	case err != nil:
		probe.Err = err
	case len(page.Warnings) > 0:
		probe.Err, probe.Tolerable = errors.New(strings.Join(page.Warnings, "; ")), len(page.Items) > 0
	}
	return probe
}
