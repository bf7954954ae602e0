//go:build interop

package elasticsearch

import (
	"crypto/x509"
	"encoding/pem"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/crypto/bcrypt"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/interop/rig"
)

var withElasticsearch = flag.Bool("elasticsearch", false, "also test against Elasticsearch, with TLS and users")

const (
	message       = `\@message`
	smallRequests = "http.max_content_length: 512kb"
)

func TestOpenSearch(t *testing.T) {
	server := rig.Must(rig.NewOpenSearch(rig.SearchOptions{Settings: []string{smallRequests}}))(t)
	t.Cleanup(server.Stop)
	n := &node{server, []string{"hostNames = " + server.Address}}
	n.test(t)

	t.Run("the example", func(t *testing.T) {
		f := &flow{Home: harness.NewHome(t), node: n, t: t, index: "app-", lines: []string{"first", "第二"}}
		f.Env = []string{"SEARCH=" + server.URL, "SEARCH_PASSWORD=unused"}
		example := harness.Files(t, filepath.Join(harness.Root(), "examples", "elasticsearch"))["agent.conf"]
		f.Write("agent.conf", strings.ReplaceAll(example, "/var/", f.Path("var")+"/"))
		f.Write("var/log/app/a.log", "first\n第二\n")
		f.once()
		f.verify(message)
	})

	t.Run("a data stream", func(t *testing.T) {
		f := n.newFlow(t, "stream", "dataStream = true", "serializer = dynamic")
		f.put("/_index_template/stream", `{"index_patterns":["stream"],"data_stream":{}}`)
		f.add(10)
		f.once()
		f.verify("body")
		rig.Must(n.Do(http.MethodGet, "/_data_stream/stream", ""))(t)
	})

	t.Run("a transport port", func(t *testing.T) {
		output, status := n.newFlow(t, "port", "hostNames = "+server.Transport).Run("check", "--connect", "-f", "agent.conf")
		if status == 0 || !strings.Contains(output, "transport port") {
			t.Error(output)
		}
	})
}

func TestElasticsearch(t *testing.T) {
	if !*withElasticsearch {
		t.Skip("takes a further minute; run with -elasticsearch")
	}
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: rig.Must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t)})
	hash := rig.Must(bcrypt.GenerateFromPassword([]byte("pass-word"), bcrypt.MinCost))(t)
	server := rig.Must(rig.NewElasticsearch(rig.SearchOptions{
		Settings: []string{smallRequests, "xpack.security.enabled: true", "xpack.security.http.ssl: {enabled: true, key: key.pem, certificate: ca.pem}"},
		Files: map[string]string{
			"ca.pem": certificate, "key.pem": string(key),
			"users":       fmt.Sprintf("admin:%s\nwriter:%[1]s", hash),
			"users_roles": "superuser:admin\nwriter:writer",
			"roles.yml":   `writer: {indices: [{names: ["*"], privileges: [create_doc, auto_configure]}]}`,
		},
	}))(t)
	t.Cleanup(server.Stop)
	server.URL, server.Client = "https://admin:pass-word@"+server.Address, lender.Client()
	trust := "truststore = " + harness.NewHome(t).Write("ca.pem", certificate)
	n := &node{server, []string{"hostNames = https://" + server.Address, trust, "username = writer", "password = pass-word"}}
	n.test(t)

	for setting, cure := range map[string]string{
		"password = mistaken":                  "check username and password",
		"truststore =":                         "to the truststore",
		"hostNames = http://" + server.Address: "write https://",
	} {
		output, status := n.newFlow(t, "refused", setting).Run("check", "--connect", "-f", "agent.conf")
		if status == 0 || !strings.Contains(output, cure) {
			t.Errorf("%s:\n%s", setting, output)
		}
	}
}

// test starts the node, and tries what both servers do alike.
func (n *node) test(t *testing.T) {
	outage := n.newFlow(t, "outage")
	outage.add(100)
	agent := outage.start()
	agent.WaitFor("cannot deliver")
	if err := n.Restart(); err != nil {
		t.Fatal(err)
	}
	outage.await()
	outage.add(3000)
	n.Kill()
	outage.add(100)
	if err := n.Restart(); err != nil {
		t.Fatal(err)
	}
	n.ShowLogOnFailure(t)
	outage.await()
	agent.Stop()
	outage.verify(message)
	outage.wantDeadLetters()

	t.Run("bad events", n.testBadEvents)
	t.Run("a closed index", n.testClosedIndex)
	for _, channel := range []string{"memory", "file"} {
		t.Run("kill with a "+channel+" channel", func(t *testing.T) { n.testKill(t, channel) })
	}
}

func (n *node) testBadEvents(t *testing.T) {
	dead := fmt.Sprint("127.0.0.1:", harness.FreePort(t))
	f := n.newFlow(t, "bad")
	if output, status := f.Run("check", "--connect", "-f", "agent.conf"); status != 0 {
		t.Error(output)
	}
	f.configure(n.settings[0] + "," + dead)
	f.add(10)
	f.once()
	f.Append("in.log", `{"an object":"where there was text"}`+"\n\xd6\xd0\xce\xc4\n"+strings.Repeat("long ", 120_000)+"\n")
	f.add(6000) // more than a request may hold
	if output := f.once(); strings.Contains(output, "where there was text") || strings.Contains(output, "invalid_line") {
		t.Errorf("the log quotes a body, or the server took one for a request:\n%s", output)
	}
	f.verify(message)
	f.wantDeadLetters("parsing_exception", "not UTF-8", "http.max_content_length")
	if found := rig.Must(n.Do(http.MethodGet, "/bad-*/_count?q="+url.QueryEscape(`@message:"支付" AND @timestamp:>2020`), ""))(t); gjson.GetBytes(found, "count").Int() != 6010 {
		t.Errorf("a search found %s", found)
	}
}

func (n *node) testClosedIndex(t *testing.T) {
	f := n.newFlow(t, "closed", "indexNameBuilder = simple", "compression = gzip", "documentId = none")
	f.put("/closed", "")
	f.post("/closed/_close")
	f.add(10)
	agent := f.start()
	agent.WaitFor("index_closed_exception")
	f.post("/closed/_open")
	f.await()
	agent.Stop()
	f.verify(message)
	f.wantDeadLetters()
}

// testKill kills the agent when the server has stored a request, and before it hears so.
func (n *node) testKill(t *testing.T, channel string) {
	target := rig.Must(url.Parse(n.URL))(t)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = n.Client.Transport
	var hold atomic.Bool
	held := make(chan struct{})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Expect")
		if !hold.CompareAndSwap(true, false) {
			forward.ServeHTTP(w, r)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), r)
		close(held)
		<-r.Context().Done()
	}))
	defer proxy.Close()

	// Equal names of indexes, whatever the time: an id is only unique within one.
	settings := []string{"hostNames = " + proxy.URL, "indexNameBuilder = simple", "a1.channels.c1.type = " + channel}
	f := n.newFlow(t, "killed-"+channel, append(settings, "batchSize = 300")...)
	f.add(1000)
	hold.Store(true)
	agent := f.start()
	<-held
	agent.Kill()
	if count, err := n.Count(f.index); count == 0 {
		t.Fatalf("nothing was stored before the kill: %v", err)
	}
	f.add(500)
	f.configure(settings...)
	f.once()

	// Another agent has the same lines at the same offsets.
	twin := n.newFlow(t, f.index, settings...)
	twin.add(1500)
	twin.once()
	f.lines = append(f.lines, twin.lines...)
	f.verify(message)
}
