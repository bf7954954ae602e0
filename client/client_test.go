package client_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/slogtest"
	"time"

	"github.com/millrace-dev/millrace/client"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/internal/rpc/rpctest"
	"github.com/millrace-dev/millrace/internal/source/avro"
	"github.com/millrace-dev/millrace/internal/source/thrift"
	"github.com/millrace-dev/millrace/internal/tlsconfig"
	"github.com/millrace-dev/millrace/test/harness"
)

func open(t *testing.T, config client.Config, hosts ...string) *client.Client {
	t.Helper()
	config.Hosts = hosts
	c, err := client.New(config)
	harness.Must(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func numbered(from, to int) (events []client.Event) {
	for _, body := range rpctest.Numbered(from, to) {
		events = append(events, client.Event{Body: []byte(body)})
	}
	return events
}

func wantNumbered(t *testing.T, agent *rpctest.Agent, from, to int) {
	t.Helper()
	if got := componenttest.Bodies(agent.Events()); !slices.Equal(got, rpctest.Numbered(from, to)) {
		t.Fatalf("got %d events, want %d up to %d once and in order", len(got), from, to)
	}
}

func TestEveryProtocolOverTLS(t *testing.T) {
	pem := rpctest.Certificate(t)
	roots, err := tlsconfig.Store{Path: pem}.Roots()
	harness.Must(t, err)
	secure := []string{"ssl = true", "keystore = " + pem}
	for protocol, agent := range map[client.Protocol]*rpctest.Agent{
		client.Avro:          rpctest.Start(t, avro.Spec(), secure...),
		client.AvroDeflate:   rpctest.Start(t, avro.Spec(), append(secure, "compression-type = deflate")...),
		client.ThriftCompact: rpctest.Start(t, thrift.Spec(), secure...),
		client.ThriftBinary:  rpctest.Start(t, thrift.Spec(), append(secure, "protocol = binary")...),
	} {
		want := componenttest.Event{Headers: map[string]string{"键": "值"}, Body: "日志\x00"}
		e := client.Event{Headers: want.Headers, Body: []byte(want.Body)}
		if err := open(t, client.Config{Protocol: protocol, TLS: &tls.Config{}}, agent.Address).Send(t.Context(), e); err == nil {
			t.Errorf("protocol %d: an unknown certificate was trusted", protocol)
		}
		harness.Must(t, open(t, client.Config{Protocol: protocol, TLS: &tls.Config{RootCAs: roots}}, agent.Address).Send(t.Context(), e))
		if got := agent.Events(); !reflect.DeepEqual(got, []componenttest.Event{want}) {
			t.Errorf("protocol %d: got %q", protocol, got)
		}
	}
}

func TestConcurrentSendsAreSpreadOverTheAgentsThatAreUp(t *testing.T) {
	a, b := rpctest.Start(t, avro.Spec()), rpctest.Start(t, avro.Spec())
	c := open(t, client.Config{Strategy: client.RoundRobin}, a.Address, fmt.Sprint("127.0.0.1:", harness.FreePort(t)), b.Address)
	var senders sync.WaitGroup
	for s := range 20 {
		senders.Go(func() {
			for n := 50 * s; n < 50*(s+1); n += 5 {
				if err := c.Send(t.Context(), numbered(n, n+5)...); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	harness.SameLines(t, componenttest.Bodies(append(a.Events(), b.Events()...)), rpctest.Numbered(0, 1000))
	if len(a.Events()) == 0 || len(b.Events()) == 0 {
		t.Errorf("the agents got %d and %d events", len(a.Events()), len(b.Events()))
	}
}

func TestSendSaysHowFarItGot(t *testing.T) {
	agent := rpctest.Start(t, thrift.Spec())
	c := open(t, client.Config{Protocol: client.ThriftCompact, BatchSize: 10, Timeout: time.Second}, agent.Address)
	agent.SetRoom(25)
	events := numbered(0, 40)
	failure, _ := errors.AsType[*client.SendError](c.Send(t.Context(), events...))
	if failure == nil || failure.Acknowledged != 20 {
		t.Fatal(failure)
	}
	agent.SetRoom(-1)
	harness.Must(t, c.Send(t.Context(), events[failure.Acknowledged:]...))
	if err := c.Send(t.Context(), events[0], client.Event{Body: make([]byte, 17<<20)}); err == nil {
		t.Error("an event too large for Thrift was accepted")
	}
	wantNumbered(t, agent, 0, 40)
}

func TestWaitingEndsWithTheContextOrTheClient(t *testing.T) {
	agent := rpctest.Start(t, avro.Spec())
	agent.HoldSync()
	c := open(t, client.Config{}, agent.Address)
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, closed := make(chan error), make(chan error)
	go func() { cancelled <- c.Send(ctx, numbered(0, 1)...) }()
	agent.Await(t, 1)
	go func() { closed <- c.Send(t.Context(), numbered(1, 2)...) }()
	cancel()
	if err := <-cancelled; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	c.Close()
	for _, err := range []error{<-closed, c.Send(t.Context(), numbered(2, 3)...)} {
		if !errors.Is(err, client.ErrClosed) {
			t.Error(err)
		}
	}
}

func TestBadConfigs(t *testing.T) {
	host := []string{"localhost:4141"}
	for _, config := range []client.Config{{}, {Hosts: []string{"localhost"}}, {Hosts: host, BatchSize: -1}, {Hosts: host, Protocol: 9}} {
		if _, err := client.New(config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
}

func TestBufferOutlastsAnAgentThatIsDownAndWaitsForRoom(t *testing.T) {
	port := harness.FreePort(t)
	buffer := open(t, client.Config{}, fmt.Sprint("127.0.0.1:", port)).NewBuffer(client.BufferOptions{MaxBytes: 4096})
	harness.Must(t, buffer.Add(numbered(0, 1)[0]))
	harness.Eventually(t, "Flush names the cause", func() bool {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		return strings.Contains(buffer.Flush(ctx).Error(), "refused")
	})
	agent := rpctest.Start(t, avro.Spec(), fmt.Sprint("port = ", port))
	for _, e := range numbered(1, 5000) {
		harness.Must(t, buffer.Add(e))
	}
	harness.Must(t, buffer.Close(t.Context()))
	wantNumbered(t, agent, 0, 5000)
	if err := buffer.Add(client.Event{}); !errors.Is(err, client.ErrClosed) {
		t.Error(err)
	}
}

func TestBufferDropsOnlyWhenAskedAndCounts(t *testing.T) {
	agent := rpctest.Start(t, avro.Spec())
	agent.HoldSync()
	buffer := open(t, client.Config{}, agent.Address).NewBuffer(client.BufferOptions{MaxBytes: 1000, DropWhenFull: true})
	kept := 0
	for _, e := range numbered(0, 100) {
		if err := buffer.Add(e); err == nil {
			kept++
		} else if !errors.Is(err, client.ErrBufferFull) {
			t.Fatal(err)
		}
	}
	agent.Sync()
	harness.Must(t, buffer.Close(t.Context()))
	if wantNumbered(t, agent, 0, kept); kept == 100 || buffer.Dropped() != int64(100-kept) {
		t.Errorf("kept %d and dropped %d", kept, buffer.Dropped())
	}
}

func TestHandler(t *testing.T) {
	agent := rpctest.Start(t, avro.Spec())
	buffer := open(t, client.Config{}, agent.Address).NewBuffer(client.BufferOptions{})
	defer func() { harness.Must(t, buffer.Close(t.Context())) }()
	handler := client.NewHandler(buffer, client.HandlerOptions{Headers: map[string]string{"app": "shop"}})
	slogtest.Run(t, func(*testing.T) slog.Handler { return handler }, func(t *testing.T) (record map[string]any) {
		harness.Must(t, buffer.Flush(t.Context()))
		events := agent.Events()
		last := events[len(events)-1]
		harness.Must(t, json.Unmarshal([]byte(last.Body), &record))
		want := map[string]string{"app": "shop", "level": "INFO"}
		if text, ok := record["time"].(string); ok {
			at, err := time.Parse(time.RFC3339, text)
			harness.Must(t, err)
			want["timestamp"] = strconv.FormatInt(at.UnixMilli(), 10)
		}
		if !reflect.DeepEqual(last.Headers, want) || strings.Contains(last.Body, "\n") {
			t.Errorf("got %q, want the headers %q", last, want)
		}
		return record
	})
}

// The first part of such a Send leaves a pooled batch with far more room than a part may fill.
func TestSendOfManyTinyEventsEnds(t *testing.T) {
	if testing.Short() {
		t.Skip("it sends 1.5 million headers")
	}
	agent := rpctest.Start(t, avro.Spec())
	e := client.Event{Headers: map[string]string{}}
	for _, name := range "abcdefghij" {
		e.Headers[string(name)] = ""
	}
	const count = 150_000
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	harness.Must(t, open(t, client.Config{}, agent.Address).Send(ctx, slices.Repeat([]client.Event{e}, count)...))
	if got := len(agent.Events()); got != count {
		t.Fatalf("got %d events, want %d", got, count)
	}
}
