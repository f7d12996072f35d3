package lockstep

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal"
)

// holdings copies the sealed records that p holds.
func (p *player) holdings() map[int64][]byte {
	held := map[int64][]byte{}
	if p.match != nil {
		for _, r := range p.match.known.records {
			if len(r.sealed) > 0 {
				held[r.turn] = bytes.Clone(r.sealed)
			}
		}
	}
	return held
}

// requireKept checks that the room's log has these very records.
func (w *world) requireKept(held map[int64][]byte) {
	w.t.Helper()
	for turn, sealed := range held {
		if turn >= w.q.log.next() || turn >= w.q.log.start && !bytes.Equal(sealed, w.q.log.span(turn, turn+1)) {
			w.t.Fatalf("turn %d has changed; the log has %d to %d", turn, w.q.log.start, w.q.log.next())
		}
	}
}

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

// A store keeps a room's checkpoint.
type store []byte

func (s *store) write(q *Sequencer) {
	data, replace := q.Checkpoint(false)
	if replace {
		*s = nil
	}
	*s = append(*s, data...)
}

// loseFrames drops the frames messages that start at one of turns.
func loseFrames(turns ...int64) func(uint8, []byte) []byte {
	return func(channel uint8, msg []byte) []byte {
		in := internal.NewReader(msg)
		if readLabel(&in); channel == channelFrames && slices.Contains(turns, in.Index()) {
			return nil
		}
		return msg
	}
}

func TestAMatchSurvivesItsRelay(t *testing.T) {
	w := room(t, "loss20", padRules(4), Config{})
	w.spectate()
	for crash := range 3 {
		w.reach(Tick(700 * (crash + 1)))
		var held []map[int64][]byte
		for _, p := range w.players {
			held = append(held, p.holdings())
		}
		start, before := w.Elapsed(), w.q.Status().Confirmed
		w.failOver(w.players...)
		w.reach(before + 10)
		require.Less(t, w.Elapsed()-start, 2*time.Second)
		for _, records := range held {
			w.requireKept(records)
		}
	}
	late := w.spectate()
	w.Run(2 * time.Second)
	w.agree()
	require.Len(t, noticesOf[Restored](late), 1, "a new snapshot was taken")
	for _, p := range w.players[:5] {
		require.Zero(t, p.status.Jumps)
		require.Equal(t, 3, p.status.Rejoins)
	}
}

func TestFramesAboveAHoleSurviveAndCommandsKeepTheirOrder(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{Input: noise})
	a := w.players[0]
	w.reach(90)
	for _, p := range w.players {
		p.conn.down.tamper = loseFrames(100, 101, 102, 106)
	}
	var want []string
	for i := 0; w.q.log.next() < 112; i++ {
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
	lies := map[string]func(m *match){
		"changes a frame": func(m *match) {
			held := m.known.slot(m.known.have - 1)
			held.sealed[len(held.sealed)-shortSeal-1]++
		},
		"invents frames": func(m *match) {
			for range 20 {
				turn := m.known.highest
				m.known.confirm(turn, m.known.sealed(turn-30), &m.arrival)
			}
		},
		"claims to be far ahead": func(m *match) { m.sim.confirmed += 5000 },
		"withholds":              func(m *match) { m.known.highest -= 50 },
	}
	for name, lie := range lies {
		t.Run(name, func(t *testing.T) {
			w := room(t, "clean", padRules(2), Config{Input: noise})
			liar, honest := w.players[0], w.players[1]
			w.reach(200)
			w.crash()
			w.Run(time.Second)
			held := honest.holdings()
			liar.timer.Stop()
			lie(liar.match)
			w.restart(nil)
			// The liar speaks both before and after its victim.
			for range 2 {
				liar.connect()
				w.Run(100 * ms)
				require.NoError(t, liar.Poll(liar.onMessage))
				w.Run(500 * ms)
				if honest.conn.up.dead {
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
	w := room(t, "clean", padRules(2), Config{})
	liar, honest := w.players[0], w.players[1]
	w.reach(100)
	forged := *liar.charter
	forged.Match += 5
	liar.room.charter = newSealer([]byte("a guess")).sealCharter(&forged)
	w.failOver(liar, honest)
	w.agree(honest)
	require.EqualValues(t, 1, w.q.Status().Match)
	require.Equal(t, 1, w.q.Status().BadMessages)
}

func TestALatePlayerWhoseFramesWereLostIsToldAndResynchronised(t *testing.T) {
	w := room(t, "clean", padRules(3), Config{})
	a, b, late := w.players[0], w.players[1], w.players[2]
	w.reach(100)
	a.cut(true)
	b.cut(true)
	w.Run(time.Second)
	alone := late.status.Confirmed
	w.failOver(a, b)
	w.reach(300, a, b)
	stale := late.holdings()
	late.connect()
	w.Run(3 * time.Second)
	w.agree()

	lost := noticesOf[FramesLost](late)
	require.Len(t, lost, 1)
	require.InDelta(t, 100, int(lost[0].From), 3)
	require.Equal(t, alone, lost[0].To)
	require.Empty(t, noticesOf[FramesLost](a))
	require.Empty(t, a.ticksWhere(2, left), "its seat was kept")
	require.Zero(t, w.q.last.forced)

	// The lost frames are genuine, and must still not come back in the next rebuild.
	held := a.holdings()
	for turn, sealed := range stale {
		*late.match.known.slot(turn) = heldRecord{turn, sealed}
	}
	w.failOver(late, a, b)
	w.requireKept(held)
	w.agree()
}

func TestALatePlayerWhoLostNothingJustCatchesUp(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	a, late := w.players[0], w.players[1]
	w.reach(100)
	late.cut(true)
	w.Run(time.Second)
	w.failOver(a)
	w.Run(3 * time.Second)
	late.connect()
	w.agree()
	require.Zero(t, late.status.Jumps)
	require.Empty(t, noticesOf[FramesLost](late))
}

func TestASessionRefusesAnOlderEpoch(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(60)
	deposed, p := w.q, w.players[0]
	w.failOver(w.players...)
	w.reach(120)

	current := w.q
	w.q = deposed
	p.connect()
	w.Run(time.Second)
	require.EqualValues(t, 2, p.status.Epoch.Number)
	require.False(t, p.conn.member.hello)
	w.q = current
	p.connect()
	w.agree()
}

func TestWhenTwoRelaysTakeOverAtOnceTheHigherWins(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	a, b := w.players[0], w.players[1]
	w.reach(60)
	w.cfg.Epoch.Relay = 1
	w.failOver(a)
	w.reach(200, a)

	w.cfg.Epoch = Epoch{Number: 1, Relay: 2}
	w.failOver(b)
	w.reach(150, b)
	a.connect()
	w.Run(2 * time.Second)
	w.agree()
	require.Equal(t, Epoch{2, 2}, a.status.Epoch)
	require.InDelta(t, 60, int(noticesOf[FramesLost](a)[0].From), 2)
}

func TestEveryPhaseSurvivesARebuild(t *testing.T) {
	var ends int
	w := newWorld(t, "loss5", SequencerConfig{Rules: padRules(2), OnEnd: func(Outcome) { ends++ }})
	a := w.joinWith(Attachment{Seats: Seats(0), Role: Host}, nil, Config{Lobby: true}, nil)
	w.seat(1, Config{})
	survives := func(phase Phase) {
		w.phase(phase)
		w.failOver(w.players...)
		w.Run(time.Second)
		require.Equal(t, phase, w.q.phase)
	}
	require.NoError(t, a.Choose(0, []byte("witch")))
	survives(Lobby)
	a.SetReady(true)
	survives(Loading)
	require.Equal(t, "witch", string(w.q.charter.Choices[0]))
	require.NoError(t, a.SetGame(new(mixer)))
	survives(Running)
	require.NoError(t, a.Pause())
	survives(Paused)
	require.NoError(t, a.Resume())
	w.agree()
	require.NoError(t, a.End())
	survives(Ended)
	w.agree()
	require.Positive(t, ends)
	require.NoError(t, a.Rematch())
	survives(Lobby)
	require.EqualValues(t, 2, w.q.Status().Match)
}

func TestAStoreAloneBringsAMatchBack(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	var checkpoint store
	writes := w.Every(100*ms, func() { checkpoint.write(w.q) })
	w.reach(900)
	writes.Stop()
	witness := w.players[0]
	for _, p := range w.players {
		p.kill()
	}
	w.restart(checkpoint)
	a := w.seat(0, Config{})
	w.seat(1, Config{})
	w.reach(1000)
	w.agree()
	require.Equal(t, witness.at(890).sum, a.at(890).sum)

	for name, cfg := range map[string]SequencerConfig{
		"cut":         {Key: roomKey, Checkpoint: checkpoint[:len(checkpoint)-1]},
		"another key": {Checkpoint: checkpoint},
		"other rules": {Key: roomKey, Checkpoint: checkpoint, Rules: padRules(3)},
		"the future":  {Key: roomKey, Checkpoint: append([]byte{checkpointVersion + 1}, checkpoint[1:]...)},
	} {
		if cfg.Rules.IsZero() {
			cfg.Rules = padRules(2)
		}
		_, err := NewSequencer(w.Now(), cfg)
		require.ErrorIs(t, err, ErrBadCheckpoint, name)
	}
}

func TestARoomThatNobodyRemembersStartsOver(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(100)
	late := w.players[1]
	w.players[0].kill()
	w.crash()
	w.restart(nil)
	w.seat(0, Config{})
	w.Run(3 * time.Second)
	require.Equal(t, Lobby, w.q.phase)
	late.connect()
	w.Run(2 * time.Second)
	w.agree()
	require.Equal(t, []FramesLost{{0, 100}}, noticesOf[FramesLost](late))
}
