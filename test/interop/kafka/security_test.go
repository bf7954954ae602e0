//go:build interop

package kafka

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

func store(kind string) []string {
	return []string{"ssl." + kind + ".location = " + filepath.ToSlash(filepath.Join(stores, "store.jks")), "ssl." + kind + ".password = " + password}
}

func login(mechanism, secret string) []string {
	module := "scram.ScramLoginModule"
	if mechanism == "PLAIN" {
		module = "plain.PlainLoginModule"
	}
	return append(store("truststore"), "security.protocol = SASL_SSL", "sasl.mechanism = "+mechanism,
		"sasl.jaas.config = org.apache.kafka.common.security."+module+` required username="ann" password="`+secret+`";`)
}

// secured returns an agent that passes a file through a channel on one of the listeners.
func (s site) secured(listener string, properties []string) []string {
	var keys []string
	for _, property := range properties {
		keys = append(keys, "kafka.producer."+property, "kafka.consumer."+property)
	}
	s.address = broker.Addresses[listener]
	return s.conf("agent", s.tail(), s.channel(keys...), s.files())
}

func TestSecureListeners(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		listener   string
		properties []string
	}{
		"TLS":           {"TLS", slices.Concat(store("truststore"), store("keystore"), []string{"security.protocol = SSL"})},
		"PLAIN":         {"LOGIN", login("PLAIN", password)},
		"SCRAM-SHA-256": {"LOGIN", login("SCRAM-SHA-256", password)},
		"SCRAM-SHA-512": {"LOGIN", login("SCRAM-SHA-512", password)},
		"GSSAPI":        {"KERBEROS", []string{"security.protocol = SASL_PLAINTEXT", "sasl.kerberos.service.name = kafka"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).create(2)
			lines := harness.Numbered(name, 100)
			s.Write("in.log", harness.Text(lines))
			jaas := s.Write("jaas.conf", "Client { other.Module required; };\r\nKafkaClient {\r\n // the collectors\r\n"+kerberosLogin(clientKeytab, "collector")+"\r\n};\r\n")
			agent := s.Start(append(s.secured(c.listener, c.properties), "-Djava.security.auth.login.config="+jaas, "-Djava.security.krb5.conf="+kdc.Conf)...)
			harness.SameLines(t, harness.WaitForLines(t, s.Path("out"), len(lines)), lines)
			agent.Stop()
		})
	}
}

func TestRefusedConnectionsNameTheCure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		listener   string
		properties []string
		want       string
	}{
		"wrong-PLAIN": {"LOGIN", login("PLAIN", "wrong-"+password), "check the user and password"},
		"wrong-SCRAM": {"LOGIN", login("SCRAM-SHA-512", "wrong-"+password), "check the user and password"},
		"untrusted":   {"TLS", []string{"security.protocol = SSL"}, "to the truststore"},
		"no-key":      {"TLS", append(store("truststore"), "security.protocol = SSL"), "ssl.keystore.location"},
		"no-TLS":      {"TLS", nil, "security.protocol is PLAINTEXT"},
		"no-login":    {"KERBEROS", nil, "security.protocol is PLAINTEXT"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.Write("in.log", "line\n")
			agent := s.Start(s.secured(c.listener, c.properties)...)
			agent.WaitFor(c.want)
			if agent.Kill(); strings.Contains(agent.Output(), password) {
				t.Error("the log shows the password")
			}
		})
	}
}
