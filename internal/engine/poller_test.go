package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/internal/wake"
)

// poller fails once, rests for an hour, and then works.
type poller struct {
	handSource
	failed bool
	report func()
}

func (p *poller) OnSuccess(report func()) { p.report = report }

func (p *poller) Run(ctx context.Context) error {
	if !p.failed {
		p.failed = true
		return errors.New("the site is down")
	}
	if wake.Sleep(ctx, time.Hour) {
		p.report()
	}
	<-ctx.Done()
	return nil
}

func TestAPollerFailsUntilItReportsSuccess(t *testing.T) {
	run(t, func(r *rig) {
		r.start(memoryFlow + "sources.r1.type = poller\n")
		if settle(); !r.Status().Sources[0].Failing() {
			r.Error("its rest is taken for success")
		}
		if time.Sleep(time.Hour); r.Status().Sources[0].Failing() {
			r.Error("it still fails")
		}
		r.wantLog("can read again")
	})
}
