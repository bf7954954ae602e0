package rpc_test

import (
	"bytes"
	"context"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/component/componenttest"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/rpc/receiver"
	"github.com/millrace-dev/millrace/test/harness"
)

type discard struct{ componenttest.Collector }

func (d *discard) Offer(b *event.Batch) (component.Receipt, error) {
	b.Release()
	return d.Put(event.New(0)), nil
}

// BenchmarkHop times one event of 182 bytes through a sink, loopback and a source.
func BenchmarkHop(b *testing.B) {
	for _, c := range []struct {
		setup      string
		ownHeaders bool
	}{{"avro", false}, {"avro", true}, {"avro compression-type=deflate", false}, {"thrift", false}} {
		b.Run(c.setup+" ownHeaders="+strconv.FormatBool(c.ownHeaders), func(b *testing.B) {
			kind, keys := strings.Fields(c.setup)[0], strings.Fields(c.setup)[1:]
			source := componenttest.New(b, sources[kind], append(keys, "bind = 127.0.0.1", "port = 0")...).(*receiver.Source)
			env := component.Env{Log: slog.New(slog.DiscardHandler), Counters: new(component.Counters)}
			harness.Must(b, source.Open(component.SourceEnv{Env: env, Out: new(discard)}))
			ctx, cancel := context.WithCancel(b.Context())
			defer cancel()
			go func() { _ = source.Run(ctx) }()

			sink, batch := openSink(b, kind, source.Addr().String(), keys...), event.New(event.FullSize)
			batch.SetCommonHeader("file", "/var/log/nginx/access.log")
			for i := range 1400 {
				number := strconv.AppendInt(nil, 1_000_000+int64(i)*7919%100_000, 10)
				if batch.Add(bytes.Repeat(number, 26)); c.ownHeaders {
					batch.SetHeader(i, "byteoffset", number)
				}
			}
			b.ReportAllocs()
			b.ResetTimer()
			for sent := 0; sent < b.N; sent += batch.Len() {
				harness.Must(b, sink.Write(ctx, batch))
			}
			harness.Must(b, sink.commit())
		})
	}
}
