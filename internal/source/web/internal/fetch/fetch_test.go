package fetch

import (
	"cmp"
	"net/http"
	"net/url"
	"testing"
	"time"
)

// The client is only asked what it would do: nothing here connects.
func TestWhichOriginsAreAllowedAndTrusted(t *testing.T) {
	parse := func(text string) *url.URL { u, _ := url.Parse(text); return u }
	wild, _ := ParseHost("*.cdn.example.com")
	chinese, _ := ParseHost("中文.example:8443")
	c := NewClient(Options{
		Starts: []*url.URL{parse("https://example.com/a"), parse("http://example.org")},
		Hosts:  []Host{wild, chinese}, Header: http.Header{"X-Key": {"k"}},
	})
	for text, want := range map[string]string{
		"https://EXAMPLE.com.:443/b":           "trusted",
		"https://example.org":                  "trusted",
		"http://example.com":                   "allowed",
		"https://a.b.cdn.example.com":          "allowed",
		"https://xn--fiq228c.example:8443":     "allowed",
		"https://example.com:8443":             "refused",
		"http://example.com:443":               "refused",
		"https://www.example.com":              "refused",
		"https://notcdn.example.com":           "refused",
		"https://example.com.example.net":      "refused",
		"https://example.com@www.example.net/": "refused",
		"ftp://example.com":                    "refused",
	} {
		got := "refused"
		if s, err := c.siteOf(parse(text)); err == nil && len(s.secrets) > 0 {
			got = "trusted"
		} else if err == nil {
			got = "allowed"
		}
		if got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestURLsAreShownWithoutSecrets(t *testing.T) {
	u, _ := url.Parse("https://me:pw@example.com/a?page=2&q=tea&api_key=1#top")
	if got := Public(u); got != "https://example.com/a?page=2&q=tea&api_key=(hidden)#top" {
		t.Error(got)
	}
	if got := Shown(u); got != "https://example.com/a?page=2&q=(hidden)&api_key=(hidden)" {
		t.Error(got)
	}
}

func TestPaceHoldsTheNextRequestBack(t *testing.T) {
	p := pace{last: time.Now()}
	if err := p.wait(t.Context(), 50*time.Millisecond); err != nil || time.Since(p.last) < 50*time.Millisecond {
		t.Error(err, time.Since(p.last))
	}
}

func TestTokensInAPathAreHidden(t *testing.T) {
	for path, want := range map[string]string{
		"/bot123456:ABC-DEF1234ghIkl-zyx57W2v1u123ew11/getUpdates": "/(hidden)/getUpdates",
		"/v6/9f86d081884c7d659a2feaa0/latest/USD":                  "/v6/(hidden)/latest/USD",
		"/feed/123e4567-e89b-12d3-a456-426614174000.json":          "/feed/(hidden)",
		"/k/xQzRtPLmnVbWkdHsYuAe":                                  "/k/(hidden)",
		"/list.do;jsessionid=abc":                                  "/list.do;jsessionid=(hidden)",
		"/2024/03/Bus-12-Takes-A-New-Route-In-2024":                "",
		"/xwzx/202403/t20240305_1234567.html":                      "",
		"/%E5%9B%BE%E4%B9%A6%E9%A6%86%E5%BB%B6%E9%95%BF/a%2Fb":     "",
	} {
		u, _ := url.Parse("https://example.com" + path)
		if got := Shown(u); got != "https://example.com"+cmp.Or(want, path) {
			t.Errorf("%s is shown as %s", path, got)
		}
	}
}

func TestEventsLoseOnlyATokenThatTellsNoPagesApart(t *testing.T) {
	const base, a, b, c = "https://example.com/", "9f86d081884c7d659a2feaa0", "60303ae22b998861bce3b28f", "fd61a03af4f77d870fc21e05"
	parse := func(path string) *url.URL { u, _ := url.Parse(base + path); return u }
	o := Options{Starts: []*url.URL{parse(a + "/" + b), parse(a + "/all")}}
	if got := o.Public(parse(a + "/" + b + "/" + c)); got != base+"(hidden)/"+b+"/"+c {
		t.Error(got)
	}
}
