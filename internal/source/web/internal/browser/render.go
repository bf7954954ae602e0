package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/millrace-dev/millrace/internal/source/web/internal/fetch"
)

const (
	// A page that has asked for nothing and not changed for this long has settled.
	quiet = 500 * time.Millisecond
	// patience is how long the browser may take to answer a call.
	patience = time.Minute
)

// Job is a page to render.
type Job struct {
	// Page is the document, which has been fetched.
	Page *fetch.Response
	// Client makes the page's requests.
	Client      *fetch.Client
	MaxRequests int
	// Wait is how long the page may take to settle, not counting the time of its requests.
	Wait time.Duration
	// Complete reports whether a settled page has what is wanted of it.
	Complete func(Result) bool
}

// Result is a page as its scripts left it.
type Result struct {
	URL  *url.URL
	HTML string
	// Failures are the first of the page's requests that were refused or failed.
	Failures []error
}

// tab is one rendering.
type tab struct {
	*Browser
	Job
	session         string
	served          bool
	requests, bytes int
	failures        []error
	// fetching is the time spent on requests, which is not held against the page.
	fetching time.Duration
	started  time.Time
}

func (t *tab) clock() time.Duration { return time.Since(t.started) - t.fetching }

// Render runs a page in a fresh context. After an error the browser must be closed.
func (b *Browser) Render(ctx context.Context, job Job) (Result, error) {
	// This also ends a write to a browser that has stopped reading.
	defer context.AfterFunc(ctx, b.processes.Kill)()
	t := &tab{Browser: b, Job: job, started: time.Now()}
	var made struct{ BrowserContextID, TargetID, SessionID string }
	for _, step := range []func() (string, params){
		// For the whole browser, so that frames, workers and new windows are covered.
		func() (string, params) { return "Fetch.enable", nil },
		func() (string, params) { return "Target.createBrowserContext", nil },
		func() (string, params) {
			return "Browser.setDownloadBehavior", params{"behavior": "deny", "browserContextId": made.BrowserContextID}
		},
		func() (string, params) {
			return "Target.createTarget", params{"url": "about:blank", "browserContextId": made.BrowserContextID}
		},
		func() (string, params) {
			return "Target.attachToTarget", params{"targetId": made.TargetID, "flatten": true}
		},
		func() (string, params) { return "Page.enable", nil },
		func() (string, params) { return "Page.navigate", params{"url": job.Page.URL.String()} },
	} {
		method, arguments := step()
		if err := t.call(ctx, method, arguments, &made, patience); err != nil {
			return Result{}, err
		}
		t.session = made.SessionID
	}
	result, err := t.settle(ctx)
	if t.session, t.MaxRequests = "", 0; err == nil {
		err = t.call(ctx, "Target.disposeBrowserContext", params{"browserContextId": made.BrowserContextID}, &made, patience)
	}
	return result, err
}

func (t *tab) settle(ctx context.Context) (result Result, err error) {
	for deadline := t.clock() + t.Wait; ; {
		requests, before := t.requests, result.HTML
		if _, err := t.await(ctx, 0, quiet); !errors.Is(err, errLate) {
			return result, err
		}
		var loaded bool
		result, loaded, err = t.snapshot(ctx, max(deadline-t.clock(), t.Wait/2, 2*quiet))
		late := t.clock() > deadline
		switch {
		case errors.Is(err, errLate), late && err == nil && !loaded && !t.Complete(result):
			return result, fetch.Errorf(t.Page.URL, fetch.Passing, "it is still loading, or its scripts keep the browser busy; raise renderWait if they need longer")
		case err != nil && !errors.Is(err, errRefused): // A page that is navigating has no context for a moment.
			return result, err
		case late:
			return result, err
		case loaded && requests == t.requests && before == result.HTML && t.Complete(result):
			return result, nil
		}
	}
}

func (t *tab) snapshot(ctx context.Context, limit time.Duration) (result Result, loaded bool, err error) {
	const script = `(html => ({url: location.href, loaded: document.readyState == "complete", html: html.slice(0, %d)}))
		((document.compatMode == "BackCompat" ? "" : "<!DOCTYPE html>") + (document.documentElement?.outerHTML ?? ""))`
	var answer struct {
		Result struct {
			Value struct {
				URL, HTML string
				Loaded    bool
			}
		}
	}
	maxBytes := t.Client.MaxBytes
	if err := t.call(ctx, "Runtime.evaluate", params{"expression": fmt.Sprintf(script, maxBytes+1), "returnByValue": true}, &answer, limit); err != nil {
		return result, false, err
	}
	page := answer.Result.Value
	if len(page.HTML) > maxBytes {
		return result, false, fetch.Errorf(t.Page.URL, fetch.Lasting, "is larger than %d bytes when rendered; raise maxPageBytes if that is expected", maxBytes)
	}
	result = Result{HTML: page.HTML, Failures: t.failures}
	if result.URL, err = fetch.ParseURL(page.URL); err != nil {
		result.URL, page.Loaded = t.Page.URL, false // The tab is still blank.
	}
	return result, page.Loaded, nil
}

var (
	errLate    = errors.New("the browser does not answer")
	errRefused = errors.New("the browser refused a call")
)

func (t *tab) call(ctx context.Context, method string, arguments params, result any, limit time.Duration) error {
	answer, err := t.await(ctx, t.send(t.session, method, arguments), limit)
	if err != nil {
		return err
	}
	if answer.Error.Message != "" {
		return fmt.Errorf("%w: %s: %s", errRefused, method, answer.Error.Message)
	}
	return json.Unmarshal(answer.Result, result)
}

// await serves the page until the answer with the given id comes.
func (t *tab) await(ctx context.Context, id int, limit time.Duration) (message, error) {
	for deadline := t.clock() + limit; t.clock() < deadline; {
		select {
		case <-ctx.Done():
			return message{}, ctx.Err()
		case <-time.After(deadline - t.clock()):
		case m, open := <-t.messages:
			switch {
			case !open:
				return m, t.gone()
			case m.Method == "Fetch.requestPaused":
				t.serve(ctx, m.Params)
			case m.Method == "Page.javascriptDialogOpening":
				t.send(m.SessionID, "Page.handleJavaScriptDialog", params{"accept": false})
			case m.Method == "Inspector.targetCrashed":
				return m, fetch.Errorf(t.Page.URL, fetch.Lasting, "crashed the browser, as when its scripts take over 512 MiB")
			case m.ID == id && id != 0:
				return m, nil
			}
		}
	}
	return message{}, errLate
}
