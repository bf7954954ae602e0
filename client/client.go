// Package client sends events from a Go program to the avro or thrift source of a Millrace
// or Flume agent.
//
// [Client.Send] waits until an agent has acknowledged the events. A [Buffer] returns at once
// and sends in the background, and [NewHandler] puts one behind log/slog.
//
// Delivery is at least once: a call whose answer was lost is made again.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/rpc"
	"github.com/millrace-dev/millrace/internal/rpc/sender"
	"github.com/millrace-dev/millrace/internal/wire/avrorpc"
	"github.com/millrace-dev/millrace/internal/wire/thriftrpc"
)

// Event is a body and its headers. Methods copy it, so the caller may use its memory again.
type Event struct {
	Headers map[string]string
	Body    []byte
}

// Protocol must match the agent's source.
type Protocol int

const (
	// Avro is for an avro source. It is the fastest.
	Avro Protocol = iota
	// AvroDeflate is for an avro source with compression-type = deflate.
	AvroDeflate
	// ThriftCompact is for a thrift source.
	ThriftCompact
	// ThriftBinary is for a thrift source with protocol = binary.
	ThriftBinary
)

// Strategy is how a Client chooses among several agents. Whichever it is, events that one
// agent fails to acknowledge go to the next.
type Strategy int

const (
	// Failover stays with one agent until it fails, starting with the first.
	Failover = Strategy(sender.Failover)
	// RoundRobin takes the agents in turn, and passes over one that has just failed.
	RoundRobin = Strategy(sender.RoundRobin)
	// Random is RoundRobin in any order.
	Random = Strategy(sender.Random)
)

// Config says where and how to send. Only Hosts is required.
type Config struct {
	// Hosts are the agents, each as host:port.
	Hosts    []string
	Protocol Protocol
	Strategy Strategy
	// TLS turns on TLS. An empty ServerName stands for each agent's host.
	TLS *tls.Config
	// BatchSize is the most events in one call, 100 by default. A Flume agent needs a
	// transactionCapacity of at least this.
	BatchSize int
	// Timeout bounds connecting, the wait for each answer, and for how long an agent whose
	// channel is full is asked again. It is 20 seconds by default.
	Timeout time.Duration
	// Log, if set, hears of agents that fail. It must not lead back to this Client.
	Log *slog.Logger
}

// ErrClosed is returned by a Client or a Buffer that has been closed.
var ErrClosed = errors.New("the client is closed")

// SendError says how far a Send got before every agent had failed.
type SendError struct {
	// Acknowledged is how many of the first events are safe. The others may have arrived.
	Acknowledged int
	Err          error
}

func (e *SendError) Error() string {
	return fmt.Sprintf("sending stopped after %d events: %v", e.Acknowledged, e.Err)
}

func (e *SendError) Unwrap() error { return e.Err }

// Client sends to agents. It is safe for concurrent use, and events of concurrent Sends
// share calls.
type Client struct {
	sender *sender.Sender
	log    *slog.Logger
}

// New returns a Client. It connects when it has something to send.
func New(config Config) (*Client, error) {
	if len(config.Hosts) == 0 {
		return nil, errors.New("client: Config.Hosts is empty; name an agent as host:port")
	}
	for _, host := range config.Hosts {
		if err := sender.CheckAddress(host); err != nil {
			return nil, fmt.Errorf("client: %w", err)
		}
	}
	if config.BatchSize < 0 || config.Timeout < 0 || config.Strategy < Failover || config.Strategy > Random ||
		config.Protocol < Avro || config.Protocol > ThriftBinary {
		return nil, errors.New("client: Config has a negative BatchSize or Timeout, or an unknown Strategy or Protocol")
	}
	return &Client{sender: sender.New(config.forSender()), log: cmp.Or(config.Log, slog.New(slog.DiscardHandler))}, nil
}

func (c Config) forSender() sender.Config {
	timeout := cmp.Or(c.Timeout, 20*time.Second)
	config := sender.Config{
		Hosts: c.Hosts, Strategy: sender.Strategy(c.Strategy), Log: c.Log,
		NewClient: avrorpc.NewClient, Deflate: c.Protocol == AvroDeflate, DeflateLevel: 6,
		BatchSize: min(cmp.Or(c.BatchSize, 100), rpc.MaxEvents), MaxCall: rpc.MaxRequest,
		ConnectTimeout: timeout, RequestTimeout: timeout,
	}
	if c.Strategy != Failover {
		config.MaxBackoff = 30 * time.Second
	}
	if c.Protocol == ThriftCompact || c.Protocol == ThriftBinary {
		config.NewClient, config.MaxCall = thriftrpc.Encoding(c.Protocol == ThriftCompact).NewClient, thriftrpc.JavaFrameLimit
	}
	if base := c.TLS.Clone(); base != nil {
		config.TLS = func(host string) *tls.Config {
			forHost := base.Clone()
			forHost.ServerName = cmp.Or(base.ServerName, host)
			return forHost
		}
	}
	return config
}

// Send returns nil once agents have acknowledged all the events, and a [*SendError] if every
// agent failed first. It sends nothing if an event is too large for a call. If ctx ends,
// Send returns its error, and the events may still arrive.
func (c *Client) Send(ctx context.Context, events ...Event) error {
	total := 0
	for _, e := range events {
		size, err := c.measure(e)
		if err != nil {
			return err
		}
		total += size + 1
	}
	// A batch holds less than 4 GiB, and the copy need not double a huge argument.
	const batchLimit = 16 << 20
	for sent := 0; sent < len(events); {
		b := event.New(min(total, batchLimit))
		// A batch from the pool may have a large footprint while it is still empty.
		limit := b.Footprint() + batchLimit
		for sent+b.Len() < len(events) && b.Footprint() <= limit {
			add(b, events[sent+b.Len()])
		}
		acknowledged, err := c.deliver(ctx, b, 0)
		b.Release()
		if sent += acknowledged; err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return &SendError{Acknowledged: sent, Err: err}
		}
	}
	return nil
}

func (c *Client) measure(e Event) (int, error) {
	size := len(e.Body)
	for key, value := range e.Headers {
		size += len(key) + len(value)
	}
	return size, c.sender.Check(size, len(e.Headers))
}

func add(b *event.Batch, e Event) {
	i := b.Add(e.Body)
	for key, value := range e.Headers {
		b.SetHeader(i, key, []byte(value))
	}
}

// deliver sends the measured events of b from the given one on, and returns how many of
// them are safe.
func (c *Client) deliver(ctx context.Context, b *event.Batch, from int) (acknowledged int, err error) {
	d, err := c.sender.Cut(b, from)
	if err == nil {
		c.sender.Resume()
		err = c.sender.Send(ctx, d)
	}
	if err == nil {
		if err = d.Wait(ctx); ctx.Err() == nil || err == nil {
			acknowledged = d.Acknowledged()
		}
	}
	if errors.Is(err, sender.ErrAborted) {
		err = ErrClosed
	}
	return acknowledged, err
}

// Close ends the Sends that are under way with [ErrClosed], and closes the connections.
// Close a Buffer first.
func (c *Client) Close() error {
	c.sender.Close()
	return nil
}
