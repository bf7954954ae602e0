// Package hbase is the sink for Apache HBase.
package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/hbase"
	"github.com/millrace-dev/millrace/internal/hostinfo"
	"github.com/millrace-dev/millrace/internal/kerberos"
)

const flumePackage, flumePackage2 = "org.apache.flume.sink.hbase.", "org.apache.flume.sink.hbase2."

var errNoRead = errors.New("the table exists, but this user may not read it, so the family is unchecked; the sink itself needs only to write")

// Spec describes the sink.
func Spec() component.Spec[component.Sink] {
	return component.Spec[component.Sink]{
		Type:    "hbase",
		Aliases: []string{"hbase2", "asynchbase", flumePackage + "HBaseSink", flumePackage + "AsyncHBaseSink", flumePackage2 + "HBase2Sink"},
		Doc: "Writes each event as a row of an HBase table, which must exist. `hbase-site.xml` is read from `--conf`, " +
			"`HBASE_CONF_DIR` or `HBASE_HOME`. An event that can be no row goes to dead letters. See [HBase](../hbase.md).",
		New: func(s *component.Settings) component.Sink { return read(s) },
	}
}

func read(s *component.Settings) *sink {
	site, err := hadoopconf.LoadFor(s.Process(), "hbase")
	if err != nil {
		s.Errorf("%v", err)
		site = new(hadoopconf.Conf)
	}
	k := &sink{options: hbase.Options{
		Table: component.Parse(s.Key("table", "The table, as `name` or `namespace:name`.").Required(), "word", (*component.Key).Word, tableName),
	}}
	k.family = component.Parse(s.Key("columnFamily", "The column family of all cells.").Required(), "word", (*component.Key).Word, familyName)
	k.serializer, _ = component.Part(s.Key("serializer", "How an event becomes a row.").Default("simple"), "serializer.",
		component.Specs[serializer]{simpleSpec(), regexSpec()})
	readCluster(s, site, &k.options)
	readIdentity(s, site, &k.options)

	wal := s.Key("enableWal", "Whether HBase logs each write before it confirms it.").Default("true")
	if k.options.SkipWAL = !wal.Bool(); k.options.SkipWAL {
		wal.Warnf("is false, so a region server's crash loses rows that it has confirmed; remove the key to keep them")
	}
	s.NoEffect("Calls grow with the load, up to 4096 rows.", "batchSize")
	s.NoEffect("Increments are always summed, which gives the same count.", "coalesceIncrements")
	s.NoEffect("The sink connects anew after every failure.", "maxConsecutiveFails")
	s.NoEffect("The asynchbase library is not used. Security is set in hbase-site.xml, and with kerberosPrincipal and kerberosKeytab.", "async.<setting>")
	return k
}

func tableName(text string) (string, error) {
	namespace, name, qualified := strings.Cut(text, ":")
	isForeign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	if namespace == "" || qualified && name == "" || len(text) > 1000 || strings.ContainsFunc(namespace+name, isForeign) {
		return "", fmt.Errorf("%q is no table's name; write name or namespace:name, with letters, digits and _-. (escapes such as %%Y are not replaced)", text)
	}
	return strings.TrimPrefix(text, "default:"), nil
}

func familyName(text string) (string, error) {
	if len(text) > math.MaxInt8 || strings.ContainsAny(text, `:/\`) {
		return "", fmt.Errorf("%q is no column family's name; write the family alone, and name columns with the serializer's keys", text)
	}
	return text, nil
}

func readCluster(s *component.Settings, site *hadoopconf.Conf, o *hbase.Options) {
	quorum := s.Key("zookeeperQuorum", "ZooKeeper's servers, as `host:port`. Without it, `hbase.zookeeper.quorum` from `hbase-site.xml`, or else this host.")
	servers := quorum.List()
	if len(servers) == 0 {
		servers = site.List("hbase.zookeeper.quorum")
	}
	if len(servers) == 0 {
		servers = []string{"127.0.0.1"}
		quorum.Remarkf("is not set, nor is hbase.zookeeper.quorum %s; ZooKeeper is taken to be on this host", site.Origin())
	}
	// People write a,b,c:2181 for one port on all.
	_, lastPort, _ := net.SplitHostPort(servers[len(servers)-1])
	for i, server := range servers {
		host, port, err := net.SplitHostPort(server)
		if err != nil {
			host, port = strings.Trim(server, "[]"), cmp.Or(site.Get("hbase.zookeeper.property.clientPort"), lastPort, "2181")
		}
		host, port = strings.TrimSpace(host), strings.TrimSpace(port)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "/ ;") {
			quorum.Errorf("%q is not one of ZooKeeper's servers; write host:port,host:port, and put a path in znodeParent", server)
		}
		servers[i] = net.JoinHostPort(host, port)
	}
	o.Quorum = strings.Join(servers, ",")
	o.Parent = cmp.Or(s.Key("znodeParent", "HBase's node in ZooKeeper. Without it, `zookeeper.znode.parent` from `hbase-site.xml`, or else `/hbase`.").Path(),
		site.Get("zookeeper.znode.parent"), "/hbase")

	o.Timeout = s.Key("timeout", "How long to wait for a region server's answer. Without it, `hbase.rpc.timeout` from `hbase-site.xml`, or else a minute.").Millis()
	if o.Timeout <= 0 {
		millis, _ := strconv.ParseUint(site.Get("hbase.rpc.timeout"), 10, 31)
		o.Timeout = cmp.Or(time.Duration(millis)*time.Millisecond, time.Minute)
	}
	o.Timeout = min(o.Timeout, math.MaxInt32*time.Millisecond)
	if strings.EqualFold(site.Get("hbase.client.netty.tls.enabled"), "true") {
		s.Errorf("hbase.client.netty.tls.enabled is true %s, and TLS to HBase is not supported; encrypt with Kerberos and hbase.rpc.protection = privacy", site.Origin())
	}
}

func readIdentity(s *component.Settings, site *hadoopconf.Conf, o *hbase.Options) {
	principal := s.Key("kerberosPrincipal", "The Kerberos principal to log in as; `_HOST` stands for this host's name. "+
		"Without it the user is `HADOOP_USER_NAME` or the process's own, or `kinit`'s if `hbase-site.xml` turns Kerberos on.")
	keytab := s.Key("kerberosKeytab", "The keytab of `kerberosPrincipal`. It is read again at each login.")
	login := kerberos.Login{Principal: principal.Word(), Keytab: keytab.Path(), Process: s.Process()}
	login.CheckKeys("", principal, keytab)
	if login.Principal == "" && login.Keytab == "" && !strings.EqualFold(site.Get("hbase.security.authentication"), "kerberos") {
		o.User = cmp.Or(os.Getenv("HADOOP_USER_NAME"), s.Process().Properties["HADOOP_USER_NAME"], hostinfo.LoginName(), "millrace")
		return
	}
	o.Account = &kerberos.Account{Login: login}
	o.ServerPrincipal = append(site.List("hbase.regionserver.kerberos.principal"), "hbase/_HOST")[0]
	var known bool
	if o.LeastProtection, known = kerberos.Weakest(site.List("hbase.rpc.protection")); !known {
		s.Errorf("hbase.rpc.protection is %q %s; use authentication, integrity or privacy", site.Get("hbase.rpc.protection"), site.Origin())
	}
}

// Probe asks the table's first region for the column family.
func (k *sink) Probe(ctx context.Context) []component.Probe {
	client := hbase.Client{Options: k.options}
	client.Counters = new(component.Counters)
	defer client.Close()
	probe := component.Probe{Goal: fmt.Sprintf("reach the column family %s of the HBase table %s", k.family, k.options.Table)}
	if probe.Err = client.CheckFamily(ctx, k.family); hbase.IsDenied(probe.Err) {
		probe.Err, probe.Tolerable = errNoRead, true
	}
	return []component.Probe{probe}
}
