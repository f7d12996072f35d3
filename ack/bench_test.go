package ack

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A workload is what each end sends every tick, over a link without delay.
type workload struct {
	name     string
	route    Route
	delivery Delivery
	size     int
	loss     float64
}

var workloads = []workload{
	{"reliable", Datagrams, Reliable, 16, 0},
	{"unreliable", Datagrams, Unreliable, 16, 0},
	{"newest", Datagrams, Newest, 200, 0},
	{"lossy", Datagrams, Reliable, 16, 0.2},
	{"lossy-ordered", Datagrams, Ordered, 16, 0.2},
	{"fragments", Datagrams, Reliable, 4000, 0},
	{"stream", Stream, Reliable, 16, 0},
}

// warmTick returns a function that runs one tick of a connection in its steady state.
func (w workload) warmTick(tb testing.TB) func() {
	now, random := time.Now(), rand.NewChaCha8([32]byte{})
	chance := rand.New(random)
	conns := [2]*Conn{New(now, Config{}), New(now, Config{})}
	data, space := make([]byte, w.size), make([]byte, fullPayload)
	check := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	pump := func(from, to *Conn) {
		for w.route == Datagrams {
			pn, n := from.NextPacket(now, space)
			if n == 0 {
				return
			}
			if w.loss == 0 || chance.Float64() >= w.loss {
				check(to.ReceivePacket(now, pn, space[:n], discard{}))
			}
		}
		for n := from.NextRecord(now, space); n > 0; n = from.NextRecord(now, space) {
			check(to.ReceiveRecord(now, space[:n], discard{}))
		}
	}
	step := func() {
		_, _ = random.Read(data[:16])
		for i, c := range conns {
			end := now.Add(tick / 2)
			check(c.Send(now, Message{Delivery: w.delivery, Data: data}))
			c.Flush(now)
			for ; !now.IsZero() && now.Before(end); now = c.Deadline() {
				pump(c, conns[1-i])
			}
			now = end
		}
	}
	for _, c := range conns {
		c.SetRoute(now, w.route)
	}
	for range 3000 {
		step()
	}
	return step
}

func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	for _, w := range workloads {
		step := w.warmTick(t)
		// AllocsPerRun rounds down, so a run is long enough to show a rare one.
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			for range 100 {
				step()
			}
		}), w.name)
	}
}

// An operation is two messages, each sent, received and acked.
func BenchmarkTick(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			step := w.warmTick(b)
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
		})
	}
}

func BenchmarkBulk(b *testing.B) {
	now := time.Now()
	conns := [2]*Conn{New(now, Config{}), New(now, Config{})}
	for _, c := range conns {
		c.SetRoute(now, Datagrams)
	}
	data, space := make([]byte, 64<<10), make([]byte, fullPayload)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if err := conns[0].Send(now, Message{Data: data}); err != nil {
			b.Fatal(err)
		}
		for conns[0].Flush(now); !conns[0].Idle(); now = now.Add(ms) {
			for i, c := range conns {
				for pn, n := c.NextPacket(now, space); n > 0; pn, n = c.NextPacket(now, space) {
					if err := conns[1-i].ReceivePacket(now, pn, space[:n], discard{}); err != nil {
						b.Fatal(err)
					}
				}
			}
		}
	}
}
