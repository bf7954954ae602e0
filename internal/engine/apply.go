package engine

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/internal/plan"
)

// apply stops what flow has no use for, then opens and runs what it lacks. If anything
// fails to open, none of the new components runs.
func (e *Engine) apply(ctx context.Context, flow plan.Flow) error {
	old := e.running.Load()
	kept, unwanted := old.sortOut(flow)
	if err := e.stop(unwanted, old.sinks); err != nil {
		e.options.Log.Error("a component did not stop cleanly", "error", err)
	}
	e.running.Store(&kept)

	var fresh parts
	if err := e.open(ctx, flow, kept, &fresh); err != nil {
		fresh.discard()
		return err
	}
	all := parts{slices.Concat(kept.sources, fresh.sources), slices.Concat(kept.channels, fresh.channels), slices.Concat(kept.sinks, fresh.sinks)}
	for _, c := range all.channels {
		c.bequeath(all.sinks, fresh.sinks)
	}
	e.warnOfSavedEvents(all.channels)
	e.warnOfStrandedLogs(all.channels)
	e.running.Store(&all)
	for _, sink := range fresh.sinks {
		go sink.run()
	}
	for _, source := range fresh.sources {
		go source.run()
	}
	return nil
}

// sortOut tells the components that flow has unchanged from the others.
func (p *parts) sortOut(flow plan.Flow) (kept, unwanted parts) {
	for _, c := range p.channels {
		if slices.ContainsFunc(flow.Channels, func(wanted plan.Channel) bool { return c.become(wanted, flow) }) {
			kept.channels = append(kept.channels, c)
		} else {
			unwanted.channels = append(unwanted.channels, c)
		}
	}
	isUnwanted := func(c *channelNode) bool { return slices.Contains(unwanted.channels, c) }
	for _, r := range p.sources {
		same := r.ofStore || slices.ContainsFunc(flow.Sources, func(s plan.Source) bool { return sourceDigest(s) == r.digest })
		if same && !slices.ContainsFunc(r.channels, isUnwanted) {
			kept.sources = append(kept.sources, r)
		} else {
			unwanted.sources = append(unwanted.sources, r)
		}
	}
	for _, r := range p.sinks {
		same := r.ofStore || slices.ContainsFunc(flow.Sinks, func(s plan.Sink) bool { return sinkDigest(s, flow) == r.digest })
		if same && !isUnwanted(r.channel) {
			kept.sinks = append(kept.sinks, r)
		} else {
			unwanted.sinks = append(unwanted.sinks, r)
		}
	}
	return kept, unwanted
}

// open adds to fresh, opened but not running, each component of flow that kept lacks.
func (e *Engine) open(ctx context.Context, flow plan.Flow, kept parts, fresh *parts) error {
	channels := map[string]*channelNode{}
	for _, c := range kept.channels {
		channels[c.node.Name] = c
	}
	for _, wanted := range flow.Channels {
		if channels[wanted.Name] != nil {
			continue
		}
		c, err := e.openChannel(ctx, wanted, flow, fresh)
		if err != nil {
			return openError("channel", wanted.Node, err)
		}
		channels[wanted.Name] = c
	}
	for _, wanted := range flow.Sinks {
		digest := sinkDigest(wanted, flow)
		if slices.ContainsFunc(kept.sinks, func(r *sinkRunner) bool { return r.digest == digest }) {
			continue
		}
		c := channels[wanted.Channel]
		r := e.newSink("sink", wanted.Node, wanted.New(), c, c.out)
		r.digest = digest
		r.join(groupOf(wanted, flow), slices.Concat(kept.sinks, fresh.sinks))
		if err := r.open(); err != nil {
			return openError("sink", wanted.Node, err)
		}
		fresh.sinks = append(fresh.sinks, r)
	}
	for _, wanted := range flow.Sources {
		digest := sourceDigest(wanted)
		if wanted.Listens && e.options.Once {
			e.options.Log.Info("left out, because --once does not wait for senders", "source", wanted.Name)
			continue
		}
		if slices.ContainsFunc(kept.sources, func(r *sourceRunner) bool { return r.digest == digest }) {
			continue
		}
		// In the order of their names, which is the order of locking.
		wanted.Channels = slices.Compact(slices.Sorted(slices.Values(wanted.Channels)))
		var nodes []*channelNode
		for _, name := range wanted.Channels {
			nodes = append(nodes, channels[name])
		}
		r := e.newSource(wanted, nodes, false)
		r.digest = digest
		if err := r.open(ctx); err != nil {
			return openError("source", wanted.Node, err)
		}
		fresh.sources = append(fresh.sources, r)
	}
	return nil
}

// discard closes components that never ran. They have nothing to lose, and the error
// that matters is the one that kept them from running.
func (p *parts) discard() {
	for _, r := range p.sources {
		r.endLife()
		r.close()
	}
	for _, r := range p.sinks {
		r.close()
	}
	for _, c := range p.channels {
		c.endLife()
		_ = c.close()
	}
}

// bequeath finds a new sink to finish the files of each that is no longer on the channel.
func (c *channelNode) bequeath(all, fresh []*sinkRunner) {
	for _, id := range c.out.Ledger().Sinks() {
		if slices.ContainsFunc(all, func(r *sinkRunner) bool { return r.queue == c.out && r.id == id }) {
			continue
		}
		heir := slices.IndexFunc(fresh, func(r *sinkRunner) bool { return r.queue == c.out && r.id.Type == id.Type })
		if heir < 0 {
			c.log.Warn("a sink that is gone left unfinished files; a sink of its type on this channel finishes them when it starts",
				"sink", id.Name, "type", id.Type)
			continue
		}
		c.out.Bequeath(id, fresh[heir].id)
	}
}

func digestOf(text string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hash.Sum64()
}

func identity(node plan.Node) string {
	return fmt.Sprintf("%q %q %x;", node.Name, node.Type, node.Digest)
}

// routingText changes whenever a source's events might go to other channels. It is
// stored, as a digest, so it must not depend on the layout of a struct.
func routingText(s plan.Source) string {
	describe := func(r plan.Route) string { return fmt.Sprintf("%q%q", r.Required, r.Optional) }
	text := fmt.Sprintf("%s%q %d %q %t %s", identity(s.Node), slices.Sorted(slices.Values(s.Channels)),
		s.Selector.Kind, s.Selector.Header, s.Selector.Random, describe(s.Selector.Default))
	for _, value := range slices.Sorted(maps.Keys(s.Selector.Mapping)) {
		text += fmt.Sprintf("%q%s", value, describe(s.Selector.Mapping[value]))
	}
	for _, interceptor := range s.Interceptors {
		text += identity(interceptor.Node)
	}
	return text
}

func sourceDigest(s plan.Source) uint64 { return digestOf(routingText(s)) }

func sinkDigest(s plan.Sink, flow plan.Flow) uint64 {
	return digestOf(fmt.Sprintf("%s%q %v", identity(s.Node), s.Channel, groupOf(s, flow)))
}
