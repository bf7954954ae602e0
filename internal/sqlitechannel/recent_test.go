package sqlitechannel

import (
	"testing"

	"github.com/millrace-dev/millrace/event"
)

func TestRecentBatchesAreBoundedAndOnlyTakenInTurn(t *testing.T) {
	pair := event.New(recentBytes / 2)
	pair.Add([]byte("a"))
	pair.Add([]byte("b"))
	var r recent
	expect := func(position int64, found bool) {
		t.Helper()
		if b := r.take(position); (b != nil) != found || found && (b.Range != event.Range{From: position, To: position + 2}) {
			t.Fatalf("at %d: got %+v, want a batch: %v", position, b, found)
		}
	}
	r.add([]*event.Batch{pair, pair, pair}, 10)
	expect(8, false)
	expect(10, true)
	r.add([]*event.Batch{pair}, 16)
	expect(14, false) // There was no room for it, and the reader has fetched the one before.
	expect(16, true)
	if held := r.queue.Footprint(); held > 0 {
		t.Errorf("%d bytes are still held", held)
	}
}
