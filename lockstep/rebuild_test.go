package lockstep_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// failOver crashes the relay, and brings the given players to a new one.
func (w *world) failOver(who ...*player) {
	w.t.Helper()
	w.crash()
	w.Run(300 * ms)
	w.restart(nil)
	for _, p := range who {
		p.connect()
		w.Run(50 * ms)
	}
	w.until("the room is rebuilt", 4*time.Second, func() bool { return !w.q.Status().Rebuilding })
}

// loseFrames drops the frames messages that start at one of turns.
func loseFrames(turns ...wire.Turn) tamperer {
	return func(channel uint8, msg []byte) []byte {
		if frames, _ := wire.ParseFrames(msg); channel == wire.ChannelFrames && slices.Contains(turns, frames.Run.First) {
			return nil
		}
		return msg
	}
}

func TestAMatchSurvivesItsRelay(t *testing.T) {
	w := room(t, "loss20", padRules(4), lockstep.Config{})
	spectator := w.spectate()
	for crash := range 3 {
		w.reach(lockstep.Tick(700 * (crash + 1)))
		var held []map[wire.Turn]wire.Sealed
		for _, p := range w.players {
			held = append(held, p.holdings())
		}
		start, before := w.Elapsed(), w.q.Status().Confirmed
		// A rebuild waits for no spectator, and it may be the only one with the last frame.
		w.failOver(append([]*player{spectator}, w.players[:4]...)...)
		w.reach(before + 10)
		require.Less(t, w.Elapsed()-start, 2*time.Second)
		for _, records := range held {
			w.requireKept(records)
		}
	}
	late := w.spectate()
	w.Run(2 * time.Second)
	w.agree()
	require.Len(t, noticesOf[lockstep.Restored](late), 1, "a new snapshot was taken")
	for _, p := range w.players[:5] {
		require.Zero(t, p.Status().Jumps)
		require.Equal(t, 3, p.Status().Rejoins)
	}
}

func TestFramesAboveAHoleSurviveAndCommandsKeepTheirOrder(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{Input: noise})
	a := w.players[0]
	w.reach(90)
	for _, p := range w.players {
		p.conn.down.tamper = loseFrames(100, 101, 102, 106)
	}
	var want []string
	for i := 0; w.q.Status().Confirmed < 112; i++ {
		want = append(want, fmt.Sprint(i))
		require.NoError(t, a.Command(0, []byte(want[i])))
		w.Run(tick60)
	}
	held := a.holdings()
	require.Nil(t, held[100])
	require.NotNil(t, held[108])

	w.failOver(w.players...)
	w.requireKept(held)
	w.agree()
	require.Equal(t, want, w.players[1].commands(0))
	require.Empty(t, append(a.ticksWhere(0, forced), a.ticksWhere(1, forced)...), "the holes have the players' own inputs")
	requireOwnInputs(t, a, noise)
}

func TestALiarCanNeitherRewriteAFrameNorInventAnInput(t *testing.T) {
	lies := map[string]func(w *world) tamperer{
		"changes a frame": func(w *world) tamperer {
			return w.rewriteHeld(func(_ wire.Turn, records []wire.Sealed) []wire.Sealed {
				last := records[len(records)-1]
				last[len(last)-wire.ShortSeal-1]++
				return records
			})
		},
		"invents frames": func(w *world) tamperer {
			return w.rewriteHeld(func(_ wire.Turn, records []wire.Sealed) []wire.Sealed {
				return append(records, records[len(records)-30:][:20]...)
			})
		},
		"claims to be far ahead": func(*world) tamperer {
			return rewrite(wire.KindHello, func(body *codec.Reader) wire.Message {
				hello := wire.ParseHello(body)
				hello.TurnsRun += 5000
				return hello
			})
		},
		"withholds": func(w *world) tamperer {
			return w.rewriteHeld(func(_ wire.Turn, records []wire.Sealed) []wire.Sealed { return records[:len(records)-50] })
		},
	}
	for name, lie := range lies {
		t.Run(name, func(t *testing.T) {
			w := room(t, "clean", padRules(2), lockstep.Config{Input: noise})
			liar, honest := w.players[0], w.players[1]
			w.reach(200)
			w.crash()
			w.Run(time.Second)
			held := honest.holdings()
			liar.timer.Stop()
			liar.tamper = lie(w)
			w.restart(nil)
			// The liar speaks both before and after its victim.
			for range 2 {
				liar.connect()
				w.Run(100 * ms)
				_, err := liar.Update(w.Now())
				require.NoError(t, err)
				w.Run(500 * ms)
				if honest.conn.up.Closed {
					liar.connect()
					honest.connect()
					w.Run(200 * ms)
					require.True(t, w.q.Status().Rebuilding)
				}
			}

			w.agree(honest)
			w.reach(400, honest)
			w.requireKept(held)
			requireOwnInputs(t, honest, noise)
			require.Empty(t, honest.notices)
		})
	}
}

func TestAForgedCharterIsIgnored(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	liar, honest := w.players[0], w.players[1]
	w.reach(100)
	liar.tamper = rewrite(wire.KindHello, func(body *codec.Reader) wire.Message {
		hello := wire.ParseHello(body)
		forged, _ := wire.ParseCharter(hello.Charter)
		forged.Match += 5
		hello.Charter = append(forged.Append(nil), hello.Charter[len(hello.Charter)-wire.LongSeal:]...)
		return hello
	})
	w.failOver(liar, honest)
	w.agree(honest)
	require.EqualValues(t, 1, w.q.Status().Match)
	require.Equal(t, 1, w.q.Status().BadMessages)
}

func TestALatePlayerWhoseFramesWereLostIsToldAndResynchronised(t *testing.T) {
	w := room(t, "clean", padRules(3), lockstep.Config{})
	a, b, late := w.players[0], w.players[1], w.players[2]
	w.reach(100)
	a.cut(true)
	b.cut(true)
	w.Run(time.Second)
	alone := late.Status().Confirmed
	w.failOver(a, b)
	w.reach(300, a, b)
	stale := late.holdings()
	late.connect()
	w.Run(3 * time.Second)
	w.agree()

	lost := noticesOf[lockstep.FramesLost](late)
	require.Len(t, lost, 1)
	require.InDelta(t, 100, int(lost[0].From), 3)
	require.Equal(t, alone, lost[0].To)
	require.Empty(t, noticesOf[lockstep.FramesLost](a))
	require.Empty(t, a.ticksWhere(2, left), "its seat was kept")
	require.Zero(t, w.forced)

	// The lost frames are genuine, and must still not come back in the next rebuild.
	held := a.holdings()
	replaced := 0
	late.tamper = w.rewriteHeld(func(first wire.Turn, records []wire.Sealed) []wire.Sealed {
		for i, sealed := range records {
			if old := stale[first+wire.Turn(i)]; old != nil && !slices.Equal(old, sealed) {
				records[i] = old
				replaced++
			}
		}
		return records
	})
	w.failOver(late, a, b)
	require.Positive(t, replaced)
	w.requireKept(held)
	w.agree()
}

func TestALatePlayerWhoLostNothingJustCatchesUp(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	a, late := w.players[0], w.players[1]
	w.reach(100)
	late.cut(true)
	w.Run(time.Second)
	w.failOver(a)
	w.Run(3 * time.Second)
	late.connect()
	w.agree()
	require.Zero(t, late.Status().Jumps)
	require.Empty(t, noticesOf[lockstep.FramesLost](late))
}

func TestASessionRefusesAnOlderEpoch(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(60)
	superseded, p := w.q, w.players[0]
	w.failOver(w.players...)
	w.reach(120)

	current, stream := w.q, p.conn.up.stream
	w.q = superseded
	p.connect()
	w.Run(time.Second)
	require.EqualValues(t, 2, p.Status().Epoch.Number)
	require.Equal(t, stream, p.conn.up.stream, "it said no hello on a new stream")
	w.q = current
	p.connect()
	w.agree()
}

func TestWhenTwoRelaysTakeOverAtOnceTheHigherWins(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	a, b := w.players[0], w.players[1]
	w.reach(60)
	w.cfg.Epoch.Relay = 1
	w.failOver(a)
	w.reach(200, a)

	w.cfg.Epoch = lockstep.Epoch{Number: 1, Relay: 2}
	w.failOver(b)
	w.reach(150, b)
	a.connect()
	w.Run(2 * time.Second)
	w.agree()
	require.Equal(t, lockstep.Epoch{2, 2}, a.Status().Epoch)
	require.InDelta(t, 60, int(noticesOf[lockstep.FramesLost](a)[0].From), 2)
}

func TestEveryPhaseSurvivesARebuild(t *testing.T) {
	var ends int
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(2), OnEnd: func(lockstep.Outcome) { ends++ }})
	a := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0), Role: lockstep.Host}, nil, lockstep.Config{Lobby: true}, nil)
	w.seat(1, lockstep.Config{})
	survives := func(phase lockstep.Phase) {
		w.phase(phase)
		w.failOver(w.players...)
		w.Run(time.Second)
		require.Equal(t, phase, w.q.Status().Phase)
	}
	require.NoError(t, a.Choose(0, []byte("witch")))
	survives(lockstep.Lobby)
	a.SetReady(true)
	survives(lockstep.Loading)
	require.Equal(t, "witch", string(w.holdings().charter.Choices[0]))
	require.NoError(t, a.SetGame(new(mixer)))
	survives(lockstep.Running)
	require.NoError(t, a.Pause())
	survives(lockstep.Paused)
	require.NoError(t, a.Resume())
	w.agree()
	require.NoError(t, a.End())
	survives(lockstep.Ended)
	w.agree()
	require.Positive(t, ends)
	require.NoError(t, a.Rematch())
	survives(lockstep.Lobby)
	require.EqualValues(t, 2, w.q.Status().Match)
}

func TestAStoreAloneBringsAMatchBack(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	writes := w.Every(100*ms, func() { w.store.write(w.q) })
	w.reach(900)
	writes.Stop()
	checkpoint := w.store.data
	witness := w.players[0]
	for _, p := range w.players {
		p.kill()
	}
	w.restart(checkpoint)
	a := w.seat(0, lockstep.Config{})
	w.seat(1, lockstep.Config{})
	w.reach(1000)
	w.agree()
	require.Equal(t, witness.at(890).sum, a.at(890).sum)

	for name, cfg := range map[string]lockstep.SequencerConfig{
		"cut":         {Key: roomKey, Checkpoint: checkpoint[:len(checkpoint)-1]},
		"another key": {Checkpoint: checkpoint},
		"other rules": {Key: roomKey, Checkpoint: checkpoint, Rules: padRules(3)},
		"the future":  {Key: roomKey, Checkpoint: append([]byte{wire.CheckpointVersion + 1}, checkpoint[1:]...)},
	} {
		if cfg.Rules.IsZero() {
			cfg.Rules = padRules(2)
		}
		_, err := lockstep.NewSequencer(w.Now(), cfg)
		require.ErrorIs(t, err, lockstep.ErrBadCheckpoint, name)
	}
}

func TestARoomThatNobodyRemembersStartsOver(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(100)
	late := w.players[1]
	w.players[0].kill()
	w.crash()
	w.restart(nil)
	w.seat(0, lockstep.Config{})
	w.Run(3 * time.Second)
	require.Equal(t, lockstep.Lobby, w.q.Status().Phase)
	late.connect()
	w.Run(2 * time.Second)
	w.agree()
	require.Equal(t, []lockstep.FramesLost{{0, 100}}, noticesOf[lockstep.FramesLost](late))
}
