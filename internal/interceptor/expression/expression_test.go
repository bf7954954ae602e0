package expression

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
)

// Each expression runs as it is written, and with body and headers hidden from the
// shortcuts. Batches run at once, so that further machines are compiled and used again.
func TestShortcutsChangeNoResult(t *testing.T) {
	events := []componenttest.Event{
		{Body: `{"a":1,"b":{"c":"日\t志"},"d":[true,2.5],"e":"plain"}`, Headers: map[string]string{"x": "1", "y.z": "2"}},
		{Body: `{"a":700,"a":null,"b":{"c":""}}`},
		{Body: "not JSON", Headers: map[string]string{"x": "3"}},
		{Body: `[1]`},
		{},
	}
	for _, source := range []string{
		`[json(BODY, "a"), json(BODY, "b.c"), json(BODY, "b"), json(BODY, "a"), json(BODY, "d.1"), json(BODY, "e")]`,
		`isJSON(BODY) ? json(BODY, "a") ?? json(BODY, "0") : "text"`,
		`BODY | json("d") | map(string(#) + HEADERS.x)`,
		`json(BODY, "b")?.c`,
		`0 < (json(BODY, "a") ?? 0) < 5`,
		`[BODY contains "JSON", BODY not startsWith "{", BODY endsWith "]", BODY matches "\\d\\.\\d", BODY not matches "a"]`,
		`HEADERS.x + HEADERS["y.z"] + HEADERS.gone + HEADERS?.x`,
		`HEADERS.x == "1" ?: "x" in HEADERS`,
		`let x = HEADERS.x; x + string(len(HEADERS))`,
	} {
		run := func(body, headers string) func() []componenttest.Event {
			text := strings.NewReplacer("BODY", body, "HEADERS", headers).Replace(source)
			interceptor := componenttest.New(t, Spec(), "headers.x = "+text, "body = "+text)
			return func() []componenttest.Event {
				env, dead := componenttest.Env(t)
				b := componenttest.Batch(events...)
				defer b.Release()
				interceptor.Intercept(t.Context(), &env, b)
				return append(componenttest.Events(b), componenttest.Event{Body: fmt.Sprint(len(dead.All()), " dead")})
			}
		}
		want, short := run(`(body + "")`, "$env.headers")(), run("body", "headers")
		if len(want) == 1 {
			t.Errorf("%s fails on every event", source)
		}
		var batches sync.WaitGroup
		for range 8 {
			batches.Go(func() {
				for range 20 {
					if got := short(); !slices.EqualFunc(got, want, componenttest.Event.Equal) {
						t.Errorf("%s:\n got %q\nwant %q", source, got, want)
						return
					}
				}
			})
		}
		batches.Wait()
	}
}

func TestEveryMachineHasAllExpressions(t *testing.T) {
	e := componenttest.New(t, Spec(), `filter = json(body, "a") > 1`, `headers.n = len(headers)`, `body = json(body, "b")`).(*editor)
	<-e.idle // as while another batch is being worked on
	env, _ := componenttest.Env(t)
	for _, headers := range []map[string]string{{"n": "2", "h": ""}, {"n": "1"}} {
		b := componenttest.Batch(componenttest.Event{Body: `{"a":1}`}, componenttest.Event{Body: `{"a":2,"b":"kept"}`})
		for name := range headers {
			b.SetCommonHeader(name, "")
		}
		e.Intercept(t.Context(), &env, b)
		componenttest.SameEvents(t, componenttest.Events(b), []componenttest.Event{{Body: "kept", Headers: headers}})
	}
}
