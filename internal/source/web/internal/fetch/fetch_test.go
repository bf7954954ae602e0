package fetch

import (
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
