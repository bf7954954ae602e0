package browser

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
)

const (
	maxFailures = 5
	// All of a page's requests together may bring this many times the limit of one.
	totalSizes = 4
)

type pausedRequest struct {
	RequestID    string
	ResourceType string
	Request      struct {
		URL, Method     string
		Headers         map[string]string
		PostDataEntries []struct{ Bytes []byte }
	}
}

func (t *tab) serve(ctx context.Context, event json.RawMessage) {
	var paused pausedRequest
	var response *fetch.Response
	if json.Unmarshal(event, &paused) == nil {
		response = t.answer(ctx, paused)
	}
	if response == nil {
		// After any other reason a refused navigation would replace the page with an error.
		t.send("", "Fetch.failRequest", params{"requestId": paused.RequestID, "errorReason": "Aborted"})
		return
	}
	headers := []params{}
	for name, values := range response.Header {
		for _, value := range values {
			if name != "Content-Length" {
				headers = append(headers, params{"name": name, "value": value})
			}
		}
	}
	t.send("", "Fetch.fulfillRequest", params{"requestId": paused.RequestID, "responseCode": response.Status, "responsePhrase": "-",
		"responseHeaders": headers, "body": append([]byte{}, response.Body...)})
}

// answer returns nil to refuse.
func (t *tab) answer(ctx context.Context, paused pausedRequest) *fetch.Response {
	if !t.served && paused.ResourceType == "Document" {
		t.served = true
		return t.Page
	}
	u, err := url.Parse(paused.Request.URL)
	if err != nil || !t.served || u.Path == "/favicon.ico" {
		return nil
	}
	switch paused.ResourceType {
	case "Image", "Media", "Font", "TextTrack", "Manifest", "Ping", "Prefetch", "CSPViolationReport", "EventSource":
		return nil
	case "Stylesheet": // Script loaders wait for them, and give up if one fails.
		return &fetch.Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/css"}, "Access-Control-Allow-Origin": {"*"}}}
	}
	if t.requests >= t.MaxRequests {
		t.note(fetch.Errorf(t.Page.URL, fetch.OffLimits, "makes more than %d requests; raise maxRenderRequests if it needs them", t.MaxRequests))
		return nil
	}
	if t.bytes > totalSizes*t.Client.MaxBytes {
		t.note(fetch.Errorf(t.Page.URL, fetch.OffLimits, "its requests bring more than %d times maxPageBytes; raise that if it needs them", totalSizes))
		return nil
	}
	began := time.Now()
	response, err := t.Client.Do(ctx, paused.request(u))
	if fetch.KindOf(err) != fetch.OffLimits {
		t.requests++
		t.fetching += time.Since(began)
	}
	if err != nil {
		t.note(err)
		return nil
	}
	if t.bytes += len(response.Body); response.Status >= http.StatusBadRequest {
		t.note(response.Err())
	}
	return response
}

func (p pausedRequest) request(u *url.URL) fetch.Request {
	request := fetch.Request{Method: p.Request.Method, URL: u, Header: http.Header{}}
	for name, value := range p.Request.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Del("Accept-Encoding")
	// A start URL's query may hold a secret, and the page chooses its referrer policy.
	if from, err := url.Parse(request.Header.Get("Referer")); err == nil && from.Host != "" && (from.Host != u.Host || from.Scheme != u.Scheme) {
		request.Header.Set("Referer", from.Scheme+"://"+from.Host+"/")
	}
	for _, entry := range p.Request.PostDataEntries {
		request.Body = append(request.Body, entry.Bytes...)
	}
	return request
}

// note always has room for the first passing failure, which decides whether the page is tried again.
func (t *tab) note(err error) {
	passing := func(err error) bool { return fetch.KindOf(err) == fetch.Passing }
	known := slices.ContainsFunc(t.failures, func(other error) bool { return other.Error() == err.Error() })
	if !known && (len(t.failures) < maxFailures || passing(err) && !slices.ContainsFunc(t.failures, passing)) {
		t.failures = append(t.failures, err)
	}
}
