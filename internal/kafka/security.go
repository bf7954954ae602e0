package kafka

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

type security struct {
	protocol  string
	tls       *tlsconfig.Client // nil without TLS
	mechanism sasl.Mechanism    // nil without SASL
}

func readSecurity(p *component.Settings) security {
	protocol := p.Key("security.protocol", "Whether to use TLS, a login, or both.").Default("PLAINTEXT").
		Choice("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	return security{protocol, readTLS(p, strings.HasSuffix(protocol, "SSL")), readSASL(p, strings.HasPrefix(protocol, "SASL"))}
}

func readTLS(p *component.Settings, enabled bool) *tlsconfig.Client {
	// Java's properties give a PEM text one line, with spaces in place of line ends.
	pem := func(key *component.Key) string {
		var text strings.Builder
		for i, part := range strings.Split(key.Text(), "-----") {
			if i%2 == 1 {
				text.WriteString("-----" + part + "-----\n")
			} else if part = strings.Join(strings.Fields(part), ""); part != "" {
				text.WriteString(part + "\n")
			}
		}
		return text.String()
	}
	client := &tlsconfig.Client{
		Truststore: tlsconfig.Store{
			Path:     p.Key("ssl.truststore.location", "The JKS, PKCS12 or PEM file with the certificates to trust; unset uses the global truststore, then the system's.").Path(),
			Password: p.Key("ssl.truststore.password", "The truststore's password.").Secret().Text(),
			Text:     pem(p.Key("ssl.truststore.certificates", "The certificates to trust, as PEM text.")),
		},
		Keystore: tlsconfig.Store{
			Path:        p.Key("ssl.keystore.location", "The JKS, PKCS12 or PEM file with the key and certificate to show a broker that asks; unset uses the global keystore.").Path(),
			Password:    p.Key("ssl.keystore.password", "The keystore's password.").Secret().Text(),
			KeyPassword: p.Key("ssl.key.password", "The key's password, if it is not the keystore's.").Secret().Text(),
			Text: pem(p.Key("ssl.keystore.key", "The private key, as unencrypted PEM text.").Secret()) +
				pem(p.Key("ssl.keystore.certificate.chain", "The certificates of that key, as PEM text.")),
		},
		Policy: tlsconfig.Policy{
			IncludeProtocols: p.Key("ssl.enabled.protocols", "The only TLS versions to allow; unset allows TLSv1.2 and TLSv1.3.").List(),
			IncludeCiphers:   p.Key("ssl.cipher.suites", "The only cipher suites to allow, by their Java names; unset allows the safe ones.").List(),
		},
		AnyHostSetting: "ssl.disableTLSHostnameVerification = true",
	}
	client.AnyHost = p.Key("ssl.disableTLSHostnameVerification", "Accept a trusted certificate that names another host.").Default("false").Bool()
	if !enabled {
		if !client.Truststore.IsZero() || !client.Keystore.IsZero() {
			p.Warnf("a store is named, but nothing is encrypted; set security.protocol to SSL or SASL_SSL")
		}
		return nil
	}
	if client.Truststore.IsZero() {
		client.Truststore = tlsconfig.GlobalTruststore(p.Process())
	}
	if client.Keystore.IsZero() {
		client.Keystore = tlsconfig.GlobalKeystore(p.Process())
	}
	client.Policy.Check(p)
	return client
}

func (s security) login() []kgo.Opt {
	if s.mechanism == nil {
		return nil
	}
	return []kgo.Opt{kgo.SASL(s.mechanism)}
}

func (s security) checkKeytab() error {
	if g, ok := s.mechanism.(*gssapi); ok && g.account.Login.Keytab != "" {
		return g.account.Login.CheckKeytab()
	}
	return nil
}
