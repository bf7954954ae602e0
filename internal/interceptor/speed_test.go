package interceptor

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
)

const (
	accessLine = `203.0.113.%[1]d - - [05/Mar/2024:07:08:%02[2]d +0800] "GET /api/v1/items/48%[1]d?page=2 HTTP/1.1" %[3]d 5123 ` +
		`"https://example.com/list" "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36"` + "\n"
	jsonLine = `{"ip":"203.0.113.%[1]d","method":"GET","path":"/api/v1/items/48%[1]d","status":%[3]d,"user":{"id":%[1]d,"plan":"free"},` +
		`"agent":"Mozilla/5.0 (X11)","type":"click","ts":17096224%02[2]d123}` + "\n"
)

var workloads = []struct{ name, line, config string }{
	{"none", accessLine, "static"},
	{"filter", accessLine, `regex_filter ; regex = " (404|5[0-9][0-9]) [0-9]+\x20`},
	{"extract", accessLine, `regex_extractor ; regex = ^(\S+) \S+ \S+ \[([^\]]+)\] "(\w+) [^"]*" (\d+) ; serializers = a b c d` +
		" ; serializers.a.name = ip ; serializers.b.name = time ; serializers.c.name = method ; serializers.d.name = status"},
	{"replace", accessLine, `search_replace ; searchPattern = \d+\.\d+\.\d+\.\d+ ; replaceString = x.x.x.x`},
	{"time", accessLine, "time"},
	{"json", jsonLine, "json ; headers.type = type ; timestamp = ts"},
	{"uuid", accessLine, "uuid"},
	{"dedupe", accessLine, "dedupe ; capacity = 100"},
	{"expr", jsonLine, `expr ; filter = json(body, "status") < 500`},
	{"expr-fields", jsonLine, `expr ; filter = isJSON(body) && json(body, "user.plan") == "free" ; headers.type = json(body, "type") ; headers.id = json(body, "user.id")`},
	{"expr-text", accessLine, `expr ; filter = body contains "GET" && headers.kind != "debug" && body matches " 200 "`},
}

const linesPerBatch = 1000

// workload returns a function that makes a batch as a file source does, and intercepts it.
func workload(t testing.TB, line, config string) func() {
	var text []byte
	for i := range linesPerBatch {
		text = fmt.Appendf(text, line, i%256, i%60, []int{200, 200, 200, 200, 200, 200, 200, 304, 404, 503}[i*7%10])
	}
	interceptor := open(t, config)
	env, _ := componenttest.Env(t)
	return func() {
		b := event.New(event.FullSize)
		b.AddLines(copy(b.Spare(len(text)), text))
		interceptor.Intercept(t.Context(), &env, b)
		b.Release()
	}
}

func TestOnlyTheValuesOfExprAllocatePerEvent(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools at random")
	}
	// The library keeps each text, and each number over 255, in a box.
	boxes := map[string]int{"expr": 3 * linesPerBatch / 10, "expr-fields": 2 * linesPerBatch}
	for _, w := range workloads {
		if allocations := int(testing.AllocsPerRun(10, workload(t, w.line, w.config))); allocations > linesPerBatch/10+boxes[w.name] {
			t.Errorf("%s: %v allocations for %d events", w.name, allocations, linesPerBatch)
		}
	}
}

func BenchmarkInterceptors(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			run := workload(b, w.line, w.config)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*linesPerBatch), "ns/event")
		})
	}
}
