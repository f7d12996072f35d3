package pace

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const ms = time.Millisecond

// rules has ticks of 10 ms.
var rules = wire.Rules{Seats: 1, InputSize: 2, TickRate: 100, Grace: 5, Buttons: []byte{0xff}, WaitTimeout: time.Second}

func TestAClockPredictsArrivalsHoweverTheRoundTripSplits(t *testing.T) {
	const ahead = time.Hour // the Sequencer's clock
	for _, up := range []time.Duration{10 * ms, 90 * ms} {
		var c Clock
		for i := range 16 {
			require.Equal(t, i >= trustedSamples, c.Trusted())
			now, spike := time.Duration(i)*time.Second, time.Duration(i%8/7)*500*ms
			pong := wire.Pong{Stamp: c.Ping(now), Arrived: now + up + spike + ahead, Held: 20 * ms}
			c.Observe(now+120*ms+spike, pong)
		}
		require.Equal(t, 100*ms, c.RTT())
		require.Equal(t, ahead+up, c.Arrival(0))
		require.Zero(t, c.Spare())
		for range 30 {
			c.Ping(0)
		}
		require.EqualValues(t, 1, c.Spare(), "the pings are being lost")
	}
}

func TestAClockBelievesTwoLatePingsUnlessASpikeHeldThemUp(t *testing.T) {
	for extra, want := range map[[2]time.Duration]time.Duration{
		{0, 90 * ms}: 0, {20 * ms, 20 * ms}: 0, {150 * ms, 100 * ms}: 0, {90 * ms, 80 * ms}: 80 * ms,
	} {
		var c Clock
		for i, late := range append(make([]time.Duration, clockSamples), extra[:]...) {
			now := time.Duration(i) * PingPlaying
			c.Observe(now+late, wire.Pong{Stamp: c.Ping(now), Arrived: now + late})
		}
		require.Equal(t, [2]time.Duration{want, want}, [2]time.Duration{c.Arrival(0), c.RTT()}, extra)
	}
}

func TestAfterAHitchTheFramesShowWhetherTheMatchStoodStill(t *testing.T) {
	var c Clock
	var h Hitch
	base := rules.Timebase()
	c.Observe(20*ms, wire.Pong{Stamp: c.Ping(0)})
	h.Judge(2*time.Second, &c, &rules, 0, 196)
	require.Zero(t, h.Origin(2*time.Second, &c, base, 0, 196))
	h.Judge(2*time.Second, &c, &rules, 0, 100)
	require.Equal(t, 950*ms, h.Origin(2*time.Second, &c, base, 0, 100))
	require.Zero(t, h.Origin(2010*ms, &c, base, 0, 197), "the frames were only slow to come")
}

func TestALagMeterNoticesOnlyABacklogThatDoesNotShrink(t *testing.T) {
	var m LagMeter
	for i, c := range []struct {
		lag             wire.Tick
		backlog, losing bool
	}{{100, true, false}, {90, true, false}, {90, true, true}, {200, false, false}, {300, true, false}} {
		now := time.Duration(i) * lagInterval
		require.True(t, m.Check(now, c.lag, c.backlog))
		require.False(t, m.Check(now+lagInterval/2, 0, false))
		require.Equal(t, c.losing, m.Losing(), i)
	}
}

// pad presses a new button at each sample, and moves its stick to the tick.
type pad struct {
	samples int
	log     []string
}

func (p *pad) Read(tick wire.Tick, _ int, dst []byte) {
	dst[0] = 1 << p.samples
	dst[1] = byte(tick)
	p.samples++
}

func (p *pad) Finished(turn wire.Turn, r *wire.Record) {
	p.log = append(p.log, fmt.Sprintf("turn %d: %b", turn, r.Input(0)))
}

func (p *pad) Lost(_ wire.Tick, _ int, input []byte) {
	p.log = append(p.log, fmt.Sprintf("lost %b", input[0]))
}

func TestASamplerPutsEachPressInOneTurnOrReportsIt(t *testing.T) {
	scaled := rules
	scaled.InputScale = 1
	var p pad
	s := NewSampler(&scaled, &p)
	s.Start(0)
	s.Run(1, 20*ms, 2, 1) // turn 1 starts at tick 2
	s.Run(1, 10*ms, 2, 1) // nothing is due
	s.Run(1, 20*ms, 4, 1)
	s.Run(1, 10*ms, 4, 1)
	s.Run(1, 20*ms, 10, 5) // turns 3 and 4 were confirmed without it
	require.Equal(t, []string{"turn 1: [11 10]", "turn 2: [11100 100]", "lost 100000", "turn 5: [11000000 1010]"}, p.log)

	p = pad{}
	s.Rewind(5)
	s.Rewind(9)
	s.Run(1, 0, 10, 5)
	require.Equal(t, []string{"turn 5: [11 1010]"}, p.log)
}

func TestASenderSendsNewInputsAtOnceAndRepeatsOldOnes(t *testing.T) {
	s := NewSender(rules.Timebase())
	s.Sent(0, 7)
	require.False(t, s.Due(19*ms, 7))
	require.True(t, s.Due(20*ms, 7) && s.Due(ms, 8))
	s.Finished(ms, 300)
	require.True(t, s.Due(ms, 7))
	require.Equal(t, 40*ms, s.Age(41*ms, 300))
}

func TestWhenATurnIsConfirmed(t *testing.T) {
	waiting := rules
	waiting.Wait = true
	s, w := NewSchedule(&rules), NewSchedule(&waiting)
	s.Start(600*ms, 30, 0)
	w.Start(600*ms, 30, 0)
	for inputs, want := range map[Inputs]time.Duration{NoInputs: wire.Never, AllInputs: 950 * ms, OthersMissing: 1000 * ms, AwaitedMissing: 1050 * ms} {
		require.Equal(t, want, s.ConfirmAt(30, inputs))
	}
	require.Equal(t, 2050*ms, w.ConfirmAt(30, AwaitedMissing))
}

func TestAfterAStandstillTheLostTimeIsNotMadeUpAndNobodyIsForcedAtOnce(t *testing.T) {
	s := NewSchedule(&rules)
	s.Start(600*ms, 0, 0)
	require.Zero(t, s.Standstill(1050*ms+holdSlack, 0))
	require.Equal(t, 3*time.Second, s.Standstill(4050*ms, 0))
	s.Hold(4050*ms, 3*time.Second)
	require.Equal(t, 4*time.Second, s.Origin())
	require.Equal(t, 4050*ms+maxReprieve, s.Deadline(0))
	require.Equal(t, 5050*ms, s.Deadline(100))
}
