package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/kerberos"
)

// States of RpcSaslProto.
const (
	saslSuccess = iota
	saslNegotiate
	saslInitiate
	saslChallenge
	saslResponse
	saslWrap
)

func saslMessage(state uint64) message { return message{}.WithNumber(2, state) }

// identity is who the store is to a namenode.
type identity struct {
	user, proxyUser string
	// account is nil without Kerberos, and what follows it is then unused.
	account *kerberos.Account
	// namenodePrincipal and namenodePattern say whom to trust; either may be empty.
	namenodePrincipal, namenodePattern string
	leastProtection                    kerberos.Protection
	mayFallBack                        bool
}

// String names the user in messages.
func (who *identity) String() string {
	name := who.user
	if who.account != nil {
		name = cmp.Or(who.account.Login.Principal, "kinit's principal")
	}
	if who.proxyUser != "" {
		return who.proxyUser + " by way of " + name
	}
	return name
}

// introduce opens the protocol on a new connection.
func (who *identity) introduce(c *connection) error {
	const version, serviceClass, withoutSASL, withSASL = 9, 0, 0, 0xdf
	opening := []byte{'h', 'r', 'p', 'c', version, serviceClass, withoutSASL}
	if who.account != nil {
		opening[len(opening)-1] = withSASL
	}
	if err := c.send(opening); err != nil {
		return err
	}
	user := who.user
	if who.account != nil {
		principal, err := who.authenticate(c)
		if err != nil {
			return err
		}
		user = cmp.Or(principal, user)
	}
	users := message{}.WithText(1, user)
	if who.proxyUser != "" {
		users = message{}.WithText(1, who.proxyUser).WithText(2, user)
	}
	return c.send(frame(c.header(contextCall, -1), message{}.With(2, users).WithText(3, clientProtocol)))
}

// authenticate returns the principal, or "" after falling back to simple authentication.
func (who *identity) authenticate(c *connection) (string, error) {
	offer, err := saslStep(c, saslMessage(saslNegotiate))
	if err != nil {
		return "", err
	}
	methods := offer.Children(4)
	chosen := slices.IndexFunc(methods, func(method message) bool { return method.Text(1) == "KERBEROS" })
	if chosen < 0 {
		if who.mayFallBack && offer.Number(2) == saslSuccess {
			return "", nil
		}
		return "", errors.New("the namenode does not use Kerberos; remove the Kerberos settings, or set ipc.client.fallback-to-simple-auth-allowed")
	}
	service, err := who.trusted(c, methods[chosen].Text(3), methods[chosen].Text(4))
	if err != nil {
		return "", err
	}
	security, greeting, err := who.account.Greet(service)
	if err != nil {
		return "", err
	}
	challenge, err := saslStep(c, saslMessage(saslInitiate).With(3, greeting).With(4, methods[chosen]))
	if err != nil {
		who.account.Forget() // The namenode's key may have changed.
		return "", err
	}
	answer, err := security.Agree(challenge.Child(3), who.leastProtection)
	if err != nil {
		return "", fmt.Errorf("agreeing on hadoop.rpc.protection: %w", err)
	}
	if _, err := saslStep(c, saslMessage(saslResponse).With(3, answer)); err != nil {
		return "", err
	}
	if security.Protection > kerberos.Authentication {
		c.security = security
	}
	return security.Principal, nil
}

func saslStep(c *connection, request message) (message, error) {
	if err := c.send(frame(c.header(saslCall, -1), request)); err != nil {
		return nil, err
	}
	answer, err := c.receive()
	if err != nil {
		return nil, err
	}
	return answer.body, exceptionIn(answer.header)
}

// trusted returns the principal that the namenode claims, if the configuration expects it.
func (who *identity) trusted(c *connection, service, host string) (string, error) {
	claimed := service + "/" + host
	expected, realm, _ := strings.Cut(who.namenodePrincipal, "@")
	pattern, _, _ := strings.Cut(who.namenodePattern, "@")
	matches, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), service+" "+host) // Hadoop's * also crosses a slash.
	if matches || claimed == expected || expected == service+"/_HOST" && isNamed(c.life, c.address, c.socket.RemoteAddr(), host) {
		return strings.TrimSuffix(claimed+"@"+realm, "@"), nil
	}
	return "", fmt.Errorf("the namenode's Kerberos principal is %s, but dfs.namenode.kerberos.principal is %q; use the cluster's hdfs-site.xml", claimed, who.namenodePrincipal)
}

// isNamed reports whether name is the host in address, or a name of the peer's.
func isNamed(ctx context.Context, address string, peer net.Addr, name string) bool {
	if host, _, _ := net.SplitHostPort(address); strings.EqualFold(host, name) {
		return true
	}
	ip, _, _ := net.SplitHostPort(peer.String())
	names, _ := net.DefaultResolver.LookupAddr(ctx, ip)
	return slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(strings.TrimSuffix(known, "."), name) })
}
