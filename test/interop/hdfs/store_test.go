//go:build interop

package hdfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/hadoopconf"
	"github.com/millrace-dev/millrace/internal/store"
	"github.com/millrace-dev/millrace/internal/store/hdfs"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// open returns a store that is set up from the cluster's site files.
func (c cluster) open(options hdfs.Options) *hdfs.Store {
	c.t.Helper()
	if options.Process.ConfDir == "" {
		options.Process.ConfDir = c.ConfDir
	}
	if options.Log == nil {
		options.Log = slog.New(slog.NewTextHandler(c.t.Output(), nil))
	}
	options.Conf = rig.Must(hadoopconf.Load(options.Process))(c.t)
	options.CallTimeout = harness.Patience
	s := rig.Must(hdfs.New(options))(c.t)
	c.t.Cleanup(func() { s.Close() })
	return s
}

func as(user string) hdfs.Options {
	return hdfs.Options{Process: component.Process{Properties: map[string]string{"HADOOP_USER_NAME": user}}}
}

func noise(length int) []byte {
	data := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func put(ctx context.Context, s store.Store, path string, data []byte) error {
	file, err := s.Create(ctx, path)
	if err != nil {
		return err
	}
	if err = errors.Join(file.Write(ctx, data), file.Close(ctx)); err != nil {
		file.Abort()
	}
	return err
}

func (c cluster) wantContent(name string, want []byte) {
	c.t.Helper()
	if got, ok := c.contents()[name]; !ok || got != string(want) {
		c.t.Errorf("%s (present: %v) has %d bytes that are not the %d written", name, ok, len(got), len(want))
	}
}

func TestBytesSurviveAnyCutIntoWritesAndSyncs(t *testing.T) {
	t.Parallel()
	c, ctx := use(t, plain), t.Context()
	s := c.open(as("flume"))
	random := rand.New(rand.NewPCG(1, 2))
	for _, length := range []int{0, 1, blockSize, 2*blockSize + 777} {
		name, data := fmt.Sprint("日志 ", length), noise(length)
		file := rig.Must(s.Create(ctx, c.dir+"/"+name))(t)
		for rest := data; len(rest) > 0; {
			n := min(len(rest), 1+random.IntN(1<<random.IntN(20)))
			harness.Must(t, file.Write(ctx, rest[:n]))
			if rest = rest[n:]; random.IntN(4) == 0 || len(rest) == 0 {
				harness.Must(t, file.Sync(ctx))
			}
		}
		harness.Must(t, file.Close(ctx))
		c.wantContent(name, data)

		reader := rig.Must(s.Open(ctx, c.dir+"/"+name))(t)
		tail := make([]byte, length)
		n, err := reader.ReadAt(tail, int64(length/3+1))
		if err != io.EOF || !bytes.Equal(tail[:n], data[min(length, length/3+1):]) { //nolint:errorlint // ReaderAt returns it bare.
			t.Errorf("%s: read %d bytes, %v", name, n, err)
		}
		harness.Must(t, reader.Close())
	}
	for _, file := range c.files() {
		if file.Open || file.Owner != "flume" || file.Mode != "rw-r--r--" || file.Replication != 3 {
			t.Errorf("got %+v", file)
		}
	}
}

func TestAbortedFileIsSeizedAndCutBack(t *testing.T) {
	t.Parallel()
	for _, synced := range []int{0, 1000, blockSize, blockSize + 1000} {
		t.Run(fmt.Sprint(synced), func(t *testing.T) {
			t.Parallel()
			c, ctx := use(t, plain), t.Context()
			s, path, data := c.open(as("flume")), c.dir+"/file", noise(synced+5000)
			file := rig.Must(s.Create(ctx, path))(t)
			if info := rig.Must(s.Stat(ctx, path))(t); info != (store.Info{ID: file.ID(), Empty: true}) || info.ID == 0 {
				t.Errorf("a new file is %+v", info)
			}
			harness.Must(t, file.Write(ctx, data[:synced]))
			harness.Must(t, file.Sync(ctx))
			harness.Must(t, file.Write(ctx, data[synced:]))
			if rig.Must(s.Stat(ctx, path))(t).Empty {
				t.Error("a file with unsynced bytes passes for empty")
			}
			file.Abort()
			if size := rig.Must(s.Seize(ctx, path))(t); size < int64(synced) {
				t.Fatalf("%d bytes are left", size)
			}
			harness.Must(t, s.Truncate(ctx, path, int64(synced)))
			harness.Must(t, s.Rename(ctx, path, path+".done"))
			c.wantContent("file.done", data[:synced])
			if c.files()[0].Open || rig.Must(s.Stat(ctx, path+".done"))(t).ID != file.ID() {
				t.Error("the file is still open, or has another id")
			}
		})
	}
}

func TestErrorsMatchTheirCauses(t *testing.T) {
	t.Parallel()
	c, ctx := use(t, plain), t.Context()
	s, a, b, absent := c.open(as("flume")), c.dir+"/a", c.dir+"/b", c.dir+"/absent"
	harness.Must(t, put(ctx, s, a, []byte("a")))
	harness.Must(t, put(ctx, s, b, []byte("b")))
	harness.Must(t, s.MkdirAll(ctx, c.dir+"/x/y"))
	open := rig.Must(s.Create(ctx, c.dir+"/open"))(t)
	defer open.Abort()
	second := func(_ any, err error) error { return err }
	for i, test := range []struct{ got, want error }{
		{s.Rename(ctx, a, b), fs.ErrExist},
		{put(ctx, s, b, nil), fs.ErrExist},
		{put(ctx, s, c.dir+"/open", nil), fs.ErrExist},
		{put(ctx, s, absent+"/file", nil), fs.ErrNotExist},
		{s.Rename(ctx, absent, absent+"2"), fs.ErrNotExist},
		{s.Remove(ctx, absent), fs.ErrNotExist},
		{s.Truncate(ctx, absent, 0), fs.ErrNotExist},
		{second(s.Stat(ctx, absent)), fs.ErrNotExist},
		{second(s.Seize(ctx, absent)), fs.ErrNotExist},
		{second(s.Open(ctx, absent)), fs.ErrNotExist},
		{put(ctx, s, c.dir+"/12:00", nil), store.ErrBadName},
		{put(ctx, s, c.dir+"/"+strings.Repeat("长", 86), nil), store.ErrBadName},
		{s.Rename(ctx, a, c.dir+"/"+strings.Repeat("n", 256)), store.ErrBadName},
		{s.MkdirAll(ctx, c.dir+"/12:00"), store.ErrBadName},
		{s.MkdirAll(ctx, c.dir+"/.snapshot"), store.ErrBadName},
		{s.MkdirAll(ctx, c.dir+strings.Repeat("/d", 1001)), store.ErrBadName},
		{s.MkdirAll(ctx, "/forbidden"), fs.ErrPermission},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("case %d: got %.400v, want %v", i, test.got, test.want)
		}
	}
	wantError(t, s.Remove(ctx, c.dir+"/x/y"), "is a folder")
	wantError(t, put(ctx, s, "/file", nil), "hdfs://rig/file", "as flume", "Permission denied: user=flume, access=WRITE")
	c.wantContent("b", []byte("b"))

	harness.Must(t, open.Write(ctx, []byte("line")))
	harness.Must(t, s.Remove(ctx, c.dir+"/open"))
	if open.Sync(ctx) == nil {
		t.Error("a removed file was synced")
	}
}

func TestCancelledCallHarmsNoOtherFile(t *testing.T) {
	t.Parallel()
	c, ctx := use(t, plain), t.Context()
	s := c.open(as("flume"))
	kept, dropped := rig.Must(s.Create(ctx, c.dir+"/kept"))(t), rig.Must(s.Create(ctx, c.dir+"/dropped"))(t)
	harness.Must(t, kept.Write(ctx, []byte("one")))
	brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	var err error
	for data := noise(blockSize); err == nil; {
		err = dropped.Write(brief, data)
	}
	dropped.Abort()
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	rig.Must(s.Seize(ctx, c.dir+"/dropped"))(t)
	harness.Must(t, kept.Close(ctx))
	c.wantContent("kept", []byte("one"))
}

func TestProxyUserOwnsTheFilesIfAllowed(t *testing.T) {
	t.Parallel()
	c, options := use(t, plain), as("collector")
	options.ProxyUser = "alice"
	harness.Must(t, put(t.Context(), c.open(options), c.dir+"/file", nil))
	if owner := c.files()[0].Owner; owner != "alice" {
		t.Errorf("the owner is %s", owner)
	}
	options.ProxyUser = "bob"
	wantError(t, put(t.Context(), c.open(options), c.dir+"/other", nil), "collector is not allowed to impersonate bob")
}

func TestErasureCodedFolderGetsReplicatedFilesAndAWarning(t *testing.T) {
	t.Parallel()
	c, ctx, options := use(t, plain), t.Context(), as("flume")
	c.do("erasureCode", c.dir)
	var log strings.Builder
	options.Log = slog.New(slog.NewTextHandler(&log, nil))
	s, data := c.open(options), noise(blockSize+1)
	harness.Must(t, s.MkdirAll(ctx, c.dir+"/a"))
	harness.Must(t, s.MkdirAll(ctx, c.dir+"/b"))
	harness.Must(t, put(ctx, s, c.dir+"/a/file", data))
	c.wantContent("a/file", data)
	if strings.Count(log.String(), "the folder is erasure-coded") != 1 {
		t.Errorf("the log is %q", log.String())
	}
}

func TestDefaultACLTakesThePlaceOfTheUmask(t *testing.T) {
	t.Parallel()
	c := use(t, plain)
	c.do("dfs", "-setfacl", "-m", "default:user:hive:rwx,default:other::---", c.dir)
	harness.Must(t, put(t.Context(), c.open(as("flume")), c.dir+"/file", nil))
	if mode := c.files()[0].Mode; mode != "rw-rw----" {
		t.Errorf("the mode is %s", mode)
	}
}

func TestNewFilesAvoidADeadDatanode(t *testing.T) {
	c, ctx := use(t, plain), t.Context()
	s := c.open(as("flume"))
	c.do("stopDatanode")
	defer c.do("startDatanodes")
	wantError(t, put(ctx, s, c.dir+"/first", []byte("x")), "do not answer")
	if size := rig.Must(s.Seize(ctx, c.dir+"/first"))(t); size != 0 {
		t.Errorf("the failed file has %d bytes", size)
	}
	for i := range 12 {
		harness.Must(t, put(ctx, s, fmt.Sprint(c.dir, "/", i), []byte("x")))
	}
}
