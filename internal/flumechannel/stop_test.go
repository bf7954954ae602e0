package flumechannel_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/engine"
	"github.com/millrace-dev/millrace/internal/plan"
	"github.com/millrace-dev/millrace/internal/vfs/memfs"
)

func TestAStopCutsTheImportShortAndLosesNothing(t *testing.T) {
	left, pending := recording(t, "several-logs")
	flow := plan.Flow{Channels: []plan.Channel{{Node: plan.Node{Name: "c"}, New: func() component.Channel {
		return component.Channel{Log: &component.ChannelLog{CheckpointDir: "/flume/checkpoint", DataDirs: dataDirs, SegmentSize: 1 << 10}}
	}}}}
	for _, stopAt := range []string{"checkpoint.meta", "inflighttakes"} {
		synctest.Test(t, func(t *testing.T) {
			disk := left.install(t, memfs.New(1))
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			process := disk.Start(func(_ memfs.Op, path string) error {
				if ctx.Err() == nil && strings.HasSuffix(path, stopAt) {
					stop()
					synctest.Wait()
				}
				return nil
			})
			var log strings.Builder
			_, err := engine.StartContext(ctx, flow, engine.Options{StateDir: "/state", Disk: process, Log: slog.New(slog.NewTextHandler(&log, nil))})
			if !errors.Is(err, context.Canceled) || strings.Contains(log.String(), "imported") {
				t.Fatalf("%v\n%s", err, &log)
			}
			same(t, deliver(t, disk, nil), pending)
		})
	}
}
