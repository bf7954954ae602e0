package uuid

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestIDShowsItsRandomBitsAroundVersionAndVariant(t *testing.T) {
	random, same := rand.NewChaCha8([32]byte{}), rand.NewChaCha8([32]byte{})
	for range 1000 {
		high, low := same.Uint64(), same.Uint64()>>2
		want := fmt.Sprintf("id:%08x-%04x-4%03x-%04x-%012x", high>>32, high>>16&0xFFFF, high&0xFFF, 0x8000+low>>48, low&(1<<48-1))
		if got := string(appendUUID([]byte("id:"), random)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
