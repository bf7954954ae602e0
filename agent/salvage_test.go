package agent_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/agent"
)

func TestHTTPSinkResumesWhereItFailed(t *testing.T) {
	for _, channel := range []string{"memory", "file"} {
		dir, posted := filepath.ToSlash(t.TempDir()), make(chan string, 100)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			w.WriteHeader([]int{200, 400, 503, 200, 302, 200}[min(len(posted), 5)])
			posted <- string(body)
		}))
		defer server.Close()
		conf := "a.sources = r\na.sources.r.type = seq\na.sources.r.totalEvents = 5\na.sources.r.channels = c\n" +
			"a.channels = c\na.channels.c.type = " + channel + "\na.channels.c.minimumRequiredSpace = 0\n" +
			"a.channels.c.checkpointDir = " + dir + "/checkpoint\na.channels.c.dataDirs = " + dir + "/data\n" +
			"a.sinks = k\na.sinks.k.type = http\na.sinks.k.channel = c\na.sinks.k.endpoint = " + server.URL + "/?token=secret\n" +
			"a.sinks.k.rollback.400 = false\na.sinks.k.backoff.400 = false\n"
		running, err := agent.Start(t.Context(), agent.Options{
			Config: []agent.Origin{agent.Text("a.conf", conf)}, StateDir: dir, Once: true, StopTimeout: time.Minute,
			Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		})
		if err != nil {
			t.Fatal(err)
		}
		<-running.Done()
		if err := running.Stop(); err != nil {
			t.Fatal(err)
		}
		got := ""
		for len(posted) > 0 {
			got += <-posted
		}
		if got != "0122334" {
			t.Errorf("%s: the server got %s", channel, got)
		}
		if k := running.Status().Sinks[0]; k.Delivered != 5 || k.DeadLetters != 1 || strings.Contains(k.LastError.Error(), "secret") {
			t.Errorf("%s: %+v", channel, k)
		}
	}
}
