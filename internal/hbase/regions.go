package hbase

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"sort"
	"strconv"

	"github.com/millrace-dev/millrace/internal/zookeeper"
)

const (
	// magic marks a protocol buffer that HBase has stored.
	magic = "PBUF"
	// lookupRows reaches past the rows of regions that have been split, and fills the cache.
	lookupRows = 32
)

// region is the part [start, end) of the table. An empty end is the table's.
type region struct {
	name, start, end []byte
	address          string
	// queue holds the indexes of the rows that are to be sent to it.
	queue []int
}

func (r *region) endsAfter(key []byte) bool { return len(r.end) == 0 || bytes.Compare(key, r.end) < 0 }

func specifier(name []byte) message {
	const byName = 1
	return message{}.WithNumber(1, byName).With(2, name)
}

// regions are in order and do not overlap.
type regions []*region

func (rs regions) after(key []byte) int {
	return sort.Search(len(rs), func(i int) bool { return bytes.Compare(rs[i].start, key) > 0 })
}

func (rs regions) find(key []byte) *region {
	if i := rs.after(key); i > 0 && rs[i-1].endsAfter(key) {
		return rs[i-1]
	}
	return nil
}

// add replaces the regions that r overlaps, unless r is one of them.
func (rs *regions) add(r *region) {
	if known := rs.find(r.start); known != nil && bytes.Equal(known.name, r.name) {
		known.address = r.address
		return
	}
	*rs = slices.DeleteFunc(*rs, func(old *region) bool { return old.endsAfter(r.start) && r.endsAfter(old.start) })
	*rs = slices.Insert(*rs, rs.after(r.start), r)
}

// locate returns the region of a row.
func (c *Client) locate(ctx context.Context, key []byte) (*region, error) {
	if r := c.regions.find(key); r != nil {
		return r, nil
	}
	if c.meta == "" {
		var err error
		if c.meta, err = c.findMeta(ctx); err != nil {
			return nil, err
		}
	}
	// Rows of hbase:meta are called table,start,id. The scan runs backwards from the key,
	// which must leave room for the other two parts.
	first := c.Table + ",,"
	last := slices.Concat([]byte(c.Table+","), key[:min(len(key), maxKey-len(c.Table)-16)], []byte(",99999999999999"))
	columns := message{}.WithText(1, "info").WithText(2, "regioninfo").WithText(2, "server")
	scan := message{}.With(1, columns).With(3, last).WithText(4, first).WithFlag(15, true)
	request := message{}.With(1, specifier([]byte("hbase:meta,,1"))).With(2, scan).WithNumber(4, lookupRows).WithFlag(5, true)
	_, cells, err := c.server(c.meta).call(ctx, "Scan", request, nil)
	if err != nil {
		c.meta = ""
		return nil, fmt.Errorf("reading hbase:meta: %w", err)
	}
	if len(cells) == 0 {
		return nil, fmt.Errorf("the table %s does not exist; create it, or correct the key table", c.Table)
	}
	for _, r := range slices.Backward(regionsIn(cells)) {
		c.regions.add(r)
	}
	if r := c.regions.find(key); r != nil {
		return r, nil
	}
	return nil, errUnassigned
}

// regionsIn returns the regions that rows of hbase:meta give a server.
func regionsIn(cells []byte) (found []*region) {
	var described *region
	for cell := range cellsIn(bytes.Clone(cells)) {
		switch string(cell.Qualifier) {
		case "regioninfo":
			encoded, ok := bytes.CutPrefix(cell.Value, []byte(magic))
			info := message(encoded)
			if offline, split := info.Flag(5), info.Flag(6); ok && !offline && !split {
				described = &region{name: cell.Key, start: info.Child(3), end: info.Child(4)}
			}
		case "server":
			colon := bytes.LastIndexByte(cell.Value, ':')
			if described != nil && bytes.Equal(described.name, cell.Key) && colon > 0 {
				described.address = net.JoinHostPort(string(cell.Value[:colon]), string(cell.Value[colon+1:]))
				found, described = append(found, described), nil
			}
		}
	}
	return found
}

// findMeta returns the address of the server of hbase:meta. That seldom changes, so the
// session with ZooKeeper is not kept.
func (c *Client) findMeta(ctx context.Context) (string, error) {
	session, err := zookeeper.Dial(ctx, c.Quorum)
	if err != nil {
		return "", err
	}
	defer session.Close()
	data, err := session.Get(ctx, path.Join(c.Parent, "meta-region-server"))
	if errors.Is(err, zookeeper.ErrNoNode) {
		return "", fmt.Errorf("ZooKeeper at %s knows of no HBase under %s; start HBase, or correct znodeParent (some distributions use /hbase-unsecure or /hbase-secure)", c.Quorum, c.Parent)
	} else if err != nil {
		return "", err
	}
	return metaAddress(data)
}

// metaAddress reads a node: the byte 255, the writer's id with its size, and the message.
func metaAddress(data []byte) (string, error) {
	if len(data) > 5 && data[0] == 0xff {
		data = data[min(5+int64(binary.BigEndian.Uint32(data[1:])), int64(len(data))):]
	}
	encoded, ok := bytes.CutPrefix(data, []byte(magic))
	name := message(encoded).Child(1)
	if !ok || name.Text(1) == "" {
		return "", errors.New("ZooKeeper's meta-region-server names no server; check znodeParent, and that HBase is running")
	}
	return net.JoinHostPort(name.Text(1), strconv.FormatUint(name.Number(2), 10)), nil
}
