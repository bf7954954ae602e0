package sqldb

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/javatime"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
)

// No error of this file quotes the URL, which may hold a password.
var errURL = errors.New("cannot be read; write jdbc:postgresql://host:port/name, jdbc:mysql://host:port/name or jdbc:sqlite:path, " +
	"and give a password with punctuation in its own key")

// parseURL also returns the names of the parameters that it has no use for. The database is never nil.
func parseURL(text string) (db *Database, unused []string, err error) {
	db = &Database{Zone: time.Local}
	scheme, rest := SplitURL(text)
	rest, query, _ := strings.Cut(rest, "?")
	params, err := parseParams(query)
	if err != nil {
		return db, nil, err
	}
	switch scheme {
	case "postgresql", "postgres":
		db.Dialect, db.port = PostgreSQL, 5432
	case "mysql", "mariadb":
		db.Dialect, db.port = MySQL, 3306
	case "sqlite":
		db.Dialect = SQLite
		db.Name, err = SQLitePath(rest)
		return db, params.names(), err
	case "oracle", "sqlserver", "db2", "jtds", "derby", "h2", "hsqldb", "hive2", "clickhouse", "dm", "informix-sqli", "sybase", "teradata":
		return db, nil, fmt.Errorf("names a %s database, and Java drivers cannot be loaded; only PostgreSQL, MySQL, MariaDB and SQLite are built in", scheme)
	default:
		return db, nil, errURL
	}
	if err := db.readPlace(rest); err != nil {
		return db, nil, err
	}
	db.user, db.password = cmp.Or(params.take("user"), db.user), cmp.Or(params.take("password"), db.password)
	if zone := params.take("connectionTimeZone", "serverTimezone"); zone != "" && !strings.EqualFold(zone, "LOCAL") && !strings.EqualFold(zone, "SERVER") {
		if db.Zone, err = javatime.Zone(strings.ReplaceAll(zone, " ", "+")); err != nil {
			return db, nil, errors.New("names a time zone that is not known; write one such as Asia/Shanghai or GMT%2B8")
		}
	}
	if db.Dialect == PostgreSQL {
		db.session = map[string]string{
			"application_name": cmp.Or(params.take("ApplicationName", "application_name"), "millrace"),
			"search_path":      params.take("currentSchema"), "options": params.take("options"),
		}
		maps.DeleteFunc(db.session, func(_, value string) bool { return value == "" })
	}
	err = db.readSecurity(params, scheme)
	return db, params.names(), err
}

// SplitURL returns the make of database that a URL names, in lower case, and what follows its colon.
func SplitURL(text string) (scheme, rest string) {
	if scheme, rest, _ = strings.Cut(text, ":"); strings.EqualFold(scheme, "jdbc") {
		scheme, rest, _ = strings.Cut(rest, ":")
	}
	return strings.ToLower(scheme), rest
}

// SQLitePath returns the file that the part of a URL after "sqlite:" names.
func SQLitePath(rest string) (string, error) {
	path, _, _ := strings.Cut(rest, "?")
	if uri, ok := strings.CutPrefix(path, "file:"); ok {
		path, _ = url.PathUnescape(uri)
	}
	if strings.HasPrefix(path, "///") {
		path = path[2:]
	}
	if path == "" || strings.HasPrefix(path, ":") {
		return "", errors.New("names no file; write jdbc:sqlite:path")
	}
	return path, nil
}

func (db *Database) readPlace(rest string) error {
	place, ok := strings.CutPrefix(rest, "//")
	if !ok {
		if db.Dialect != PostgreSQL || strings.ContainsAny(rest, ":/@") {
			return errURL
		}
		place = "/" + rest // jdbc:postgresql:name
	}
	if at := strings.LastIndex(place, "@"); at >= 0 {
		user, password, _ := strings.Cut(place[:at], ":")
		db.user, db.password, place = unescape(user, url.PathUnescape), unescape(password, url.PathUnescape), place[at+1:]
	}
	if hosts, _, _ := strings.Cut(place, "/"); strings.Contains(hosts, ",") {
		return errors.New("names several hosts; name one, or a proxy in front of them")
	}
	u, err := url.Parse("//" + place)
	if err != nil || u.Fragment != "" || strings.ContainsAny(place, ";&=") {
		return errURL
	}
	if u.Port() != "" {
		if db.port, err = strconv.Atoi(u.Port()); err != nil || db.port > 65535 {
			return errURL
		}
	}
	db.host, db.Name = cmp.Or(u.Hostname(), "localhost"), strings.Trim(u.Path, "/")
	return nil
}

// unescape takes text with a stray % as it stands.
func unescape(text string, decode func(string) (string, error)) string {
	if decoded, err := decode(text); err == nil {
		return decoded
	}
	return text
}

// parameters has the names as they were written.
type parameters map[string]string

func parseParams(query string) (parameters, error) {
	params, isName := parameters{}, regexp.MustCompile(`^[A-Za-z_][\w.]*$`)
	// URLs are often copied from XML.
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, "&amp;", "&"), "&") {
		name, value, hasValue := strings.Cut(strings.TrimSpace(pair), "=")
		switch {
		case pair == "":
		case strings.EqualFold(name, "ssl") && !hasValue:
			params[name] = "true"
		case !hasValue || !isName.MatchString(name):
			return nil, errURL
		default:
			params[name] = unescape(value, url.QueryUnescape)
		}
	}
	return params, nil
}

// take removes the parameters of these names, in any letter case, and returns the first one's value.
func (p parameters) take(names ...string) (value string) {
	for _, name := range names {
		for _, written := range p.names() {
			if strings.EqualFold(written, name) {
				value = cmp.Or(value, p[written])
				delete(p, written)
			}
		}
	}
	return value
}

func (p parameters) names() []string { return slices.Sorted(maps.Keys(p)) }

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "1"}, strings.ToLower(value))
}

// readSecurity gives each driver's parameters the meaning that they have in that driver.
func (db *Database) readSecurity(p parameters, scheme string) error {
	path := func(names ...string) string {
		return strings.TrimPrefix(strings.TrimPrefix(p.take(names...), "file:"), "//")
	}
	client := &tlsconfig.Client{
		Truststore: tlsconfig.Store{
			Path:     path("sslrootcert", "serverSslCert", "trustCertificateKeyStoreUrl", "trustStore"),
			Password: p.take("trustCertificateKeyStorePassword", "trustStorePassword"),
		},
		Keystore: tlsconfig.Store{
			Path: path("sslcert", "clientCertificateKeyStoreUrl", "keyStore"), KeyPath: path("sslkey"),
			Password: p.take("sslpassword", "clientCertificateKeyStorePassword", "keyStorePassword"),
		},
		AnyHostSetting: "sslmode=verify-ca in the URL",
	}
	if keys := &client.Keystore; keys.Path == "" {
		keys.Path, keys.KeyPath = keys.KeyPath, ""
	}
	mode, use := strings.ToLower(p.take("sslmode")), p.take("ssl", "useSSL")
	required, verify := isTrue(p.take("requireSSL")), p.take("verifyServerCertificate")
	trusting := isTrue(p.take("trustServerCertificate")) || strings.HasSuffix(p.take("sslfactory"), "NonValidatingFactory")
	switch {
	case mode != "":
	case use != "" && !isTrue(use):
		mode = "disable"
	case isTrue(verify):
		mode = "verify-ca"
	case use != "" && scheme != "mysql" && !trusting && verify == "":
		mode = "verify-full"
	case use != "" || required || !client.Truststore.IsZero():
		mode = "require"
	default:
		mode = "prefer"
	}
	switch strings.ReplaceAll(mode, "_", "-") {
	case "disable", "disabled":
		return nil
	case "allow", "prefer", "preferred":
		client.TrustAll, db.mayBePlain = true, true
	case "require", "required", "trust":
		client.TrustAll, client.AnyHost = client.Truststore.IsZero(), true
	case "verify-ca":
		client.AnyHost = true
	case "verify-full", "verify-identity":
	default:
		return errors.New("has an sslmode that is not known; use disable, prefer, require, verify-ca or verify-full")
	}
	if client.Truststore.Path == "system" {
		client.Truststore.Path = ""
	}
	db.security = client
	return nil
}
