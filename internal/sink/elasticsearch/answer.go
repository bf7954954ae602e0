package elasticsearch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/millrace-dev/millrace/internal/jsontext"
)

// answerFields leaves 26 bytes of the 200 that the server says of a stored document.
const answerFields = "error,errors,items.*.status,items.*.error.type,items.*.error.reason,items.*.error.caused_by.reason"

var errNoSearchServer = errors.New("the answer is not that of Elasticsearch or OpenSearch; check the port and path in hostNames, and any proxy between")

// refusal is a document that was not stored, by its place in a request.
type refusal struct {
	document int
	*statusError
}

// readAnswer fails unless the answer accounts for exactly count documents. With ids of our
// own, a conflict means that the document has been stored before.
func readAnswer(answer []byte, count int, ownIDs bool) (refusals []refusal, err error) {
	const opening, created, closing = `{"errors":false,"items":[`, `{"create":{"status":201}}`, `]}`
	if len(answer) == len(opening)+count*(len(created)+1)-1+len(closing) && bytes.HasPrefix(answer, []byte(opening)) &&
		bytes.Count(answer, []byte(created)) == count {
		return nil, nil
	}
	if !gjson.ValidBytes(answer) {
		return nil, errNoSearchServer
	}
	seen := 0
	gjson.Get(jsontext.View(answer), "items").ForEach(func(_, item gjson.Result) bool {
		status := int(item.Get("create.status").Int())
		if status == 0 {
			seen = -1
			return false
		}
		if status/100 != 2 && (status != http.StatusConflict || !ownIDs) {
			refusals = append(refusals, refusal{seen, newStatusError(status, item.Get("create.error"))})
		}
		seen++
		return true
	})
	if seen != count {
		return nil, errNoSearchServer
	}
	return refusals, nil
}

// statusError is the server's refusal of a request or of one document.
type statusError struct {
	status       int
	kind, reason string
}

func newStatusError(status int, cause gjson.Result) *statusError {
	const longest = 1000
	reason := cmp.Or(cause.Get("reason").Str, cause.Str)
	if deeper := cause.Get("caused_by.reason").Str; deeper != "" && !strings.Contains(reason, deeper) {
		reason += ": " + deeper
	}
	// The server quotes the value that it could not parse, and logs must hold no bodies.
	reason, _, _ = strings.Cut(reason, ". Preview of field's value")
	reason, _, _ = strings.Cut(reason, "\n")
	reason = strings.ToValidUTF8(reason[:min(len(reason), longest)], "")
	return &statusError{status, strings.Clone(cause.Get("type").Str), strings.Clone(reason)}
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.status, cmp.Or(e.kind, http.StatusText(e.status)))
	if e.reason != "" {
		text += ": " + e.reason
	}
	switch {
	case e.status == http.StatusUnauthorized:
		return text + "; check username and password, or apiKey"
	case e.kind == "security_exception":
		return text + "; grant the user create_doc and auto_configure on these indexes"
	case e.kind == "index_not_found_exception":
		return text + "; create the index, or let the server do so (action.auto_create_index)"
	case e.status/100 == 3:
		return text + "; put the URL that it redirects to in hostNames"
	case strings.Contains(e.reason, "type is missing"):
		return text + "; the sink needs Elasticsearch 7 or later, or OpenSearch"
	case e.refusesIDs():
		return text + "; set documentId = none"
	}
	return text
}

func (e *statusError) refusesIDs() bool {
	return strings.Contains(e.reason, "_id must be unset") || strings.Contains(e.reason, "Document ID is not supported")
}

// permanent reports whether a document was refused for what it holds. The server also says
// 400 of its own state, which would refuse every document until an operator mends it.
func (e *statusError) permanent() bool {
	switch {
	case e.kind == "fail_processor_exception":
		return true
	case e.status != http.StatusBadRequest && e.status != http.StatusConflict, e.refusesIDs():
		return false
	case e.kind == "illegal_argument_exception":
		return !slices.ContainsFunc([]string{"shards open", "no write index", "pipeline with id", "pipeline processor configured for non-existent"},
			func(state string) bool { return strings.Contains(e.reason, state) })
	}
	return !slices.Contains([]string{"index_closed_exception", "validation_exception", "resource_already_exists_exception", "cluster_block_exception"}, e.kind)
}
