package elasticsearch

import (
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/component"
	"github.com/millrace-dev/millrace/event"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

// thisRun stands in for the issuer of a stream where events have none. All sinks share it,
// so that a batch keeps its ids when a group fails over.
var thisRun = sync.OnceValue(rand.Uint64)

// ids names documents. The server drops a document whose id it has, so equal ids must mean
// the same event; an event that gets a second id is only stored twice. An id is 24 bytes:
//
//	stream  a hash of the stream's random id and the serializer's name
//	offset  where the event starts, which no filter or cut of batches changes
//	check   a hash of the content and, once more, of the stream
//
// Rising ids with a common start are the cheapest for Lucene to look up and to store. The
// check tells apart what shares an offset: the parts of a long event, and the lines of
// hosts that were cloned with their state folder.
type ids struct {
	kind   string
	origin func(*event.Batch) (component.Origin, bool)

	stream  xxh3.Uint128
	headers uint64
	// tie counts the events before this one that have the same offset.
	tie uint64
}

// append must be called for each event of a batch, in order.
func (n *ids) append(dst []byte, b *event.Batch, i int) []byte {
	if i == 0 {
		n.stream = n.hashStream(b)
	}
	if i == 0 || !b.Uniform() {
		n.headers = hashHeaders(b, i)
	}
	offset := int64(i)
	if b.Range.IsZero() {
		n.tie = 0
	} else if offset = b.Offset(i); i > 0 && offset == b.Offset(i-1) {
		n.tie++
	} else {
		n.tie = 0
	}
	var id [24]byte
	binary.BigEndian.PutUint64(id[0:], n.stream.Hi)
	binary.BigEndian.PutUint64(id[8:], uint64(offset))
	binary.BigEndian.PutUint64(id[16:], n.stream.Lo+xxh3.Hash(b.Body(i))+n.headers+n.tie)
	// The server stores an id in this alphabet as the bytes that it stands for.
	return base64.RawURLEncoding.AppendEncode(dst, id[:])
}

func (n *ids) hashStream(b *event.Batch) xxh3.Uint128 {
	stream := b.Range.Stream
	if b.Range.IsZero() {
		stream = event.StreamID{Issuer: thisRun(), Serial: b.Serial()}
	} else if origin, logged := n.origin(b); logged {
		// A channel that is restored from a backup uses its offsets again, but not its origin.
		stream = origin.Stream
	}
	var room [32]byte
	name := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(room[:0], stream.Issuer), stream.Serial)
	return xxh3.Hash128(append(name, n.kind...))
}

// hashHeaders does not depend on their order. It leaves out those that the timestamp and
// UUID interceptors set anew when a line is read again.
func hashHeaders(b *event.Batch, i int) (sum uint64) {
	for key, value := range b.Headers(i) {
		if name := jsontext.View(key); name != event.TimestampHeader && name != "id" {
			sum += xxh3.HashSeed(value, xxh3.Hash(key))
		}
	}
	return sum
}
