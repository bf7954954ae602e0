package hdfs

import (
	"fmt"
	"log/slog"
	"path"
	"path/filepath"
	"strings"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/filesink"
	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/pathtemplate"
	"github.com/millrace-dev/millrace/internal/store/local"
	"github.com/millrace-dev/millrace/internal/store/s3"
)

// stores finds and reaches the file system that a path names.
type stores struct {
	// conf is empty if the site files cannot be read, and confErr says why.
	conf    *hadoopconf.Conf
	confErr error
	hadoop  hadoop
	// logins are the access keys that the path gives, by bucket.
	logins map[string]s3.Login
}

// target is hdfs.path, resolved.
type target struct {
	location, folder, forbidden string
	// rest is the template of the folders below folder. It is empty or ends in a slash.
	rest string
}

func readStores(s *component.Settings) *stores {
	st := new(stores)
	if st.conf, st.confErr = hadoopconf.Load(s.Process()); st.confErr != nil {
		st.conf = new(hadoopconf.Conf)
	}
	st.hadoop = readHadoop(s, st.conf)
	return st
}

// resolve reports its problems under key.
func (st *stores) resolve(key *component.Key, text string) target {
	a := parseAddress(text)
	if a.password != "" {
		key.Secret()
	}
	if a.scheme != "file" && st.confErr != nil {
		key.Errorf("%v", st.confErr)
	}
	if a.scheme == "" && text != "" {
		a = st.onDefaultFS(key, a)
	}
	if strings.Contains(a.authority, "%") {
		key.Errorf("has an escape in the name of its server or bucket; only the folders after it may vary")
	}
	switch {
	case a.scheme == "file" || a.scheme == "":
		return localTarget(key, a)
	case a.scheme == "hdfs":
		t := splitTarget(a.path)
		t.location, t.forbidden = st.hadoop.locate(key, a.authority), ":"
		return t
	case a.isS3():
		st.logins = map[string]s3.Login{a.authority: {ID: a.user, Secret: a.password}}
		if _, err := st.bucket(a.authority); err != nil {
			key.Errorf("%v", err)
		}
		t := splitTarget(a.path)
		// Hadoop cannot read an object with a colon in its name.
		t.location, t.forbidden = a.scheme+"://"+a.authority, ":"
		return t
	}
	key.Errorf("%s:// is not built in; use hdfs://, s3a:// or file://", a.scheme)
	return target{}
}

func (st *stores) onDefaultFS(key *component.Key, a address) address {
	defaultFS := st.conf.Get("fs.defaultFS")
	if defaultFS == "" {
		key.Warnf("has no scheme and no core-site.xml sets fs.defaultFS, so files go to the local disk, as in Flume; " +
			"write file:// if that is meant, or else hdfs://namenode:port, or set HADOOP_CONF_DIR")
		return a
	}
	on := parseAddress(defaultFS)
	if on.scheme == "" && defaultFS != "local" {
		on = parseAddress("hdfs://" + defaultFS) // Hadoop's oldest form, host:port
	}
	if on.scheme != "" && on.scheme != "file" && !strings.HasPrefix(a.path, "/") {
		// Which home that is depends on rules that only the cluster knows.
		key.Errorf("is relative, which to Hadoop means the user's home folder; write it in full, as /user/<name>/%s", a.path)
	}
	on.path = a.path
	return on
}

func localTarget(key *component.Key, a address) target {
	if filepath.VolumeName(a.authority) != "" {
		a.path = a.authority + a.path
	} else if a.authority != "" && a.authority != "localhost" {
		key.Errorf("names the host %q; a local path needs three slashes, as in file:///%s%s", a.authority, a.authority, a.path)
	}
	if onDrive := strings.TrimPrefix(a.path, "/"); strings.HasSuffix(filepath.VolumeName(onDrive), ":") {
		a.path = onDrive
	}
	folder, rest := pathtemplate.SplitFolder(filepath.ToSlash(filepath.Clean(a.path)) + "/")
	if folder == "" {
		key.Warnf("starts with an escape, which cannot lead out of the working folder; put the fixed folder first")
	}
	folder, err := filesink.LocalFolder(folder)
	if err != nil {
		key.Errorf("%v", err)
	}
	return target{location: filesink.Local, folder: folder, forbidden: local.Forbidden, rest: rest}
}

func splitTarget(absolute string) target {
	folder, rest := pathtemplate.SplitFolder(strings.TrimSuffix(path.Clean("/"+absolute), "/") + "/")
	return target{folder: folder, rest: rest}
}

func (st *stores) bucket(name string) (*s3.Settings, error) {
	return s3.Configure(name, st.logins[name], st.conf.Get)
}

func (st *stores) connect(location string, log *slog.Logger) (filesink.Place, error) {
	if authority, ok := strings.CutPrefix(location, "hdfs://"); ok {
		return st.hadoop.connect(authority, log)
	}
	if a := parseAddress(location); a.isS3() {
		settings, err := st.bucket(a.authority)
		if err != nil {
			return filesink.Place{}, err
		}
		bucket, err := settings.Connect()
		return filesink.Place{Bucket: bucket}, err
	}
	return filesink.Place{}, fmt.Errorf("%s is neither HDFS nor S3", location)
}
