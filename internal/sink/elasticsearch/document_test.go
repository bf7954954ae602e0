package elasticsearch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
)

type encoded struct{ index, id, document string }

// encodeAll gives a rejected event its reason for a document.
func encodeAll(k opened, b *event.Batch) (all []encoded) {
	for i := range b.Len() {
		r := new(request)
		if err := k.encode(r, b, i); err != nil {
			all = append(all, encoded{document: err.Error()})
			continue
		}
		line, document, _ := strings.Cut(string(r.body), "\n")
		var action struct{ Create map[string]string }
		if err := json.Unmarshal([]byte(line), &action); err != nil {
			k.t.Fatal(line, err)
		}
		all = append(all, encoded{action.Create["_index"], action.Create["_id"], strings.TrimSuffix(document, "\n")})
	}
	return all
}

func offline(t testing.TB, settings string) opened {
	return open(t, append(strings.Fields(settings), "hostNames = 127.0.0.1:1")...)
}

func one(body string, headers ...string) *event.Batch {
	b := bodies(body)
	for i := 0; i < len(headers); i += 2 {
		b.SetHeader(0, headers[i], []byte(headers[i+1]))
	}
	return b
}

func TestDocuments(t *testing.T) {
	const now = `"@timestamp":"2024-03-05T15:04:05.006Z"`
	const dynamic = "serializer=" + flumePackage + "ElasticSearchDynamicSerializer"
	for _, c := range []struct {
		settings string
		event    *event.Batch
		want     string
	}{
		{"", one("中文 \"a\"\\\n\x01"), `{"@message":"中文 \"a\"\\\n\u0001",` + now + `,"@fields":{}}`},
		{"", one("m", "timestamp", "1213141516", "source", "s", "type", "t", "host", "h", "src_path", "/p"),
			`{"@message":"m","@timestamp":"1970-01-15T00:59:01.516Z","@source":"s","@type":"t","@source_host":"h","@source_path":"/p",` +
				`"@fields":{"timestamp":"1213141516","source":"s","type":"t","host":"h","src_path":"/p"}}`},
		{"", one("m", "host", "h", "@source_host", "x", "type", " "), `{"@message":"m",` + now + `,"@fields":{"host":"h","@source_host":"x","type":" "}}`},
		{"", one("\ufeff {\"a\":\r\n1} ", "h", `{"b":2}`), `{"@message":{"a":  1},` + now + `,"@fields":{"h":{"b":2}}}`},
		{dynamic, one(`{"a":`, "k", "[1]"), `{"body":"{\"a\":","k":"[1]"}`},
		{dynamic + " serializer.parseJson=false", one(`{}`), `{"body":"{}"}`},
		{dynamic + " dataStream=true", one("m", "k", "v"), `{"body":"m",` + now + `,"k":"v"}`},
		{dynamic + " dataStream=true", one("m", "@timestamp", "5"), `{"body":"m","@timestamp":"5"}`},
		{"serializer=json", one(`{"a":1}`, "k", "v"), `{"a":1}`},
		{"serializer=json", one(`[1]`), errNotObject.Error()},
		{"serializer=json dataStream=true", one("{\n}"), `{` + now + `}`},
		{"serializer=json dataStream=true", one(`{"a":{}}`), `{"a":{},` + now + `}`},
		{"serializer=json dataStream=true", one(`{"@timestamp":1}`), `{"@timestamp":1}`},
		{dynamic, one("\xd6\xd0"), errNotText.Error()},
		{dynamic, one("m", "k", "\xff"), errNotText.Error()},
		{dynamic + " invalidUTF8=replace", one("a\xffb", "k", "\xe4"), "{\"body\":\"a\ufffdb\",\"k\":\"\ufffd\"}"},
	} {
		if got := encodeAll(offline(t, c.settings), c.event)[0].document; got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.settings, got, c.want)
		}
	}
}

func TestIndexNames(t *testing.T) {
	const simple = "indexNameBuilder=" + flumePackage + "SimpleIndexNameBuilder"
	for _, c := range []struct {
		settings string
		headers  []string
		want     string
	}{
		{"", nil, "flume-2024-03-05"},
		{"", []string{"timestamp", " 86400000", "@timestamp", "0"}, "flume-1970-01-02"},
		{"", []string{"@timestamp", "2020-01-01T07:00:00+08:00"}, "flume-2019-12-31"},
		{"", []string{"timestamp", "1709651045006000000"}, "flume-2024-03-05"},
		{"indexNameBuilder.dateFormat=yy.MM.dd.HH indexNameBuilder.timeZone=GMT+9", nil, "flume-24.03.06.00"},
		{simple + " indexName=a-%{app}", []string{"app", "订单"}, "a-订单"},
		{"dataStream=true indexName=.own", nil, ".own"},
		{"indexName=%{app}", nil, "starts with '-'"},
		{simple + " indexName=%{app}", nil, "is empty"},
		{simple + " indexName=%{app}", []string{"app", ".security"}, "starts with '.'"},
		{simple + " indexName=%{app}", []string{"app", "<a-{now/d}>"}, "holds a space"},
		{simple + " indexName=%{app}", []string{"app", "a\"}}\n"}, "holds a space"},
		{simple + " indexName=%{app}", []string{"app", strings.Repeat("a", 256)}, "longer than 255"},
	} {
		got := encodeAll(offline(t, c.settings), one("m", c.headers...))[0]
		if got.index != c.want && (got.index != "" || !strings.Contains(got.document, c.want)) {
			t.Errorf("%s %q: got %+v, want %s", c.settings, c.headers, got, c.want)
		}
	}

	var events []componenttest.Event
	for _, pair := range [][2]string{{"a", "0"}, {"a", "86400000"}, {"", "86400000"}, {"b", "86400000"}, {"b", "86399999"}} {
		events = append(events, componenttest.Event{Headers: map[string]string{"app": pair[0], "timestamp": pair[1]}})
	}
	var got []string
	for _, e := range encodeAll(offline(t, "indexName=%{app}"), componenttest.Batch(events...)) {
		got = append(got, e.index)
	}
	if want := "a-1970-01-01,a-1970-01-02,,b-1970-01-02,b-1970-01-01"; strings.Join(got, ",") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

// streamed returns equal lines of a stream, at the given offsets.
func streamed(serial uint64, offsets ...int64) *event.Batch {
	b := bodies()
	b.Range = event.Range{Stream: event.StreamID{Issuer: 1, Serial: serial}, From: offsets[0], To: offsets[len(offsets)-1] + 1}
	for _, offset := range offsets {
		b.SetOffset(b.Add([]byte("same")), offset)
	}
	return b
}

func lastID(k opened, b *event.Batch) string { return encodeAll(k, b)[b.Len()-1].id }

func with(b *event.Batch, key, value string) *event.Batch {
	b.SetHeader(b.Len()-1, key, []byte(value))
	return b
}

func TestAnEventKeepsItsID(t *testing.T) {
	// Stored documents have these ids: a change would repeat events after an upgrade.
	const want = "HQkBMqJng_QAAAAAAAAACjz0o31zyijD"
	for name, b := range map[string]*event.Batch{
		"read at first":       streamed(1, 0, 5, 10),
		"cut elsewhere":       streamed(1, 10),
		"filtered":            streamed(1, 0, 5, 10).Select([]int32{0, 2}),
		"intercepted anew":    with(with(streamed(1, 10), "timestamp", "7"), "id", "b4f1"),
		"after a dead letter": with(streamed(1, 5, 10), "id", ""),
	} {
		if name == "after a dead letter" {
			b.SetBody(0, []byte("\xff"))
		}
		if got := lastID(offline(t, ""), b); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	k, pushed := offline(t, ""), bodies("same")
	if lastID(k, pushed) != lastID(offline(t, ""), pushed) {
		t.Error("a pushed event has another id in the sink that takes over")
	}
	if lastID(k, with(with(streamed(1, 0), "a", "1"), "b", "2")) != lastID(k, with(with(streamed(1, 0), "b", "2"), "a", "1")) {
		t.Error("the order of headers changes the id")
	}
}

func TestOtherEventsHaveOtherIDs(t *testing.T) {
	k, restored := offline(t, ""), offline(t, "")
	restored.ids.origin = func(*event.Batch) (component.Origin, bool) {
		return component.Origin{Stream: event.StreamID{Issuer: 9}}, true
	}
	rewritten := streamed(1, 0)
	rewritten.SetBody(0, []byte("other"))
	seen := map[string]string{}
	for name, id := range map[string]string{
		"first":                   lastID(k, streamed(1, 0)),
		"next line":               lastID(k, streamed(1, 5)),
		"another file or agent":   lastID(k, streamed(2, 0)),
		"second part of an event": lastID(k, streamed(1, 0, 0)),
		"another body":            lastID(k, rewritten),
		"on a cloned host":        lastID(k, with(streamed(1, 0), "host", "b")),
		"another layout":          lastID(offline(t, "serializer=dynamic"), streamed(1, 0)),
		"in a restored channel":   lastID(restored, streamed(1, 0)),
		"pushed":                  lastID(k, bodies("same")),
		"pushed again":            lastID(k, bodies("same")),
		"pushed twice at once":    lastID(k, bodies("same", "same")),
	} {
		if other, taken := seen[id]; taken {
			t.Errorf("%q and %q have the id %s", name, other, id)
		}
		seen[id] = name
	}
}

func timedLines(count int) *event.Batch {
	b := bodies()
	for i := range count {
		b.Add(fmt.Appendf(nil, `10.0.0.%d - - [05/Mar/2024:15:04:05 +0800] "GET /商品/%d HTTP/1.1" 200 512 "-" "Mozilla/5.0 (X11; Linux x86_64)"`, i%256, i))
		b.SetHeader(i, "timestamp", fmt.Append(nil, arrival+i*300))
		b.SetHeader(i, "app", []byte(`{"name":"shop"}`))
	}
	return b
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	k, b, r := offline(t, "indexName=a-%Y"), timedLines(100), new(request)
	if allocations := testing.AllocsPerRun(5, func() {
		r.body, r.items = r.body[:0], r.items[:0]
		for i := range b.Len() {
			if err := k.encode(r, b, i); err != nil {
				t.Fatal(err)
			}
		}
	}); allocations > 0 {
		t.Errorf("%v allocations for a batch", allocations)
	}
}

func FuzzDocument(f *testing.F) {
	f.Add([]byte("{\"a\":\n\"\xff\"}"), "host", []byte("{}"))
	f.Add([]byte("中\"文"), "timestamp", []byte("2024-01-01T00:00:00Z"))
	f.Fuzz(func(t *testing.T, body []byte, key string, value []byte) {
		for _, name := range []string{"logstash", "dynamic", "json"} {
			d, b := readDocuments(componenttest.Settings("serializer="+name, "invalidUTF8=replace"), true), one(string(body), key, string(value))
			d.look(b, 0)
			document, err := d.append(nil, body)
			if err == nil && (!json.Valid(document) || !utf8.Valid(document) || bytes.ContainsAny(document, "\r\n")) || err != nil && name != "json" {
				t.Fatalf("%s made %q, %v", name, document, err)
			}
		}
	})
}
