//go:build !linux

package listen

import (
	"net"
	"net/netip"
)

type receiver struct {
	*net.UDPConn
	buffer   [maxDatagram]byte
	datagram [1]Datagram
}

func newReceiver(conn *net.UDPConn) (*receiver, error) { return &receiver{UDPConn: conn}, nil }

// receive waits for a datagram. These systems keep no count of a socket's drops.
func (r *receiver) receive() (datagrams []Datagram, lost int, err error) {
	n, sender, err := r.ReadFromUDPAddrPort(r.buffer[:])
	if err != nil {
		return nil, 0, err
	}
	r.datagram[0] = Datagram{r.buffer[:n], netip.AddrPortFrom(sender.Addr().Unmap(), sender.Port())}
	return r.datagram[:], 0, nil
}
