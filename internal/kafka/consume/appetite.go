package consume

import (
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// fetchMemory is what the fetches of all brokers together should take once unpacked.
	// Each broker gets at least leastFetchMemory.
	fetchMemory      = 2 << 20
	leastFetchMemory = 1 << 20
	// firstFetch is the size of a fetch while nothing is known of the records.
	firstFetch = 128 << 10
)

// appetite sizes fetches by the memory that they will take. The client unpacks a whole
// fetch at once, and logs that compress well then grow fifty times.
type appetite struct {
	// most and mostPerPartition are the user's limits.
	most, mostPerPartition int32
	// These are summed since the last adjustment.
	received, unpacked atomic.Int64
	// ratio is how many times the last batch grew when decompressed, in sixteenths.
	ratio atomic.Int64
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (a *appetite) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	a.received.Add(int64(batch.CompressedBytes))
	a.unpacked.Add(int64(batch.UncompressedBytes + batch.NumRecords*int(unsafe.Sizeof(kgo.Record{}))))
	if batch.CompressionType != 0 {
		a.ratio.Store(16 * int64(batch.UncompressedBytes) / int64(max(batch.CompressedBytes, 1)))
	}
}

// decompressedSize guesses, a little high, what a batch will grow to.
func (a *appetite) decompressedSize(compressed int) int {
	const slack, largestGuess = 1 << 10, 4 << 20
	return int(min(int64(compressed)*a.ratio.Load()/15, largestGuess)) + slack
}

func (a *appetite) start(client *kgo.Client) { a.set(client, firstFetch) }

// adjust follows the records that have come. It waits for enough of them to go by.
func (a *appetite) adjust(client *kgo.Client) {
	if a.unpacked.Load() < firstFetch {
		return
	}
	memory := int64(max(fetchMemory/max(len(client.DiscoveredBrokers()), 1), leastFetchMemory))
	a.set(client, memory*a.received.Swap(0)/a.unpacked.Swap(0))
}

func (a *appetite) set(client *kgo.Client, bytes int64) {
	size := int32(max(min(bytes, int64(a.most)), 1))
	client.UpdateFetchMaxBytes(size, min(size, a.mostPerPartition))
}
