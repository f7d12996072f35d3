package authority_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

const period = time.Second / 60

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := range seeds.Count(t, 3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { test(t, seed) })
	}
}

// An online game is a host and a client on a real session over a simulated link.
type online struct {
	*netsim.Network
	t                *testing.T
	phone            *netsim.Host
	hostConn, conn   *session.Conn
	seat             *authority.Seat
	client           *authority.Client
	truth, predicted body
	tick             lockstep.Tick

	onState          func(lockstep.Tick)
	onHostTick       func()
	atHost, atClient []pipe.Receiver
}

func goOnline(t *testing.T, seed uint64, link string) *online {
	o := &online{Network: netsim.New(seed), t: t, onState: func(lockstep.Tick) {}, onHostTick: func() {}}
	o.connect(link)
	host, err := authority.NewHost(authority.HostConfig{InputSize: 1})
	require.NoError(t, err)
	o.seat = host.Join(o.hostConn, o.truth.Save)
	o.client, err = authority.NewClient(o.conn, &o.predicted, authority.ClientConfig{
		InputSize: 1,
		OnState:   func(tick lockstep.Tick, _ []byte) { o.onState(tick) },
	})
	require.NoError(t, err)
	o.atHost, o.atClient = []pipe.Receiver{o.seat}, []pipe.Receiver{o.client}

	o.Every(period, func() {
		o.poll(o.hostConn, o.atHost)
		if input, status := o.seat.Next(); status != lockstep.Absent {
			o.truth.Step(input, false)
		}
		require.NoError(t, host.Publish(o.tick))
		o.onHostTick()
		o.hostConn.Flush()
		o.tick++
	})
	o.Run(time.Duration(o.Rand().Int64N(int64(period))))
	o.Every(period, func() {
		o.poll(o.conn, o.atClient)
		if err := o.client.Step([]byte{byte(o.Rand().Uint32())}); err != nil {
			require.ErrorIs(t, err, lockstep.ErrBacklog)
		}
		o.conn.Flush()
	})
	return o
}

func (o *online) connect(link string) {
	o.phone = o.NewHost("phone")
	o.phone.SetProfile(netsim.MustProfile(link))
	listener, err := session.Listen(":7777", session.ListenOptions{Options: session.Options{Network: simnet.On(o.NewHost("server"))}})
	require.NoError(o.t, err)
	o.conn, err = session.Connect(listener.URL().String(), session.DialOptions{Options: session.Options{Network: simnet.On(o.phone)}})
	require.NoError(o.t, err)
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	require.True(o.t, o.RunUntil(time.Minute, func() bool {
		if o.hostConn == nil {
			o.hostConn, _ = listener.Accept(ended)
		}
		return o.hostConn != nil && o.hostConn.Stats().Path == session.UDP && o.conn.Stats().Path == session.UDP
	}))
}

func (o *online) poll(conn lockstep.Transport, receivers []pipe.Receiver) {
	require.NoError(o.t, conn.Poll(func(channel uint8, msg []byte) {
		for _, r := range receivers {
			require.NoError(o.t, r.Receive(channel, msg))
		}
	}))
}

func TestAMinuteOfLossHasNoCorrections(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		o := goOnline(t, seed, "loss5")
		o.Run(time.Minute)
		assert.Zero(t, o.client.Stats().Corrections)
		assert.Greater(t, o.client.Stats().States, uint64(1000))
		assert.Greater(t, o.seat.Stats().Applied, uint64(3570))

		o.truth.position++
		o.Run(time.Second)
		assert.EqualValues(t, 1, o.client.Stats().Corrections, "an outside force is noticed")
	})
}

func TestLatencyAndPredictionRecoverFromAnOutage(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		o := goOnline(t, seed, "loss5")
		o.Run(time.Second)
		o.phone.SetFaults(netsim.Blackout())
		o.Run(3 * time.Second)
		o.phone.SetFaults(netsim.Faults{})
		o.Run(10 * time.Second)
		settled := o.client.Stats().Corrections
		o.Run(5 * time.Second)
		assert.Positive(t, settled)
		assert.LessOrEqual(t, o.client.Stats().Corrections, settled+1)
		assert.LessOrEqual(t, o.seat.Stats().Waiting, 14)
	})
}

func TestOtherBodiesMoveEvenlyThroughLossAndReordering(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		o := goOnline(t, seed, "loss5,reorder=5%,duplicate=2%")
		var playout authority.Playout
		var other authority.Interpolator[float64] // it moves by 1 on every tick
		o.onState = func(tick lockstep.Tick) {
			playout.Observe(o.Now(), tick)
			other.Add(tick, float64(tick))
		}
		o.Run(time.Second)
		const frames = 1200
		last, jerks := 0.0, -1
		for range frames {
			o.Run(period)
			blend, _ := other.At(playout.Moment(o.Now()))
			step := mixed(blend) - last
			require.GreaterOrEqual(t, step, 0.0)
			last += step
			if step < 0.89 || step > 1.11 {
				jerks++
			}
		}
		assert.Less(t, jerks, frames/50)
		assert.InDelta(t, 8+3+1, float64(o.tick)-last, 3, "the delay, the link and the wait for a frame")
	})
}

type crate [32]byte

var crates = entity.Schema[crate]{
	Components: []entity.Component[crate]{{
		Size:   len(crate{}),
		Append: func(dst []byte, c *crate) []byte { return append(dst, c[:]...) },
		Decode: func(c *crate, src []byte) error { copy(c[:], src); return nil },
	}},
	Templates: map[entity.Template]func(entity.ID, *crate){0: nil},
}

// latency returns the mean ticks from an input to the state that reflects it, until done.
func (o *online) latency(done func() bool) float64 {
	var sum, ticks float64
	for ; !done(); ticks++ {
		require.Less(o.t, ticks, 3600.0)
		o.Run(period)
		sum += float64(o.client.Stats().Pending)
	}
	return sum / ticks
}

func TestLateJoinerGetsTenThousandEntitiesInThreeSecondsWithoutLag(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		world, err := entity.NewWorld(crates)
		require.NoError(t, err)
		o := goOnline(t, seed, "loss5,rate=2mbit")
		for range 10_000 {
			var c crate
			for i := range c {
				c[i] = byte(o.Rand().Uint32())
			}
			_, err = world.Spawn(0, c)
			require.NoError(t, err)
		}
		viewer, err := world.Join(o.hostConn, entity.ViewerConfig[crate]{})
		require.NoError(t, err)
		replica, err := entity.NewReplica(o.conn, crates, entity.ReplicaConfig[crate]{})
		require.NoError(t, err)
		o.atHost, o.atClient = append(o.atHost, viewer), append(o.atClient, replica)
		o.onHostTick = func() { require.NoError(t, world.Publish(o.tick)) }

		joined := o.Elapsed()
		o.RunUntil(time.Second, func() bool { return o.seat.Stats().Applied > 6 })
		joining := o.latency(replica.CaughtUp)
		took := o.Elapsed() - joined
		normal := o.latency(func() bool { return o.Elapsed() > joined+10*time.Second })
		t.Logf("caught up in %v; latency %.2f ticks, then %.2f", took, joining, normal)
		assert.Less(t, took, 3*time.Second)
		assert.Less(t, joining, normal+1)
		for id, c := range world.All() {
			require.Equal(t, c, replica.Get(id))
		}
	})
}
