package web

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-dev/millrace/component/componenttest"
)

func preview(t testing.TB, page, keys string) (bodies []string, remarks string, err error) {
	t.Helper()
	s := componenttest.New(t, Spec(), append(strings.Split(keys, "; "), "urls = https://example.com/news/?key=s3cret")...).(*source)
	b, all, err := s.Preview(t.Context(), strings.NewReader(page), "")
	if err != nil {
		return nil, "", err
	}
	return componenttest.Bodies(componenttest.Events(b)), strings.Join(all, "\n"), nil
}

func gbk(text string) string {
	encoded, _ := simplifiedchinese.GB18030.NewEncoder().String(text)
	return encoded
}

func TestExtraction(t *testing.T) {
	const text, api = "items = p; fields.t = .", "format = json; "
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("<p>中文")
	for _, test := range []struct{ name, page, keys, want, remark string }{
		{"text", "<li> a\n<b>b</b>c&nbsp;&amp;<script>x</script><p>\"d\\</p>e<br>\x01 ", "items = li; fields.t = .", `{"t":"a bc & \"d\\ e \u0001"}`, ""},
		{"attributes and links", `<li ID=7><a name=x></a><a href=" ../a?x=1&y=中 "></a><img lazy=i.png>`,
			"items = li; fields.id = @ID; fields.a = a@href; fields.i = img @lazy @link; fields.raw = img @lazy",
			`{"id":"7","a":"https://example.com/a?x=1&y=%E4%B8%AD","i":"https://example.com/news/i.png","raw":"i.png"}`, ""},
		{"base", `<base href=//cdn.example.com/x/><a href=y>`, "items = a; fields.a = @href", `{"a":"https://cdn.example.com/x/y"}`, ""},
		{"fragment", `<a href=#y>`, "items = a; fields.a = @href", `{"a":"https://example.com/news/?key=(hidden)#y"}`, ""},
		{"an @ in a selector", `<p><a href="mailto:a@example.com">m`, `items = p; fields.a = a[href$="@example.com"]`, `{"a":"m"}`, ""},
		{"lists, nulls and headings", "<table><tr><th>h<tr><td>a<td>b<tr><td><i>c</i>", "items = tr; fields.i = i; lists.all = td",
			`{"i":null,"all":["a","b"]} {"i":"c","all":["c"]}`, ""},
		{"id", "<p id=1>a<p id=1>b<p>c<p>d", text + "; fields.n = @id; id = n", `{"t":"a","n":"1"} {"t":"c","n":null} {"t":"d","n":null}`, "1 of the page's 4 items repeat"},
		{"empty id", `<p id="">a<p id="">b`, text + "; fields.n = @id; id = n", `{"t":"a","n":""} {"t":"b","n":""}`, ""},
		{"next", "<p>a</p><a class=n href=2.html>", text + "; next = a.n", `{"t":"a"}`, "the next page is https://example.com/news/2.html"},
		{"dead next", "<p>a</p><a href=javascript:;>", text + "; next = a", `{"t":"a"}`, "finds no link"},
		{"no items", "<div class='row a'></div><div class=row></div><script></script>", text, "", "elements are div.row (2); if its scripts"},
		{"no field", "<p><b class=x>a</b>", text + "; fields.u = h2", `{"t":"a","u":null}`, "the field u (h2) matches nothing in any item"},
		{"JSON for HTML", `{"a":1}`, text, "", "set format = json"},

		{"meta", gbk("<meta charset=gb2312><p>中文𠀀<a href=?q=中>"), text + "; fields.a = a @href", `{"t":"中文𠀀","a":"https://example.com/news/?q=%D6%D0"}`, ""},
		{"late meta", gbk("<!--" + strings.Repeat(" ", 3000) + `--><META HTTP-EQUIV=Content-Type CONTENT="text/html; charset=GBK"><p>中文`), text, `{"t":"中文"}`, ""},
		{"mark over meta", "\ufeff<meta charset=gbk><p>中文", text, `{"t":"中文"}`, ""},
		{"UTF-16", utf16, text, `{"t":"中文"}`, ""},
		{"late UTF-8", strings.Repeat(" ", 3000) + "<p>中文", text, `{"t":"中文"}`, ""},
		{"cut UTF-8", "<p>中文\xe4", text, "{\"t\":\"中文\ufffd\"}", "not UTF-8"},
		{"undeclared", "<p>caf\xe9", text, `{"t":"café"}`, "set charset"},
		{"chosen", gbk("<meta charset=utf-8><p>中文"), text + "; charset = gbk", `{"t":"中文"}`, ""},

		{"whole", "\ufeff[{\"a\": 12345678901234567890,\n\"b\": \"x y\"}, 2]", api + "items = .", `{"a":12345678901234567890,"b":"x y"} 2`, ""},
		{"whole with id", `{"d":[{"k":{"n":1},"v":1},{"k":{"n":1},"v":2}]}`, api + "items = $.d[*]; id = k.n", `{"k":{"n":1},"v":1}`, "repeat"},
		{"whole with an empty id", `[{"k":"","v":1},{"k":"","v":2}]`, api + "items = .; id = k", `{"k":"","v":1} {"k":"","v":2}`, ""},
		{"paths", `{"d":{"l":[{"a.b":true,"t":[{"n":"x"},{"n":"y"}],"u":"/p","o":{"z":[1, 2]}}]}}`,
			api + `items = d.l; fields.a = ["a.b"]; fields.s = t[1].n; fields.u = u @link; fields.o = o; lists.t = t[*].n; lists.z = o.z`,
			`{"a":true,"s":"y","u":"https://example.com/p","o":{"z":[1,2]},"t":["x","y"],"z":[1,2]}`, ""},
		{"rows", `{"r":[[1,2],[3,4]]}`, api + "items = r[*]; fields.b = [1]", `{"b":2} {"b":4}`, ""},
		{"empty", `{"d":[]}`, api + "items = d[*]", "", ""},
		{"wrong path", `{"data":{"list":[]}}`, api + "items = list", "", "arrays are $.data.list"},
		{"wrong member", `[{"a":1,"b":2}]`, api + "items = $; fields.c = c", "", "its members are a, b"},
		{"cursor", `{"d":[1],"c":"a b"}`, api + "items = d; next = c; nextParameter = after", "1", "key=(hidden)&after=a+b"},
	} {
		bodies, remarks, err := preview(t, test.page, test.keys)
		if got := strings.Join(bodies, " "); err != nil || got != test.want || !strings.Contains(remarks, test.remark) || test.remark == "" && remarks != "" {
			t.Errorf("%s: got %s, remarks %q, error %v", test.name, got, remarks, err)
		}
	}
}

func TestPagesPastTheLimitsAreRefused(t *testing.T) {
	const text, api = "items = div; fields.t = .", "format = json; items = ."
	tests := []struct{ page, keys, want string }{
		{strings.Repeat("<div>", 600), text, "nested over 512"},
		{strings.Repeat("[", 1<<20), api, "nested over 512"},
		{"<html>", api, "is HTML and not JSON"},
		{`{"a":`, api, "not valid JSON"},
		{"<div>123456", text + "; maxPageBytes = 10", "raise maxPageBytes"},
		{strings.Repeat("<div></div>", 100_000), "items = div:nth-last-child(2n); fields.t = .; requestTimeout = 50", "takes longer"},
	}
	if !testing.Short() {
		var open strings.Builder
		for i := range 400 {
			fmt.Fprintf(&open, "<b id=%d>", i)
		}
		tests = append(tests, struct{ page, keys, want string }{"<p>" + open.String() + strings.Repeat("<p>x", 100_000), text, "too much memory"})
	}
	for _, test := range tests {
		if _, _, err := preview(t, test.page, test.keys); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestMistakesInTheKeys(t *testing.T) {
	for line, want := range map[string]string{
		"urls = example.com":            "entry 1 is not a URL",
		"urls = file:///a.html":         "is not a URL",
		"items = div[":                  "is not a CSS selector",
		"items = $.data":                "set format = json",
		"items = a @href":               "must select elements",
		"fields.b =":                    "is missing",
		"lists.a = b":                   "both a field and a list",
		"id = b":                        "b is not a field",
		"hosts = example.com/a":         "is not a host",
		"hosts = *":                     "is not a host",
		"charset = klingon":             "not a charset",
		"dailyAt = 6pm":                 "not a time of day",
		"interval = 0":                  "above zero",
		"obeyRobots = yes":              "not a choice",
		"requestHeaders.Host = a":       "not a header that can be set",
		"requestHeaders.X-A = a\x00b":   "control character",
		"requestHeaders.user-agent = a": "use the key userAgent",
	} {
		name, _, _ := strings.Cut(line, " ")
		lines := slices.DeleteFunc([]string{"urls = http://example.com", "items = p", "fields.a = a"}, func(l string) bool { return strings.HasPrefix(l, name) })
		if got := componenttest.Problems(Spec(), append(lines, line)...); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func FuzzEveryEventIsALineOfJSON(f *testing.F) {
	f.Add("<meta charset=gbk><base href=/a><p>\xd6\xd0<a href='?\xd6'>", "a @href", false)
	f.Add(`{"p":[{"a":["\"",1]}]}`, `a[*] @link`, true)
	f.Fuzz(func(t *testing.T, page, selector string, isJSON bool) {
		keys := []string{"items = p", "fields.a = " + selector, "lists.b = " + selector, "next = " + selector, "format = " + map[bool]string{true: "json", false: "html"}[isJSON]}
		if strings.Contains(selector, ";") || componenttest.Problems(Spec(), append(keys, "urls = http://example.com")...) != "" {
			return
		}
		bodies, _, _ := preview(t, page, strings.Join(keys, "; "))
		for _, body := range bodies {
			if !json.Valid([]byte(body)) || !utf8.ValidString(body) || strings.Contains(body, "\n") {
				t.Errorf("%q", body)
			}
		}
		if link := nextInLinkHeader(page); !strings.Contains(page, link) {
			t.Errorf("%q", link)
		}
	})
}

func BenchmarkExtractHTML(b *testing.B) {
	var page []byte
	for i := range 500 {
		page = fmt.Appendf(page, `<li class="request"><time>05/Mar/2024:07:08:09 +0000</time> <span class="ip">10.1.2.3</span> <b data-status="200">/orders/%d</b></li>`, i)
	}
	s := componenttest.New(b, Spec(), "urls = http://example.com", "items = li.request",
		"fields.time = time", "fields.ip = .ip", "fields.path = b", "fields.status = b @data-status", "next = a.next").(*source)
	b.SetBytes(int64(len(page)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.extract(b.Context(), s.rules.Decode(page, "text/html", nil), s.fetch.Starts[0]); err != nil {
			b.Fatal(err)
		}
	}
}
