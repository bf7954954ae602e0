package robots

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestRules(t *testing.T) {
	const all = "User-agent: *\n"
	for _, test := range []struct{ name, text, allowed, forbidden string }{
		{"empty", "", "/ /a", ""},
		{"empty rule", all + "Disallow:", "/ /a", ""},
		{"everything", all + "Disallow: /", "/robots.txt", "/ /a ?q"},
		{"prefix and case", all + "Disallow: /fish", "/Fish /catfish", "/fish /fish.html /fish?a=1"},
		{"longest wins", all + "Allow: /a/\nDisallow: /a/b.gif\nDisallow: /", "/a/c", "/a/b.gif /b"},
		{"allow wins a tie", all + "Disallow: /a\nAllow: /a\nAllow: /b\nDisallow: /b", "/a /b", ""},
		{"stars", all + "Disallow: /*.php$\nDisallow: /x*y*z", "/a.php?x /a.php5 /xzy", "/a.php /a.php/b.php /x1y2z3"},
		{"only the root", all + "Allow: /$\nDisallow: /", "/", "/a"},
		{"query", all + "Disallow: /*?sort=", "/a?page=1", "/a?sort=up"},
		{"escapes", all + "Disallow: /中\nDisallow: /%62az\nDisallow: /a%2fb\nDisallow: /f-%2A\nDisallow: /g-%24", "/a/b /f-x", "/%e4%b8%ad /中文 /baz /%62%61z /a%2Fb /f-* /g-$"},
		{"own group replaces the general", all + "Disallow: /a\n\nUser-agent: MillRace/2\nDisallow: /b", "/a", "/b"},
		{"own group may be empty", all + "Disallow: /\nUser-agent: millrace", "/a", ""},
		{"groups merge", "User-agent: millrace\nUser-agent: x\nDisallow: /a\nUser-agent: y\nDisallow: /b\nUser-agent: millrace\nDisallow: /c", "/b", "/a /c"},
		{"other names", "User-agent: mill\nUser-agent: millrace-x\nDisallow: /", "/a", ""},
		{"rule outside a group", "Disallow: /a\n" + all + "Disallow: /b", "/a", "/b"},
		{"other records", "User-agent: millrace\nSitemap: /s\nUser-agent: x\nDisallow: /a", "/b", "/a"},
		{"as saved on Windows", "\ufeff USER-AGENT : * # all\r\n\r\ndisallow : /a # private\rDisallow:/b\r\n", "/c", "/a /b"},
		{"a line that the limit cuts", all + "Disallow: /\n#" + strings.Repeat("x", MaxSize-36) + "\nAllow: /abc", "", "/abc /a"},
	} {
		rules := Parse(test.text, "millrace/1.0 (+https://example.com)")
		for want, paths := range map[bool]string{false: test.allowed, true: test.forbidden} {
			for path := range strings.FieldsSeq(paths) {
				u, _ := url.Parse("http://example.com" + path)
				if _, got := rules.Forbids(u); got != want {
					t.Errorf("%s: forbidden(%s) = %v", test.name, path, got)
				}
			}
		}
	}
}

func TestCrawlDelay(t *testing.T) {
	for value, want := range map[string]time.Duration{"2.5": 2500 * time.Millisecond, "-1": 0, "NaN": 0, "soon": 0, "1e30": maxDelay} {
		if got := Parse("User-agent: x\nCrawl-delay: 9\nDisallow: /\nUser-agent: *\nCrawl-delay: "+value, "millrace").Delay; got != want {
			t.Errorf("%s gives %v", value, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /*a%2f*$\nAllow: /%\nCrawl-delay: 1", "/a%2Fb")
	f.Fuzz(func(t *testing.T, text, path string) {
		rules := Parse(text, "millrace")
		if pattern, forbidden := rules.Forbids(&url.URL{Path: path}); rules.Delay < 0 || forbidden && !strings.Contains(text, pattern) {
			t.Error(rules.Delay, pattern)
		}
		if once := normalize(path); normalize(once) != once {
			t.Errorf("%q has two spellings", path)
		}
	})
}
