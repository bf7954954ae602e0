package netcatudp

import (
	"net"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
)

func TestReplaysFlume(t *testing.T) {
	type row struct {
		Config map[string]string
		Input  string
		Events []componenttest.Event
	}
	for _, row := range componenttest.Rows[row](t, "testdata/flume.jsonl") {
		settings := []string{"bind = 127.0.0.1", "port = 0"}
		delete(row.Config, "type")
		for key, value := range row.Config {
			settings = append(settings, key+"="+value)
		}
		src := componenttest.New(t, Spec(), settings...)
		env, _ := componenttest.Env(t)
		out, stop := componenttest.RunSource(t, src, env)
		conn, err := net.DialUDP("udp", nil, src.(*source).Addr())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Write([]byte(row.Input)); err != nil {
			t.Fatal(err)
		}
		conn.Close()
		out.Await(t, 1)
		stop()

		// Flume gives a header with a null name when it has none, and drops later lines.
		want := row.Events
		if want[0].Headers = nil; len(row.Config) > 0 {
			want[0].Headers = map[string]string{"peer": "/" + conn.LocalAddr().String()}
		}
		if row.Input == "one\ntwo\n" {
			want = append(want, componenttest.Event{Headers: want[0].Headers, Body: "two"})
		}
		componenttest.SameEvents(t, out.Events(), want)
	}
}
