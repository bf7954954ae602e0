package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/millrace-dev/millrace/internal/source/web/internal/browser"
	"github.com/millrace-dev/millrace/internal/source/web/internal/extract"
	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
)

// reader gets from a URL to a page's items.
type reader struct {
	*settings
	client  *fetch.Client
	program string
	// running is started by the first page of a crawl that needs it.
	running *browser.Browser
}

// get lets addHeaders add to the request for each URL that redirects lead through.
func (r *reader) get(ctx context.Context, u *url.URL, addHeaders func(*url.URL, http.Header)) (*fetch.Response, error) {
	return r.client.Get(ctx, u, func(u *url.URL) http.Header {
		header := http.Header{"Accept": {"text/html,application/xhtml+xml,*/*;q=0.8"}}
		if r.rules.JSON {
			header.Set("Accept", "application/json,*/*;q=0.8")
		}
		addHeaders(u, header)
		return header
	})
}

func (r *reader) read(ctx context.Context, response *fetch.Response) (*extract.Page, error) {
	if err := response.Err(); err != nil {
		return nil, err
	}
	base := withoutUser(response.URL)
	if response.Status == http.StatusNoContent {
		return &extract.Page{Links: extract.Links{Base: base}}, nil
	}
	text := r.rules.Decode(response.Body, response.Header.Get("Content-Type"), r.charset)
	if !r.render {
		return r.extract(ctx, text, base)
	}
	page, err := r.readRendered(ctx, response, text)
	if err != nil {
		err = errors.Join(err, r.closeBrowser())
	}
	return page, err
}

func (c *settings) extract(ctx context.Context, text extract.Text, base *url.URL) (*extract.Page, error) {
	ctx, cancel := context.WithTimeout(ctx, c.fetch.Timeout)
	defer cancel()
	page, err := c.rules.Extract(ctx, text, base)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fetch.Errorf(base, fetch.Lasting, "selecting takes longer than %v; simplify the selectors, or raise requestTimeout", c.fetch.Timeout)
	case err != nil:
		return nil, &fetch.Error{URL: base, Kind: fetch.Lasting, Cause: err}
	}
	return page, nil
}

func (r *reader) readRendered(ctx context.Context, response *fetch.Response, text extract.Text) (page *extract.Page, err error) {
	if r.running == nil {
		if r.running, err = browser.Start(r.program, r.fetch.UserAgent, r.fetch.MaxBytes); err != nil {
			return nil, err
		}
	}
	// The browser decodes the page itself, since its scripts and links inherit the charset.
	document := &fetch.Response{URL: withoutUser(response.URL), Status: http.StatusOK, Header: response.Header.Clone(), Body: response.Body}
	document.Header.Set("Content-Type", "text/html; charset="+text.CharsetName())
	document.Header.Del("Content-Disposition")
	extractFrom := func(result browser.Result) (*extract.Page, error) {
		text.UTF8 = []byte(result.HTML)
		return r.extract(ctx, text, withoutUser(result.URL))
	}
	result, err := r.running.Render(ctx, browser.Job{
		Page: document, Client: r.client, MaxRequests: r.maxRenderRequests, Wait: r.renderWait,
		Complete: func(result browser.Result) bool {
			page, err := extractFrom(result)
			return err != nil || len(page.Items) > 0
		},
	})
	if err == nil {
		page, err = extractFrom(result)
	}
	// A refused request is worth a word only if something is missing.
	if err != nil || len(page.Warnings) == 0 {
		return page, err
	}
	for _, failure := range result.Failures {
		if fetch.KindOf(failure) == fetch.Passing && len(page.Items) == 0 {
			return nil, fetch.Errorf(document.URL, fetch.Passing, "has no items, and needs %w", failure)
		}
		page.Warnings = append(page.Warnings, "the page's scripts did not get "+failure.Error())
	}
	return page, nil
}

func (r *reader) closeBrowser() error {
	running := r.running
	if r.running = nil; running == nil {
		return nil
	}
	return running.Close()
}

// rest gives up all that is not needed between crawls.
func (r *reader) rest() error {
	r.client.Rest()
	return r.closeBrowser()
}
