package listen

import (
	"context"
	"io"
	"strconv"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/component/componenttest"
)

// Each round ends with the socket empty, so a wake-up that is missed leaves the test waiting.
func TestReceiverWakesAfterBurstsAndSingles(t *testing.T) {
	env, _ := componenttest.Env(t)
	u, err := OpenUDP(env, "127.0.0.1", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer u.Close()
	got := make(chan string, 2*datagramsPerCall)
	background(t, func(ctx context.Context) {
		_ = u.Serve(ctx, func(datagrams []Datagram) {
			for _, d := range datagrams {
				got <- string(d.Data)
			}
		})
	})
	conn := dial(t, u.Addr(), "first")
	<-got
	for round := range 200 {
		count := []int{1, 1, 2, datagramsPerCall, 1, datagramsPerCall + 1}[round%6]
		for i := range count {
			_, _ = io.WriteString(conn, strconv.Itoa(i))
		}
		for i := range count {
			if text := <-got; text != strconv.Itoa(i) {
				t.Fatalf("datagram %d of round %d is %q", i, round, text)
			}
		}
	}
}

func TestPauseSuitsTheBuffer(t *testing.T) {
	const usualLimit = 2 * 212992
	if short, long := pauseFor(usualLimit), pauseFor(2*kernelQueue); short > 110*time.Microsecond || long != longestPause {
		t.Error(short, long)
	}
}

func TestCloseFreesThePort(t *testing.T) {
	env, _ := componenttest.Env(t)
	port := 0
	for range 2 {
		u, err := OpenUDP(env, "127.0.0.1", port)
		if err != nil {
			t.Fatal(err)
		}
		if port = u.Addr().Port; u.Close() != nil {
			t.Fatal("Close failed")
		}
	}
}
