// Package hbase writes to one table of an HBase cluster, over the region servers' own RPC.
package hbase

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/internal/kerberos"
	"github.com/millrace-dev/millrace/internal/wake"
)

// patience is how long a region may be on the move, or busy, before that is an error.
const patience = 10 * time.Second

// Types of a mutation.
const (
	typeIncrement = 1
	typePut       = 2
)

// Options say which table to write to, and as whom.
type Options struct {
	// Quorum is ZooKeeper's ensemble, and Parent HBase's node in it.
	Quorum, Parent string
	// Table has its namespace before a colon, unless that is the default one.
	Table string
	// Timeout limits each call.
	Timeout time.Duration
	SkipWAL bool
	// User is who writes if Account is nil. ServerPrincipal and LeastProtection are then unused.
	User            string
	Account         *kerberos.Account
	ServerPrincipal string
	LeastProtection kerberos.Protection
	Counters        *component.Counters
}

// Client connects when it needs to. It is for one goroutine at a time.
type Client struct {
	Options

	meta    string
	regions regions
	servers map[string]*server
}

func (c *Client) server(address string) *server {
	if c.servers == nil {
		c.servers = map[string]*server{}
	}
	if c.servers[address] == nil {
		c.servers[address] = &server{Options: &c.Options, address: address}
	}
	return c.servers[address]
}

// Close drops all that the client has learnt, with its connections and tickets. It can be used again.
func (c *Client) Close() {
	for _, s := range c.servers {
		s.close()
	}
	if c.Account != nil {
		c.Account.Forget()
	}
	*c = Client{Options: c.Options}
}

// follow calls try again while the cluster is only moving its regions. Outages are for the caller.
func follow(ctx context.Context, try func() error) error {
	// One call may meet an idle connection to a region's server, and the next one to hbase:meta's.
	deadline, redials := time.Now().Add(patience), 2
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if errors.As(err, new(staleError)) && redials > 0 {
			redials--
		} else if !isRoutine(err) || time.Now().After(deadline) {
			return err
		}
		if !wake.Sleep(ctx, pause) {
			return err
		}
	}
}

// forget has the regions of a server looked up again.
func (c *Client) forget(address string) {
	c.regions = slices.DeleteFunc(c.regions, func(r *region) bool { return r.address == address })
}

// callRow makes a call whose first field is the region of a row.
func (c *Client) callRow(ctx context.Context, method string, key []byte, fields message) error {
	return follow(ctx, func() error {
		r, err := c.locate(ctx, key)
		if err != nil {
			return err
		}
		if _, _, err = c.server(r.address).call(ctx, method, append(message{}.With(1, specifier(r.name)), fields...), nil); err != nil {
			c.forget(r.address)
		}
		return err
	})
}

func (o *Options) appendMutation(dst message, key []byte, kind uint64) message {
	const skipWAL = 1
	if dst = dst.With(1, key).WithNumber(2, kind); o.SkipWAL {
		dst = dst.WithNumber(6, skipWAL)
	}
	return dst
}

// Increment adds to a counter.
type Increment struct {
	Key, Family, Qualifier string
	Amount                 int64
	// Nonce holds two random numbers other than zero. A region server does not apply an
	// increment whose nonce it has seen in the last half hour.
	Nonce [2]uint64
}

// Increment applies i.
func (c *Client) Increment(ctx context.Context, i Increment) error {
	amount := message{}.WithText(1, i.Qualifier).With(2, binary.BigEndian.AppendUint64(nil, uint64(i.Amount)))
	mutation := c.appendMutation(nil, []byte(i.Key), typeIncrement).With(3, message{}.WithText(1, i.Family).With(2, amount)).WithNumber(9, i.Nonce[0])
	return c.callRow(ctx, "Mutate", []byte(i.Key), message{}.With(2, mutation).WithNumber(4, i.Nonce[1]))
}

// CheckFamily returns an error unless the table is served and has the family. It asks
// whether a row exists, and so needs the permission to read.
func (c *Client) CheckFamily(ctx context.Context, family string) error {
	key := []byte{0}
	return c.callRow(ctx, "Get", key, message{}.With(2, message{}.With(1, key).With(2, message{}.WithText(1, family)).WithFlag(10, true)))
}
