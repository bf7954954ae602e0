package rpc_test

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/rpctest"
	"github.com/millrace-dev/millrace/internal/wire/avrorpc"
	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
	"github.com/millrace-dev/millrace/test/harness"
)

// recording is one connection between two parts of Flume 1.11.0.
type recording struct {
	Source struct {
		Type, Protocol, Channel string
		Compression             string `json:"compression-type"`
	}
	Calls []struct {
		Events    int
		ClientSaw string `json:"client_saw"`
	}
	turns  []turn // a call, then its answer
	events []componenttest.Event
}

type turn struct {
	Hex      string
	Inflated string `json:"inflated_hex"`
}

func unhex(text string) []byte {
	data, _ := hex.DecodeString(text)
	return data
}

func (r recording) keys() []string {
	if r.Source.Type == "thrift" {
		return []string{"protocol = " + cmp.Or(r.Source.Protocol, "compact")}
	}
	return []string{"compression-type = " + cmp.Or(r.Source.Compression, "none")}
}

func (r recording) failed(call int) bool { return cmp.Or(r.Calls[call].ClientSaw, "ok") != "ok" }

func readAll[T any](t *testing.T, path string) (values []T) {
	data, err := os.ReadFile(path)
	harness.Must(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var value T
		harness.Must(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

func forEachRecording(t *testing.T, test func(*testing.T, recording)) {
	dirs, _ := filepath.Glob("testdata/*-*")
	if len(dirs) != 16 {
		t.Fatalf("found %d recordings", len(dirs))
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			r := readAll[recording](t, dir+"/case.json")[0]
			r.turns = readAll[turn](t, dir+"/turns.jsonl")
			for _, e := range readAll[struct {
				Headers map[string]string
				Body    string
				Binary  []byte `json:"body_b64"`
			}](t, dir+"/events.jsonl") {
				if len(e.Headers) == 0 {
					e.Headers = nil
				}
				r.events = append(r.events, componenttest.Event{Headers: e.Headers, Body: e.Body + string(e.Binary)})
			}
			test(t, r)
		})
	}
}

func TestSourceAnswersRecordedCallsAsFlumeDid(t *testing.T) {
	forEachRecording(t, func(t *testing.T, r recording) {
		agent := rpctest.Start(t, sources[r.Source.Type], r.keys()...)
		conn := dial(t, agent.Address)
		var answers io.Reader
		stored := 0
		for i, call := range r.Calls {
			if r.failed(i) {
				agent.SetRoom(0)
			} else {
				stored += call.Events
			}
			_, err := conn.Write(unhex(r.turns[2*i].Hex))
			harness.Must(t, err)
			if i == 0 {
				if answers = conn; r.Source.Compression != "" {
					answers, err = zlib.NewReader(conn)
					harness.Must(t, err)
				}
			}
			want := unhex(cmp.Or(r.turns[2*i+1].Inflated, r.turns[2*i+1].Hex))
			got := make([]byte, len(want))
			if _, err := io.ReadFull(answers, got); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("answer %d is %x (%v), want %x", i, got, err, want)
			}
		}
		for _, last := range r.turns[2*len(r.Calls):] {
			_, err := conn.Write(unhex(last.Hex))
			harness.Must(t, err)
		}
		conn.Close()
		agent.Stop()
		sameEvents(t, agent.Events(), r.events[:stored])
		if refused := agent.Counters.Refused.Load(); refused > 0 {
			t.Errorf("%d refusals", refused)
		}
	})
}

func TestSinkAcceptsRecordedAnswers(t *testing.T) {
	forEachRecording(t, func(t *testing.T, r recording) {
		if r.Source.Type == "thrift" && bytes.Contains(unhex(r.turns[len(r.turns)-1].Hex), []byte("\x06append")) {
			t.Skip("a sink never calls append")
		}
		var service rpc.Service = avrorpc.NewService(new(avrorpc.Protocols), rpc.MaxRequest)
		if r.Source.Type == "thrift" {
			service = thriftrpc.NewService(r.Source.Protocol != "binary", rpc.MaxRequest)
		}
		address := fakeReceiver(t, func(conn net.Conn) {
			var calls io.Reader = conn
			if r.Source.Compression != "" {
				calls, _ = zlib.NewReader(conn)
			}
			for i, recorded := range r.Calls {
				call, rest, err := readCall(calls, service)
				if err != nil || len(call.Events) != recorded.Events || rest > 0 {
					t.Errorf("call %d has %d events, want %d; %d bytes follow; %v", i, len(call.Events), recorded.Events, rest, err)
					return
				}
				_, _ = conn.Write(unhex(r.turns[2*i+1].Hex))
				if r.failed(i) {
					if again, _, err := readCall(calls, service); err != nil || len(again.Events) != recorded.Events {
						t.Errorf("after FAILED came %d events, want the same %d; %v", len(again.Events), recorded.Events, err)
					}
				}
			}
		})
		sink := openSink(t, r.Source.Type, address, append(r.keys(), "request-timeout = 1000")...)
		for i, call := range r.Calls {
			if err := sink.deliver(numbered(0, call.Events)); (err != nil) != r.failed(i) {
				t.Fatalf("call %d: %v", i, err)
			}
		}
	})
}

// readCall also returns how many bytes had arrived behind the call.
func readCall(r io.Reader, service rpc.Service) (call rpc.Call, rest int, err error) {
	var data []byte
	for chunk := make([]byte, 64<<10); ; {
		n, err := r.Read(chunk)
		data = append(data, chunk[:n]...)
		if size, decodeErr := service.Next(data, &call); size > 0 || decodeErr != nil {
			return call, len(data) - size, decodeErr
		} else if err != nil {
			return call, 0, fmt.Errorf("reading a call: %w", err)
		}
	}
}

func TestThriftCallsAreFlumesByteForByte(t *testing.T) {
	for name, encoding := range map[string]thriftrpc.Encoding{"compact": thriftrpc.Compact, "binary": thriftrpc.Binary} {
		turns := readAll[turn](t, "testdata/thrift-"+name+"-append-batch/turns.jsonl")
		service, client := thriftrpc.NewService(encoding, rpc.MaxRequest), encoding.NewClient()
		for _, recorded := range [][]byte{unhex(turns[0].Hex), unhex(turns[2].Hex)} {
			call, _, err := readCall(bytes.NewReader(recorded), service)
			harness.Must(t, err)
			b := componenttest.Batch()
			for i, e := range call.Events {
				b.Add(e.Body)
				for _, h := range e.Headers {
					b.SetRawHeader(i, h.Key, h.Value)
				}
			}
			if got := client.AppendCall(nil, []rpc.Span{{Batch: b, To: b.Len()}}, rpc.Origin{}); !bytes.Equal(got, recorded) {
				t.Errorf("%s: got %.200x, want %.200x", name, got, recorded)
			}
		}
	}
}
