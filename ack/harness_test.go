package ack

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	tick        = time.Second / 60
	ms          = time.Millisecond
	fullPayload = 1177
)

// seeds returns how many seeds a suite runs.
func seeds(quick int) int {
	if n, err := strconv.Atoi(os.Getenv("STEPWIRE_SEEDS")); err == nil && n > 0 {
		return n
	}
	return quick
}

// A pair is two Conns on a virtual clock, joined by a simulated link.
type pair struct {
	*netsim.Clock
	tb   testing.TB
	a, b *end
	// detour, if set, is delay that the link adds each way at a given time.
	detour func(at time.Duration) time.Duration
}

// An end drives one Conn as a session would.
type end struct {
	*Conn
	pair  *pair
	peer  *end
	link  *netsim.Link
	timer *netsim.Timer
	rand  *rand.Rand

	limit    int
	drift    float64 // how much faster its clock runs
	noStream bool    // its records are lost
	drop     func(pn PacketNumber, payload []byte) bool
	deliver  func(Message) (held bool)

	packets, records, wireBytes int
	queued                      samples // time in the bottleneck's queue
	lastArrival                 time.Duration
	space                       [MaxRecord]byte
}

func newPair(tb testing.TB, profile string, seed uint64, cfg Config) *pair {
	tb.Helper()
	p := join(tb, netsim.NewClock(), seed, cfg)
	p.setLink(profile, seed)
	return p
}

// beside returns another pair on the same links.
func (p *pair) beside(seed uint64) *pair {
	q := join(p.tb, p.Clock, seed, Config{})
	q.a.link, q.b.link = p.a.link, p.b.link
	return q
}

func join(tb testing.TB, clock *netsim.Clock, seed uint64, cfg Config) *pair {
	p := &pair{Clock: clock, tb: tb}
	newEnd := func(stream uint64) *end {
		e := &end{Conn: New(p.Now(), cfg), pair: p, limit: fullPayload, rand: rand.New(rand.NewPCG(seed, stream))}
		e.timer = p.NewTimer(e.pump)
		e.SetRoute(p.Now(), Datagrams)
		return e
	}
	p.a, p.b = newEnd(1), newEnd(2)
	p.a.peer, p.b.peer = p.b, p.a
	return p
}

func (p *pair) setLink(profile string, seed uint64) {
	parsed, err := netsim.ParseProfile(profile)
	require.NoError(p.tb, err)
	p.a.link, p.b.link = netsim.NewLink(parsed, netsim.Up, seed), netsim.NewLink(parsed, netsim.Down, seed)
}

func (p *pair) setRoute(r Route) {
	for _, e := range []*end{p.a, p.b} {
		e.SetRoute(e.time(), r)
		e.pump()
	}
}

// time reads the end's own clock.
func (e *end) time() time.Time {
	return e.pair.Now().Add(time.Duration(float64(e.pair.Elapsed()) * e.drift))
}

func (e *end) Deliver(m Message) bool { return e.deliver != nil && e.deliver(m) }

func (e *end) send(m Message) {
	if err := e.Send(e.time(), m); err != nil {
		e.pair.tb.Fatalf("Send: %v", err)
	}
}

func (e *end) flush() {
	e.Flush(e.time())
	e.pump()
}

func (e *end) pump() {
	now := e.time()
	for {
		pn, n := e.NextPacket(now, e.space[:e.limit])
		if n == 0 {
			break
		}
		e.transmit(pn, slices.Clone(e.space[:n]))
	}
	for n := e.NextRecord(now, e.space[:]); n > 0; n = e.NextRecord(now, e.space[:]) {
		record := slices.Clone(e.space[:n])
		e.wireBytes += n
		e.records++
		if e.noStream {
			continue
		}
		e.pair.AfterFunc(30*ms, func() { e.peer.took(e.peer.ReceiveRecord(e.peer.time(), record, e.peer)) })
	}
	if at := e.Deadline(); at.IsZero() {
		e.timer.Stop()
	} else if at.After(now) {
		e.timer.Reset(time.Duration(math.Ceil(float64(at.Sub(now)) / (1 + e.drift))))
	} else {
		e.pair.tb.Fatalf("the deadline is %v in the past", now.Sub(at))
	}
}

func (e *end) transmit(pn PacketNumber, payload []byte) {
	e.packets++
	e.wireBytes += len(payload) + packetOverhead
	if e.drop != nil && e.drop(pn, payload) {
		return
	}
	size := e.NumberSize(pn)
	truncated := uint64(pn) & (1<<(8*size) - 1)
	fate := e.link.Send(e.pair.Elapsed(), len(payload)+packetOverhead)
	e.queued = append(e.queued, fate.Queued)
	for _, at := range fate.At[:fate.Copies] {
		if detour := e.pair.detour; detour != nil {
			at = max(at+detour(e.pair.Elapsed()), e.lastArrival)
			e.lastArrival = at
		}
		e.pair.AfterFunc(at-e.pair.Elapsed(), func() {
			if got := e.peer.ExpandNumber(truncated, size); got != pn {
				e.pair.tb.Fatalf("packet %d was taken for %d", pn, got)
			}
			e.peer.took(e.peer.ReceivePacket(e.peer.time(), pn, payload, e.peer))
		})
	}
}

func (e *end) took(err error) {
	if err != nil {
		e.pair.tb.Fatalf("receive: %v", err)
	}
	e.pump()
}

func (e *end) random(size int) []byte {
	data := make([]byte, size+8)
	for i := 0; i < size; i += 8 {
		binary.LittleEndian.PutUint64(data[i:], e.rand.Uint64())
	}
	return data[:size]
}

type samples []time.Duration

func (s samples) quantile(q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(s))
	return sorted[min(int(q*float64(len(s))), len(s)-1)]
}

// A feed is a stream of timed messages on channel 0.
type feed struct {
	sentAt  []time.Duration
	latency samples // in order of arrival
	order   []int
	timer   *netsim.Timer
}

// feed sends a message of random bytes every period, from a random phase on. It
// takes channel 0 out of what the peer's deliver sees.
func (e *end) feed(delivery Delivery, size int, period time.Duration) *feed {
	f, p, salt := new(feed), e.pair, e.rand.Uint32()
	// Multiplying by an odd number hides the count from the in-packet coding.
	const scramble, unscramble = 0x9E3779B1, 0x0E8B2F51
	f.timer = p.NewTimer(func() {
		data := e.random(size)
		binary.BigEndian.PutUint32(data, uint32(len(f.sentAt))*scramble^salt)
		f.sentAt = append(f.sentAt, p.Elapsed())
		e.send(Message{Delivery: delivery, Data: data})
		e.flush()
		f.timer.Reset(period)
	})
	f.timer.Reset(time.Duration(e.rand.Int64N(int64(period))))
	others := e.peer.deliver
	e.peer.deliver = func(m Message) bool {
		if m.Channel != 0 || len(m.Data) != size {
			return others != nil && others(m)
		}
		i := int((binary.BigEndian.Uint32(m.Data) ^ salt) * unscramble)
		f.latency, f.order = append(f.latency, p.Elapsed()-f.sentAt[i]), append(f.order, i)
		return false
	}
	return f
}

// collect keeps a copy of everything that e receives.
func (e *end) collect() *[]Message {
	got := new([]Message)
	e.deliver = func(m Message) bool {
		m.Data = slices.Clone(m.Data)
		*got = append(*got, m)
		return false
	}
	return got
}

type discard struct{}

func (discard) Deliver(Message) bool { return false }
