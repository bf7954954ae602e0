package hostinfo

import (
	"context"
	"net/netip"
	"os"
	"os/user"
	"testing"

	"github.com/millrace-dev/millrace/component"
)

type fakeNames struct {
	forward map[string][]string
	reverse map[string][]string
}

func (n fakeNames) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	var addresses []netip.Addr
	for _, text := range n.forward[host] {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	return addresses, nil
}

func (n fakeNames) LookupAddr(_ context.Context, address string) ([]string, error) {
	return n.reverse[address], nil
}

func TestAddressAndCanonicalName(t *testing.T) {
	names := fakeNames{
		forward: map[string][]string{
			"app01": {"2001:db8::1", "::ffff:192.0.2.10"}, "app01.example.com": {"192.0.2.10"},
			"stale": {"192.0.2.11"}, "six": {"2001:db8::a0"},
		},
		reverse: map[string][]string{"192.0.2.10": {"app01.example.com."}, "192.0.2.11": {"app01.example.com."}},
	}
	for host, want := range map[string][2]string{
		"app01": {"192.0.2.10", "app01.example.com"},
		"stale": {"192.0.2.11", "192.0.2.11"},
		"six":   {"2001:db8:0:0:0:0:0:a0", "2001:db8:0:0:0:0:0:a0"},
	} {
		address := addressOf(names, host)
		if got := [2]string{JavaText(address), confirmedName(t.Context(), names, address)}; got != want {
			t.Errorf("%s: got %v, want %v", host, got, want)
		}
	}
	if !addressOf(names, "unlisted").IsValid() {
		t.Error("a name that does not resolve gave no address")
	}
}

func TestPropertiesAreGivenOrKnown(t *testing.T) {
	t.Setenv("HOME", "")
	t.Setenv("USERPROFILE", "")
	account, err := user.Current()
	if err != nil {
		t.Skip("this user has no account")
	}
	process := component.Process{Properties: map[string]string{"user.name": "flume"}}
	for name, want := range map[string]string{"user.name": "flume", "user.home": account.HomeDir, "java.io.tmpdir": os.TempDir(), "other": ""} {
		if got, known := Property(process, name); got != want || known != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", name, got, known, want)
		}
	}
}
