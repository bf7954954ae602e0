package listen

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/wake"
)

const (
	// DatagramQueue is how many bytes of datagrams may wait for room in a channel.
	DatagramQueue = 16 << 20

	maxDatagram = 64 << 10
	// datagramOverhead is what a waiting Datagram costs beside its data.
	datagramOverhead = 64
	// kernelQueue rides out pauses of the reader. Linux caps it at net.core.rmem_max.
	kernelQueue = 8 << 20
)

// Datagram is one UDP message. Data is valid during the call that it is passed to.
type Datagram struct {
	Data   []byte
	Sender netip.AddrPort
}

// UDP is a source's UDP socket. Senders cannot be slowed, so it goes on reading while
// the channel is full, and counts what it has no room for.
type UDP struct {
	env      component.Env
	addr     *net.UDPAddr
	receiver *receiver

	queueDrops, kernelDrops Complaints

	mu      sync.Mutex
	waiting []*pile
	queued  int // bytes, waiting or being handled
}

// pile is the datagrams that make one batch.
type pile struct {
	data      []byte
	datagrams []Datagram
}

var piles = sync.Pool{New: func() any { return &pile{data: make([]byte, 0, event.FullSize)} }}

func (p *pile) size() int { return len(p.data) + len(p.datagrams)*datagramOverhead }

// OpenUDP binds a port. An empty host means every address.
func OpenUDP(env component.Env, host string, port int) (*UDP, error) {
	address := joinAddress(host, port)
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, explainBind("UDP", address, err)
	}
	socket := conn.(*net.UDPConn)
	_ = socket.SetReadBuffer(kernelQueue)
	u := &UDP{env: env, addr: socket.LocalAddr().(*net.UDPAddr)}
	if u.receiver, err = newReceiver(socket); err != nil {
		return nil, explainBind("UDP", address, err)
	}
	env.Log.Info("listening", "address", u.Addr().String(), "protocol", "udp")
	return u, nil
}

// Addr returns the bound address.
func (u *UDP) Addr() *net.UDPAddr { return u.addr }

// Close gives up the port.
func (u *UDP) Close() error { return u.receiver.Close() }

// Serve passes datagrams to handle in order, a batch's worth at most at a time. When
// ctx ends it passes on what had been received, and returns nil.
func (u *UDP) Serve(ctx context.Context, handle func([]Datagram)) error {
	arrived := wake.New()
	var err error
	go func() {
		defer close(arrived)
		err = u.receive(ctx, arrived)
	}()
	for range arrived {
		for p := u.next(); p != nil; p = u.next() {
			handle(p.datagrams)
			u.recycle(p)
		}
	}
	return err
}

func (u *UDP) receive(ctx context.Context, arrived wake.Signal) error {
	defer context.AfterFunc(ctx, func() { _ = u.receiver.SetReadDeadline(time.Now()) })()
	var stoppedAt time.Time
	for {
		if !stoppedAt.IsZero() {
			if time.Since(stoppedAt) > stopGrace {
				return nil
			}
			_ = u.receiver.SetReadDeadline(time.Now().Add(stopQuiet))
		}
		datagrams, lost, err := u.receiver.receive()
		switch {
		case err == nil:
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case stoppedAt.IsZero():
			stoppedAt = time.Now()
		default:
			return nil
		}
		u.drop(&u.kernelDrops, lost, "the kernel dropped datagrams; raise net.core.rmem_max, or send by TCP")
		u.drop(&u.queueDrops, u.enqueue(datagrams), "dropped datagrams because the channel is full; raise its capacity, or send by TCP")
		arrived.Send()
	}
}

func (u *UDP) drop(complaints *Complaints, count int, message string) {
	if count > 0 {
		complaints.Warn(u.env.Log, message, "droppedInAll", u.env.Counters.Dropped.Add(int64(count)))
	}
}

// enqueue copies the datagrams, and returns how many found no room.
func (u *UDP) enqueue(datagrams []Datagram) (dropped int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for i, d := range datagrams {
		cost := len(d.Data) + datagramOverhead
		if u.queued+cost > DatagramQueue {
			return len(datagrams) - i
		}
		if n := len(u.waiting); n == 0 || u.waiting[n-1].size()+cost > event.FullSize {
			u.waiting = append(u.waiting, piles.Get().(*pile))
		}
		p := u.waiting[len(u.waiting)-1]
		start := len(p.data)
		p.data = append(p.data, d.Data...)
		p.datagrams = append(p.datagrams, Datagram{p.data[start:], d.Sender})
		u.queued += cost
	}
	return 0
}

func (u *UDP) next() *pile {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.waiting) == 0 {
		return nil
	}
	p := u.waiting[0]
	u.waiting[0], u.waiting = nil, u.waiting[1:]
	return p
}

func (u *UDP) recycle(p *pile) {
	u.mu.Lock()
	u.queued -= p.size()
	u.mu.Unlock()
	p.data, p.datagrams = p.data[:0], p.datagrams[:0]
	piles.Put(p)
}

// Size returns the room that a batch needs for the datagrams, each with a newline.
func Size(datagrams []Datagram) int {
	size := len(datagrams)
	for _, d := range datagrams {
		size += len(d.Data)
	}
	return size
}
