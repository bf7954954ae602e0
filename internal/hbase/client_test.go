package hbase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/millrace-dev/millrace/component"
)

func rowsOf(values ...string) *Rows {
	rows := &Rows{Family: "f"}
	for i, value := range values {
		key := fmt.Appendf(nil, "%05d", i)
		rows.Add(key, []byte("q"), []byte(value))
		_ = rows.End(key)
	}
	return rows
}

// scripted returns a client whose only region is on a server that answers a Multi with what
// answer makes of its cells. For nil it hangs up.
func scripted(t *testing.T, answer func(cells []Cell) message) *Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	meta := &Rows{Family: "info"}
	meta.Add([]byte("t,,1"), []byte("regioninfo"), []byte(magic))
	meta.Add([]byte("t,,1"), []byte("server"), []byte(address))
	serve := func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.CopyN(io.Discard, conn, 6)
		_, _ = readFrame(conn, nil)
		for {
			data, err := readFrame(conn, nil)
			if err != nil {
				return
			}
			header, n := protowire.ConsumeBytes(data)
			_, m := protowire.ConsumeBytes(data[n:])
			body, cells := message{}, meta.cells
			if message(header).Text(3) == "Multi" {
				if body, cells = answer(slices.Collect(cellsIn(data[n+m:]))), nil; body == nil {
					return
				}
			}
			framed := frame(protowire.AppendBytes(nil, message{}.WithNumber(1, message(header).Number(1))), protowire.AppendBytes(nil, body), cells)
			_, _ = framed.WriteTo(conn)
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
		}
	}()
	c := &Client{Options: Options{Table: "t", Timeout: time.Minute, Counters: new(component.Counters)}, meta: address}
	t.Cleanup(func() { listener.Close(); c.Close() })
	return c
}

// outcomes answers each cell with the class of exception that fate names, if any.
func outcomes(cells []Cell, fate func(Cell) string) message {
	var results message
	for i, cell := range slices.Backward(cells) {
		outcome := message{}.WithNumber(1, uint64(i))
		if class := fate(cell); class != "" {
			outcome = outcome.With(3, message{}.WithText(1, "org."+class).WithText(2, "org."+class+": why\n\tat there"))
		}
		results = results.With(1, outcome)
	}
	return message{}.With(1, results)
}

func TestOnlyUnconfirmedRowsAreSentAgain(t *testing.T) {
	sent := make(chan string, 100)
	failures := map[string][]string{"b": {"RegionTooBusyException"}, "c": {"RegionMovedException", "IOException"}}
	c := scripted(t, func(cells []Cell) message {
		return outcomes(cells, func(cell Cell) (class string) {
			sent <- string(cell.Value)
			if left := failures[string(cell.Value)]; len(left) > 0 {
				class, failures[string(cell.Value)] = left[0], left[1:]
			}
			return class
		})
	})
	rows := rowsOf("a", "b", "c")
	if err := c.Put(t.Context(), rows); err == nil || !strings.HasSuffix(err.Error(), ": IOException: why") {
		t.Fatalf("got %v, want the exception that is no routine", err)
	}
	if err := c.Put(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	var got string
	for len(sent) > 0 {
		got += <-sent
	}
	if got != "cba"+"cb"+"c" {
		t.Errorf("the server got %q", got)
	}
}

func TestAnAnswerThatSkipsRowsIsNoSuccess(t *testing.T) {
	c := scripted(t, func(cells []Cell) message { return outcomes(cells[:1], func(Cell) string { return "" }) })
	if err := c.Put(t.Context(), rowsOf("a", "b")); !errors.Is(err, errNotRPC) {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatAlwaysHangsUpIsAnError(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := scripted(t, func([]Cell) message { return nil }).Put(ctx, rowsOf("a")); !errors.Is(err, errHungUp) || ctx.Err() != nil {
		t.Errorf("got %v, and the context has %v", err, ctx.Err())
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	c := scripted(t, func([]Cell) message { <-t.Context().Done(); return nil })
	c.Timeout = 50 * time.Millisecond
	if err := c.Put(t.Context(), rowsOf("a")); err == nil || !strings.Contains(err.Error(), "no answer within 50ms") {
		t.Errorf("got %v", err)
	}
}

func TestKerberosMismatchesNameTheCure(t *testing.T) {
	if _, err := readChallenge(strings.NewReader("\x00\x00\x00\x00\xff\xff\xff\xa8")); err == nil || !strings.Contains(err.Error(), "does not use Kerberos") {
		t.Errorf("got %v", err)
	}
	const class = "org.apache.hadoop.hbase.security.AccessDeniedException"
	if err := newException(class, class+": Authentication is required\r\n\tat there"); !strings.Contains(err.Error(), "set kerberosPrincipal") || IsDenied(err) {
		t.Errorf("got %v", err)
	}
}

func TestCallsAreBoundedAndKeepTheOrder(t *testing.T) {
	values := make([]string, 3*callRows)
	values[5000] = strings.Repeat("x", 3*callBytes)
	rows, all := rowsOf(values...), make([]int, len(values))
	for i := range all {
		all[i] = i
	}
	var got, sizes []int
	for parts := []part{{nil, all[:10]}, {nil, all[10:callRows]}, {nil, all[callRows:]}}; len(parts) > 0; {
		var call []part
		call, parts = rows.nextCall(parts)
		before := len(got)
		for _, p := range call {
			got = append(got, p.rows...)
		}
		sizes = append(sizes, len(got)-before)
	}
	if want := []int{callRows, 5000 - callRows, 1, callRows, 2*callRows - 5001}; !slices.Equal(got, all) || !slices.Equal(sizes, want) {
		t.Errorf("calls of %v rows, want %v", sizes, want)
	}
}

func TestRegionsFollowSplitsAndMerges(t *testing.T) {
	var rs regions
	for _, step := range [][2]string{
		{"c-", "???CCC"}, {"-c", "---CCC"}, {"d-", "---?DD"}, {"b-e", "??BBB?"}, {"-", "------"},
	} {
		start, end, _ := strings.Cut(step[0], "-")
		rs.add(&region{name: []byte(step[0]), start: []byte(start), end: []byte(end)})
		got := ""
		for _, key := range "0abcde" {
			if r := rs.find([]byte{byte(key)}); r == nil {
				got += "?"
			} else {
				got += strings.ToUpper(string(r.name[0]))
			}
		}
		if got != step[1] {
			t.Errorf("after %s the keys lie in %s, want %s", step[0], got, step[1])
		}
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(rowsOf("a", "").cells)
	f.Add([]byte(outcomes(make([]Cell, 2), func(Cell) string { return "DoNotRetryIOException" })))
	f.Add([]byte("\xff\x00\x00\x00\x01xPBUF\x0a\x05\x0a\x01h\x10\x01"))
	f.Add([]byte("\x02\x08\x01\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var rs regions
		for _, r := range regionsIn(data) {
			rs.add(r)
		}
		_, _ = metaAddress(data)
		_, _ = parseReply(data)
		_, _ = readChallenge(bytes.NewReader(data))
		d := delivery{rows: rowsOf("a", "b")}
		if d.settle([]part{{nil, []int{0, 1}}}, data) == nil && (!d.rows.rows[0].settled || !d.rows.rows[1].settled) {
			t.Error("success without an outcome for each row")
		}
		d.rows.Clear()
		d.rows.Add(data, data, data)
		if d.rows.End(data) == nil {
			cells := slices.Collect(d.rows.Cells())
			if len(cells) != 1 || !bytes.Equal(cells[0].Key, data) || !bytes.Equal(cells[0].Qualifier, data) || !bytes.Equal(cells[0].Value, data) {
				t.Errorf("read back %q", cells)
			}
		}
	})
}
