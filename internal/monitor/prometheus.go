package monitor

import (
	"bytes"
	"fmt"
	"maps"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/engine"
)

// exposition gathers metrics for Prometheus's text format, which wants each family in one piece.
type exposition struct {
	order    []string
	families map[string]*bytes.Buffer
}

// add takes a name that ends in _total for a counter.
func (e *exposition) add(name, help, labels string, value float64) {
	name = "millrace_" + name
	family := e.families[name]
	if family == nil {
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		family = bytes.NewBufferString(fmt.Sprintf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind))
		e.order, e.families[name] = append(e.order, name), family
	}
	fmt.Fprintf(family, "%s{%s} %s\n", name, labels, strconv.FormatFloat(value, 'f', -1, 64))
}

// subject is a component, or the agent, with its labels.
type subject struct {
	*exposition
	prefix, labels string
}

func (s subject) with(label, value string) subject {
	value = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(strings.ToValidUTF8(value, "\ufffd"))
	s.labels = strings.TrimPrefix(s.labels+","+label+`="`+value+`"`, ",")
	return s
}

func (s subject) component(kind, name string) subject {
	s.prefix = kind + "_"
	return s.with(kind, name)
}

func (s subject) count(name, help string, value int64) { s.measure(name, help, float64(value)) }

func (s subject) measure(name, help string, value float64) {
	s.add(s.prefix+name, help, s.labels, value)
}

func (m *Monitor) prometheusMetrics() []byte {
	status, now := m.agent.Status(), time.Now()
	agent := subject{exposition: &exposition{families: map[string]*bytes.Buffer{}}}.with("agent", m.agent.Name())
	agent.with("version", m.options.Version).count("build_info", "Always 1.", 1)
	agent.count("start_time_seconds", "When the agent started.", m.started.Unix())
	agent.count("memory_bytes", "Memory that the Go runtime holds.", memoryInUse())
	agent.count("goroutines", "Goroutines that exist.", int64(runtime.NumGoroutine()))
	for _, s := range status.Sources {
		exposeSource(agent.component("source", s.Name), s)
	}
	for _, c := range status.Channels {
		state, _ := m.judge(c, status, now)
		exposeChannel(agent.component("channel", c.Name), c, state, now)
	}
	for _, s := range status.Sinks {
		sink := agent.component("sink", s.Name).with("channel", s.Channel)
		sink.count("attempted_events_total", "Events given to the sink, again at each retry.", s.Attempted)
		sink.count("delivered_events_total", "Events that the sink has finished with, including its dead letters.", s.Delivered)
		sink.count("open_files", "Files that the sink is writing.", int64(len(s.Files)))
		exposeHealth(sink, s.ComponentStatus)
	}
	var text []byte
	for _, name := range agent.order {
		text = append(text, agent.families[name].Bytes()...)
	}
	return text
}

func exposeSource(source subject, s engine.SourceStatus) {
	source.count("received_events_total", "Events that the source has read.", s.Received)
	source.count("accepted_events_total", "Events that passed the interceptors and found room.", s.Accepted)
	source.count("turned_away_events_total", "Events that their sender was told to send again.", s.TurnedAway)
	source.count("dropped_events_total", "Events known to be lost, such as datagrams that found no room.", s.Counters.Dropped.Load())
	source.count("bad_inputs_total", "Requests, connections and files that were refused or unreadable.", s.Counters.Refused.Load())
	source.count("open_connections", "Senders that are connected.", openConnections(s.ComponentStatus))
	exposeHealth(source, s.ComponentStatus)
	files, behind := map[string]int64{}, map[string]int64{}
	for _, file := range s.Files {
		files[file.Group]++
		behind[file.Group] += max(file.Size-file.Done, 0)
	}
	for _, group := range slices.Sorted(maps.Keys(files)) {
		source.with("group", group).count("files", "Files that the source is reading.", files[group])
		source.with("group", group).count("behind_bytes", "Bytes of those files that are not yet read.", behind[group])
	}
}

func exposeChannel(channel subject, c engine.ChannelStatus, state State, now time.Time) {
	channel.count("accepted_events_total", "Events that entered the channel.", c.Accepted)
	channel.count("delivered_events_total", "Events that left the channel for good.", c.Delivered)
	channel.count("dropped_events_total", "Events that found an optional channel full.", c.Dropped)
	channel.count("damaged_events_total", "Events that could not be read back from disk.", c.Damaged)
	channel.count("backlog_events", "Events that no sink has confirmed.", c.Undelivered)
	channel.count("capacity_events", "How many events may wait for a sink.", c.Capacity)
	channel.measure("fill_ratio", "The share of the capacity that is in use.", fill(c))
	channel.measure("oldest_event_age_seconds", "How long the oldest unconfirmed event has been in the agent.", oldestAge(c, now).Seconds())
	channel.count("stuck", "1 while the channel cannot store or deliver its events.", oneIf(state == Stuck))
	if halves := halvesOf(c); len(halves) > 0 {
		var errors, deadLetters int64
		for _, half := range halves {
			errors, deadLetters = errors+half.Errors, deadLetters+half.DeadLetters
		}
		channel.count("errors_total", "Failed attempts to write to or read from the channel's store.", errors)
		channel.count("dead_letters_total", "Events that the channel's store can never take.", deadLetters)
	}
}

func exposeHealth(component subject, s engine.ComponentStatus) {
	component.count("errors_total", "Failed attempts, each of which is retried.", s.Errors)
	component.count("failing", "1 from an error until the component works again.", oneIf(s.Failing()))
	component.count("dead_letters_total", "Events that were set aside as undeliverable.", s.DeadLetters)
}

func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
