package hdfs

import (
	"log/slog"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/kerberos"
	hdfsstore "github.com/millrace-dev/millrace/internal/store/hdfs"
)

// hadoop holds the keys that say how to reach HDFS.
type hadoop struct {
	options           hdfsstore.Options
	principal, keytab *component.Key
}

func readHadoop(s *component.Settings, conf *hadoopconf.Conf) hadoop {
	h := hadoop{
		principal: s.Key("hdfs.kerberosPrincipal", "The Kerberos principal to log in as; `_HOST` stands for this host's name. "+
			"Without it the user is `HADOOP_USER_NAME` or the process's own, or `kinit`'s if the site files turn Kerberos on."),
		keytab: s.Key("hdfs.kerberosKeytab", "The keytab of `hdfs.kerberosPrincipal`. It is read again at each login."),
	}
	h.options = hdfsstore.Options{
		Conf: conf, Process: s.Process(), Principal: h.principal.Word(), Keytab: h.keytab.Path(),
		ProxyUser: s.Key("hdfs.proxyUser", "The user to write as, whom the cluster lets the logged-in user impersonate.").Word(),
		CallTimeout: s.Key("hdfs.callTimeout", "How long to wait for a namenode or datanode before recovering and trying again; 0 sets no limit.").
			Default("30000").Millis(),
		MinReplicas: int(s.Key("hdfs.minBlockReplicas", "The number of replicas below which a new block causes a warning. "+
			"Without it, the file's replication. Too few replicas never end a file.").Int()),
	}
	return h
}

// locate returns the location of a cluster, and reports under key what keeps it out of reach.
func (h hadoop) locate(key *component.Key, authority string) string {
	kerberos.Login{Principal: h.options.Principal, Keytab: h.options.Keytab}.CheckKeys("hdfs.", h.principal, h.keytab)
	h.options.Authority = authority
	store, err := hdfsstore.New(h.options)
	if err != nil {
		key.Errorf("%v", err)
		return ""
	}
	defer store.Close()
	return store.Location()
}

func (h hadoop) connect(authority string, log *slog.Logger) (filesink.Place, error) {
	h.options.Authority, h.options.Log = authority, log
	store, err := hdfsstore.New(h.options)
	if err != nil {
		return filesink.Place{}, err
	}
	return filesink.Place{Store: store}, nil
}
