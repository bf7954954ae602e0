//go:build interop

package s3

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

// flow is an agent that tails a file into the bucket, by way of a proxy that can stop
// it at the worst moments.
type flow struct {
	*harness.Home
	lines []string
	// hold is "before" or "after" the server gets the next upload, and held says it happened.
	hold atomic.Value
	held chan struct{}
}

func (s *server) newFlow(t *testing.T, sink ...string) *flow {
	f := &flow{Home: harness.NewHome(t), held: make(chan struct{}, 1)}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPut && f.hold.CompareAndSwap("before", ""):
			_, _ = io.Copy(io.Discard, r.Body)
		case r.Method == http.MethodPut && f.hold.CompareAndSwap("after", ""):
			forward.ServeHTTP(httptest.NewRecorder(), r)
		default:
			forward.ServeHTTP(w, r)
			return
		}
		f.held <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(proxy.Close)
	f.Write("conf/core-site.xml", "<configuration><property><name>fs.s3a.endpoint</name><value>"+proxy.URL+"</value></property></configuration>")
	f.Env = []string{"AWS_ACCESS_KEY_ID=" + rig.S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + rig.S3SecretKey}
	f.Write("agent.conf", `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.channels = c1
a1.sources.r1.positionFile = `+f.Path("position.json")+`
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = `+f.Path("in.log")+`
a1.channels.c1.type = memory
a1.sinks.k1.channel = c1
a1.sinks.k1.type = hdfs
a1.sinks.k1.hdfs.fileType = DataStream
a1.sinks.k1.hdfs.rollSize = 0
a1.sinks.k1.hdfs.rollCount = 400
a1.sinks.k1.`+strings.Join(sink, "\na1.sinks.k1.")+"\n")
	return f
}

// runWithKills kills the agent before an upload, and before it hears that one succeeded.
func (f *flow) runWithKills(t *testing.T) (output string) {
	flags := []string{"--conf", "conf", "-f", "agent.conf"}
	for _, moment := range []string{"after", "before", "after"} {
		f.hold.Store(moment)
		first := len(f.lines)
		for i := range 1000 {
			f.lines = append(f.lines, fmt.Sprint("第", first+i, "行"))
		}
		f.Append("in.log", strings.Join(f.lines[first:], "\n")+"\n")
		agent := f.Start(flags...)
		harness.Eventually(t, "an upload", func() bool { return len(f.held) > 0 })
		<-f.held
		agent.Kill()
		output += agent.Output()
	}
	output += f.Once(flags...)
	for name := range harness.Files(t, f.Dir) {
		if strings.Contains(name, "/staging/") {
			t.Errorf("%s is left", name)
		}
	}
	return output
}

func (s *server) testKilledWithText(t *testing.T) {
	f := s.newFlow(t, "hdfs.path = s3n://"+rig.S3AccessKey+":"+url.PathEscape(rig.S3SecretKey)+"@"+rig.S3Bucket+"/text/%Y")
	f.Env = nil
	if output := f.runWithKills(t); strings.Contains(output, "secret+key") {
		t.Errorf("the secret was logged: %s", output)
	}
	var got []string
	for _, content := range s.objects(t, "text/") {
		got = append(got, strings.Fields(content)...)
	}
	harness.SameLines(t, got, f.lines)
}

func (s *server) testKilledWithParquet(t *testing.T) {
	f := s.newFlow(t, "hdfs.path = s3a://"+rig.S3Bucket+"/parquet", "serializer = parquet")
	f.runWithKills(t)
	for name, content := range s.objects(t, "parquet/") {
		f.Write(name, content)
	}
	const script = `import duckdb, sys
for row in duckdb.read_parquet(sys.argv[1]).select("body").fetchall(): sys.stdout.buffer.write(row[0].encode() + b"\n")`
	python := rig.Must(rig.Python("duckdb==2.0.1"))(t)
	rows := rig.Must(rig.Output(exec.Command(python, "-c", script, f.Path("parquet", "*.parquet"))))(t)
	harness.SameLines(t, strings.Fields(string(rows)), f.lines)
}
