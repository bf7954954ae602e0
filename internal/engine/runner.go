package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/backoff"
	"github.com/millrace-dev/millrace/internal/deadletter"
	"github.com/millrace-dev/millrace/internal/plan"
)

// runner is what the goroutines of sources and sinks have in common.
type runner struct {
	node    plan.Node
	digest  uint64
	ofStore bool // it is one half of a channel, and lives as long as that
	log     *slog.Logger
	started time.Time

	counters component.Counters
	dead     *deadletter.Box
	taps     *taps
	retry    backoff.Backoff
	// life ends when a stop has run out of time.
	life    context.Context
	endLife context.CancelFunc
	exited  chan struct{}
	// progress is a source's table or a sink's ledger, if it has one. It is set before the run.
	progress interface{ Outage() *backoff.Outage }

	mu     sync.Mutex
	health Health
	files  component.FileReporter // while the component is open
}

func (r *runner) init(e *Engine, kind string, node plan.Node, activity string) {
	r.node, r.log, r.started, r.exited = node, e.options.Log.With(kind, node.Name), time.Now(), make(chan struct{})
	r.dead = deadletter.NewBox(e.options.Disk, cmp.Or(e.options.LettersDir, e.options.StateDir), deadletter.Origin{Kind: kind, Name: node.Name}, r.log)
	r.retry = backoff.Backoff{Log: r.log, Activity: activity}
	r.life, r.endLife = context.WithCancel(context.Background())
	r.taps = &e.taps
}

func (r *runner) env() component.Env {
	return component.Env{Name: r.node.Name, Log: r.log, Counters: &r.counters, DeadLetters: r.dead}
}

func (r *runner) setFiles(files component.FileReporter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = files
}

func (r *runner) noteFailure(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.health.Errors++
	r.health.LastError, r.health.LastErrorAt = err, time.Now()
	if r.health.FailingSince.IsZero() {
		r.health.FailingSince = r.health.LastErrorAt
	}
}

func (r *runner) noteSuccess() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.health.FailingSince = time.Time{}
}

// outage is a failure of the agent's own disk that holds the component up without an error.
func (r *runner) outage() *backoff.Outage {
	if r.progress == nil {
		return r.dead.Outage()
	}
	return cmp.Or(r.progress.Outage(), r.dead.Outage())
}

func (r *runner) currentHealth() Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	health := r.health
	if outage := r.outage(); outage != nil {
		health.LastError, health.LastErrorAt = outage.Cause, outage.Last
		if !health.Failing() {
			health.FailingSince = outage.Since
		}
	}
	return health
}
