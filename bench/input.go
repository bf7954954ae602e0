//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// A record is one request to a web shop. Every input and every expected output is made of these.
type record struct {
	index                                  int
	ip, date, method, path, status, length string
	referrer, agent, kind, app, shop       string
}

var (
	methods   = []string{"GET", "GET", "GET", "GET", "GET", "GET", "POST", "POST", "PUT", "HEAD"}
	sections  = []string{"/api/v1/orders/", "/api/v1/users/", "/static/img/", "/products/", "/search?q=手机&n=", "/cart/items/"}
	referrers = []string{"-", "-", "https://shop.example.com/", "https://www.example.org/search?q=shoes"}
	kinds     = []string{"view", "view", "view", "view", "view", "view", "click", "click", "order", "error"}
	apps      = []string{"web", "ios", "android", "mini", "pos", "admin", "partner", "tv"}
	statuses  = []string{
		"200", "200", "200", "200", "200", "200", "200", "200", "200", "200", "200", "200", "200", "200", "200",
		"204", "302", "304", "404", "503",
	}
	agents = []string{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0 Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_2 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
		"Mozilla/5.0 (X11; Linux x86_64; rv:121.0) Gecko/20100101 Firefox/121.0",
		"okhttp/4.12.0",
	}
)

// records yields the same records on every call. Each is valid until the next, and has a path of its own.
func records(count int) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		oneOf := func(choices []string) string { return choices[random.IntN(len(choices))] }
		numbers := make([]string, 50_000)
		for i := range numbers {
			numbers[i] = strconv.Itoa(i)
		}
		octets := numbers[:256]
		var r record
		for r.index = range count {
			if r.index%1000 == 0 {
				r.date = time.Unix(1_709_622_489+int64(r.index/1000), 0).UTC().Format("02/Jan/2006:15:04:05 -0700")
			}
			r.ip = "10." + oneOf(octets) + "." + oneOf(octets) + "." + oneOf(octets)
			r.path = oneOf(sections) + strconv.Itoa(1_000_000+r.index)
			r.method, r.status, r.length = oneOf(methods), oneOf(statuses), oneOf(numbers)
			r.referrer, r.agent = oneOf(referrers), oneOf(agents)
			r.kind, r.app, r.shop = oneOf(kinds), oneOf(apps), oneOf(numbers[:1000])
			if !yield(&r) {
				return
			}
		}
	}
}

func join(dst []byte, parts ...string) []byte {
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}

func (r *record) appendAccess(dst []byte) []byte { return r.appendQuoted(dst, `"`) }

func (r *record) appendQuoted(dst []byte, quote string) []byte {
	return join(dst, r.ip, " - - [", r.date, "] ", quote, r.method, " ", r.path, " HTTP/1.1", quote, " ", r.status, " ", r.length,
		" ", quote, r.referrer, quote, " ", quote, r.agent, quote)
}

func (r *record) appendJSON(dst []byte) []byte {
	return join(dst, `{"time":"`, r.date, `","ip":"`, r.ip, `","method":"`, r.method, `","path":"`, r.path, `","status":`, r.status,
		`,"bytes":`, r.length, `,"kind":"`, r.kind, `","app":"`, r.app, `","shop":"`, r.shop, `"}`)
}

// An input is a way to write the records to a file.
type input struct {
	name  string
	write func(dst []byte, r *record, last bool) []byte
}

const (
	syslogHead       = "<134>Mar  5 07:08:09 web01 "
	syslogTag        = "nginx: "
	eventsPerRequest = 100
)

var (
	// noInput is for a source that makes its own events.
	noInput = &input{}

	accessLog = &input{"access", func(dst []byte, r *record, _ bool) []byte { return append(r.appendAccess(dst), '\n') }}
	jsonLog   = &input{"json", func(dst []byte, r *record, _ bool) []byte { return append(r.appendJSON(dst), '\n') }}

	syslogStream = &input{"syslog", func(dst []byte, r *record, last bool) []byte {
		return accessLog.write(join(dst, syslogHead, syslogTag), r, last)
	}}

	// httpBodies has a request's body on each line: an array of events as Flume takes them.
	httpBodies = &input{"http", func(dst []byte, r *record, last bool) []byte {
		if r.index%eventsPerRequest == 0 {
			dst = append(dst, '[')
		}
		dst = r.appendQuoted(join(dst, `{"body":"`), `\"`)
		if last || (r.index+1)%eventsPerRequest == 0 {
			return join(dst, "\"}]\n")
		}
		return join(dst, `"},`)
	}}
)

// generate returns the input's file, which is alone in its folder. The file is kept for
// the next workload, but only one input is on disk at a time.
func (in *input) generate(dir string, count int) (string, error) {
	if in == noInput {
		return "", nil
	}
	dir = filepath.Join(dir, "input")
	path := filepath.Join(dir, fmt.Sprint(in.name, "-", count, ".log"))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return "", err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	for r := range records(count) {
		_, _ = w.Write(in.write(w.AvailableBuffer(), r, r.index == count-1)) // Flush reports errors.
	}
	return path, errors.Join(w.Flush(), file.Close())
}
