package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/channel"
	"github.com/millrace-dev/millrace/internal/plan"
)

const channelsFolder = "channels"

// channelNode is a configured channel. Sources put into in, and sinks take from out.
// They are one queue, unless a store such as Kafka lies between them.
type channelNode struct {
	node    plan.Node
	digest  uint64
	log     *slog.Logger
	started time.Time
	in, out *channel.Channel
	use     channelUse
	// folders is nil unless the channel has a log of its own.
	folders *component.ChannelLog
	endLife context.CancelFunc
	local   localStore // nil unless the channel has one
}

// channelUse says which ends of a channel a flow has something at.
type channelUse struct{ written, read bool }

func useOf(name string, flow plan.Flow) channelUse {
	return channelUse{
		written: slices.ContainsFunc(flow.Sources, func(s plan.Source) bool { return slices.Contains(s.Channels, name) }),
		read:    slices.ContainsFunc(flow.Sinks, func(s plan.Sink) bool { return s.Channel == name }),
	}
}

// openChannel adds a channel to fresh, with the writer and the reader of its store.
func (e *Engine) openChannel(ctx context.Context, wanted plan.Channel, flow plan.Flow, fresh *parts) (_ *channelNode, err error) {
	life, endLife := context.WithCancel(context.Background())
	detach := context.AfterFunc(ctx, endLife)
	defer func() {
		if !detach() {
			err = ctx.Err()
		}
	}()
	c := &channelNode{
		node: wanted.Node, digest: wanted.Digest, log: e.options.Log.With("channel", wanted.Name),
		started: time.Now(), use: useOf(wanted.Name, flow), endLife: endLife,
	}
	spec := wanted.New()
	c.folders = spec.Log
	options := channel.Options{
		Name: wanted.Name, Spec: spec, Disk: e.options.Disk, Log: c.log,
		StateDir: e.stateDir(channelsFolder, wanted.Name), AckOnDelivery: spec.Store != nil,
	}
	if c.in, err = channel.Open(life, options); err != nil {
		endLife()
		return nil, stateError(err)
	}
	c.out, fresh.channels = c.in, append(fresh.channels, c)
	if spec.Store == nil {
		return c, nil
	}
	options.StateDir, options.AckOnDelivery = options.StateDir+".read", false
	out, err := channel.Open(life, options)
	if err != nil {
		return nil, stateError(err)
	}
	c.out = out
	return c, e.openStore(ctx, c, spec.Store, fresh)
}

func (e *Engine) openStore(ctx context.Context, c *channelNode, store *component.ChannelStore, fresh *parts) error {
	if c.local, _ = store.Reader.(localStore); c.local != nil {
		c.local.AwaitInput(func() bool { return e.inputEnded(c) })
	}
	if c.use.written {
		writer := e.newSink("channel", c.node, store.Writer, c, c.in)
		writer.ofStore = true
		if err := writer.open(); err != nil {
			return err
		}
		fresh.sinks = append(fresh.sinks, writer)
	}
	if c.use.read {
		names := []string{c.node.Name}
		reader := e.newSource(plan.Source{
			Node: c.node, New: func() component.Source { return store.Reader },
			Channels: names, Selector: plan.Selector{Default: plan.Route{Required: names}},
		}, []*channelNode{c}, true)
		if err := reader.open(ctx); err != nil {
			return err
		}
		fresh.sources = append(fresh.sources, reader)
	}
	return nil
}

// become reports whether the running channel can serve as wanted, and resizes it if so.
func (c *channelNode) become(wanted plan.Channel, flow plan.Flow) bool {
	switch {
	case wanted.Name != c.node.Name || wanted.Type != c.node.Type:
		return false
	case c.in != c.out:
		return wanted.Digest == c.digest && useOf(wanted.Name, flow) == c.use
	case wanted.Digest != c.digest && !c.in.Resize(wanted.New()):
		return false
	}
	c.digest = wanted.Digest
	return true
}

func (c *channelNode) queues() []*channel.Channel {
	return slices.Compact([]*channel.Channel{c.in, c.out})
}

func (c *channelNode) close() (err error) {
	defer c.endLife()
	for _, queue := range c.queues() {
		if closeErr := queue.Close(); closeErr != nil {
			err = errors.Join(err, fmt.Errorf("channel %s: %w", c.node.Name, closeErr))
		} else if left := queue.Status().Undelivered; left > 0 {
			c.log.Info("undelivered events wait for the next start", "events", left)
		}
	}
	return err
}
