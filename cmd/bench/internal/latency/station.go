package latency

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

// Experiment sends a steady stream of messages each way on every connection, and times them.
var Experiment = rig.Experiment[spec, logbook]{Name: "latency", Server: serve, Clients: dial}

type spec struct {
	Transport transport.Name
	Size      int
	Rate      int
	Patience  time.Duration // how long after the run a message may still arrive

	// Unless Bulk is zero, the server sends its one client a message of that size at BulkAt.
	Bulk   int
	BulkAt time.Duration
}

// A logbook is one side's record of the measured messages, by client and then in order. Times count
// from the schedule's start.
type logbook struct {
	Sent    []time.Duration
	Arrived []time.Duration // never, for those that did not
	Closed  time.Duration   // when the side stopped waiting
	Late    []time.Duration // by how much the senders overslept

	BulkArrived time.Duration // never, if it did not
}

const (
	never = time.Duration(math.MaxInt64)
	hello = math.MaxUint32 // the number of the message that tells the server of a client
	bulk  = hello - 1      // that of the large message
)

// A station is one side of the experiment. The two differ only in how they come by connections.
type station struct {
	spec
	clients      int
	period       time.Duration
	first, count int // the numbers of the measured messages
	out, in      codec
	complete     chan struct{} // closed when every measured message has arrived

	mu      sync.Mutex
	start   time.Time        // provisional until the schedule is known
	conns   []transport.Conn // by client; nil until the server has heard from it
	log     logbook
	missing int
	fault   error
}

func newStation(cell rig.Cell, s spec, out, in string) *station {
	period := time.Second / time.Duration(s.Rate)
	count := max(int(cell.Duration/period), 1)
	total := cell.Clients * count
	return &station{
		spec: s, clients: cell.Clients, period: period, first: int(cell.Warmup / period), count: count,
		out: newCodec(cell.Seed, out), in: newCodec(cell.Seed, in), complete: make(chan struct{}),
		start: time.Now(), conns: make([]transport.Conn, cell.Clients), missing: total,
		log: logbook{Sent: make([]time.Duration, total), Arrived: slices.Repeat([]time.Duration{never}, total), BulkArrived: never},
	}
}

func serve(ctx context.Context, side *rig.Server, s spec) (logbook, error) {
	t, err := transport.Named(s.Transport, s.Size)
	if err != nil {
		return logbook{}, err
	}
	if side.Browser != nil {
		t = transport.ForPages(s.Transport)
	}
	st := newStation(side.Cell, s, "down", "up")
	server, err := t.Listen(ctx, side.Host(), st.receive)
	if err != nil {
		return logbook{}, err
	}
	schedule, err := side.Announce(server.Invite())
	if err != nil {
		return logbook{}, err
	}
	if s.Bulk > 0 {
		go st.sendBulk(ctx, schedule.Start.Add(s.BulkAt))
	}
	// The server's phases run the other way, so the gap between a connection's two senders, which
	// decides whether an ack can ride on a message, takes values all over the period.
	return st.run(ctx, schedule, func(client int) int { return 2*(st.clients-client) - 1 })
}

func dial(ctx context.Context, side *rig.Clients, s spec) (logbook, error) {
	t, err := transport.Named(s.Transport, s.Size)
	if err != nil {
		return logbook{}, err
	}
	st := newStation(side.Cell, s, "up", "down")
	if s.Bulk > 0 {
		st.missing++
	}
	err = side.Connect(func(client int, server netip.Addr) error {
		conn, err := t.Dial(ctx, server, side.Invite, st.receive)
		if err != nil {
			return err
		}
		st.mu.Lock()
		st.conns[client] = conn
		st.mu.Unlock()
		msg := make([]byte, s.Size)
		st.out.fill(msg, label{uint32(client), hello})
		return conn.Send(msg)
	})
	if err != nil {
		return logbook{}, err
	}
	schedule, err := side.Ready()
	if err != nil {
		return logbook{}, err
	}
	return st.run(ctx, schedule, func(client int) int { return 2 * client })
}

// run starts a sender for each client, in its slot of the period, which has two for each client. The
// senders go on after it returns, so that the last measured messages have successors like the rest.
func (st *station) run(ctx context.Context, schedule rig.Schedule, slot func(client int) int) (logbook, error) {
	st.mu.Lock()
	for i, at := range st.log.Arrived {
		if at != never { // on a busy machine the other side can be under way first
			st.log.Arrived[i] -= schedule.Start.Sub(st.start)
		}
	}
	st.start = schedule.Start
	for client := range st.clients {
		phase := rig.Phase(slot(client), 2*st.clients, st.period)
		for i := range st.count {
			st.log.Sent[client*st.count+i] = phase + time.Duration(st.first+i)*st.period
		}
		go st.send(ctx, client, schedule.Start.Add(phase))
	}
	st.mu.Unlock()

	time.Sleep(time.Until(schedule.To.Add(st.period)))
	select {
	case <-st.complete:
	case <-time.After(st.Patience):
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	return logbook{
		Sent: slices.Clone(st.log.Sent), Arrived: slices.Clone(st.log.Arrived), Late: slices.Clone(st.log.Late),
		Closed: time.Since(st.start), BulkArrived: st.log.BulkArrived,
	}, st.fault
}

// send times a message from when it is handed to the transport. But one whose time passed while
// the transport blocked the one before keeps the time at which it was due.
func (st *station) send(ctx context.Context, client int, due time.Time) {
	conn := st.awaitConn(ctx, client)
	msg := make([]byte, st.Size)
	for number := 0; ctx.Err() == nil; number, due = number+1, due.Add(st.period) {
		l := label{uint32(client), uint32(number)}
		st.out.fill(msg, l)
		wait := time.Until(due)
		time.Sleep(wait)

		st.mu.Lock()
		if i, measured := st.index(l); measured && wait > 0 {
			st.log.Late = append(st.log.Late, time.Since(due))
			st.log.Sent[i] = time.Since(st.start)
		}
		st.mu.Unlock()
		_ = conn.Send(msg) // a failure shows as an undelivered message
	}
}

func (st *station) sendBulk(ctx context.Context, due time.Time) {
	msg := make([]byte, st.Bulk)
	st.out.fill(msg, label{0, bulk})
	conn, ok := st.awaitConn(ctx, 0).(transport.BulkConn)
	time.Sleep(time.Until(due))
	err := fmt.Errorf("%s cannot send a large message", st.Transport)
	if ok {
		err = conn.SendBulk(msg)
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.fault = cmp.Or(st.fault, err)
}

// awaitConn returns nil only if ctx has ended.
func (st *station) awaitConn(ctx context.Context, client int) transport.Conn {
	for st.conn(client) == nil && ctx.Err() == nil {
		time.Sleep(time.Millisecond) // the client's hello is still on its way
	}
	return st.conn(client)
}

func (st *station) conn(client int) transport.Conn {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.conns[client]
}

func (st *station) index(l label) (i int, measured bool) {
	offset := int64(l.number) - int64(st.first)
	return int(l.client)*st.count + int(offset), offset >= 0 && offset < int64(st.count)
}

func (st *station) receive(from transport.Conn, msg []byte) {
	now := time.Now()
	l, ok := st.in.read(msg)
	st.mu.Lock()
	defer st.mu.Unlock()
	if ok && l.number == bulk && len(msg) == st.Bulk && st.log.BulkArrived == never {
		st.log.BulkArrived = now.Sub(st.start)
		st.countArrival()
		return
	}
	if !ok || len(msg) != st.Size || l.client >= uint32(st.clients) {
		st.fault = fmt.Errorf("%s delivered a message that was never sent: %.64x", st.Transport, msg)
		return
	}
	if st.conns[l.client] == nil {
		st.conns[l.client] = from
	}
	i, measured := st.index(l)
	switch {
	case !measured:
	case st.log.Arrived[i] == never:
		st.log.Arrived[i] = now.Sub(st.start)
		st.countArrival()
	case !slices.Contains(transport.Unreliable, st.Transport):
		st.fault = fmt.Errorf("%s delivered message %d of client %d twice", st.Transport, l.number, l.client)
	}
}

func (st *station) countArrival() {
	st.missing--
	if st.missing == 0 {
		close(st.complete)
	}
}
