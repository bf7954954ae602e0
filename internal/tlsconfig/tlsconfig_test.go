package tlsconfig

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type identity struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

// selfSigned makes a certificate as keytool does: with no authority's flags.
func selfSigned(commonName string, lifetime time.Duration, dnsNames ...string) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, DNSNames: dnsNames,
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(lifetime),
	}
	return identity{key, must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))}
}

// save writes the identity in a format, with the password "secret", and returns the path.
func (id identity) save(t *testing.T, format string) string {
	var data bytes.Buffer
	key := must(x509.MarshalPKCS8PrivateKey(id.key))
	switch format {
	case "PEM":
		data.WriteString("\ufeff" + strings.ReplaceAll(string(slices.Concat(
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.certificate.Raw}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))), "\n", "\r\n"))
	case "PKCS12":
		data.Write(must(pkcs12.Modern.Encode(id.key, id.certificate, nil, "secret")))
	case "JKS":
		store := keystore.New()
		entry := keystore.PrivateKeyEntry{PrivateKey: key, CertificateChain: []keystore.Certificate{{Type: "X509", Content: id.certificate.Raw}}}
		must(0, errors.Join(store.SetPrivateKeyEntry("key", entry, []byte("secret")), store.Store(&data, []byte("secret"))))
	}
	path := filepath.Join(t.TempDir(), "store")
	must(0, os.WriteFile(path, data.Bytes(), 0o600))
	return path
}

func settings(lines []string) *component.Settings {
	return componenttest.Settings(append(lines, "ssl = true", "keystore-password = secret", "truststore-password = secret")...)
}

// handshake returns the errors of both sides.
func handshake(t *testing.T, host string, serverLines, clientLines []string) error {
	return meet(t, must(ReadServer(settings(serverLines)).Load()), must(ReadClient(settings(clientLines)).Load())(host))
}

func meet(t *testing.T, serverConfig, clientConfig *tls.Config) error {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", serverConfig))
	defer listener.Close()
	served := make(chan error)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		served <- conn.(*tls.Conn).HandshakeContext(t.Context())
	}()
	conn := tls.Client(must(net.Dial("tcp", listener.Addr().String())), clientConfig)
	defer conn.Close()
	return errors.Join(conn.HandshakeContext(t.Context()), <-served)
}

func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestMutualTLSFromEveryFormat(t *testing.T) {
	for _, format := range []string{"PEM", "PKCS12", "JKS"} {
		server, sender := selfSigned("a", time.Hour, "collector").save(t, format), selfSigned("b", time.Hour).save(t, format)
		stranger := selfSigned("b", time.Hour).save(t, format)
		listening := []string{"keystore = " + server, "truststore = " + sender, "client-auth = need"}
		expect(t, handshake(t, "collector", listening, []string{"truststore = " + server, "keystore = " + sender}), "")
		expect(t, handshake(t, "collector", listening, []string{"truststore = " + server, "keystore = " + stranger}), "unknown authority")
		expect(t, handshake(t, "collector", listening, []string{"truststore = " + server}), "didn't provide a certificate")
	}
}

func TestRenewedStoresAreUsedWithoutARestart(t *testing.T) {
	server, sender := selfSigned("collector", time.Hour).save(t, "PEM"), selfSigned("b", time.Hour).save(t, "PEM")
	listening, sending := []string{"keystore = " + server, "truststore = " + sender, "client-auth = need"}, []string{"truststore = " + server, "keystore = " + sender}
	serverConfig, clientConfig := must(ReadServer(settings(listening)).Load()), must(ReadClient(settings(sending)).Load())("collector")
	expect(t, meet(t, serverConfig, clientConfig), "")

	must(0, os.WriteFile(server, []byte("half written"), 0o600))
	expect(t, meet(t, serverConfig, clientConfig), "")

	must(0, os.Rename(selfSigned("collector", time.Hour).save(t, "JKS"), server))
	must(0, os.Rename(selfSigned("b", time.Hour).save(t, "JKS"), sender))
	expect(t, meet(t, serverConfig, must(ReadClient(settings(sending)).Load())("collector")), "")
	expect(t, meet(t, must(ReadServer(settings(listening)).Load()), clientConfig), "")
}

func TestServerIsVerified(t *testing.T) {
	old, expired := selfSigned("collector", time.Hour).save(t, "PEM"), selfSigned("collector", -time.Hour).save(t, "PEM")
	named := selfSigned("collector", time.Hour, "other").save(t, "PEM")
	for _, c := range []struct{ host, shown, trusted, setting, want string }{
		{"collector", old, old, "", ""},
		{"127.0.0.1", old, old, "", "`keytool -ext san=ip:127.0.0.1`, or set verify-hostname = false"},
		{"127.0.0.1", old, old, "verify-hostname = false", ""},
		{"collector", named, named, "", "names another host"},
		{"collector", old, named, "verify-hostname = false", "add it, or its authority, to the truststore"},
		{"collector", expired, expired, "", "issue a new one"},
		{"collector", expired, named, "trust-all-certs = true", ""},
	} {
		expect(t, handshake(t, c.host, []string{"keystore = " + c.shown}, []string{"truststore = " + c.trusted, c.setting}), c.want)
	}
}

func TestProtocolsAndSuitesAreObeyed(t *testing.T) {
	const suite = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
	store := selfSigned("collector", time.Hour).save(t, "PEM")
	for _, c := range []struct{ server, client, want string }{
		{"", "include-protocols = TLSv1.1", "protocol version"},
		{"exclude-protocols = SSLv3 TLSv1.3", "include-protocols = TLSv1.3", "protocol version"},
		{"include-cipher-suites = " + suite, "", ""},
		{"include-cipher-suites = " + suite, "exclude-cipher-suites = " + suite, "no cipher suite"},
	} {
		expect(t, handshake(t, "collector", []string{"keystore = " + store, c.server}, []string{"truststore = " + store, c.client}), c.want)
	}
}

func TestGlobalKeystore(t *testing.T) {
	t.Setenv("FLUME_SSL_KEYSTORE_PATH", selfSigned("collector", time.Hour).save(t, "JKS"))
	t.Setenv("FLUME_SSL_KEYSTORE_PASSWORD", "secret")
	_, err := ReadServer(componenttest.Settings("ssl = true")).Load()
	expect(t, err, "")
}

func TestBadStoresNameTheCause(t *testing.T) {
	id := selfSigned("collector", time.Hour)
	for want, store := range map[string]Store{
		"password is wrong":         {Path: id.save(t, "JKS"), Password: "wrong"},
		"password is wrong or":      {Path: id.save(t, "PKCS12"), Password: "wrong"},
		"differs from the store's":  {Path: id.save(t, "JKS"), Password: "secret", KeyPassword: "wrong"},
		"not a JKS, PKCS12 or PEM":  {Path: id.save(t, "empty")},
		"no certificate in it belo": {Path: identity{selfSigned("x", time.Hour).key, id.certificate}.save(t, "PEM")},
	} {
		_, err := store.Identities()
		expect(t, err, want)
	}
}
