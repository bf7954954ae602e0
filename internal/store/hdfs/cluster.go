package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/hostinfo"
	"github.com/millrace-dev/millrace/internal/kerberos"
)

const defaultPort = "8020"

// cluster is what Hadoop's files say about the cluster to write to.
type cluster struct {
	authority string
	addresses []string
	who       *identity
	// replication and blockSize are zero where the namenode decides.
	replication, blockSize int64
	umask                  uint64
	datanodesByName        bool
	// transferProtection is the weakest that datanodes may offer, or "" for no SASL.
	transferProtection string
}

func readCluster(options Options) (c cluster, err error) {
	conf := options.Conf
	c.authority = options.Authority
	if c.authority == "" {
		authority, isHDFS := strings.CutPrefix(conf.Get("fs.defaultFS"), "hdfs://")
		if c.authority, _, _ = strings.Cut(authority, "/"); !isHDFS || c.authority == "" {
			return c, fmt.Errorf("the path names no namenode, and fs.defaultFS is %q %s; write hdfs://host:port/path, or set HADOOP_CONF_DIR",
				conf.Get("fs.defaultFS"), conf.Origin())
		}
	}
	r := propertyReader{conf: conf}
	c.addresses = r.namenodes(c.authority)
	c.who = r.identity(options)
	c.replication = r.size("dfs.replication")
	c.blockSize = cmp.Or(r.size("dfs.blocksize"), r.size("dfs.block.size"))
	c.umask = r.umask()
	c.datanodesByName = r.flag("dfs.client.use.datanode.hostname")
	if protection := r.protection("dfs.data.transfer.protection"); protection != 0 && c.who.account != nil {
		c.transferProtection = protection.String()
	}
	return c, r.problems
}

// propertyReader collects all that is wrong with the properties that it reads.
type propertyReader struct {
	conf     *hadoopconf.Conf
	problems error
}

func (r *propertyReader) refuse(key, cure string) {
	r.problems = errors.Join(r.problems, fmt.Errorf("%s is %q %s; %s", key, r.conf.Get(key), r.conf.Origin(), cure))
}

// namenodes takes authority as a name service if the files define one, and else as a host.
func (r *propertyReader) namenodes(authority string) []string {
	const addressKey = "dfs.namenode.rpc-address."
	service := strings.TrimSuffix(authority, ":"+defaultPort)
	var addresses []string
	for _, id := range r.conf.List("dfs.ha.namenodes." + service) {
		key := addressKey + service + "." + id
		if r.conf.Get(key) == "" {
			r.refuse(key, "set it to that namenode's host:port")
		}
		addresses = append(addresses, withPort(r.conf.Get(key)))
	}
	if addresses != nil {
		return addresses
	}
	if address := r.conf.Get(addressKey + service); address != "" {
		return []string{withPort(address)}
	}
	return []string{withPort(authority)}
}

func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), defaultPort)
}

func (r *propertyReader) identity(options Options) *identity {
	who := &identity{
		user:      cmp.Or(os.Getenv("HADOOP_USER_NAME"), options.Process.Properties["HADOOP_USER_NAME"], hostinfo.LoginName()),
		proxyUser: cmp.Or(options.ProxyUser, os.Getenv("HADOOP_PROXY_USER")),
	}
	if options.Keytab == "" && !strings.EqualFold(r.conf.Get("hadoop.security.authentication"), "kerberos") {
		if who.user == "" {
			r.problems = errors.Join(r.problems, errors.New("this process's user has no name; set HADOOP_USER_NAME"))
		}
		return who
	}
	who.account = &kerberos.Account{Login: kerberos.Login{Principal: options.Principal, Keytab: options.Keytab, Process: options.Process}}
	who.namenodePrincipal = r.conf.Get("dfs.namenode.kerberos.principal")
	who.namenodePattern = r.conf.Get("dfs.namenode.kerberos.principal.pattern")
	who.leastProtection = r.protection("hadoop.rpc.protection")
	who.mayFallBack = r.flag("ipc.client.fallback-to-simple-auth-allowed")
	return who
}

func (r *propertyReader) flag(key string) bool {
	value, err := r.conf.Bool(key, false)
	r.problems = errors.Join(r.problems, err)
	return value
}

// protection returns the weakest of a list, or zero if it is empty.
func (r *propertyReader) protection(key string) kerberos.Protection {
	weakest, ok := kerberos.Weakest(r.conf.List(key))
	if !ok {
		r.refuse(key, "use authentication, integrity or privacy")
	}
	return weakest
}

// size reads a number with an optional k, m or g, and returns zero if it is unset.
func (r *propertyReader) size(key string) int64 {
	text := strings.ToLower(r.conf.Get(key))
	if text == "" {
		return 0
	}
	unit := strings.IndexByte("kmg", text[len(text)-1]) + 1
	number, err := strconv.ParseInt(text[:len(text)-min(unit, 1)], 10, 64-10*unit)
	if err != nil || number <= 0 {
		r.refuse(key, "write a number above 0")
	}
	return number << (10 * unit)
}

// umask reads the octal form, or the symbolic one that lists what is allowed: u=rwx,g=rx,o=.
func (r *propertyReader) umask() uint64 {
	const key = "fs.permissions.umask-mode"
	if mask, err := strconv.ParseUint(cmp.Or(r.conf.Get(key), "022"), 8, 9); err == nil {
		return mask
	}
	mask := uint64(0o777)
	for _, clause := range r.conf.List(key) {
		classes, rights, ok := strings.Cut(clause, "=")
		if !ok || strings.Trim(classes, "ugoa") != "" || strings.Trim(rights, "rwx") != "" {
			r.refuse(key, "write it like 022 or u=rwx,g=rx,o=")
			break
		}
		for _, class := range strings.ReplaceAll(cmp.Or(classes, "a"), "a", "ugo") {
			for _, right := range rights {
				mask &^= 1 << (3*strings.IndexRune("ogu", class) + strings.IndexRune("xwr", right))
			}
		}
	}
	return mask
}
