package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/jsontext"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	requestBytes = 1 << 20
	// quickRetries is how often a request is repeated at once when backoff is off for its
	// status. The agent then backs off after all, and a sink group can fail over.
	quickRetries = 3
	// pause follows a request that is not repeated, when backoff is on for its status.
	pause = time.Second
	// slowestLink, in bytes per second, gives a large request more time.
	slowestLink = 100 << 10
	answerBytes = 64 << 10
)

var errNotText = errors.New("the event is not UTF-8 text, which JSON cannot carry; use format = body")

func (k *sink) Write(ctx context.Context, b *event.Batch) error {
	for from := 0; from < b.Len(); {
		body, end := k.encode(b, from)
		if end == from {
			k.env.DeadLetters.Add(b, from, errNotText)
			from, k.settled = from+1, k.settled+1
			continue
		}
		status, err := k.deliver(ctx, body)
		if err != nil {
			return err
		}
		for i := from; i < end && !isSuccess(status); i++ {
			k.env.DeadLetters.Add(b, i, k.answered(status))
		}
		from, k.settled = end, k.settled+int64(end-from)
		if k.backoff.holds(status) {
			wake.Sleep(ctx, pause)
		}
	}
	return nil
}

func (k *sink) Prepare(context.Context, component.Cut) (component.Commit, error) {
	return component.Commit{}, nil
}

func (k *sink) Reset() { k.salvaged, k.settled = k.settled, 0 }

// Salvage implements component.Salvager. Without it a server that fails now and then would
// get the first events of a batch at every retry, and never the last.
func (k *sink) Salvage() int64 { return k.salvaged }

// encode returns a request's body, made of the events from one index up to end. It is
// never reused, since the transport may read it after the answer has come.
func (k *sink) encode(b *event.Batch, from int) (body []byte, end int) {
	if k.perRequest == 1 && !k.asJSON {
		return bytes.Clone(b.Body(from)), from + 1
	}
	size := 0
	for end = from; end < min(b.Len(), from+k.perRequest); end++ {
		if size += len(b.Body(end)) + 1; end > from && size > requestBytes || k.asJSON && !isText(b, end) {
			break
		}
	}
	if !k.asJSON {
		return b.AppendLines(nil, from, end), end
	}
	body = append(make([]byte, 0, size+64*(end-from)), '[')
	for i := from; i < end; i++ {
		body = append(body, `{"headers":{`...)
		for key, value := range b.Headers(i) {
			body = append(jsontext.AppendString(body, key), ':')
			body = append(jsontext.AppendString(body, value), ',')
		}
		body = append(bytes.TrimSuffix(body, []byte{','}), `},"body":`...)
		body = append(jsontext.AppendString(body, b.Body(i)), "},"...)
	}
	body[len(body)-1] = ']'
	return body, end
}

func isText(b *event.Batch, i int) bool {
	for key, value := range b.Headers(i) {
		if !utf8.Valid(key) || !utf8.Valid(value) {
			return false
		}
	}
	return utf8.Valid(b.Body(i))
}

// deliver returns a status after which the body is not to be sent again, or an error.
func (k *sink) deliver(ctx context.Context, body []byte) (status int, err error) {
	for range 1 + quickRetries {
		if status, err = k.post(ctx, body); err != nil {
			return 0, fmt.Errorf("cannot post to %s: %w", k.endpoint.Host, err)
		}
		if !k.rollback.holds(status) {
			return status, nil
		}
		if k.backoff.holds(status) {
			break
		}
	}
	cure := ""
	switch {
	case isSuccess(status):
		cure = "; a rollback key asks to send it again"
	case status/100 == 3:
		cure = "; set endpoint to the URL that it redirects to"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		cure = "; check the credentials"
	case status/100 == 4:
		cure = fmt.Sprintf("; to move such events to the dead letters, set rollback.%d = false", status)
	}
	return 0, fmt.Errorf("%w%s", k.answered(status), cure)
}

// answered names only the host, since the rest of a URL may hold a secret.
func (k *sink) answered(status int) error {
	return fmt.Errorf("%s answered %d %s", k.endpoint.Host, status, http.StatusText(status))
}

func (k *sink) post(ctx context.Context, body []byte) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, k.connectTimeout+k.requestTimeout+time.Duration(len(body)/slowestLink)*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, k.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return 0, errors.New("the endpoint is not a URL")
	}
	request.Header = k.header
	response, err := k.transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, answerBytes) // frees the connection; the status has decided
	return response.StatusCode, nil
}
