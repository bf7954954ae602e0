package avro

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"sync"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hostinfo"
)

// rule is one item of ipFilterRules.
type rule struct {
	text    string
	allow   bool
	matches func(p peer) bool
}

// peer is a sender, whose name is looked up only if a rule asks.
type peer struct {
	address netip.Addr
	name    func() string
}

type filter []rule

func readFilter(s *component.Settings) func(context.Context, *net.TCPAddr) error {
	enabled := s.Key("ipFilter", "Admit only the senders that ipFilterRules allows.").Default("false").Bool()
	key := s.Key("ipFilterRules", "Rules such as `allow:ip:10.1.*, allow:ip:10.8.0.0/14, allow:name:localhost, deny:ip:*`. "+
		"The first that matches decides; a sender that matches none gets the opposite of the last rule.")
	items := key.List()
	if !enabled {
		if len(items) > 0 {
			key.Warnf("is not used, so every sender is admitted; set ipFilter = true")
		}
		return nil
	}
	var f filter
	for _, item := range items {
		r, err := parseRule(item)
		if err != nil {
			key.Errorf("%q %v", item, err)
			return nil
		}
		f = append(f, r)
	}
	if len(f) == 0 {
		key.Errorf("is missing, though ipFilter is true; add rules such as allow:ip:10.*,deny:ip:*")
		return nil
	}
	if last := f[len(f)-1]; last.allow && !strings.HasSuffix(last.text, ":*") {
		key.Warnf("denies senders that match no rule, whom Flume would admit; end with deny:ip:* or allow:ip:* to say which you mean")
	}
	return func(ctx context.Context, sender *net.TCPAddr) error {
		address := sender.AddrPort().Addr().Unmap().WithZone("")
		return f.admit(peer{address, sync.OnceValue(func() string { return strings.ToLower(hostinfo.NameOf(ctx, address)) })})
	}
}

func (f filter) admit(p peer) error {
	for _, r := range f {
		if !r.matches(p) {
			continue
		}
		if r.allow {
			return nil
		}
		return fmt.Errorf("ipFilterRules denies the sender by %q", r.text)
	}
	if f[len(f)-1].allow {
		return errors.New("no rule in ipFilterRules allows the sender")
	}
	return nil
}

func parseRule(text string) (rule, error) {
	parts := strings.SplitN(strings.ToLower(text), ":", 3)
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	if len(parts) < 3 || parts[0] != "allow" && parts[0] != "deny" || parts[1] != "ip" && parts[1] != "name" {
		return rule{}, errors.New("is no rule; write allow or deny, then ip or name, then a pattern, as in allow:ip:10.*")
	}
	r, byName, pattern := rule{text: text, allow: parts[0] == "allow"}, parts[1] == "name", parts[2]
	if pattern == "" && !r.allow {
		pattern = "*" // as Flume's guide prints its example
	}
	// The rest of a pattern is a regular expression in Flume, and rules do use [0-9] and (a|b).
	expression, err := regexp.Compile("^(?:" + strings.NewReplacer(".", `\.`, "*", ".*", "?", ".").Replace(pattern) + ")$")
	network, networkErr := netip.ParsePrefix(pattern)
	switch {
	case err != nil || pattern == "" || strings.Contains(pattern, "/") && networkErr != nil:
		return rule{}, errors.New("has no valid pattern; use * for any text and ? for one character, or a network such as 10.0.0.0/8")
	case networkErr == nil:
		r.matches = func(p peer) bool { return network.Contains(p.address) }
	case byName && pattern == "localhost":
		r.matches = func(p peer) bool { return p.address.IsLoopback() || hostinfo.JavaText(p.address) == hostinfo.Address() }
	case byName:
		r.matches = func(p peer) bool { return expression.MatchString(p.name()) }
	default:
		r.matches = func(p peer) bool {
			return expression.MatchString(p.address.String()) || expression.MatchString(hostinfo.JavaText(p.address))
		}
	}
	return r, nil
}
