// Package hostinfo names this host, its user and its peers as Java does, so that headers
// and paths keep the values that they had under Flume.
//
// Address and FQDN may ask a name server the first time, so call them when the first
// event needs them, never while starting.
package hostinfo

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const lookupTimeout = 5 * time.Second

var (
	name    = sync.OnceValue(kernelName)
	address = sync.OnceValue(func() netip.Addr { return addressOf(net.DefaultResolver, Name()) })
	fqdn    = sync.OnceValue(func() string { return NameOf(context.Background(), address()) })
)

// Name returns the name that the hostname command prints.
func Name() string { return name() }

// Address returns the address that Name resolves to, IPv4 if there is one. Where Java
// fails because the name does not resolve, it returns that of a network interface.
func Address() string { return JavaText(address()) }

// FQDN returns the name that Address resolves back to, or Address if there is none.
func FQDN() string { return fqdn() }

type resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	LookupAddr(ctx context.Context, address string) ([]string, error)
}

func kernelName() string {
	host, err := os.Hostname()
	if err != nil {
		return "localhost"
	}
	return host
}

func addressOf(names resolver, host string) netip.Addr {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	addresses, _ := names.LookupNetIP(ctx, "ip", host)
	if len(addresses) == 0 {
		addresses = interfaceAddresses()
	}
	if len(addresses) == 0 {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	firstV4 := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.Unmap().Is4() })
	return addresses[max(firstV4, 0)].Unmap()
}

func interfaceAddresses() []netip.Addr {
	var addresses []netip.Addr
	networks, _ := net.InterfaceAddrs()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// NameOf returns a name of the address that also leads back to it, since whoever owns an
// address can give it any name. Without one it returns the address, as Java does.
func NameOf(ctx context.Context, address netip.Addr) string {
	return confirmedName(ctx, net.DefaultResolver, address)
}

func confirmedName(ctx context.Context, names resolver, address netip.Addr) string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	hosts, _ := names.LookupAddr(ctx, address.String())
	for _, host := range hosts {
		host = strings.TrimSuffix(host, ".")
		forward, _ := names.LookupNetIP(ctx, "ip", host)
		if slices.ContainsFunc(forward, func(a netip.Addr) bool { return a.Unmap() == address }) {
			return host
		}
	}
	return JavaText(address)
}

// JavaText writes all eight groups of an IPv6 address, as Java does.
func JavaText(address netip.Addr) string {
	if address.Is4() {
		return address.String()
	}
	groups := strings.Split(address.StringExpanded(), ":")
	for i, group := range groups {
		groups[i] = strings.TrimLeft(group[:3], "0") + group[3:]
	}
	return strings.Join(groups, ":")
}
