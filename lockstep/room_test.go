package lockstep_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/netmodel"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func (w *world) phase(want lockstep.Phase) {
	w.t.Helper()
	w.until(want.String(), 5*time.Second, func() bool {
		for _, p := range w.players {
			if p.Status().Phase != want || want == lockstep.Ended && !p.Status().Done {
				return false
			}
		}
		return true
	})
}

func TestTheLobbyIsReadBeforeTheGameIsBuilt(t *testing.T) {
	w := newWorld(t, "loss20", lockstep.SequencerConfig{Rules: padRules(2)})
	a := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(0), Name: "ada"}, nil, lockstep.Config{Lobby: true}, nil)
	require.NoError(t, a.Choose(0, []byte("knight")))
	require.Equal(t, lockstep.WaitRelay, a.Status().Waiting)
	require.True(t, a.Rules().IsZero())
	var built lockstep.Setup
	b := w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(1)}, nil, lockstep.Config{NewGame: func(s lockstep.Setup) (lockstep.Stepper, error) {
		built = s
		return new(mixer), nil
	}}, nil)
	w.Run(2 * time.Second)
	require.Equal(t, lockstep.Lobby, b.Status().Phase)
	require.Equal(t, lockstep.WaitPlayers, b.Status().Waiting)
	require.Equal(t, lockstep.SeatInfo{Occupied: true, Name: "ada", Choice: []byte("knight")}, b.Players()[0])
	require.Empty(t, a.Rules().Diff(padRules(2)))
	require.ErrorIs(t, a.SetGame(new(mixer)), lockstep.ErrNotRunning)
	require.ErrorIs(t, a.Choose(1, nil), lockstep.ErrNotYourSeat)

	require.NoError(t, a.Choose(0, []byte("witch")))
	a.SetReady(true)
	w.phase(lockstep.Loading)
	require.NoError(t, a.Choose(0, []byte("too late")))
	w.Run(2 * time.Second)
	require.Equal(t, lockstep.WaitGame, a.Status().Waiting)
	require.Zero(t, w.q.Status().Confirmed)
	setup, ok := a.Setup()
	require.True(t, ok)
	require.Equal(t, built, setup)
	require.Equal(t, [][]byte{[]byte("witch"), nil}, setup.Choices)

	require.ErrorIs(t, a.SetGame(stepOnly{new(mixer)}), lockstep.ErrInvalidConfig)
	require.NoError(t, a.SetGame(new(mixer)))
	w.agree()
	require.Equal(t, []lockstep.Tick{0}, b.ticksWhere(0, joined))
	require.Equal(t, setup.Seed, b.at(0).frame.Seed)
}

func TestAPlayerWhoLoadsTooSlowlyJoinsLate(t *testing.T) {
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2), LoadTimeout: time.Second})
	a, slow := w.seat(0, lockstep.Config{}), w.joinWith(lockstep.Attachment{Seats: lockstep.Seats(1)}, nil, lockstep.Config{}, nil)
	w.reach(120, a)
	require.NoError(t, slow.SetGame(new(mixer)))
	w.agree()
	require.Len(t, a.ticksWhere(1, joined), 1)
	require.Greater(t, a.ticksWhere(1, joined)[0], lockstep.Tick(120))
}

func TestRolesSayWhoMayStartPauseKickAndEnd(t *testing.T) {
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(4)})
	host := w.join(lockstep.Attachment{Seats: lockstep.Seats(0), Role: lockstep.Host}, lockstep.Config{})
	b, c, watcher := w.seat(1, lockstep.Config{}), w.seat(2, lockstep.Config{}), w.spectate()
	w.phase(lockstep.Lobby)
	require.ErrorIs(t, b.Start(), lockstep.ErrNotAllowed)
	require.NoError(t, host.Start())
	w.reach(60)

	require.ErrorIs(t, watcher.Pause(), lockstep.ErrNotAllowed)
	require.ErrorIs(t, b.Kick(2), lockstep.ErrNotAllowed)
	b.conn.up.inject(wire.Request{Match: 1, Verb: wire.VerbKick, Seat: 2})
	require.NoError(t, b.End())
	require.NoError(t, c.Pause())
	w.Run(time.Second)
	require.Equal(t, lockstep.Running, w.q.Status().Phase, "one player's word is only a vote")
	require.Equal(t, 1, w.q.Status().BadMessages)

	require.NoError(t, host.Pause())
	w.phase(lockstep.Paused)
	require.NoError(t, b.Resume())
	w.Run(time.Second)
	at := w.q.Status().Confirmed
	for _, p := range w.players {
		require.Equal(t, lockstep.WaitResume, p.Status().Waiting)
		require.Equal(t, [2]lockstep.Tick{at, at}, [2]lockstep.Tick{p.game.tick, p.Status().Confirmed}, "predictions are unwound")
		require.True(t, p.at(at-1).frame.Paused)
	}
	require.NoError(t, host.Resume())
	w.agree()
	require.Zero(t, w.q.Status().Forced)

	require.NoError(t, host.Kick(2))
	w.agree(host, b, watcher)
	require.ErrorIs(t, c.err, lockstep.ErrKicked)
	require.Len(t, b.ticksWhere(2, left), 1)
}

func TestPlayersPauseByVoteAndAnyOfThemResumes(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	for _, p := range w.players {
		require.NoError(t, p.Pause())
	}
	w.phase(lockstep.Paused)
	require.NoError(t, w.players[1].Resume())
	w.phase(lockstep.Running)
	w.agree()
}

func TestAVoteIsCarriedByALongAbsenceAndNotByAHiccup(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	require.NoError(t, w.players[0].End())
	w.players[1].freeze(time.Second)
	const votePatience = 10 * time.Second
	w.Run(2 * votePatience)
	require.Equal(t, lockstep.Running, w.q.Status().Phase)

	w.players[1].freeze(time.Hour)
	w.Run(votePatience + time.Second)
	require.Equal(t, lockstep.Ended, w.q.Status().Phase)
}

func TestAPromptRematchWaitsForEverybodysResult(t *testing.T) {
	var outcome lockstep.Outcome
	w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2), OnEnd: func(o lockstep.Outcome) { outcome = o }})
	host, slow := w.join(lockstep.Attachment{Seats: lockstep.Seats(0), Role: lockstep.Host}, lockstep.Config{}), w.seat(1, lockstep.Config{})
	w.reach(30)
	slow.freeze(time.Second)
	require.NoError(t, host.End())
	w.until("the end", time.Second, func() bool { return host.Status().Done })
	require.NoError(t, host.Rematch())
	w.until("the rematch", 5*time.Second, func() bool { return slow.Status().Match == 2 })
	require.True(t, outcome.Results[0].Reported && outcome.Results[1].Reported)
}

func TestTheEndGivesTheServerEachSeatsResult(t *testing.T) {
	var outcomes []lockstep.Outcome
	var frames []*lockstep.Frame
	rules := padRules(2)
	rules.InputScale, rules.ChecksumInterval = 1, 1000
	w := newWorld(t, "loss20", lockstep.SequencerConfig{
		Rules:   rules,
		OnEnd:   func(o lockstep.Outcome) { outcomes = append(outcomes, o) },
		OnFrame: func(f *lockstep.Frame) { frames = append(frames, f.Clone()) },
	})
	for seat := range 2 {
		w.seat(seat, lockstep.Config{Result: func() []byte { return fmt.Append(nil, seat, " at ", int(w.players[seat].game.tick)) }})
	}
	w.reach(100)
	require.NoError(t, errors.Join(w.players[0].End(), w.players[1].End()))
	w.phase(lockstep.Ended)
	w.Run(time.Second)
	w.agree()

	require.Len(t, outcomes, 1)
	end, replay := outcomes[0].Ticks, new(mixer)
	for i, f := range frames {
		require.True(t, sameFrame(f, w.players[0].at(lockstep.Tick(i)).frame))
		replay.Step(f)
	}
	require.True(t, frames[end-1].Last)
	for seat, result := range outcomes[0].Results {
		require.Equal(t, lockstep.Result{seat, true, lockstep.Checksum(replay.Save(nil)), fmt.Append(nil, seat, " at ", int(end))}, result)
	}
}

func TestFramesOfTheLastMatchNeverEnterARematch(t *testing.T) {
	w := room(t, "loss5", padRules(2), lockstep.Config{})
	a := w.players[0]
	var stale netmodel.Inbox
	a.conn.down.tamper = func(channel uint8, msg []byte) []byte {
		if channel != wire.ChannelControl {
			stale.Deliver(channel, msg)
		}
		return msg
	}
	w.reach(100)
	first, _ := a.Setup()
	w.order(wire.VerbEnd)
	w.phase(lockstep.Ended)
	a.conn.down.tamper = nil
	require.NoError(t, errors.Join(a.Rematch(), w.players[1].Rematch()))
	w.until("the rematch", 5*time.Second, func() bool { return a.Status().Match == 2 && a.Status().Confirmed > 0 })
	require.NoError(t, stale.Poll(a.inbox.Deliver))
	w.reach(200)
	w.agree()

	second, _ := a.Setup()
	require.NotEqual(t, first.Seed, second.Seed)
	require.Equal(t, second.Seed, a.at(0).frame.Seed)
	require.Empty(t, noticesOf[lockstep.FramesLost](a))
}

func TestARoomThatEverybodyHasLeftEndsAndOpensAgain(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	w.reach(30)
	leavers := w.players
	w.players = nil
	watcher := w.spectate()
	w.reach(60, watcher)
	for _, p := range leavers {
		p.Leave()
	}
	w.phase(lockstep.Ended)

	w.seat(0, lockstep.Config{})
	w.seat(1, lockstep.Config{})
	w.phase(lockstep.Running)
	w.agree()
	require.EqualValues(t, 2, watcher.Status().Match)
}

func TestMessagesAndValuesTravelOutsideTheSimulation(t *testing.T) {
	w := room(t, "delay=30ms,jitter=20ms,loss=20%,reorder=30%", padRules(3), lockstep.Config{})
	a, b, c, watcher := w.players[0], w.players[1], w.players[2], w.spectate()
	w.phase(lockstep.Running)
	require.NoError(t, errors.Join(a.Say(0, []byte("hello")), a.Say(lockstep.Seats(2), []byte("psst"))))
	require.NoError(t, errors.Join(b.Publish(1, "team", "red"), b.Publish(1, "mood", "calm"), b.Publish(1, "mood", "")))
	w.Run(time.Second)
	hello, psst := lockstep.Message{Data: []byte("hello")}, lockstep.Message{Data: []byte("psst")}
	require.Equal(t, []lockstep.Message{hello, psst}, noticesOf[lockstep.Message](c))
	require.Equal(t, []lockstep.Message{hello}, noticesOf[lockstep.Message](watcher))
	require.Empty(t, noticesOf[lockstep.Message](a))
	require.Equal(t, map[string]string{"team": "red"}, watcher.Players()[1].Values)

	require.ErrorIs(t, a.Say(0, make([]byte, wire.MaxChat+1)), lockstep.ErrTooLarge)
	require.ErrorIs(t, b.Publish(1, strings.Repeat("k", wire.MaxKey+1), "v"), lockstep.ErrTooLarge)
	var tooMany, tooFast error
	for i := range 20 {
		tooMany, tooFast = b.Publish(1, fmt.Sprint(i), "v"), a.Say(0, make([]byte, wire.MaxChat))
	}
	require.ErrorIs(t, tooMany, lockstep.ErrTooLarge)
	require.ErrorIs(t, tooFast, lockstep.ErrBacklog)
}

func TestAGameEndsItsMatchOnlyOnAConfirmedTick(t *testing.T) {
	// Seat 0 lets go at tick 100, so seat 1 wrongly guesses that it holds on.
	held := func(tick lockstep.Tick, _ int, dst []byte) {
		if tick < 100 || tick >= 300 {
			dst[0] = 1
		}
	}
	for _, cfg := range []lockstep.Config{{}, {SaveConfirmedOnly: true}, {ExtraRollback: 3}} {
		var outcomes []lockstep.Outcome
		w := newWorld(t, "delay=50ms", lockstep.SequencerConfig{Rules: padRules(2), OnEnd: func(o lockstep.Outcome) { outcomes = append(outcomes, o) }})
		cfg.Input = held
		guessed := false
		for _, p := range []*player{w.seat(0, cfg), w.join(lockstep.Attachment{Seats: lockstep.Seats(1), Role: lockstep.Host}, cfg), w.spectate()} {
			p.game.onStep = func(_ *mixer, f *lockstep.Frame) {
				if f.Tick >= 100 && f.Inputs[0].Data[0] == 1 {
					guessed = guessed || f.Tick < 300
					f.End()
				}
			}
		}
		w.until("the end", 10*time.Second, func() bool { return len(outcomes) > 0 })
		w.agree()
		require.True(t, guessed)
		require.InDelta(t, 315, int(outcomes[0].Ticks), 14)
	}
}

func TestPlayersWhoseGameIsOverVoteForTheEndInEachMatch(t *testing.T) {
	w := room(t, "loss5", padRules(2), lockstep.Config{})
	for _, p := range w.players {
		p.game.onStep = func(_ *mixer, f *lockstep.Frame) {
			if f.Tick == 50 {
				f.End()
			}
		}
	}
	for range 2 {
		w.phase(lockstep.Running)
		w.phase(lockstep.Ended)
		require.Greater(t, w.q.Status().Confirmed, lockstep.Tick(50))
		for _, p := range w.players {
			require.NoError(t, p.Rematch())
		}
	}
}

func TestOtherChannelsAreSkipped(t *testing.T) {
	w := room(t, "clean", padRules(1), lockstep.Config{})
	require.NoError(t, w.players[0].conn.down.Send(10, []byte("map")))
	w.agree()
}

func TestASessionFindsARoomWhoseGreetingItMissed(t *testing.T) {
	w := room(t, "clean", padRules(2), lockstep.Config{})
	p := w.players[1]
	p.freeze(time.Second)
	w.Run(500 * ms)
	p.inbox.Clear()
	w.reach(60)

	var err error
	p.Session, err = lockstep.NewSession(p, new(mixer), p.cfg)
	require.NoError(t, err)
	w.Run(3 * time.Second)
	w.agree()
	require.Zero(t, w.forced)
}

// loop runs a Session over a Loopback.
func (w *world) loop(a lockstep.Attachment, game lockstep.Stepper, cfg lockstep.Config) (*lockstep.Session, *lockstep.Member) {
	link, member, err := w.q.Loopback(w.Now(), a)
	require.NoError(w.t, err)
	s, err := lockstep.NewSession(link, game, cfg)
	require.NoError(w.t, err)
	w.Every(tick60, func() { _, _ = s.Update(w.Now()) }) // an error stays, for the test to read
	w.advance()
	return s, member
}

func TestAPlayerCanHostThroughALoopback(t *testing.T) {
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(2)})
	host, member := w.loop(lockstep.Attachment{Seats: lockstep.Seats(0), Role: lockstep.Host}, new(mixer), lockstep.Config{Input: pad, StopAt: 200})
	guest := w.seat(1, lockstep.Config{StopAt: 200})
	w.reach(200)
	require.True(t, host.Status().Done)
	require.Equal(t, guest.Status().Checksum, host.Status().Checksum)
	require.Zero(t, w.q.Status().Forced)

	w.q.Detach(w.Now(), member)
	w.Run(time.Second)
	_, err := host.Update(w.Now())
	require.ErrorIs(t, err, io.ErrClosedPipe)
	require.Equal(t, lockstep.Seats(1), w.q.Status().Occupied)
}
