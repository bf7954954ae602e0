package hive

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/hostinfo"
	"github.com/millrace-dev/millrace/internal/kerberos"
	"github.com/millrace-dev/millrace/internal/metastore"
	"github.com/millrace-dev/millrace/internal/store"
	"github.com/millrace-dev/millrace/internal/store/hdfs"
	"github.com/millrace-dev/millrace/internal/store/local"
	"github.com/millrace-dev/millrace/internal/vfs"
)

const defaultPort = "9083"

// access says how to reach the metastore and the table's files.
type access struct {
	metastore metastore.Options
	hdfs      hdfs.Options
}

func readAccess(s *component.Settings) access {
	uris := s.Key("hive.metastore", "The metastore, such as `thrift://host:9083`. Several, parted by commas, are tried in turn. "+
		"`null` takes `hive.metastore.uris` from hive-site.xml.").Required()
	site, err := hadoopconf.LoadFor(s.Process(), "hive")
	var hadoop *hadoopconf.Conf
	if err == nil {
		hadoop, err = hadoopconf.Load(s.Process())
	}
	if err != nil {
		s.Errorf("%v", err)
		site, hadoop = new(hadoopconf.Conf), new(hadoopconf.Conf)
	}
	isOn := func(property string) bool {
		on, err := site.Bool(property, false)
		if err != nil {
			s.Errorf("%v", err)
		}
		return on
	}
	for _, property := range []string{"hive.metastore.use.SSL", "hive.metastore.thrift.compact.protocol.enabled"} {
		if isOn(property) {
			s.Errorf("%s is true %s, which this sink cannot do; give it a metastore server that has that off", property, site.Origin())
		}
	}

	login := readLogin(s)
	timeout := s.Key("callTimeout", "How long to wait for the metastore, a namenode or a datanode before trying again; 0 sets no limit.").Default("10000").Millis()
	a := access{
		hdfs: hdfs.Options{Conf: hadoop, Process: s.Process(), Principal: login.Principal, Keytab: login.Keytab, CallTimeout: timeout},
		metastore: metastore.Options{
			Addresses: readAddresses(uris, site), Framed: isOn("hive.metastore.thrift.framed.transport.enabled"), Timeout: timeout,
			User: cmp.Or(login.Principal[:strings.IndexAny(login.Principal+"@", "/@")],
				os.Getenv("HADOOP_USER_NAME"), s.Process().Properties["HADOOP_USER_NAME"], hostinfo.LoginName()),
		},
	}
	service := s.Key("hive.metastorePrincipal", "The metastore's Kerberos principal, such as `hive/_HOST@EXAMPLE.COM`. "+
		"Without it, that in hive-site.xml, if `hive.metastore.sasl.enabled` is true there.")
	if a.metastore.Service = service.Word(); a.metastore.Service != "" || isOn("hive.metastore.sasl.enabled") {
		a.metastore.Login, a.metastore.Service = &login, cmp.Or(a.metastore.Service, site.Get("hive.metastore.kerberos.principal"))
		if a.metastore.Service == "" {
			service.Errorf("is missing, though hive.metastore.sasl.enabled is true %s; add a name such as hive/_HOST@EXAMPLE.COM", site.Origin())
		}
	} else if login.Principal != "" {
		service.Warnf("is missing, so Kerberos is used for HDFS but not for the metastore; add it, or put hive-site.xml in the --conf folder")
	}
	return a
}

func readLogin(s *component.Settings) kerberos.Login {
	principal := s.Key("hive.kerberosPrincipal", "The Kerberos principal to log in as, to the metastore and to HDFS; `_HOST` stands for this host's name. "+
		"Without it, `kinit`'s where Kerberos is needed.")
	keytab := s.Key("hive.kerberosKeytab", "The keytab of `hive.kerberosPrincipal`.")
	login := kerberos.Login{Principal: principal.Word(), Keytab: keytab.Path(), Process: s.Process()}
	switch {
	case login.Principal == "" && login.Keytab != "":
		principal.Errorf("is missing; set it to the principal of hive.kerberosKeytab")
	case login.Principal != "" && login.Keytab == "":
		keytab.Errorf("is missing; set it, or remove hive.kerberosPrincipal to use the tickets from kinit")
	case login.Keytab != "":
		if _, err := os.ReadFile(login.Keytab); err != nil {
			keytab.Errorf("%v", err)
		}
	}
	return login
}

func readAddresses(key *component.Key, site *hadoopconf.Conf) (addresses []string) {
	uris := key.List()
	if len(uris) == 1 && strings.EqualFold(uris[0], "null") {
		if uris = site.List("hive.metastore.uris"); len(uris) == 0 {
			key.Errorf("is null, and hive.metastore.uris is not set %s; write thrift://host:%s, since there is no embedded metastore", site.Origin(), defaultPort)
		}
	} else if len(uris) == 0 && key.IsSet() {
		key.Errorf("names no metastore; write thrift://host:%s", defaultPort)
	}
	for _, uri := range uris {
		u, err := url.Parse(uri)
		if err != nil || u.Scheme != "thrift" || u.Hostname() == "" {
			key.Errorf("%q is not the address of a metastore; write thrift://host:%s", uri, defaultPort)
			continue
		}
		addresses = append(addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)))
	}
	return addresses
}

// folder is the location of a table or a partition.
type folder struct {
	// system is as filesink has it: hdfs://authority, or filesink.Local.
	system, path string
}

func (f folder) String() string { return f.system + f.path }

func (f folder) file(name string) string { return f.path + "/" + name }

// parseFolder takes a location as Hadoop writes it, in which a % is no escape.
func parseFolder(location string) (folder, error) {
	scheme, rest, _ := strings.Cut(location, ":")
	authority := ""
	if after, found := strings.CutPrefix(rest, "//"); found {
		authority, rest, _ = strings.Cut(after, "/")
	}
	rest = path.Clean("/" + rest)
	switch strings.ToLower(scheme) {
	case "hdfs":
		return folder{"hdfs://" + authority, rest}, nil
	case "file":
		if filepath.VolumeName(rest[1:]) != "" {
			rest = rest[1:]
		}
		return folder{filesink.Local, rest}, nil
	}
	return folder{}, fmt.Errorf("its location %q is neither on HDFS nor on a local disk; for S3, write to its folders with the hdfs sink", location)
}

// connect contacts nobody.
func (a access) connect(system string, log *slog.Logger) (store.Store, error) {
	if system == filesink.Local {
		return local.New(vfs.OS, vfs.Shared), nil
	}
	a.hdfs.Authority, a.hdfs.Log = strings.TrimPrefix(system, "hdfs://"), log
	return hdfs.New(a.hdfs)
}
