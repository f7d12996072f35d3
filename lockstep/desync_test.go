package lockstep_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
	"github.com/stepwire/stepwire/udp/netsim"
)

// corrupt makes p's game go wrong on one tick.
func (p *player) corrupt(tick lockstep.Tick) {
	p.game.onStep = func(g *mixer, f *lockstep.Frame) {
		if f.Tick == tick {
			g.hash++
		}
	}
}

func desyncRules(seats int, policy lockstep.DesyncPolicy) lockstep.Rules {
	rules := padRules(seats)
	rules.Desync = policy
	return rules
}

// requireStates checks that d holds p's own state and the one that other has.
func requireStates(t *testing.T, d lockstep.Desync, other *player) {
	t.Helper()
	require.Equal(t, other.at(d.StateTick-1).sum, lockstep.Checksum(d.Theirs))
	require.Equal(t, d.Theirs[:8], d.Ours[:8], "both are of one tick")
	require.NotEqual(t, d.Theirs, d.Ours)
}

func TestACorruptedPlayerIsNamedAndRepaired(t *testing.T) {
	var told []lockstep.Desync
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: desyncRules(3, lockstep.Repair), OnDesync: func(d lockstep.Desync) { told = append(told, d) }})
	a, bad := w.seat(0, lockstep.Config{}), w.seat(1, lockstep.Config{})
	w.seat(2, lockstep.Config{})
	bad.corrupt(100)
	w.reach(400)

	verdict := []lockstep.Desync{{Tick: 100, Culprits: lockstep.Seats(1)}}
	require.Equal(t, verdict, told)
	require.Equal(t, verdict, noticesOf[lockstep.Desync](a))
	d := noticesOf[lockstep.Desync](bad)[0]
	requireStates(t, d, a)
	require.Equal(t, d.StateTick, noticesOf[lockstep.Restored](bad)[0].Tick)
	clear(bad.seen[:d.StateTick])
	w.agree()
	require.Empty(t, bad.ticksWhere(1, left))

	bad.corrupt(600)
	w.reach(800)
	require.Equal(t, lockstep.Desync{Tick: 600, Culprits: lockstep.Seats(1)}, told[1], "it is watched again")
}

func TestARepairConfirmsNoEventTwice(t *testing.T) {
	w := room(t, "loss5", desyncRules(3, lockstep.Repair), lockstep.Config{})
	bad := w.players[1]
	bad.corrupt(100)
	corrupt := bad.game.onStep
	bad.game.onStep = func(g *mixer, f *lockstep.Frame) {
		corrupt(g, f)
		f.Emit(lockstep.Event{})
	}
	w.reach(400)
	require.NotEmpty(t, noticesOf[lockstep.Restored](bad))
	last := lockstep.Tick(-1)
	for _, e := range bad.events {
		if e.State == lockstep.Confirmed {
			require.Equal(t, last+1, e.Tick)
			last = e.Tick
		}
	}
	require.GreaterOrEqual(t, last, lockstep.Tick(399))
}

func TestOnlyTheOutvotedPlayerHalts(t *testing.T) {
	w := room(t, "loss5", desyncRules(3, lockstep.Halt), lockstep.Config{})
	a, b, bad := w.players[0], w.players[1], w.players[2]
	bad.corrupt(100)
	w.reach(400, a, b)
	w.agree(a, b)

	var halt *lockstep.DesyncError
	require.ErrorAs(t, bad.err, &halt)
	require.EqualError(t, halt, "the game's states differ between participants after tick 100: seats [2] are outvoted; "+
		"to find the cause, save Session.WriteDesyncReport and give it to locksteptest.Explain")
	requireStates(t, halt.Desync, a)
	require.Len(t, a.ticksWhere(2, left), 1)
}

func TestATieWaitsForThePlayerWhoCanBreakIt(t *testing.T) {
	w := room(t, "clean", desyncRules(3, lockstep.Halt), lockstep.Config{})
	bad, a, away := w.players[0], w.players[1], w.players[2]
	bad.corrupt(100)
	w.reach(60)
	away.cut(true)
	w.Run(5 * time.Second)
	away.cut(false)
	w.Run(3 * time.Second)
	w.agree(a, away)
	require.ErrorIs(t, bad.err, lockstep.ErrDesync)
}

func TestAFalseChecksumGainsNothingFromAnOutageOfTheMajority(t *testing.T) {
	const quorumTime = 30 * time.Second
	for name, c := range map[string]struct {
		away   int
		outage time.Duration
	}{
		"alone":                {2, 3 * time.Second},
		"alone for very long":  {2, quorumTime + 5*time.Second},
		"against one for long": {1, quorumTime - 5*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			w := room(t, "clean", desyncRules(3, lockstep.Halt), lockstep.Config{})
			bad, honest := w.players[0], w.players[1:]
			bad.corrupt(100)
			w.reach(60)
			for _, p := range honest[:c.away] {
				p.cut(true)
			}
			w.Run(c.outage)
			for _, p := range honest {
				p.cut(false)
			}
			w.Run(10 * time.Second)
			w.agree(honest...)
			require.ErrorIs(t, bad.err, lockstep.ErrDesync)
			require.Equal(t, lockstep.Seats(0), noticesOf[lockstep.Desync](honest[0])[0].Culprits)
		})
	}
}

func TestALatecomersChecksumsAreHeldAgainstTheAgreedOnes(t *testing.T) {
	w := room(t, "clean", desyncRules(3, lockstep.Halt), lockstep.Config{})
	bad := w.players[2]
	bad.corrupt(100)
	w.reach(60)
	bad.freeze(5 * time.Second)
	w.Run(8 * time.Second)
	w.agree(w.players[:2]...)
	require.Equal(t, []lockstep.Desync{{Tick: 100, Culprits: lockstep.Seats(2)}}, noticesOf[lockstep.Desync](w.players[0]))
	require.ErrorIs(t, bad.err, lockstep.ErrDesync)
}

func TestALateRefereeOverrulesWhatThePlayersAgreed(t *testing.T) {
	w := room(t, "clean", desyncRules(2, lockstep.Repair), lockstep.Config{})
	for _, p := range w.players {
		p.corrupt(50)
	}
	w.reach(200)
	w.loop(lockstep.Attachment{Role: lockstep.Referee}, new(mixer), lockstep.Config{})
	w.Run(3 * time.Second)
	w.agree()
	require.Equal(t, 1, w.q.Status().Desyncs)
	require.Equal(t, lockstep.Tick(50), noticesOf[lockstep.Desync](w.players[1])[0].Tick)
	require.Equal(t, 1, w.players[1].Status().Jumps)
}

func TestADesyncedDuelHaltsBothAndNamesTheTick(t *testing.T) {
	w := room(t, "loss5", desyncRules(2, lockstep.Halt), lockstep.Config{})
	w.players[0].corrupt(77)
	w.Run(5 * time.Second)
	var halt *lockstep.DesyncError
	for _, p := range w.players {
		require.ErrorAs(t, p.err, &halt)
		require.Equal(t, lockstep.Tick(77), halt.Tick)
		require.Zero(t, halt.Culprits)
		require.False(t, p.Status().Done)
	}
	requireStates(t, halt.Desync, w.players[0])
}

func TestADesyncedDuelIsRepairedFromItsHost(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: desyncRules(2, lockstep.Repair)})
	guest, host := w.seat(0, lockstep.Config{}), w.join(lockstep.Attachment{Seats: lockstep.Seats(1), Role: lockstep.Host}, lockstep.Config{})
	guest.corrupt(50)
	w.reach(300)
	clear(guest.seen[:noticesOf[lockstep.Restored](guest)[0].Tick])
	w.agree()
	require.Zero(t, host.Status().Jumps)
}

func TestADesyncTooCloseToStopAtForARepairHalts(t *testing.T) {
	w := room(t, "clean", desyncRules(3, lockstep.Repair), lockstep.Config{})
	watcher := w.join(lockstep.Attachment{Role: lockstep.Spectator}, lockstep.Config{StopAt: 100})
	watcher.corrupt(98)
	w.Run(5 * time.Second)
	require.ErrorIs(t, watcher.err, lockstep.ErrDesync)
}

func TestASnapshotThatTheGameRefusesIsAnError(t *testing.T) {
	w := room(t, "clean", padRules(1), lockstep.Config{})
	w.reach(700)
	late := w.joinWith(lockstep.Attachment{Role: lockstep.Spectator}, pickyMixer{new(mixer)}, lockstep.Config{}, nil)
	w.agree(w.players[0])
	require.ErrorIs(t, late.err, lockstep.ErrNoSnapshot)
	require.ErrorContains(t, late.err, "another version")
}

type pickyMixer struct{ *mixer }

func (pickyMixer) Load([]byte) error { return errors.New("another version") }

func TestASpectatorsDesyncIsItsOwn(t *testing.T) {
	w := room(t, "clean", desyncRules(2, lockstep.Halt), lockstep.Config{})
	watcher := w.spectate()
	watcher.corrupt(50)
	w.Run(4 * time.Second)
	w.agree(w.players[:2]...)
	require.ErrorIs(t, watcher.err, lockstep.ErrDesync)
	require.Empty(t, w.players[0].notices)
}

func TestTheRefereeOverrulesAMajority(t *testing.T) {
	var outcome lockstep.Outcome
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: desyncRules(3, lockstep.Repair), OnEnd: func(o lockstep.Outcome) { outcome = o }})
	w.loop(lockstep.Attachment{Role: lockstep.Referee}, nil, lockstep.Config{NewGame: func(lockstep.Setup) (lockstep.Stepper, error) { return new(mixer), nil }})
	honest := w.seat(0, lockstep.Config{})
	w.seat(1, lockstep.Config{}).corrupt(100)
	w.seat(2, lockstep.Config{}).corrupt(100)
	w.reach(400)
	w.order(wire.VerbEnd)
	w.Run(time.Second)

	require.Equal(t, []lockstep.Desync{{Tick: 100, Culprits: lockstep.Seats(1, 2)}}, noticesOf[lockstep.Desync](honest))
	require.Zero(t, honest.Status().Jumps)
	for _, result := range outcome.Results {
		require.Equal(t, outcome.Referee.Checksum, result.Checksum)
	}
}

// paddedMixer has a state of many chunks.
type paddedMixer struct {
	mixer
	size int
}

func (g *paddedMixer) Save(dst []byte) []byte {
	return append(g.mixer.Save(dst), make([]byte, g.size)...)
}

func TestBadSnapshotsAreRefusedWithoutHarm(t *testing.T) {
	for name, tamper := range map[string]tamperer{
		"corrupt": func(channel uint8, msg []byte) []byte {
			if channel == wire.ChannelSnapshots {
				msg[len(msg)-1]++
			}
			return msg
		},
		"withheld": func(channel uint8, msg []byte) []byte {
			if channel == wire.ChannelSnapshots {
				return nil
			}
			return msg
		},
		"at odds with the others": rewrite(wire.KindVouch, func(body *codec.Reader) wire.Message {
			vouch := wire.ParseVouch(body)
			vouch.Digest[0]++
			return vouch
		}),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(3), SnapshotInterval: time.Second})
			// The liar is nearest, so its word comes first.
			for seat, link := range []string{"loss5", "clean", "loss5"} {
				w.profile = netsim.MustProfile(link)
				w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(seat)}, &paddedMixer{size: 20_000}, lockstep.Config{}, nil)
			}
			w.players[1].conn.up.tamper = tamper
			for range 4 {
				taken := w.q.Status().Snapshots
				w.until("a snapshot", 7*time.Second, func() bool { return w.q.Status().Snapshots > taken })
				snap := w.holdings().snapshot
				_, state, err := snap.Split(&w.layout)
				require.NoError(t, err)
				require.Equal(t, w.players[0].at(lockstep.Tick(snap.Turn-1)).sum, lockstep.Checksum(state))
			}
			late := w.joinWith(lockstep.Attachment{Role: lockstep.Spectator}, &paddedMixer{size: 20_000}, lockstep.Config{}, nil)
			w.agree()
			require.True(t, bytes.HasSuffix(noticesOf[lockstep.Restored](late)[0].State, make([]byte, 20_000)))
			require.Equal(t, name == "corrupt", w.q.Status().BadSnapshots > 0)
		})
	}
}

func TestAnOversizedSnapshotIsNeverAskedFor(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(1), SnapshotInterval: time.Second, MaxSnapshot: 1000})
	w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0)}, &paddedMixer{size: 1000}, lockstep.Config{}, nil)
	w.reach(120)
	w.agree(w.players[0])
	require.Positive(t, w.q.Status().BadSnapshots)
	require.Zero(t, w.q.Status().SnapshotBytes)
}
