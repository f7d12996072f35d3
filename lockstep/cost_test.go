package lockstep_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/netmodel"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestHeavyLossStallsNothingAndForcesAlmostNothing(t *testing.T) {
	for _, echoes := range []bool{false, true} {
		forced, inputs := 0, 0
		for seed := range uint64(3) {
			w := newWorld(t, "loss20", lockstep.SequencerConfig{Rules: padRules(2), Seed: seed})
			for seat := range 2 {
				c := w.seat(seat, lockstep.Config{}).conn
				c.up.Echoes, c.down.Echoes = echoes, echoes
			}
			w.reach(3600)
			forced, inputs = forced+w.q.Status().Forced, inputs+2*3600
			for _, p := range w.players {
				// Without echoes, all four copies of a frame are lost now and then.
				require.True(t, p.Status().StalledTicks == 0 || !echoes, "%d stalled ticks", p.Status().StalledTicks)
			}
		}
		t.Logf("echoes %v: %d of %d inputs forced", echoes, forced, inputs)
		require.Less(t, forced*1000, inputs)
	}
}

func TestThePacketRateDoesNotGrowWithTheRoom(t *testing.T) {
	for _, seats := range []int{2, 4, 16} {
		w := room(t, "clean", padRules(seats), lockstep.Config{})
		w.reach(60)
		var before []conn
		for _, p := range w.players {
			before = append(before, *p.conn)
		}
		const ticks = 600
		w.Run(ticks * tick60)
		for i, p := range w.players {
			down, up := float64(p.conn.down.flushes-before[i].down.flushes)/ticks, float64(p.conn.up.flushes-before[i].up.flushes)/ticks
			downBytes, upBytes := (p.conn.down.bytes-before[i].down.bytes)/ticks, (p.conn.up.bytes-before[i].up.bytes)/ticks
			if i < 2 {
				t.Logf("%d seats, a tick: %.2f flushes and %d bytes down, %.2f and %d up", seats, down, downBytes, up, upBytes)
			}
			require.LessOrEqual(t, down, 2.0)
			require.LessOrEqual(t, up, 1.05)
			require.LessOrEqual(t, downBytes, 14+10*seats)
			require.LessOrEqual(t, upBytes, 32)
		}
	}
}

// A rig is a match that is stepped a tick at a time. The network does its work in
// carry, so that a benchmark can leave that out.
type rig struct {
	clock    *netsim.Clock
	now      time.Time
	q        *lockstep.Sequencer
	sessions []*lockstep.Session
	lanes    []*netmodel.Lane
	reads    []func()
}

// unflushed leaves flushing to the rig.
type unflushed struct{ netmodel.Transport }

func (unflushed) Flush() {}

// idleGame costs next to nothing.
type idleGame struct{}

func (idleGame) Step(*lockstep.Frame)   {}
func (idleGame) Save(dst []byte) []byte { return append(dst, 0) }
func (idleGame) Load([]byte) error      { return nil }

// newRig starts a match in which an input takes delay ticks to the relay, and a
// frame one less on the way back.
func newRig(tb testing.TB, seats, delay int, cfg lockstep.Config) *rig {
	r := &rig{clock: netsim.NewClock()}
	var err error
	r.q, err = lockstep.NewSequencer(r.clock.Now(), lockstep.SequencerConfig{Rules: padRules(seats)})
	require.NoError(tb, err)
	newLane := func(ticks int) (*netmodel.Lane, *netmodel.Inbox) {
		inbox, link := new(netmodel.Inbox), netsim.NewLink(netsim.Profile{Delay: time.Duration(ticks) * tick60}, netsim.Up, 1)
		r.lanes = append(r.lanes, netmodel.NewLane(likeAck, r.clock, link, inbox.Deliver))
		return r.lanes[len(r.lanes)-1], inbox
	}
	for seat := range seats {
		up, atRelay := newLane(delay)
		down, atPlayer := newLane(delay - 1)
		m, err := r.q.Attach(r.clock.Now(), down, lockstep.Attachment{Seats: lockstep.Seats(seat)})
		require.NoError(tb, err)
		receive := func(channel uint8, msg []byte) { r.q.Receive(r.now, m, channel, msg) }
		r.reads = append(r.reads, func() { _ = atRelay.Poll(receive) })
		s, err := lockstep.NewSession(unflushed{netmodel.Transport{Lane: up, Inbox: atPlayer}}, idleGame{}, cfg)
		require.NoError(tb, err)
		r.sessions = append(r.sessions, s)
	}
	for range 3000 {
		r.tick()
	}
	return r
}

// carry moves the network and the clock on by a tick.
func (r *rig) carry() {
	for _, lane := range r.lanes {
		lane.Flush()
	}
	r.clock.Run(tick60)
	r.now = r.clock.Now()
}

func (r *rig) tick() {
	r.carry()
	r.relay()
	for _, s := range r.sessions {
		r.update(s)
	}
}

func (r *rig) relay() {
	for _, read := range r.reads {
		read()
		r.q.Advance(r.now)
	}
}

func (r *rig) update(s *lockstep.Session) {
	if _, err := s.Update(r.now); err != nil {
		panic(err)
	}
}

func TestSteadyPlayAllocatesNothingOnEitherSide(t *testing.T) {
	r := newRig(t, 4, 3, lockstep.Config{Input: noise, OnEvent: func(lockstep.EventReport) {}, OnConfirmed: func(*lockstep.Frame, uint64) {}})
	for snapshots := r.q.Status().Snapshots; r.q.Status().Snapshots == snapshots; {
		r.tick()
	}
	before := r.sessions[0].Status()
	require.Zero(t, testing.AllocsPerRun(1, func() {
		for range 250 {
			r.tick()
		}
	}))
	require.InDelta(t, int(before.Confirmed+500), int(r.sessions[0].Status().Confirmed), 1)
	require.InDelta(t, before.Rollbacks+500, r.sessions[0].Status().Rollbacks, 1)
}

// BenchmarkRollback measures the library's own cost for an Update that rolls
// back 7 ticks in a room of 8. The other participants' time is left out.
func BenchmarkRollback(b *testing.B) {
	r := newRig(b, 8, 4, lockstep.Config{Input: noise, Delay: lockstep.FixedDelay(0)})
	s := r.sessions[0]
	before := s.Status()
	var spent time.Duration
	b.ReportAllocs()
	for b.Loop() {
		r.carry()
		r.relay()
		for _, other := range r.sessions[1:] {
			r.update(other)
		}
		start := time.Now()
		r.update(s)
		spent += time.Since(start)
	}
	replayed := float64(s.Status().ReplayedTicks - before.ReplayedTicks)
	b.ReportMetric(float64(spent)/float64(b.N), "ns/op")
	b.ReportMetric(replayed/float64(b.N), "replayed/op")
	b.ReportMetric(float64(spent)/replayed, "ns/replayed-tick")
	b.ReportMetric(float64(spent)/replayed/copy4KiB(), "4KiB-copies/replayed-tick")
}

// copy4KiB returns the nanoseconds that BenchmarkRollback's yardstick takes.
func copy4KiB() float64 {
	const copies = 1 << 20
	from, to := make([]byte, 4096), make([]byte, 4096)
	start := time.Now()
	for range copies {
		copy(to, from)
	}
	return float64(time.Since(start)) / copies
}

// BenchmarkSequencer measures the relay's side, with an Advance after each message.
func BenchmarkSequencer(b *testing.B) {
	for _, seats := range []int{2, 4, 16, 64} {
		b.Run(fmt.Sprint(seats, "seats"), func(b *testing.B) {
			r := newRig(b, seats, 2, lockstep.Config{Input: pad})
			var spent time.Duration
			for b.Loop() {
				r.carry()
				start := time.Now()
				r.relay()
				spent += time.Since(start)
				for _, s := range r.sessions {
					r.update(s)
				}
			}
			b.ReportMetric(float64(spent)/float64(b.N), "ns/op")
			b.ReportMetric(float64(spent)/float64(b.N*seats), "ns/player-tick")
		})
	}
}
