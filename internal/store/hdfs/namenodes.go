package hdfs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/internal/wake"
)

// patience says how long a call goes on while no namenode will serve it.
type patience bool

const (
	// prompt asks each namenode and then fails, so that a wrong address shows at once.
	prompt patience = false
	// patient keeps asking until the timeout, so that open files outlast a restart.
	patient patience = true
)

var errSilent = errors.New("no answer within hdfs.callTimeout")

// namenodes sends calls to whichever namenode of a cluster is active.
type namenodes struct {
	addresses []string
	who       *identity
	timeout   time.Duration
	clientID  [16]byte
	lastCall  atomic.Int32
	life      context.Context
	close     context.CancelFunc

	mu          sync.Mutex
	active      int
	connections []*connection
}

func newNamenodes(addresses []string, who *identity, timeout time.Duration) *namenodes {
	n := &namenodes{addresses: addresses, who: who, timeout: timeout, connections: make([]*connection, len(addresses))}
	rand.Read(n.clientID[:])
	n.life, n.close = context.WithCancel(context.Background())
	return n
}

// call makes a call of Hadoop's ClientProtocol. All those that the store uses may be repeated.
func (n *namenodes) call(parent context.Context, wait patience, method string, request message) (message, error) {
	if parent.Err() != nil {
		return nil, context.Cause(parent)
	}
	ctx, cancel := context.WithTimeoutCause(parent, n.timeout, errSilent)
	defer cancel()
	id := n.lastCall.Add(1) & math.MaxInt32
	failures := make(outage, len(n.addresses))
	passed, delay := 0, 5*time.Millisecond
	for attempt := int32(0); ; attempt++ {
		index, c := n.current()
		asked := time.Now()
		answer, err := c.exchange(ctx, id, attempt, method, request)
		switch {
		case err == nil:
			return answer, nil
		case parent.Err() != nil:
			return nil, context.Cause(parent)
		case ctx.Err() != nil && time.Since(asked) < n.timeout/2:
			return nil, failures // The time went on earlier attempts, and this one proves nothing.
		case thrown(err, "RetriableException", "NotReplicatedYetException") || wait == patient && thrown(err, "SafeModeException"):
		case c.life.Err() == nil && ctx.Err() == nil && !thrown(err, "StandbyException", "ObserverRetryOnActiveException"):
			return nil, err
		default:
			n.passOver(index)
			passed++
		}
		failures[index] = fmt.Sprintf("namenode %s: %v", c.address, err)
		if ctx.Err() != nil {
			c.fail(err)
		}
		// One more than all, since the first connection may only have been idle for too long.
		if wait == prompt && passed > len(n.addresses) || !wake.Sleep(ctx, delay) {
			return nil, failures
		}
		delay = min(2*delay, 500*time.Millisecond)
	}
}

// poll calls check until it reports true or the timeout has passed.
func (n *namenodes) poll(ctx context.Context, what string, check func() (bool, error)) error {
	started := time.Now()
	for delay := time.Millisecond; ; delay = min(2*delay, 500*time.Millisecond) {
		if done, err := check(); done || err != nil {
			return err
		}
		if time.Since(started) > n.timeout {
			return fmt.Errorf("%s has not happened within hdfs.callTimeout", what)
		}
		if !wake.Sleep(ctx, delay) {
			return context.Cause(ctx)
		}
	}
}

func (n *namenodes) current() (int, *connection) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c := n.connections[n.active]; c == nil || c.life.Err() != nil {
		n.connections[n.active] = connect(n.life, n.addresses[n.active], n.clientID[:], n.who)
	}
	return n.active, n.connections[n.active]
}

func (n *namenodes) passOver(index int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.active == index {
		n.active = (index + 1) % len(n.addresses)
	}
}

// outage holds the last failure of each namenode. They are text, because a cause such as
// a missing keytab must not pass for a missing file in HDFS.
type outage []string

func (o outage) Error() string {
	var asked []string
	for _, failure := range o {
		if failure != "" {
			asked = append(asked, failure)
		}
	}
	return strings.Join(asked, "; ")
}
