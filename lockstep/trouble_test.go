package lockstep_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func TestAPlayerCutOffForTenSecondsComesBackAndNobodyElseStops(t *testing.T) {
	w := room(t, "loss5", padRules(4), lockstep.Config{})
	w.reach(120)
	away := w.players[3]
	away.cut(true)
	w.Run(10 * time.Second)
	require.True(t, w.players[0].Players()[3].Lagging)
	require.Greater(t, w.players[0].Status().Confirmed, lockstep.Tick(710))
	away.cut(false)
	w.Run(2 * time.Second)
	back := w.q.Status().Confirmed
	w.agree()

	for _, p := range w.players[:3] {
		require.Zero(t, p.Status().StalledTicks)
	}
	require.Less(t, slices.Max(away.ticksWhere(3, forced)), back)
	require.Empty(t, away.ticksWhere(3, left))
	require.Zero(t, away.Status().Jumps, "it saw every frame")
	require.False(t, away.Status().Lagging)
}

// rollbackDepths plays a minute, and returns the 99th percentile and the maximum
// of the depth in the first three players' updates.
func rollbackDepths(t *testing.T, seed uint64, slow lockstep.Config, trouble func(w *world, p *player)) (p99, deepest int) {
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(4), Seed: seed})
	var depths []int
	for seat := range 3 {
		healthy := w.seat(seat, lockstep.Config{})
		healthy.afterUpdate = func(st lockstep.Status) { depths = append(depths, st.LastRollback) }
		// Without echoes, the deepest rollback is set by the odd frame that loses
		// all its copies, whatever the fourth player does.
		healthy.conn.down.Echoes = true
	}
	p := w.seat(3, slow)
	w.reach(1)
	end := w.Elapsed() + time.Minute
	trouble(w, p)
	w.Run(end - w.Elapsed())
	w.agree()
	for _, healthy := range w.players[:3] {
		require.Zero(t, healthy.Status().StalledTicks)
	}
	slices.Sort(depths)
	return depths[len(depths)*99/100], slices.Max(depths)
}

func TestASlowThenFrozenPlayerSpoilsOnlyItsOwnGame(t *testing.T) {
	const grace = 3
	slowness := map[string]struct {
		cfg  lockstep.Config
		slow func(*player)
	}{
		"few updates of one step": {lockstep.Config{MaxSteps: 2}, func(p *player) { p.interval = tick60 * 5 }},
		"slow steps":              {lockstep.Config{}, func(p *player) { p.interval, p.stepCost = ms, tick60*10/4 }},
		"few updates":             {lockstep.Config{}, func(p *player) { p.interval = tick60 * 10 / 4 }},
	}
	for seed := range seeds.Count(t, 1) {
		healthy99, healthyMax := rollbackDepths(t, seed, lockstep.Config{}, func(*world, *player) {})
		for name, c := range slowness {
			p99, deepest := rollbackDepths(t, seed, c.cfg, func(w *world, p *player) {
				w.Run(5 * time.Second)
				c.slow(p)
				w.Run(25 * time.Second)
				if name != "few updates" {
					require.True(t, p.Status().Lagging, name)
					require.Positive(t, p.Status().Jumps, name)
				}
				p.freeze(10 * time.Second)
				p.interval, p.stepCost = tick60, 0
			})
			t.Logf("%s: p99 %d and max %d, against %d and %d", name, p99, deepest, healthy99, healthyMax)
			require.LessOrEqual(t, p99, healthy99+2, name)
			require.LessOrEqual(t, deepest, healthyMax+grace+2, name)
		}
	}
}

func TestTheMatchHoldsWhenNobodyCanPlay(t *testing.T) {
	outages := map[string]func(w *world){
		"every player is cut off": func(w *world) {
			for _, p := range w.players {
				p.cut(true)
			}
			w.Run(5 * time.Second)
			for _, p := range w.players {
				p.cut(false)
				w.Run(40 * ms)
			}
		},
		"the relay is paused": func(w *world) { w.pauseRelay(5 * time.Second) },
	}
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			w := room(t, "clean", padRules(3), lockstep.Config{})
			w.reach(120)
			before := w.q.Status().Confirmed
			outage(w)
			require.Less(t, w.q.Status().Confirmed, before+20)
			w.Run(2 * time.Second)
			require.InDelta(t, int(before+120), int(w.q.Status().Confirmed), 20)
			w.agree()
			require.Zero(t, w.q.Status().Forced)
			require.Positive(t, w.q.Status().Holds)
		})
	}
}

func TestAPausedClientRecovers(t *testing.T) {
	for pause, jumps := range map[time.Duration]int{3 * time.Second: 0, time.Minute: 1} {
		w := room(t, "loss5", padRules(2), lockstep.Config{})
		w.reach(60)
		p := w.players[1]
		p.freeze(pause)
		w.Run(pause + 3*time.Second)
		require.InDelta(t, int(w.q.Status().Confirmed), int(p.Status().Confirmed), 10)
		require.Zero(t, w.q.Status().Lagging)
		w.agree()
		require.Equal(t, jumps, p.Status().Jumps)
		require.Zero(t, w.players[0].Status().StalledTicks)
	}
}

func TestCatchingUpIsBoundedAndFlagged(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{MaxSteps: 10})
	w.reach(60)
	p := w.players[1]
	p.freeze(10 * time.Second)
	loud, quiet, updates := 0, 0, 0
	p.game.onStep = func(_ *mixer, f *lockstep.Frame) {
		if f.Timing.CatchUp {
			quiet++
		} else if w.q.Status().Confirmed-f.Tick > 30 {
			loud++
		}
	}
	p.afterUpdate = func(st lockstep.Status) {
		require.LessOrEqual(t, st.Steps-st.LastRollback, 10)
		if st.CatchingUp {
			updates++
		}
	}
	w.Run(13 * time.Second)
	require.Zero(t, loud)
	require.InDelta(t, 650, quiet, 50)
	require.Greater(t, updates, 55)
	require.False(t, p.Status().CatchingUp)
	w.agree()
}

func TestWaitHoldsEverybodyUpToItsTimeout(t *testing.T) {
	rules := padRules(2)
	rules.Late, rules.WaitTimeout = lockstep.Wait, 3*time.Second
	w := room(t, "loss20", rules, lockstep.Config{})
	a, b := w.players[0], w.players[1]
	w.reach(300)
	b.cut(true)
	w.Run(200 * ms)
	held := w.q.Status().Confirmed
	w.Run(2 * time.Second)
	require.Equal(t, held, w.q.Status().Confirmed)
	require.Equal(t, lockstep.WaitFrames, a.Status().Waiting)
	require.Positive(t, a.Status().StalledTicks)
	require.Zero(t, w.q.Status().Forced)

	w.Run(2 * time.Second)
	require.InDelta(t, int(held+70), int(w.q.Status().Confirmed), 15, "it goes on, and does not make up the time")
	b.cut(false)
	w.Run(2 * time.Second)
	require.Zero(t, w.q.Status().Lagging)
	w.agree()
}

func TestEverybodyAppliesALeaveOnTheSameTick(t *testing.T) {
	holding := lockstep.Config{Input: func(_ lockstep.Tick, _ int, dst []byte) { dst[0], dst[3] = 1, 80 }}
	for name, moment := range map[string]func(w *world){
		"holding a key": func(w *world) { w.reach(50) },
		"at tick 0": func(w *world) {
			w.until("the start", time.Minute, func() bool { return w.q.Status().Phase == lockstep.Running })
		},
		"fully caught up": func(w *world) {
			w.reach(50)
			w.order(wire.VerbPause)
			w.Run(time.Second)
			w.order(wire.VerbResume)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := room(t, "loss20", padRules(3), holding)
			watcher := w.spectate()
			moment(w)
			w.players[2].Leave()
			w.Run(time.Second)
			w.agree(watcher, w.players[0], w.players[1])

			require.Len(t, watcher.ticksWhere(2, left), 1)
			gone := watcher.at(watcher.ticksWhere(2, left)[0]).frame.Inputs[2]
			require.Equal(t, lockstep.Input{Data: make([]byte, 6), Left: true}, gone)
			require.ErrorIs(t, w.players[2].err, lockstep.ErrLeft)
			require.Equal(t, []error{lockstep.ErrLeft}, w.drops)
			require.False(t, watcher.Players()[2].Occupied)
		})
	}
}

func TestTwoLocalPlayersLeaveAndReturnTogether(t *testing.T) {
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(3)})
	a, pair := w.seat(0, lockstep.Config{}), w.join(lockstep.Attachment{Seats: lockstep.Seats(1, 2)}, lockstep.Config{})
	w.reach(60)
	pair.hangUp()
	w.q.Detach(w.Now(), pair.conn.member)
	w.Run(2 * time.Second)
	pair.connect()
	w.Run(2 * time.Second)
	w.agree()

	require.Len(t, a.ticksWhere(1, left), 1)
	require.Len(t, a.ticksWhere(1, joined), 2)
	require.Equal(t, a.ticksWhere(1, left), a.ticksWhere(2, left))
	require.Equal(t, a.ticksWhere(1, joined), a.ticksWhere(2, joined))
	require.Equal(t, 1, pair.Status().Rejoins)
}

func TestANewProcessIsBackInItsSeatWithinTwoSeconds(t *testing.T) {
	for _, late := range []lockstep.LatePolicy{lockstep.Deadline, lockstep.Wait} {
		for _, played := range []lockstep.Tick{550, 1100} {
			rules := padRules(2)
			rules.Late = late
			w := room(t, "clean", rules, lockstep.Config{})
			require.NoError(t, w.players[1].Choose(1, []byte("fox")))
			w.reach(played)
			require.NoError(t, w.players[1].Command(1, []byte("first life")))
			w.Run(200 * ms)
			w.players[1].kill()
			w.Run(time.Second)

			again := w.seat(1, lockstep.Config{})
			w.until("it has a match", time.Second, func() bool { return again.Command(1, []byte("second life")) == nil })
			w.until("it plays", 1500*ms, func() bool {
				return w.forced == 0 && w.q.Status().Lagging == 0 && again.Status().Confirmed > played+30
			})
			w.agree()
			require.Equal(t, []error{lockstep.ErrReplaced}, w.drops)
			require.Empty(t, w.players[0].ticksWhere(1, left))
			require.Equal(t, []string{"first life", "second life"}, w.players[0].commands(1))
			require.Equal(t, "fox", string(again.Players()[1].Choice))
		}
	}
}

func TestALateSpectatorCatchesUpAndASilentOneIsDropped(t *testing.T) {
	w := room(t, "loss5", padRules(2), lockstep.Config{})
	a, b, silent := w.players[0], w.players[1], w.spectate()
	w.reach(9000)
	silent.conn.up.Dark = true
	w.reach(10000, a, b)
	late := w.spectate()
	w.Run(2 * time.Second)
	require.InDelta(t, int(a.Status().Confirmed), int(late.Status().Confirmed), 15)
	w.Run(15 * time.Second)
	w.agree(a, b, late)

	require.ErrorIs(t, silent.err, lockstep.ErrTooSlow)
	require.Equal(t, []error{lockstep.ErrTooSlow}, w.drops)
	require.Greater(t, noticesOf[lockstep.Restored](late)[0].Tick, lockstep.Tick(9000))
	require.Zero(t, late.Status().Rollbacks)
	require.Zero(t, a.Status().StalledTicks+b.Status().StalledTicks+w.q.Status().Forced)
	require.Less(t, len(w.holdings().records), 45*60, "the log is trimmed")
}

func TestALatecomerWithStopAtRunsFromTickZeroOrIsToldWhyNot(t *testing.T) {
	w := room(t, "clean", padRules(1), lockstep.Config{})
	a := w.players[0]
	w.reach(700)
	early := w.join(lockstep.Attachment{Role: lockstep.Spectator}, lockstep.Config{StopAt: 300})
	w.reach(300, early)
	require.Equal(t, a.at(299).sum, early.Status().Checksum)

	w.reach(3100, a)
	late := w.join(lockstep.Attachment{Role: lockstep.Spectator}, lockstep.Config{StopAt: 300})
	w.Run(time.Second)
	require.ErrorIs(t, late.err, lockstep.ErrNoSnapshot)
}

func TestAGameThatCannotSerialiseIsJoinedFromTickZeroUpToTheLogsCap(t *testing.T) {
	rules := padRules(3)
	rules.MinPlayers = 1
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: rules, MaxLog: 24 << 10})
	join := func(seat int) *player {
		return w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, newSlotMixer(), lockstep.Config{}, nil)
	}
	join(0)
	w.reach(900)
	second := join(1)
	w.Run(3 * time.Second)
	w.agree()
	require.NotNil(t, second.at(0).frame)
	require.Len(t, second.ticksWhere(1, joined), 1)

	w.reach(2400)
	require.LessOrEqual(t, w.q.Status().LogBytes, 24<<10)
	third := join(2)
	w.Run(time.Second)
	require.ErrorIs(t, third.err, lockstep.ErrNoSnapshot)
	w.agree(w.players[:2]...)
}

const maxCommandBacklog = 64 << 10

func TestCommandsApplyOnceInOrderUnderReorderingForcingAndReconnects(t *testing.T) {
	for _, size := range []int{0, 6} {
		w := room(t, "delay=50ms,jitter=30ms,loss=20%,reorder=30%", lockstep.Rules{Seats: 2, InputSize: size}, lockstep.Config{})
		w.reach(10)
		p := w.players[1]
		var want []string
		for i := range 200 {
			for _, order := range []string{"select", "attack"} {
				want = append(want, fmt.Sprint(order, i))
				require.NoError(t, p.Command(1, []byte(want[len(want)-1])))
			}
			p.cut(i%40 >= 30)
			if i%47 == 46 {
				p.connect()
			}
			w.Run(40 * ms)
		}
		p.cut(false)
		w.Run(3 * time.Second)
		w.agree()
		require.Equal(t, want, w.players[0].commands(1))
		require.NotEmpty(t, p.ticksWhere(1, forced))
		for range maxCommandBacklog / 256 {
			require.NoError(t, p.Command(1, make([]byte, 254)), "the backlog was empty")
		}
	}
}

func TestABurstOfCommandsIsSpreadOrRefused(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	a, b := w.players[0], w.players[1]
	require.ErrorIs(t, a.Command(0, nil), lockstep.ErrNotRunning)
	w.reach(10)
	require.ErrorIs(t, a.Command(1, nil), lockstep.ErrNotYourSeat)
	require.ErrorIs(t, a.Command(0, make([]byte, 255)), lockstep.ErrTooLarge)
	accepted := 0
	for range 400 {
		if err := a.Command(0, make([]byte, 200)); err == nil {
			accepted++
		} else {
			require.ErrorIs(t, err, lockstep.ErrBacklog)
		}
	}
	require.Equal(t, maxCommandBacklog/202, accepted)

	before := b.conn.down.bytes
	w.Run(time.Second)
	require.Less(t, b.conn.down.bytes-before, 60*(256+40))
	w.Run(5 * time.Second)
	w.agree()
	require.Len(t, b.commands(0), accepted)
}

func TestBackPressureLosesNothing(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	p := w.players[1]
	for i := range 40 {
		p.conn.up.full, p.conn.down.full = i%4 == 1, i%4 != 3
		_ = p.Command(1, []byte{byte(i)}) // refused until the match has begun
		w.Run(150 * ms)
	}
	w.Run(time.Second)
	w.agree()
	got := p.commands(1)
	require.Greater(t, len(got), 20)
	for i, c := range got {
		require.EqualValues(t, 40-len(got)+i, c[0])
	}
}

func TestAClientsClockMayDriftOrStep(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	p := w.players[1]
	p.afterUpdate = func(lockstep.Status) { p.skew += tick60 / 200 }
	w.reach(1200)
	require.Zero(t, w.q.Status().Forced+p.Status().StalledTicks, "half a percent fast")
	require.LessOrEqual(t, p.Status().RollbackMax, 4)

	for _, step := range []time.Duration{24 * time.Hour, -48 * time.Hour} {
		p.skew += step
		w.Run(3 * time.Second)
		w.agree()
		require.InDelta(t, int(w.players[0].Status().Tick), int(p.Status().Tick), 2)
	}
	require.Zero(t, w.q.Status().Forced)
}
