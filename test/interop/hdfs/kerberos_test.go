//go:build interop

package hdfs

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/store/hdfs"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

var (
	kdc = sync.OnceValues(func() (*rig.KDC, error) { return stoppedAtExit(rig.StartKDC()) })
	// encrypted hides calls and blocks, and has one datanode for three replicas.
	encrypted = sync.OnceValues(func() (*rig.HDFS, error) {
		return startSecure("nn", map[string]string{
			"hadoop.rpc.protection": "privacy", "dfs.data.transfer.protection": "privacy", "dfs.replication": "3",
			"dfs.encrypt.data.transfer": "true", "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding",
		})
	})
	// authenticated has Hadoop's default protection.
	authenticated = sync.OnceValues(func() (*rig.HDFS, error) {
		return startSecure("hdfs", map[string]string{"dfs.data.transfer.protection": "authentication"})
	})
)

func startSecure(service string, extra map[string]string) (*rig.HDFS, error) {
	server, err := kdc()
	if err != nil {
		return nil, err
	}
	keytab, err := server.AddPrincipal(service + "/localhost")
	if err != nil {
		return nil, err
	}
	properties := quickTimers()
	maps.Copy(properties, extra)
	maps.Copy(properties, map[string]string{
		"hadoop.security.authentication":    "kerberos",
		"dfs.block.access.token.enable":     "true",
		"ignore.secure.ports.for.testing":   "true",
		"hadoop.security.key.provider.path": "jceks://file" + keytab + ".keys",
	})
	for _, prefix := range []string{"dfs.namenode.", "dfs.datanode."} {
		properties[prefix+"kerberos.principal"], properties[prefix+"keytab.file"] = service+"/_HOST@"+rig.Realm, keytab
	}
	return stoppedAtExit(rig.StartHDFS(rig.HDFSOptions{Properties: properties, JVM: []string{"-Djava.security.krb5.conf=" + server.Conf}}))
}

// login makes a principal and returns the options that log in as it.
func login(t *testing.T, name string, kadminOptions ...string) hdfs.Options {
	t.Helper()
	server := rig.Must(kdc())(t)
	return hdfs.Options{
		Principal: name, Keytab: rig.Must(server.AddPrincipal(name, kadminOptions...))(t),
		Process: component.Process{Properties: map[string]string{"java.security.krb5.conf": server.Conf}},
	}
}

func TestKerberosWritesReadsAndRecovers(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func() (*rig.HDFS, error){"encrypted": encrypted, "authenticated": authenticated} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, ctx, options := use(t, start), t.Context(), login(t, "collector/"+name)
			options.ProxyUser = "alice"
			s, path, data := c.open(options), c.dir+"/file", noise(blockSize+1000)
			file := rig.Must(s.Create(ctx, path))(t)
			harness.Must(t, file.Write(ctx, data))
			harness.Must(t, file.Sync(ctx))
			file.Abort()
			rig.Must(s.Seize(ctx, path))(t)
			reader := rig.Must(s.Open(ctx, path))(t)
			defer reader.Close()
			read := make([]byte, len(data))
			rig.Must(reader.ReadAt(read, 0))(t)
			c.wantContent("file", data)
			if owner := c.files()[0].Owner; owner != "alice" || string(read) != string(data) {
				t.Errorf("the owner is %s, or the store read other bytes", owner)
			}
		})
	}
}

func TestKerberosMistakesAreNamed(t *testing.T) {
	t.Parallel()
	c, ctx, good := use(t, authenticated), t.Context(), login(t, "careless")
	fails := func(options hdfs.Options, site map[string]string, want ...string) {
		t.Helper()
		if site != nil {
			options.Process.ConfDir = t.TempDir()
			harness.Must(t, rig.WriteHadoopSite(filepath.Join(options.Process.ConfDir, "core-site.xml"), site))
		}
		options.Authority = cmp.Or(options.Authority, c.Namenodes[0])
		wantError(t, c.open(options).MkdirAll(ctx, c.dir), want...)
	}
	const principalKey = "dfs.namenode.kerberos.principal"
	fails(hdfs.Options{}, map[string]string{}, "set hdfs.kerberosPrincipal")
	fails(good, map[string]string{principalKey: "other/_HOST"}, "principal is hdfs/localhost", principalKey)
	fails(good, map[string]string{principalKey + ".pattern": "*", "hadoop.rpc.protection": "privacy"}, "does not offer privacy")

	wrong := good
	wrong.Principal = "nobody"
	fails(wrong, nil, "keys only for [careless@RIG.TEST]")
	wrong = good
	wrong.Authority = rig.Must(plain())(t).Namenodes[0]
	fails(wrong, nil, "does not use Kerberos")
	wrong = good
	wrong.Keytab = filepath.Join(t.TempDir(), "old.keytab")
	harness.Must(t, os.WriteFile(wrong.Keytab, rig.Must(os.ReadFile(good.Keytab))(t), 0o600))
	rig.Must(rig.Must(kdc())(t).ChangeKey("careless"))(t)
	fails(wrong, nil, "old.keytab", "PREAUTH_FAILED")
}

func TestEncryptionZoneIsRefused(t *testing.T) {
	t.Parallel()
	c := use(t, authenticated)
	c.do("encrypt", c.dir)
	wantError(t, put(t.Context(), c.open(login(t, "zoned")), c.dir+"/file", []byte("x")), "encryption zone")
	if files := c.files(); len(files) > 0 {
		t.Errorf("left %+v", files)
	}
}
