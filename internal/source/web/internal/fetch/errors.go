package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// Kind sorts failures by what a crawler does next.
type Kind int

const (
	// Passing failures may be gone in a moment.
	Passing Kind = iota
	// Lasting ones would come again.
	Lasting
	// OffLimits means that the hosts or robots.txt ruled the request out.
	OffLimits
)

// Error is a failure at one URL.
type Error struct {
	URL   *url.URL
	Kind  Kind
	Cause error
}

func (e *Error) Error() string { return Shown(e.URL) + ": " + e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// KindOf takes an error that is in doubt for a passing one.
func KindOf(err error) Kind {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Kind
	}
	return Passing
}

// Errorf returns an *Error.
func Errorf(u *url.URL, kind Kind, format string, args ...any) error {
	return &Error{u, kind, fmt.Errorf(format, args...)}
}

// Err returns why the response is no page, or nil.
func (r *Response) Err() error {
	kind, cure := Lasting, "check the URL"
	switch {
	case r.Status/100 == 2:
		return nil
	case r.Status == http.StatusTooManyRequests:
		kind, cure = Passing, "raise requestDelay"
	case r.Status >= 500, r.Status == http.StatusRequestTimeout:
		kind, cure = Passing, "the site is in trouble"
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		cure = "the site does not let this crawler in; if you have credentials, give them in requestHeaders"
	}
	return Errorf(r.URL, kind, "the answer is %d %s; %s", r.Status, http.StatusText(r.Status), cure)
}
