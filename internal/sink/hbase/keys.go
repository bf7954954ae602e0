package hbase

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/event"
)

// scheme is a way to make row keys. The names are those of Flume's suffixes.
type scheme string

const (
	uuidKeys      scheme = "uuid"
	randomKeys    scheme = "random"
	timestampKeys scheme = "timestamp"
	nanoKeys      scheme = "nano"
)

// keyMaker gives each event a key that no other event has, on any host.
//
// A uuid or random key is a hash of the event's place in its stream, so an event that is
// read again after a crash gets the same row. The host and the body are part of it because
// a cloned machine has the same streams. Other keys rest on a random tag and a counter.
type keyMaker struct {
	host, tag string
	count     int64

	batch *event.Batch
	// stream is empty for events that cannot be read again.
	stream []byte
	now    time.Time
	// twins counts the events before this one that have its offset.
	twins   int64
	scratch []byte
}

func newKeyMaker(host string) keyMaker { return keyMaker{host: host, tag: rand.Text()[:10]} }

func (m *keyMaker) begin(b *event.Batch, stream event.StreamID) {
	m.batch, m.now, m.stream = b, time.Now(), m.stream[:0]
	if stream != (event.StreamID{}) {
		m.stream = binary.BigEndian.AppendUint64(m.stream, xxh3.HashString(m.host))
		m.stream = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(m.stream, stream.Issuer), stream.Serial)
	}
}

// appendKey is called once for each event of the batch, in order.
func (m *keyMaker) appendKey(dst []byte, s scheme, i int) []byte {
	defer func() { m.count++ }()
	switch s {
	case uuidKeys:
		return appendUUID(dst, m.identity(i).Bytes())
	case randomKeys:
		return strconv.AppendInt(dst, int64(m.identity(i).Lo), 10)
	case nanoKeys:
		dst = strconv.AppendInt(dst, m.now.UnixNano(), 10)
	default:
		dst = strconv.AppendInt(dst, m.now.UnixMilli(), 10)
	}
	return strconv.AppendInt(append(append(append(dst, '-'), m.tag...), '-'), m.count, 10)
}

func (m *keyMaker) identity(i int) xxh3.Uint128 {
	b := m.batch
	if len(m.stream) == 0 {
		m.scratch = binary.BigEndian.AppendUint64(append(append(m.scratch[:0], m.host...), m.tag...), uint64(m.count))
		m.scratch = binary.BigEndian.AppendUint64(m.scratch, uint64(m.now.UnixNano()))
		return xxh3.Hash128(m.scratch)
	}
	if m.twins++; i == 0 || b.Offset(i) != b.Offset(i-1) {
		m.twins = 0
	}
	m.scratch = append(m.scratch[:0], m.stream...)
	for _, number := range [...]uint64{uint64(b.Offset(i)), uint64(m.twins), xxh3.Hash(b.Body(i))} {
		m.scratch = binary.BigEndian.AppendUint64(m.scratch, number)
	}
	return xxh3.Hash128(m.scratch)
}

// appendUUID writes id in the form of Java's random UUIDs.
func appendUUID(dst []byte, id [16]byte) []byte {
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}
