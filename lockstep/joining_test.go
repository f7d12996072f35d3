package lockstep_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// asVersion1 makes a participant's hello or greeting state the first version.
func asVersion1(channel uint8, msg []byte) []byte {
	if e, ok := wire.ParseEnvelope(msg); ok && channel == wire.ChannelControl && (e.Type == wire.KindGreeting || e.Type == wire.KindHello) {
		e.Body[0] = wire.Version1
	}
	return msg
}

// countChunks adds up the bytes of snapshots, after any other tampering.
func countChunks(total *int, first tamperer) tamperer {
	return func(channel uint8, msg []byte) []byte {
		if channel == wire.ChannelSnapshots {
			*total += len(msg)
		}
		if first == nil {
			return msg
		}
		return first(channel, msg)
	}
}

func TestSnapshotsAreDeflatedOnlyBetweenEndsThatCan(t *testing.T) {
	const size = 100_000
	for _, c := range []struct{ oldRoom, oldJoiner, smallUp, smallDown bool }{
		{false, false, true, true},
		{false, true, true, false},
		{true, false, false, false},
	} {
		w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(1), SnapshotInterval: time.Second})
		var up, down int
		w.paused = true // so that the greeting waits for the tampering
		p := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0)}, &paddedMixer{size: size}, lockstep.Config{}, nil)
		p.conn.up.tamper = countChunks(&up, nil)
		if c.oldRoom {
			p.conn.down.tamper = asVersion1
		}
		w.paused = false
		w.advance()
		w.until("a snapshot", 5*time.Second, func() bool { return w.q.Status().Snapshots == 1 })
		require.Equal(t, c.smallUp, up < size/10, "%+v: %d bytes", c, up)

		late := w.joinWith(lockstep.Attachment{Role: lockstep.Spectator}, &paddedMixer{size: size}, lockstep.Config{}, nil)
		late.conn.down.tamper = countChunks(&down, nil)
		if c.oldJoiner {
			late.conn.up.tamper = asVersion1
		}
		w.agree()
		require.Equal(t, c.smallDown, down < size/10, "%+v: %d bytes", c, down)
		require.Len(t, noticesOf[lockstep.Restored](late), 1)
	}
}

// timeToJoin returns how long a spectator takes to come within half a second of the match.
func (w *world) timeToJoin(late *player) time.Duration {
	start := w.Elapsed()
	w.until("it has caught up", time.Minute, func() bool { return late.Status().Confirmed > w.q.Status().Confirmed-30 })
	return w.Elapsed() - start
}

func TestAGameWithCostlyStepsJoinsQuicklyWheneverItComes(t *testing.T) {
	for _, link := range []string{"clean", "loss5"} {
		for _, at := range []lockstep.Tick{200, 570, 760, 900, 1170} {
			t.Run(fmt.Sprint(link, " at ", at), func(t *testing.T) {
				w := room(t, link, padRules(2), lockstep.Config{})
				w.reach(at)
				late := w.spectate()
				late.stepCost = 8 * ms
				require.Less(t, w.timeToJoin(late), 2500*ms)
				require.LessOrEqual(t, late.Status().Jumps, 2)
			})
		}
	}
}

func TestAJoinerGetsAFreshSnapshotUnlessItStopsEarly(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(1)})
	w.seat(0, lockstep.Config{})
	w.reach(1100)
	stopping := w.join(lockstep.Attachment{Role: lockstep.Spectator}, lockstep.Config{StopAt: 1000})
	w.until("it is done", 5*time.Second, func() bool { return stopping.Status().Done })
	require.Equal(t, 1, w.q.Status().Snapshots)

	late := w.spectate()
	w.timeToJoin(late)
	require.Len(t, noticesOf[lockstep.Restored](late), 1)
	require.Greater(t, noticesOf[lockstep.Restored](late)[0].Tick, lockstep.Tick(1100))
}

func TestASlowDownloadOutlastsThePatienceAndNewerSnapshots(t *testing.T) {
	const size = 1 << 20
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(1)})
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0)}, &paddedMixer{size: size}, lockstep.Config{NoPrediction: true}, nil)
	w.reach(700)
	join := func() *player {
		return w.joinWith(lockstep.Attachment{Role: lockstep.Spectator}, &paddedMixer{size: size}, lockstep.Config{NoPrediction: true}, nil)
	}
	slow := join()
	slow.conn.down.tamper = w.slowChunks(&slow.conn.down, 400*ms)
	w.Run(45 * time.Second)
	join()
	w.Run(5 * time.Second)
	require.Equal(t, 2, w.q.Status().Snapshots)
	require.Equal(t, lockstep.WaitSnapshot, slow.Status().Waiting)
	require.Less(t, w.timeToJoin(slow), 10*time.Second)
	require.Len(t, noticesOf[lockstep.Restored](slow), 1)
}

// A stepsOnly is a game that cannot serialise.
type stepsOnly struct{ game mixer }

func (g *stepsOnly) Step(f *lockstep.Frame) { g.game.Step(f) }
func (g *stepsOnly) Checksum() uint64       { return lockstep.Checksum(g.game.Save(nil)) }

func (w *world) joinStepsOnly(a lockstep.Attachment) *player {
	return w.joinWith(a, new(stepsOnly), lockstep.Config{NoPrediction: true}, nil)
}

// restartedStepsOnly is a match of such a game, whose room has lost its first frames twice.
func restartedStepsOnly(t *testing.T) *world {
	rules := padRules(3)
	rules.MinPlayers = 2
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: rules})
	w.joinStepsOnly(lockstep.Attachment{Seats: lockstep.Seats(0)})
	w.joinStepsOnly(lockstep.Attachment{Seats: lockstep.Seats(1)})
	for _, ticks := range []lockstep.Tick{1500, 3000} {
		w.reach(ticks)
		w.failOver(w.players...)
	}
	w.agree()
	require.Positive(t, w.holdings().first)
	return w
}

func TestAGameThatCannotSerialiseIsJoinedAfterARebuild(t *testing.T) {
	answer := func(change func(*wire.Recalled)) tamperer {
		return rewrite(wire.KindRecalled, func(body *codec.Reader) wire.Message {
			m := wire.ParseRecalled(body)
			change(&m)
			return m
		})
	}
	for name, firstHolder := range map[string]func(*player){
		"answers":   func(*player) {},
		"has none":  func(p *player) { p.conn.up.tamper = answer(func(m *wire.Recalled) { m.Run.Records = nil }) },
		"lies":      func(p *player) { p.conn.up.tamper = answer(func(m *wire.Recalled) { m.Run.Records[500] ^= 1 }) },
		"is silent": func(p *player) { p.conn.up.tamper = answer(func(m *wire.Recalled) { m.Match++ }) },
	} {
		t.Run("the first holder "+name, func(t *testing.T) {
			w := restartedStepsOnly(t)
			firstHolder(w.players[0])
			late := w.joinStepsOnly(lockstep.Attachment{Seats: lockstep.Seats(2)})
			watcher := w.joinStepsOnly(lockstep.Attachment{Role: lockstep.Spectator})
			w.timeToJoin(late)
			w.agree()
			require.NotNil(t, watcher.at(0).frame)
			require.NotEmpty(t, w.players[0].ticksWhere(2, joined))
		})
	}
}

func TestItIsToldIfNobodyHoldsTheFirstFrames(t *testing.T) {
	w := restartedStepsOnly(t)
	for _, p := range w.players {
		p.tamper = asVersion1
	}
	w.failOver(w.players...)
	late := w.joinStepsOnly(lockstep.Attachment{Role: lockstep.Spectator})
	w.Run(6 * time.Second)
	require.ErrorIs(t, late.err, lockstep.ErrNoSnapshot)
	w.agree(w.players[:2]...)
}
