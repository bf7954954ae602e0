package rpc_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/rpctest"
	"github.com/millrace-dev/millrace/internal/wire/avrorpc"
	"github.com/millrace-dev/millrace/test/harness"
)

func randomBatch(random *rand.Rand) *event.Batch {
	text := func(longest int) string {
		data := make([]byte, random.IntN(longest+1))
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		return string(data)
	}
	b := event.New(0)
	if random.IntN(2) == 0 {
		b.SetCommonHeader("文件", fmt.Sprint(random.IntN(2)))
	}
	hasOwn := random.IntN(2) == 0
	for i := range 1 + random.IntN(1<<random.IntN(9)) {
		if b.Add([]byte(text(40))); random.IntN(700) == 0 {
			b.SetBody(i, []byte(strings.Repeat(text(3), 100_000)))
		}
		for hasOwn && random.IntN(2) == 0 {
			b.SetHeader(i, text(1), []byte(text(1)))
		}
	}
	return b
}

func TestEventsCrossUnchanged(t *testing.T) {
	pem := rpctest.Certificate(t)
	for seed, setup := range []string{
		"avro", "avro compression-type=deflate", "avro ssl=true", "avro ssl=true compression-type=deflate",
		"thrift", "thrift protocol=binary", "thrift ssl=true",
	} {
		t.Run(setup, func(t *testing.T) {
			t.Parallel()
			kind, keys := strings.Fields(setup)[0], strings.Fields(setup)[1:]
			agent := rpctest.Start(t, sources[kind], slices.Concat(keys, []string{"keystore = " + pem})...)
			sink := openSink(t, kind, agent.Address, slices.Concat(keys, []string{"truststore = " + pem, "batch-size = 17"})...)
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			var want []componenttest.Event
			for range 60 {
				b := randomBatch(random)
				want = append(want, componenttest.Events(b)...)
				harness.Must(t, sink.Write(t.Context(), b))
				b.Release()
			}
			harness.Must(t, sink.commit())
			sameEvents(t, agent.Events(), want)
			if calls := agent.Counters.BatchAppends.Load(); calls*17 < int64(len(want)) || sink.counters.ConnectionsOpened.Load() != 1 {
				t.Errorf("%d events took %d calls on %d connections", len(want), calls, sink.counters.ConnectionsOpened.Load())
			}
		})
	}
}

func TestCallsToMillraceDoNotWaitButTheCommitDoes(t *testing.T) {
	agent := rpctest.Start(t, sources["avro"])
	sink := openSink(t, "avro", agent.Address)
	harness.Must(t, sink.deliver(numbered(0, 1)))
	agent.HoldSync()
	b := numbered(1, 20_001)
	b.SetCommonHeader("file", "a.log")
	committed := make(chan error, 1)
	go func() { committed <- sink.deliver(b) }()
	agent.Await(t, 20_001)
	select {
	case err := <-committed:
		t.Fatalf("the commit ended (%v) before the events were safe", err)
	default:
	}
	agent.Sync()
	harness.Must(t, <-committed)
	wantNumbered(t, agent, 0, 20_001)
	batches := agent.Batches()
	if calls := agent.Counters.BatchAppendsAccepted.Load(); calls != 201 || len(batches) > 100 {
		t.Errorf("%d calls became %d batches, want 201 and far fewer", calls, len(batches))
	}
	if slices.ContainsFunc(batches, func(b rpctest.Batch) bool { return !b.Uniform }) {
		t.Error("a header of all events was stored for each")
	}
}

// flumeLike answers as a receiver does that has never heard of Millrace.
func flumeLike(t *testing.T, onCall func(call rpc.Call, bytesBehind int) error) string {
	return fakeReceiver(t, func(conn net.Conn) {
		service := avrorpc.NewService(new(avrorpc.Protocols), rpc.MaxRequest)
		for {
			call, rest, err := readCall(conn, service)
			if err != nil {
				return
			}
			if call.Err = onCall(call, rest); call.Opening != nil {
				call.Opening = []byte{0, 0, 0, 0}
			}
			_, _ = conn.Write(service.AppendReply(nil, call.Ticket))
		}
	})
}

func TestFlumeGetsOneCallAtATimeFilledFromSmallBatches(t *testing.T) {
	written, sizes := make(chan struct{}), make(chan int, 1000)
	sink := openSink(t, "avro", flumeLike(t, func(call rpc.Call, bytesBehind int) error {
		if <-written; bytesBehind > 0 {
			t.Errorf("%d bytes came before the answer", bytesBehind)
		}
		sizes <- len(call.Events)
		return nil
	}))
	for n := range 500 {
		harness.Must(t, sink.Write(t.Context(), logged(4*n, 4*n+2))) // Gaps in the log mean nothing to Flume.
	}
	close(written)
	harness.Must(t, sink.commit())
	if calls := len(sizes); calls > 11 {
		t.Errorf("1000 events took %d calls", calls)
	}
	for len(sizes) > 0 {
		if size := <-sizes; size > 100 {
			t.Errorf("a call has %d events", size)
		}
	}
}

func TestEventsKeepTheirPlaceInTheSendersLog(t *testing.T) {
	agent := rpctest.Start(t, sources["avro"])
	sink := openSink(t, "avro", agent.Address, "batch-size = 7")
	sink.settled = 990
	harness.Must(t, sink.deliver(logged(1000, 1030), logged(1030, 1031), logged(1500, 1520), numbered(0, 5), logged(1100, 1110)))
	bodies := componenttest.Bodies(agent.Events())
	for _, b := range agent.Batches() {
		placed := len(bodies[0]) == 4
		if want := (event.Range{Stream: testStream, From: b.Offsets[0], To: b.Offsets[0] + int64(len(b.Offsets))}); placed && (b.Range != want || b.Settled != 990) {
			t.Errorf("got %+v", b)
		}
		for i, offset := range b.Offsets {
			if placed && bodies[i] != fmt.Sprint(offset) || !placed && !b.Range.IsZero() {
				t.Errorf("event %s has the offset %d in %v", bodies[i], offset, b.Range)
			}
		}
		bodies = bodies[len(b.Offsets):]
	}
	if got := len(agent.Events()); got != 66 {
		t.Errorf("got %d events", got)
	}
}

func TestAFullChannelSlowsTheSinkAndRepeatsNothing(t *testing.T) {
	for kind := range sources {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			agent := rpctest.Start(t, sources[kind])
			agent.SetRoom(250)
			sink := openSink(t, kind, agent.Address)
			// The last batch would fit, and must not overtake.
			delivered := make(chan error)
			go func() { delivered <- sink.deliver(numbered(0, 10_000), logged(10_000, 10_001)) }()
			awaitLog(t, agent, "try later")
			agent.SetRoom(-1)
			harness.Must(t, <-delivered)
			wantNumbered(t, agent, 0, 10_001)
		})
	}
}

func TestAfterAFailureTheSinkKnowsWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	agent := rpctest.Start(t, sources["thrift"])
	sink := openSink(t, "thrift", agent.Address, "request-timeout = 1000", "maxRequestBytes = 9000")
	harness.Must(t, sink.deliver(numbered(0, 30)))
	b := numbered(30, 600)
	b.SetBody(100, make([]byte, 9000))
	agent.SetRoom(250)
	wantError(t, sink.deliver(b, numbered(600, 700)), "channel is full")
	if got, want := sink.Sink.(component.Salvager).Salvage(), len(agent.Events())+1; got != int64(want) || want < 200 {
		t.Errorf("salvaged %d events, want the %d that are stored or dead letters", got, want)
	}

	agent.Stop()
	wantError(t, sink.deliver(numbered(0, 1)), "refused")
	if got := sink.Sink.(component.Salvager).Salvage(); got != 0 {
		t.Errorf("salvaged %d events that went nowhere", got)
	}
}

func TestARestartedReceiverCausesNoError(t *testing.T) {
	t.Parallel()
	port := fmt.Sprint("port = ", harness.FreePort(t))
	first := rpctest.Start(t, sources["avro"], port)
	sink := openSink(t, "avro", first.Address)
	harness.Must(t, sink.deliver(numbered(0, 10)))
	first.Stop()
	second := rpctest.Start(t, sources["avro"], port)
	harness.Must(t, sink.deliver(numbered(10, 20)))
	sink.Close()
	wantNumbered(t, second, 10, 20)
}

func TestAStoppingReceiverAnswersAllThatItStored(t *testing.T) {
	t.Parallel()
	first, second := rpctest.Start(t, sources["avro"]), rpctest.Start(t, sources["avro"])
	sink := openSink(t, "avro", first.Address, "client.type = default_failover", "hosts = h1 spare", "hosts.spare = "+second.Address)
	sent := 0
	for ; second.Counters.BatchAppends.Load() == 0; sent += 50 {
		if harness.Must(t, sink.Write(t.Context(), numbered(sent, sent+50))); sent == 5000 {
			go first.Stop()
		}
		if sent%1000 == 0 {
			harness.Must(t, sink.commit())
		}
	}
	harness.Must(t, sink.commit())
	stored := len(first.Events())
	wantNumbered(t, first, 0, stored)
	wantNumbered(t, second, stored, sent)
}

func TestLoadBalancingUsesEveryHostThatIsUp(t *testing.T) {
	for _, selector := range []string{"round_robin", "RANDOM"} {
		a, b := rpctest.Start(t, sources["avro"]), rpctest.Start(t, sources["avro"])
		sink := openSink(t, "avro", a.Address, "client.type = default_loadbalance", "host-selector = "+selector,
			"hosts = h1 down b", "hosts.b = "+b.Address, fmt.Sprint("hosts.down = 127.0.0.1:", harness.FreePort(t)))
		for n := range 100 {
			harness.Must(t, sink.deliver(numbered(n, n+1)))
		}
		harness.SameLines(t, componenttest.Bodies(append(a.Events(), b.Events()...)), rpctest.Numbered(0, 100))
		if share, failed := len(a.Events()), sink.counters.ConnectionsFailed.Load(); share < 20 || share > 80 || failed < 1 || failed > 6 {
			t.Errorf("%s: one host got %d of 100, and the one that is down was tried %d times", selector, share, failed)
		}
		sink.Close()
	}
}

func TestConnectionsAreReplacedWhenAsked(t *testing.T) {
	t.Parallel()
	agent := rpctest.Start(t, sources["avro"])
	sink := openSink(t, "avro", agent.Address, "reset-connection-interval = 1")
	sent := 0
	harness.Eventually(t, "a second connection opens", func() bool {
		harness.Must(t, sink.deliver(numbered(sent, sent+1)))
		sent++
		return agent.Counters.ConnectionsOpened.Load() > 1
	})
	wantNumbered(t, agent, 0, sent)
}

func TestASilentReceiverTimesOut(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	address := fakeReceiver(t, func(net.Conn) { <-release })
	// The call is more than the kernel holds, so the write is stuck too.
	b := componenttest.Batch(componenttest.Event{Body: strings.Repeat("x", 12<<20)})
	wantError(t, openSink(t, "avro", address, "request-timeout = 1000").deliver(b), "no answer within 1s")
}

func TestAnotherKindOfServerIsNamed(t *testing.T) {
	for kind := range sinks {
		address := fakeReceiver(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
		})
		wantError(t, openSink(t, kind, address).deliver(numbered(0, 1)), "does not speak")
	}
}

func TestEventsThatNoReceiverTakesBecomeDeadLetters(t *testing.T) {
	agent := rpctest.Start(t, sources["avro"], "maxRequestBytes = 100000")
	sink := openSink(t, "avro", agent.Address, "maxRequestBytes = 100000")
	b := logged(0, 50)
	for i := range b.Len() {
		b.SetHeader(i, "padding", make([]byte, 9000))
	}
	b.SetBody(3, make([]byte, 100_000))
	for n := range rpc.MaxEventHeaders {
		b.SetHeader(49, fmt.Sprint(n), nil)
	}
	harness.Must(t, sink.deliver(b))
	harness.SameLines(t, componenttest.Bodies(agent.Events()), slices.Delete(rpctest.Numbered(0, 49), 3, 4))
	dead := sink.dead.All()
	if len(dead) != 2 {
		t.Fatalf("got %d dead letters", len(dead))
	}
	wantError(t, dead[0].Reason, "does not fit a call")
	wantError(t, dead[1].Reason, "1025 headers")
}
