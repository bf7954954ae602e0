// Package tlsconfig turns Flume's TLS keys and global settings, and the JKS, PKCS12 or
// PEM files that they name, into configurations for crypto/tls.
//
// ReadServer and ReadClient belong in Spec.New and touch no file; Load belongs in Open.
// A component with keys of its own fills in a Client or a Store itself.
package tlsconfig

import (
	"cmp"
	"crypto/tls"

	"github.com/millrace-dev/millrace/component"
)

// Server is the TLS settings of a listener.
type Server struct {
	Keystore, Truststore Store
	Policy               Policy
	ClientAuth           tls.ClientAuthType
}

// ReadServer declares a source's TLS keys. It returns nil unless ssl is true.
func ReadServer(s *component.Settings) *Server {
	ssl := s.Key("ssl", "Accept only TLS connections.").Alias("enableSSL").Default("false")
	enabled := ssl.Bool()
	server := &Server{
		Keystore:   readKeystore(s, "The JKS, PKCS12 or PEM file with this server's key and certificate; unset uses the global keystore.", enabled),
		Truststore: readTruststore(s, "The JKS, PKCS12 or PEM file with the certificates that vouch for senders; unset uses the global truststore."),
		Policy:     readPolicy(s, enabled),
	}
	auth := s.Key("client-auth", "Whether a sender must (need) or may (want) show a certificate that the truststore vouches for.").Default("none")
	switch auth.Choice("none", "want", "need") {
	case "want":
		server.ClientAuth = tls.VerifyClientCertIfGiven
	case "need":
		server.ClientAuth = tls.RequireAndVerifyClientCert
	}
	if !enabled {
		if server.ClientAuth != tls.NoClientCert {
			auth.Errorf("needs TLS; set ssl = true")
		}
		return nil
	}
	if server.Keystore.IsZero() {
		ssl.Errorf("needs a key and a certificate; set keystore, or -Djavax.net.ssl.keyStore")
	}
	if server.ClientAuth != tls.NoClientCert && server.Truststore.IsZero() {
		auth.Errorf("needs to know whom to trust; set truststore")
	}
	return server
}

// Load reads the files, as does a handshake after they have changed. For a nil Server it
// returns nil.
func (s *Server) Load() (*tls.Config, error) {
	if s == nil {
		return nil, nil
	}
	current, err := renewing(s.read, s.Keystore, s.Truststore)
	if err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current(), nil }}, nil
}

func (s *Server) read() (*tls.Config, error) {
	config, err := s.Policy.Config()
	if err != nil {
		return nil, err
	}
	if config.Certificates, err = s.Keystore.Identities(); err != nil {
		return nil, err
	}
	if config.ClientAuth = s.ClientAuth; s.ClientAuth != tls.NoClientCert {
		if config.ClientCAs, err = s.Truststore.Roots(); err != nil {
			return nil, err
		}
	}
	return config, nil
}

const formatIsDetected = "The file's content tells its format."

func readKeystore(s *component.Settings, doc string, enabled bool) Store {
	fallback := GlobalKeystore(s.Process())
	path := s.Key("keystore", doc)
	store := Store{
		Path:     cmp.Or(path.Path(), fallback.Path),
		Password: cmp.Or(s.Key("keystore-password", "The keystore's password.").Alias("keystorePassword").Secret().Text(), fallback.Password),
		KeyPath:  s.Key("keystore-key", "The PEM file with the private key, if keystore has only certificates.").Path(),
	}
	store.KeyPassword = s.Key("key-password", "The password of a JKS key, if it is not the keystore's.").Secret().Text()
	s.NoEffect(formatIsDetected, "keystore-type")
	if path.IsSet() && !enabled {
		path.Warnf("is not used, so traffic is not encrypted; turn TLS on, or remove the key")
	}
	return store
}

func readTruststore(s *component.Settings, doc string) Store {
	fallback := GlobalTruststore(s.Process())
	store := Store{
		Path:     cmp.Or(s.Key("truststore", doc).Path(), fallback.Path),
		Password: cmp.Or(s.Key("truststore-password", "The truststore's password; a JKS file can do without.").Secret().Text(), fallback.Password),
	}
	s.NoEffect(formatIsDetected, "truststore-type")
	return store
}
