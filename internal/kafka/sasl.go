package kafka

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/kerberos"
)

const jaasFileProperty = "java.security.auth.login.config"

func readSASL(p *component.Settings, enabled bool) sasl.Mechanism {
	mechanismKey := p.Key("sasl.mechanism", "How to log in.").Default("GSSAPI")
	mechanism := mechanismKey.Choice("GSSAPI", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	service := p.Key("sasl.kerberos.service.name", "The first part of the brokers' Kerberos principal; unset uses serviceName from JAAS, then kafka.").Word()
	jaas := p.Key("sasl.jaas.config", "The login module and its options; unset uses the section KafkaClient of the file that -D"+jaasFileProperty+" names.").Secret()
	text := jaas.Text()
	if !enabled {
		if text != "" {
			jaas.Warnf("is not used; set security.protocol to SASL_SSL or SASL_PLAINTEXT")
		}
		return nil
	}
	module, err := findLogin(text, p.Process())
	if err != nil {
		jaas.Errorf("%v", err)
		return nil
	}
	user, password := module.options["username"], module.options["password"]
	switch {
	case mechanism == "GSSAPI" && !strings.HasSuffix(module.class, "Krb5LoginModule"):
		mechanismKey.Errorf("is GSSAPI, which needs Krb5LoginModule in the JAAS settings; for a user and password, set it to PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
		return nil
	case mechanism == "GSSAPI":
		login := kerberos.Login{Principal: module.options["principal"], Process: p.Process()}
		if strings.EqualFold(module.options["useKeyTab"], "true") {
			login.Keytab = strings.TrimPrefix(module.options["keyTab"], "file:")
		}
		return &gssapi{account: kerberos.Account{Login: login}, service: cmp.Or(service, module.options["serviceName"], "kafka")}
	case user == "" || password == "":
		jaas.Errorf(`%s needs username="..." and password="..." in the JAAS settings; add them`, mechanism)
		return nil
	case mechanism == "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(module.options["tokenauth"], "true")}
	if mechanism == "SCRAM-SHA-256" {
		return auth.AsSha256Mechanism()
	}
	return auth.AsSha512Mechanism()
}

func findLogin(inline string, process component.Process) (loginModule, error) {
	if inline != "" {
		return parseLoginModule(inline, process.Properties)
	}
	// Java reads a second = as "this file alone".
	path := strings.TrimPrefix(strings.TrimPrefix(process.Properties[jaasFileProperty], "="), "file:")
	if path == "" {
		return loginModule{}, fmt.Errorf("is missing, and SASL needs a login; add it, or name a JAAS file with -D%s", jaasFileProperty)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return loginModule{}, fmt.Errorf("cannot read the JAAS file: %w", err)
	}
	module, err := parseLoginFile(string(text), "KafkaClient", process.Properties)
	if err != nil {
		return module, fmt.Errorf("%s: %w", path, err)
	}
	return module, nil
}

// gssapi implements sasl.Mechanism and sasl.ClosingMechanism.
type gssapi struct {
	account kerberos.Account
	service string
}

func (*gssapi) Name() string { return "GSSAPI" }

// Close makes the next client get new tickets, in case a broker refused these.
func (g *gssapi) Close() { g.account.Forget() }

func (g *gssapi) Authenticate(_ context.Context, address string) (sasl.Session, []byte, error) {
	host, _, _ := net.SplitHostPort(address)
	login, greeting, err := g.account.Greet(g.service + "/" + strings.ToLower(host))
	return gssapiSession{login}, greeting, err
}

type gssapiSession struct{ *kerberos.Context }

func (s gssapiSession) Challenge(challenge []byte) (done bool, answer []byte, err error) {
	answer, err = s.Agree(challenge, kerberos.Authentication)
	return true, answer, err
}
