package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/channel"
)

const (
	// A channel that has held its sources back for this long is jammed.
	jamAfter           = 5 * time.Second
	jamWarningInterval = time.Minute
)

// watchForJams says, now and then, which channel holds its sources back and why.
func (e *Engine) watchForJams() {
	warned := map[string]time.Time{}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-e.stopping:
			return
		}
		all := e.running.Load()
		for _, c := range all.channels {
			status := c.in.Status()
			if status.FullSince.IsZero() || time.Since(status.FullSince) < jamAfter || time.Since(warned[c.node.Name]) < jamWarningInterval {
				continue
			}
			warned[c.node.Name] = time.Now()
			c.log.Warn("the channel is full, so its sources wait", "events", status.Undelivered, "cause", all.obstacle(c.in))
		}
	}
}

// obstacle says in words why a queue does not empty.
func (p *parts) obstacle(queue *channel.Channel) string {
	if problem := queue.Status().Problem; problem != nil {
		return problem.Error()
	}
	var causes []string
	for _, r := range p.sinks {
		if r.queue != queue {
			continue
		}
		if health := r.currentHealth(); health.Failing() {
			causes = append(causes, fmt.Sprintf("sink %s fails: %v", r.node.Name, health.LastError))
		} else {
			causes = append(causes, fmt.Sprintf("sink %s is slow or waits for its destination", r.node.Name))
		}
	}
	if len(causes) == 0 {
		return "no sink takes from it"
	}
	return strings.Join(causes, "; ")
}
