package hbase

import (
	"context"
	"fmt"
	"sync"
)

const (
	// callRows is below the default of hbase.rpc.rows.warning.threshold.
	callRows  = 4096
	callBytes = 2 << 20
)

// part is the rows of one region in one call.
type part struct {
	region *region
	rows   []int
}

// delivery is what one server gets in one round of a Put.
type delivery struct {
	server *server
	rows   *Rows
	parts  []part
	// cellLimit is set if the server has refused a cell for its size.
	cellLimit int
	err       error
}

// Put stores the rows, but for those that Refused then lists. After an error, another Put
// sends only the rows that are not known to be stored.
func (c *Client) Put(ctx context.Context, rows *Rows) error {
	return follow(ctx, func() error {
		for {
			if again, err := c.putOnce(ctx, rows); !again {
				return err
			}
		}
	})
}

// putOnce sends to all servers at once. again means that it has refused rows which kept
// others from being stored.
func (c *Client) putOnce(ctx context.Context, rows *Rows) (again bool, err error) {
	deliveries, err := c.route(ctx, rows)
	if err != nil {
		return false, err
	}
	var running sync.WaitGroup
	for _, d := range deliveries {
		running.Go(func() { d.err = d.run(ctx) })
	}
	running.Wait()
	for _, d := range deliveries {
		if d.err == nil {
			continue
		}
		c.forget(d.server.address)
		if d.refuseLargeCells() {
			again = true
		} else if err == nil || isRoutine(err) {
			err = d.err
		}
	}
	return again, err
}

// route shares the unsettled rows out, keeping their order within each region.
func (c *Client) route(ctx context.Context, rows *Rows) (map[string]*delivery, error) {
	var used []*region
	defer func() {
		for _, r := range used {
			r.queue = nil
		}
	}()
	for i := range rows.rows {
		if rows.rows[i].settled {
			continue
		}
		r, err := c.locate(ctx, rows.key(i))
		if err != nil {
			return nil, err
		}
		if r.queue == nil {
			used = append(used, r)
		}
		r.queue = append(r.queue, i)
	}
	deliveries := map[string]*delivery{}
	for _, r := range used {
		if deliveries[r.address] == nil {
			deliveries[r.address] = &delivery{server: c.server(r.address), rows: rows}
		}
		d := deliveries[r.address]
		d.parts = append(d.parts, part{r, r.queue})
	}
	return deliveries, nil
}

// run stops at the first failure, so that no put overtakes an earlier one to the same row.
func (d *delivery) run(ctx context.Context) error {
	e, _ := encoders.Get().(*encoder)
	if e == nil {
		e = new(encoder)
	}
	defer encoders.Put(e)
	for parts := d.parts; len(parts) > 0; {
		var call []part
		call, parts = d.rows.nextCall(parts)
		request, cells := d.encode(e, call)
		answer, _, err := d.server.call(ctx, "Multi", request, cells)
		if err != nil {
			return err
		}
		if err := d.settle(call, answer); err != nil {
			return d.server.blame(err)
		}
	}
	return nil
}

// nextCall cuts off as much as one call should carry, and at least one row.
func (r *Rows) nextCall(parts []part) (call, rest []part) {
	count, size := 0, 0
	for p, whole := range parts {
		for n, i := range whole.rows {
			// Rows that have just passed callBytes still fit.
			if size += r.rows[i].end - r.rows[i].start; count == 0 || count < callRows && size <= 2*callBytes {
				count++
				continue
			}
			if call = parts[:p:p]; n > 0 {
				call = append(call, part{whole.region, whole.rows[:n]})
			}
			return call, append([]part{{whole.region, whole.rows[n:]}}, parts[p+1:]...)
		}
	}
	return parts, nil
}

// encoder holds the buffers of one call. They are pooled, so that many servers cost no more
// memory than those that are being written to.
type encoder struct {
	request, actions, action, mutation message
	cells                              []byte
}

var encoders sync.Pool

func (d *delivery) encode(e *encoder, call []part) (request message, cells []byte) {
	e.request, e.cells = emptied(e.request), emptied(e.cells)
	for _, p := range call {
		e.actions = message(emptied(e.actions)).With(1, specifier(p.region.name))
		for n, i := range p.rows {
			row := &d.rows.rows[i]
			e.mutation = d.server.appendMutation(e.mutation[:0], d.rows.key(i), typePut).WithNumber(8, uint64(row.cells))
			e.action = e.action[:0].WithNumber(1, uint64(n)).With(2, e.mutation)
			e.actions = e.actions.With(3, e.action)
			e.cells = append(e.cells, d.rows.cells[row.start:row.end]...)
		}
		e.request = e.request.With(1, e.actions)
	}
	return e.request, e.cells
}

// settle marks the rows that the answer confirms, and returns an error unless that is all.
func (d *delivery) settle(call []part, answer message) error {
	results := answer.Children(1)
	if len(results) != len(call) {
		return errNotRPC
	}
	var failure error
	fail := func(thrown message) {
		e := newException(thrown.Text(1), thrown.Text(2))
		if limit, ok := e.cellLimit(); ok {
			d.cellLimit = limit
		}
		if failure == nil || isRoutine(failure) {
			failure = e
		}
	}
	for p, result := range results {
		rows := call[p].rows
		if thrown := result.Child(2); thrown != nil {
			fail(thrown)
			continue
		}
		for outcome := range result.Each(1) {
			if thrown := outcome.Child(3); thrown != nil {
				fail(thrown)
			} else if n := outcome.Number(1); n < uint64(len(rows)) {
				d.rows.rows[rows[n]].settled = true
			}
		}
		for _, i := range rows {
			if failure == nil && !d.rows.rows[i].settled {
				failure = errNotRPC
			}
		}
	}
	return failure
}

// refuseLargeCells finds the culprits: a server fails all of a region's rows for one cell.
func (d *delivery) refuseLargeCells() (found bool) {
	for _, p := range d.parts {
		for _, i := range p.rows {
			row := &d.rows.rows[i]
			if d.cellLimit == 0 || row.settled || row.largest <= d.cellLimit {
				continue
			}
			if d.rows.refused == nil {
				d.rows.refused = map[int]error{}
			}
			d.rows.refused[i] = fmt.Errorf("a cell has %d bytes, and HBase takes %d; raise hbase.server.keyvalue.maxsize", row.largest, d.cellLimit)
			row.settled, found = true, true
		}
	}
	return found
}
