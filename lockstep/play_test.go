package lockstep_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// requireOwnInputs checks that each input that was not forced is the one sampled
// for its tick.
func requireOwnInputs(t *testing.T, p *player, source func(lockstep.Tick, int, []byte)) {
	t.Helper()
	for _, seen := range p.seen[1:] {
		for seat, input := range seen.frame.Inputs {
			want := make([]byte, len(input.Data))
			source(seen.frame.Tick, seat, want)
			if input.Status == lockstep.Present && !slices.Equal(want, input.Data) {
				t.Fatalf("seat %d has %x on tick %d, want %x", seat, input.Data, seen.frame.Tick, want)
			}
		}
	}
}

func TestExactlyStopAtTicksAreRunOnEverybodysInputs(t *testing.T) {
	w := room(t, "loss5", padRules(2), lockstep.Config{StopAt: 300})
	w.reach(300)
	w.Run(time.Second)

	a := w.players[0]
	requireOwnInputs(t, a, pad)
	replay := new(mixer)
	for _, seen := range a.seen {
		replay.Step(seen.frame)
		require.Equal(t, lockstep.Checksum(replay.Save(nil)), seen.sum)
	}
	for _, p := range w.players {
		st := p.Status()
		require.True(t, st.Done)
		require.Equal(t, [3]lockstep.Tick{300, 300, 300}, [3]lockstep.Tick{st.Tick, st.Confirmed, p.game.tick})
		require.Equal(t, lockstep.Checksum(replay.Save(nil)), st.Checksum)
		require.Positive(t, st.Rollbacks)
		require.InDelta(t, 0.4, st.MispredictionRate(), 0.3)
		require.InDelta(t, 110*ms, st.RTT, float64(20*ms))
	}
	require.Zero(t, w.q.Status().BadMessages)
}

func TestThreePlayersAgreeUnderHeavyLossWithInputsChangingEveryTick(t *testing.T) {
	w := room(t, "delay=100ms,loss=25%", padRules(3), lockstep.Config{Input: noise})
	w.reach(1200)
	w.agree()
	requireOwnInputs(t, w.players[0], noise)
}

func TestMatchesRunAtTheLimitsOfTheRules(t *testing.T) {
	for _, rules := range []lockstep.Rules{
		{Seats: 1, InputSize: 1},
		{Seats: 2, InputSize: 64, TickRate: 240},
		{Seats: 3, InputSize: 9, TickRate: 10},
		{Seats: 2, Late: lockstep.Wait, InputScale: 3, InputOffset: 5, ChecksumInterval: 7},
		{Seats: 64, InputSize: 64, TickRate: 10, ChecksumInterval: -1},
	} {
		t.Run(fmt.Sprintf("%d seats at %d Hz", rules.Seats, rules.TickRate), func(t *testing.T) {
			w := room(t, "clean", rules, lockstep.Config{Input: noise})
			w.reach(1)
			start := w.Elapsed()
			w.reach(lockstep.Tick(w.rules.TickRate))
			require.InDelta(t, time.Second, w.Elapsed()-start, float64(500*ms))
			w.agree()
			require.Zero(t, w.q.Status().Forced)
			require.LessOrEqual(t, w.players[0].conn.down.largest, wire.MaxDatagram)
		})
	}
}

func TestAKeyHeldAtTickZeroAgreesWithDelayOrScale(t *testing.T) {
	held := func(_ lockstep.Tick, _ int, dst []byte) { dst[0] = 1 }
	for _, c := range []struct{ delay, scale, offset, first int }{{0, 0, 0, 1}, {6, 0, 0, 1}, {2, 2, 4, 8}, {0, 2, 5, 9}} {
		rules := padRules(2)
		rules.InputScale, rules.InputOffset = c.scale, c.offset
		w := room(t, "loss5", rules, lockstep.Config{Input: held, Delay: lockstep.FixedDelay(c.delay)})
		w.agree()
		pressed := w.players[0].ticksWhere(1, func(i lockstep.Input) bool { return i.Data[0] == 1 })
		require.EqualValues(t, c.first, pressed[0], "the first turn after the neutral one")
	}
}

func TestALongRoundTripWithoutDelayRaisesNoFalseDesync(t *testing.T) {
	w := room(t, "delay=150ms,jitter=10ms", padRules(2), lockstep.Config{Input: noise, Delay: lockstep.FixedDelay(0), Window: 24})
	w.reach(900)
	w.agree()
	require.Zero(t, w.q.Status().Desyncs)
	require.GreaterOrEqual(t, w.players[0].Status().RollbackMax, 18)

	w.players[0].corrupt(1100)
	w.until("a true desync is found", 5*time.Second, func() bool { return w.q.Status().Desyncs > 0 })
}

func TestChangingTheInputDelayKeepsOneInputATick(t *testing.T) {
	var sampled lockstep.Tick
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(2)})
	w.seat(0, lockstep.Config{Input: func(tick lockstep.Tick, seat int, dst []byte) {
		sampled = tick
		noise(tick, seat, dst)
	}})
	w.seat(1, lockstep.Config{Input: noise})
	a, idle, longestIdle := w.players[0], 0, 0
	w.reach(60)
	a.afterUpdate = func(st lockstep.Status) {
		idle++
		if st.Steps > st.LastRollback {
			idle = 0
		}
		longestIdle = max(longestIdle, idle)
	}
	for _, delay := range []int{2, 6, 0} {
		require.NoError(t, a.SetDelay(lockstep.FixedDelay(delay)))
		w.Run(2 * time.Second)
		require.Equal(t, delay, a.Status().Delay)
		require.InDelta(t, delay, int(sampled+1-a.Status().Tick), 1)
	}
	w.agree()
	requireOwnInputs(t, a, noise)
	require.Empty(t, a.ticksWhere(0, forced))
	require.LessOrEqual(t, longestIdle, 1)
}

func TestAdaptiveDelayFollowsTheRoundTrip(t *testing.T) {
	for link, want := range map[string]int{"delay=5ms": 1, "delay=60ms": 4, "delay=200ms": 8} {
		w := room(t, link, padRules(2), lockstep.Config{Delay: lockstep.AdaptiveDelay(1, 8), Window: 30})
		w.reach(200)
		require.Equal(t, want, w.players[0].Status().Delay, link)
	}
}

// stepOnly hides a game's Save and Load.
type stepOnly struct{ lockstep.Stepper }

func TestPlainLockstepRunsAtFullRateWithoutSaving(t *testing.T) {
	rules := padRules(3)
	rules.ChecksumInterval = -1
	w := newWorld(t, "delay=50ms,jitter=10ms", lockstep.SequencerConfig{Rules: rules, SnapshotInterval: time.Hour})
	fixed := w.seat(0, lockstep.Config{NoPrediction: true, Delay: lockstep.FixedDelay(11)})
	adaptive := w.seat(1, lockstep.Config{NoPrediction: true})
	bare := new(mixer)
	bare.onStep = func(_ *mixer, f *lockstep.Frame) { require.False(t, f.Timing.Predicted || f.Timing.Rollback) }
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(2)}, stepOnly{bare}, lockstep.Config{NoPrediction: true}, nil)
	w.reach(1)
	start, saves := w.Elapsed(), fixed.game.saves+adaptive.game.saves
	w.reach(601)
	require.InDelta(t, 10*time.Second, w.Elapsed()-start, float64(50*ms))
	w.agree()
	for _, p := range w.players {
		require.Zero(t, p.Status().StalledTicks)
	}
	require.Equal(t, saves, fixed.game.saves+adaptive.game.saves)
	require.Zero(t, fixed.game.loads+adaptive.game.loads)
}

// slotMixer keeps its own saved states.
type slotMixer struct {
	stepOnly
	game  *mixer
	slots [][]byte
}

func newSlotMixer() *slotMixer {
	game := new(mixer)
	return &slotMixer{stepOnly: stepOnly{game}, game: game}
}

func (g *slotMixer) SaveSlot(slot int) {
	for len(g.slots) <= slot {
		g.slots = append(g.slots, nil)
	}
	g.slots[slot] = g.game.Save(g.slots[slot][:0])
}

func (g *slotMixer) LoadSlot(slot int)            { _ = g.game.Load(g.slots[slot]) }
func (g *slotMixer) ChecksumSlot(slot int) uint64 { return lockstep.Checksum(g.slots[slot]) }

type serializingSlotMixer struct{ *slotMixer }

func (g serializingSlotMixer) AppendSlot(dst []byte, slot int) []byte {
	return append(dst, g.slots[slot]...)
}
func (g serializingSlotMixer) Load(state []byte) error { return g.game.Load(state) }

// summingMixer can only step and sum.
type summingMixer struct {
	stepOnly
	game *mixer
}

func (g summingMixer) Checksum() uint64 { return lockstep.Checksum(g.game.Save(nil)) }

func TestEveryWayOfSavingGivesTheSameStates(t *testing.T) {
	rules := padRules(6)
	rules.ChecksumInterval = 5
	w := newWorld(t, "loss20", lockstep.SequencerConfig{Rules: rules, SnapshotInterval: time.Second})
	plain, extra := w.seat(0, lockstep.Config{}), w.seat(1, lockstep.Config{ExtraRollback: 20})
	slots, sparse, summing := newSlotMixer(), newSlotMixer(), new(mixer)
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(2)}, slots, lockstep.Config{}, nil)
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(3)}, serializingSlotMixer{sparse}, lockstep.Config{SaveConfirmedOnly: true}, nil)
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(4)}, summingMixer{stepOnly{summing}, summing}, lockstep.Config{NoPrediction: true}, nil)
	w.seat(5, lockstep.Config{SaveConfirmedOnly: true, ExtraRollback: 3})
	w.reach(400)
	late := w.joinWith(lockstep.Attachment{Role: lockstep.Spectator}, serializingSlotMixer{newSlotMixer()}, lockstep.Config{}, nil)
	w.agree()

	require.Zero(t, w.q.Status().Desyncs)
	require.Len(t, noticesOf[lockstep.Restored](late), 1)
	require.Len(t, sparse.slots, 1)
	require.LessOrEqual(t, len(slots.slots), 16+2)
	require.Less(t, sparse.game.saves*3, plain.game.saves)
	require.Greater(t, extra.Status().ReplayedTicks, 18*int(extra.Status().Tick))
}

func TestEventsAreReportedOnceThroughRollbacks(t *testing.T) {
	const hit, miss = 1, 2
	w := newWorld(t, "delay=60ms", lockstep.SequencerConfig{Rules: padRules(2)})
	a := w.seat(0, lockstep.Config{Input: func(lockstep.Tick, int, []byte) {}})
	w.seat(1, lockstep.Config{Input: func(tick lockstep.Tick, _ int, dst []byte) {
		if tick == 30 {
			dst[0] = 1
		}
	}})
	a.game.onStep = func(_ *mixer, f *lockstep.Frame) {
		switch {
		case f.Tick == 30 && f.Inputs[1].Data[0] == 1:
			require.True(t, f.Timing.Rollback)
			f.Emit(lockstep.Event{Kind: hit})
		case f.Tick == 30:
			f.Emit(lockstep.Event{Kind: miss})
		case f.Tick == 32:
			f.Emit(lockstep.Event{Kind: 3})
			f.Emit(lockstep.Event{Kind: 3})
		}
	}
	w.reach(60)

	history := map[int]string{}
	for _, e := range a.events {
		history[e.Kind] += fmt.Sprint(e.State, map[bool]string{true: "! ", false: " "}[e.First])
	}
	require.Contains(t, []string{"confirmed! ", "predicted! confirmed "}, history[hit])
	require.Equal(t, "predicted! cancelled ", history[miss])
	require.Equal(t, "predicted! predicted! confirmed confirmed ", history[3], "twins that survive a rollback")
}

func TestALateInputLeavesItsFrameForcedAndItsOwnerRollsBack(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2)})
	still := func(_ lockstep.Tick, _ int, dst []byte) { dst[0], dst[2] = 1, 7 }
	a, b := w.seat(0, lockstep.Config{Input: still}), w.seat(1, lockstep.Config{Input: still})
	w.reach(60)
	rollbacks := b.Status().Rollbacks

	var held [][]byte
	b.conn.up.tamper = func(channel uint8, msg []byte) []byte {
		if channel != wire.ChannelInputs {
			return msg
		}
		held = append(held, msg)
		return nil
	}
	w.Run(6 * tick60)
	b.conn.up.tamper = nil
	for _, msg := range held {
		require.NoError(t, b.SendUnreliable(wire.ChannelInputs, msg))
	}
	w.agree()

	ticks := a.ticksWhere(1, forced)
	require.NotEmpty(t, ticks)
	require.Equal(t, []byte{0, 0, 7, 0, 0, 0}, a.at(ticks[0]).frame.Inputs[1].Data, "the stick stays, the buttons go")
	require.Greater(t, b.Status().Rollbacks, rollbacks)
	require.Equal(t, len(ticks), b.Status().Forced)
	require.Len(t, noticesOf[lockstep.InputLost](b), len(ticks))
	require.Equal(t, len(ticks), w.q.Status().LateInputs)
}

func TestOneTickPressesAreAppliedOnceOrReportedLost(t *testing.T) {
	for name, change := range map[string]func(*lockstep.Rules){
		"deadline": func(*lockstep.Rules) {},
		"wait":     func(r *lockstep.Rules) { r.Late = lockstep.Wait },
		"scale":    func(r *lockstep.Rules) { r.InputScale = 2 },
	} {
		t.Run(name, func(t *testing.T) {
			rules := lockstep.Rules{Seats: 2, InputSize: 8, Buttons: slices.Repeat([]byte{0xff}, 8)}
			change(&rules)
			w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: rules})
			presses, start := 0, wire.Never
			// Each of 64 buttons is down for one Update, by the wall clock.
			a := w.seat(0, lockstep.Config{Input: func(_ lockstep.Tick, _ int, dst []byte) {
				if presses < 64 && w.Elapsed()-time.Duration(presses)*3*tick60 >= start {
					dst[presses/8] = 1 << (presses % 8)
					presses++
				}
			}})
			w.seat(1, lockstep.Config{})
			w.reach(30)
			start = w.Elapsed()
			w.Run(700 * ms)
			a.cut(true)
			w.Run(1500 * ms)
			require.Equal(t, lockstep.WaitFrames, a.Status().Waiting)
			a.cut(false)
			w.Run(2 * time.Second)
			w.agree()

			require.Equal(t, 64, presses)
			lostInAll := 0
			for button := range 64 {
				down := func(input []byte) bool { return input[button/8]>>(button%8)&1 != 0 }
				applied := len(a.ticksWhere(0, func(i lockstep.Input) bool { return down(i.Data) })) >> rules.InputScale
				lost := len(slices.DeleteFunc(noticesOf[lockstep.InputLost](a), func(l lockstep.InputLost) bool { return !down(l.Input) }))
				require.Equal(t, 1, applied+lost, "button %d was applied %d times", button, applied)
				lostInAll += lost
			}
			require.Equal(t, rules.Late == lockstep.Wait, lostInAll == 0)
		})
	}
}

func TestTheLargestInputsStayWithinTheSizeLimitWithoutAcks(t *testing.T) {
	for _, late := range []lockstep.LatePolicy{lockstep.Deadline, lockstep.Wait} {
		w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: lockstep.Rules{Seats: 4, InputSize: 64, Late: late}})
		a := w.join(lockstep.Attachment{Seats: lockstep.Seats(0, 1, 2)}, lockstep.Config{Input: noise, Window: 200})
		b := w.seat(3, lockstep.Config{Input: noise, Window: 200})
		w.reach(30)
		a.conn.down.Dark = true
		w.Run(2 * time.Second)
		require.Empty(t, b.ticksWhere(0, forced), "the newest inputs still got through")
		a.cut(true)
		w.Run(500 * ms)
		a.cut(false)
		w.Run(2 * time.Second)
		w.agree()
		require.LessOrEqual(t, a.conn.up.largest, wire.MaxDatagram)
		requireOwnInputs(t, b, noise)
		require.Equal(t, late == lockstep.Wait, b.ticksWhere(0, forced) == nil)
	}
}
