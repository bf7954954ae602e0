package tlsconfig

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/component"
)

// Client is the TLS settings of one who connects. The zero Client trusts the system's
// authorities and verifies host names.
type Client struct {
	Keystore, Truststore Store
	Policy               Policy
	// TrustAll accepts any certificate; AnyHost accepts a trusted one for any name.
	TrustAll, AnyHost bool
	// AnyHostSetting is what a user writes to get AnyHost, if not "verify-hostname = false".
	AnyHostSetting string
}

// ReadClient declares a sink's TLS keys. It returns nil unless ssl is true.
func ReadClient(s *component.Settings) *Client {
	return ReadClientIf(s, s.Key("ssl", "Connect with TLS.").Default("false").Bool())
}

// ReadClientIf is ReadClient for a sink that has no ssl key, as when a URL decides.
func ReadClientIf(s *component.Settings, enabled bool) *Client {
	trustAll := s.Key("trust-all-certs", "Accept any certificate, which lets anyone on the path read and change the events.").Default("false")
	client := &Client{
		Truststore: readTruststore(s, "The JKS, PKCS12 or PEM file with the certificates to trust; unset uses the global truststore, then the system's."),
		TrustAll:   trustAll.Bool(),
		AnyHost:    !s.Key("verify-hostname", "Require the server's certificate to name the host that was dialled.").Default("true").Bool(),
		Keystore:   readKeystore(s, "The JKS, PKCS12 or PEM file with the key and certificate to show a server that asks; unset uses the global keystore.", enabled),
		Policy:     readPolicy(s, enabled),
	}
	if !enabled {
		return nil
	}
	if client.TrustAll {
		trustAll.Warnf("lets anyone pose as the server; put its certificate in a truststore instead")
	}
	return client
}

// ForHost returns the configuration for a connection to a host name or an address.
type ForHost func(host string) *tls.Config

// Load reads the files, as does a handshake after they have changed. For a nil Client it
// returns nil.
func (c *Client) Load() (ForHost, error) {
	if c == nil {
		return nil, nil
	}
	base, err := c.Policy.Config()
	if err != nil {
		return nil, err
	}
	identities, err := renewing(c.Keystore.Identities, c.Keystore)
	if err != nil {
		return nil, err
	}
	base.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		for _, identity := range identities() {
			if request.SupportsCertificate(&identity) == nil {
				return &identity, nil
			}
		}
		return new(tls.Certificate), nil // Showing none leaves the verdict to the server.
	}
	var roots func() *x509.CertPool
	if !c.TrustAll {
		if roots, err = renewing(c.Truststore.Roots, c.Truststore); err != nil {
			return nil, err
		}
	}
	return func(host string) *tls.Config {
		config := base.Clone()
		// verify replaces the built-in check, which cannot leave out the name, refuses the
		// common names that Java accepts, and suggests no cure.
		config.ServerName, config.InsecureSkipVerify = host, true
		if !c.TrustAll {
			config.VerifyConnection = func(state tls.ConnectionState) error {
				return c.verify(state.PeerCertificates, roots(), host)
			}
		}
		return config
	}, nil
}

func (c *Client) verify(chain []*x509.Certificate, roots *x509.CertPool, host string) error {
	leaf, options := *chain[0], x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(options); err != nil {
		cure := "add it, or its authority, to the truststore"
		if time.Now().After(leaf.NotAfter) || strings.Contains(err.Error(), "insecure algorithm") {
			cure = "issue a new one, for example with `keytool -genkeypair -keyalg RSA -validity 825 -ext " + sanFor(host) + "`"
		}
		return fmt.Errorf("the certificate of %s (%s) is not trusted: %w; %s", host, leaf.Subject, err, cure)
	}
	if len(leaf.DNSNames) == 0 && len(leaf.IPAddresses) == 0 {
		leaf.DNSNames = []string{leaf.Subject.CommonName}
	}
	if c.AnyHost || leaf.VerifyHostname(host) == nil {
		return nil
	}
	names := leaf.DNSNames[:len(leaf.DNSNames):len(leaf.DNSNames)]
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	return fmt.Errorf("%w: it is for %q, not %s; connect by one of its names, issue a new one with `keytool -ext %s`, or set %s",
		ErrHostName, names, host, sanFor(host), cmp.Or(c.AnyHostSetting, "verify-hostname = false"))
}

// ErrHostName means that a trusted certificate does not name the host that was dialled.
var ErrHostName = errors.New("the server's certificate names another host")

func sanFor(host string) string {
	if strings.Contains(host, ":") || strings.Trim(host, "0123456789.") == "" {
		return "san=ip:" + host
	}
	return "san=dns:" + host
}
