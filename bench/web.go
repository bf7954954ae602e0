//go:build linux

package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
)

const itemsPerPage = 500

// A site serves the records as pages of HTML or JSON, from this process's memory.
type site struct{ *httptest.Server }

func serveHTML(j *job) (server, error) {
	ampersands := strings.NewReplacer("&", "&amp;")
	return serveSite(j.lines, `<!DOCTYPE html><meta charset="utf-8"><title>Requests</title><ul>`, func(dst []byte, r *record) []byte {
		return join(dst, `<li class="request"><time>`, r.date, `</time> <span class="ip">`, r.ip, `</span> <b data-status="`, r.status, `">`,
			ampersands.Replace(r.path), "</b></li>\n")
	}, func(page []byte, next string) []byte {
		return join(page, `</ul><a class="next" href="`, next, `">Next</a>`)
	}), nil
}

func serveJSON(j *job) (server, error) {
	return serveSite(j.lines, `{"items":[`, func(dst []byte, r *record) []byte { return append(r.appendJSON(dst), ',') },
		func(page []byte, next string) []byte { return join(page[:len(page)-1], `],"next":"`, next, `"}`) }), nil
}

func serveSite(count int, head string, item func([]byte, *record) []byte, end func(page []byte, next string) []byte) site {
	pages := map[string][]byte{}
	page := []byte(head)
	for r := range records(count) {
		switch page = item(page, r); {
		case r.index == count-1:
			pages[pagePath(len(pages))] = end(page, "")
		case (r.index+1)%itemsPerPage == 0:
			path, next := pagePath(len(pages)), pagePath(len(pages)+1)
			pages[path], page = end(page, next), []byte(head)
		}
	}
	return site{httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(pages[r.URL.Path])))
		_, _ = w.Write(pages[r.URL.Path]) // The agent reports a page that is cut.
	}))}
}

func pagePath(number int) string { return "/" + strconv.Itoa(number) }

func (s site) prepare(t *trial) error {
	t.Remote = s.URL + pagePath(0)
	return nil
}

func (site) fetch(*trial) error { return nil }
func (s site) stop()            { s.Close() }

func asWebItem(dst []byte, r *record) ([]byte, string) {
	return join(dst, `{"time":"`, r.date, `","ip":"`, r.ip, `","path":"`, r.path, `","status":"`, r.status, `"}`), onlyPartition
}

func asWholeItem(dst []byte, r *record) ([]byte, string) { return r.appendJSON(dst), onlyPartition }
