// Package kerberos logs in with a keytab or with kinit's tickets, and speaks GSSAPI to
// services.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hostinfo"
)

// Login says who logs in, and with what.
type Login struct {
	// Principal may leave out the default realm, and _HOST in it stands for this host.
	Principal string
	// Keytab is a file's path. If it is empty, the tickets that kinit saved are used.
	Keytab string
	// Process may name krb5.conf, with -Djava.security.krb5.conf.
	Process component.Process
}

// Client logs in. It reads every file anew, so that a replaced keytab takes effect. The
// caller destroys the client.
func (l Login) Client() (*client.Client, error) {
	conf, err := loadConfig(cmp.Or(l.Process.Properties["java.security.krb5.conf"], os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, fmt.Errorf("reading Kerberos's configuration: %w", err)
	}
	if l.Keytab == "" {
		return fromTicketCache(conf)
	}
	name, realm := l.principal()
	realm = cmp.Or(realm, conf.LibDefaults.DefaultRealm)
	session, err := fromKeytab(conf, name, realm, l.Keytab)
	if err != nil {
		return nil, fmt.Errorf("logging in to Kerberos as %s@%s with the keytab %s: %w", name, realm, l.Keytab, err)
	}
	return session, nil
}

// principal returns the name, with _HOST filled in, and the realm if there is one.
func (l Login) principal() (name, realm string) {
	name, realm, _ = strings.Cut(l.Principal, "@")
	if service, ok := strings.CutSuffix(name, "/_HOST"); ok {
		name = service + "/" + strings.ToLower(hostinfo.FQDN())
	}
	return name, realm
}

// CheckKeys reports what is wrong with the keys prefix+"kerberosPrincipal" and
// prefix+"kerberosKeytab", from which l was read. Both may be unset.
func (l Login) CheckKeys(prefix string, principalKey, keytabKey *component.Key) {
	switch {
	case l.Principal == "" && l.Keytab != "":
		principalKey.Errorf("is missing; set it to the principal of %skerberosKeytab", prefix)
	case l.Principal != "" && l.Keytab == "":
		keytabKey.Errorf("is missing; set it, or remove %skerberosPrincipal to use the tickets from kinit", prefix)
	case l.Keytab != "":
		if _, err := os.ReadFile(l.Keytab); err != nil {
			keytabKey.Errorf("%v", err)
		}
	}
}

func readKeytab(path string) (*keytab.Keytab, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil { // The library's error would quote the keys.
		return nil, errors.New("the file is damaged or is no keytab")
	}
	return keys, nil
}

func fromKeytab(conf *config.Config, name, realm, path string) (*client.Client, error) {
	keys, err := readKeytab(path)
	if err != nil {
		return nil, err
	}
	var holders []string
	var keyTypes []int32
	for _, entry := range keys.Entries {
		holders = append(holders, entry.Principal.String())
		if entry.Principal.String() == name+"@"+realm {
			keyTypes = append(keyTypes, entry.Key.KeyType)
		}
	}
	if keyTypes == nil {
		slices.Sort(holders)
		return nil, fmt.Errorf("it has keys only for [%s]", strings.Join(slices.Compact(holders), ", "))
	}
	// The KDC may answer with any type that is offered.
	conf.LibDefaults.DefaultTktEnctypeIDs = slices.DeleteFunc(conf.LibDefaults.DefaultTktEnctypeIDs,
		func(offered int32) bool { return !slices.Contains(keyTypes, offered) })

	// Active Directory does not support FAST negotiation.
	session := client.NewWithKeytab(name, realm, keys, conf, client.DisablePAFXFAST(true))
	return session, session.Login()
}

func fromTicketCache(conf *config.Config) (*client.Client, error) {
	path := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid())), "FILE:")
	session, err := loadTicketCache(conf, path)
	if err != nil {
		return nil, fmt.Errorf("no keytab is set, and the Kerberos ticket file %s is of no use (%w); set a principal and a keytab, or run kinit", path, err)
	}
	return session, nil
}

func loadTicketCache(conf *config.Config, path string) (session *client.Client, err error) {
	defer func() {
		if recover() != nil { // The library does not check lengths, and kinit may be writing.
			err = errors.New("it is damaged")
		}
	}()
	cache, err := credentials.LoadCCache(path)
	if err != nil {
		return nil, err
	}
	if session, err = client.NewFromCCache(cache, conf); err != nil {
		return nil, err
	}
	return session, session.Login()
}
