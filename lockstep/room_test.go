package lockstep

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (w *world) phase(want Phase) {
	w.t.Helper()
	w.until(want.String(), 5*time.Second, func() bool {
		for _, p := range w.players {
			if p.status.Phase != want || want == Ended && !p.status.Done {
				return false
			}
		}
		return true
	})
}

func TestTheLobbyIsReadBeforeTheGameIsBuilt(t *testing.T) {
	w := newWorld(t, "loss20", SequencerConfig{Rules: padRules(2)})
	a := w.joinWith(Attachment{Seats: Seats(0), Name: "ada"}, nil, Config{Lobby: true}, nil)
	require.NoError(t, a.Choose(0, []byte("knight")))
	require.Equal(t, WaitRelay, a.Status().Waiting)
	require.True(t, a.Rules().IsZero())
	var built Setup
	b := w.joinWith(Attachment{Seats: Seats(1)}, nil, Config{NewGame: func(s Setup) (Stepper, error) {
		built = s
		return new(mixer), nil
	}}, nil)
	w.Run(2 * time.Second)
	require.Equal(t, Lobby, b.status.Phase)
	require.Equal(t, WaitPlayers, b.status.Waiting)
	require.Equal(t, SeatInfo{Occupied: true, Name: "ada", Choice: []byte("knight")}, b.Players()[0])
	require.Empty(t, a.Rules().Diff(padRules(2)))
	require.ErrorIs(t, a.SetGame(new(mixer)), ErrNotRunning)
	require.ErrorIs(t, a.Choose(1, nil), ErrNotYourSeat)

	require.NoError(t, a.Choose(0, []byte("witch")))
	a.SetReady(true)
	w.phase(Loading)
	require.NoError(t, a.Choose(0, []byte("too late")))
	w.Run(2 * time.Second)
	require.Equal(t, WaitGame, a.status.Waiting)
	require.Zero(t, w.q.Status().Confirmed)
	setup, ok := a.Setup()
	require.True(t, ok)
	require.Equal(t, built, setup)
	require.Equal(t, [][]byte{[]byte("witch"), nil}, setup.Choices)

	require.ErrorIs(t, a.SetGame(stepOnly{new(mixer)}), ErrInvalidConfig)
	require.NoError(t, a.SetGame(new(mixer)))
	w.agree()
	require.Equal(t, []Tick{0}, b.ticksWhere(0, joined))
	require.Equal(t, setup.Seed, b.at(0).frame.Seed)
}

func TestAPlayerWhoLoadsTooSlowlyJoinsLate(t *testing.T) {
	w := newWorld(t, "clean", SequencerConfig{Rules: padRules(2), LoadTimeout: time.Second})
	a, slow := w.seat(0, Config{}), w.joinWith(Attachment{Seats: Seats(1)}, nil, Config{}, nil)
	w.reach(120, a)
	require.NoError(t, slow.SetGame(new(mixer)))
	w.agree()
	require.Len(t, a.ticksWhere(1, joined), 1)
	require.Greater(t, a.ticksWhere(1, joined)[0], Tick(120))
}

func TestRolesSayWhoMayStartPauseKickAndEnd(t *testing.T) {
	w := newWorld(t, "loss5", SequencerConfig{Rules: padRules(4)})
	host := w.join(Attachment{Seats: Seats(0), Role: Host}, Config{})
	b, c, watcher := w.seat(1, Config{}), w.seat(2, Config{}), w.spectate()
	w.phase(Lobby)
	require.ErrorIs(t, b.Start(), ErrNotAllowed)
	require.NoError(t, host.Start())
	w.reach(60)

	require.ErrorIs(t, watcher.Pause(), ErrNotAllowed)
	require.ErrorIs(t, b.Kick(2), ErrNotAllowed)
	b.tellRequest(verbKick, 2) // as a modified client would
	require.NoError(t, b.End())
	require.NoError(t, c.Pause())
	w.Run(time.Second)
	require.Equal(t, Running, w.q.phase, "one player's word is only a vote")
	require.Equal(t, 1, w.q.Status().BadMessages)

	require.NoError(t, host.Pause())
	w.phase(Paused)
	require.NoError(t, b.Resume())
	w.Run(time.Second)
	at := w.q.Status().Confirmed
	for _, p := range w.players {
		require.Equal(t, WaitResume, p.status.Waiting)
		require.Equal(t, [2]Tick{at, at}, [2]Tick{p.game.tick, p.status.Confirmed}, "predictions are unwound")
		require.True(t, p.at(at-1).frame.Paused)
	}
	require.NoError(t, host.Resume())
	w.agree()
	require.Zero(t, w.q.Status().Forced)

	require.NoError(t, host.Kick(2))
	w.agree(host, b, watcher)
	require.ErrorIs(t, c.err, ErrKicked)
	require.Len(t, b.ticksWhere(2, left), 1)
}

func TestPlayersPauseByVoteAndAnyOfThemResumes(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(30)
	for _, p := range w.players {
		require.NoError(t, p.Pause())
	}
	w.phase(Paused)
	require.NoError(t, w.players[1].Resume())
	w.phase(Running)
	w.agree()
}

func TestAVoteIsCarriedByALongAbsenceAndNotByAHiccup(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(30)
	require.NoError(t, w.players[0].End())
	w.players[1].freeze(time.Second)
	w.Run(2 * votePatience)
	require.Equal(t, Running, w.q.phase)

	w.players[1].freeze(time.Hour)
	w.Run(votePatience + time.Second)
	require.Equal(t, Ended, w.q.phase)
}

func TestAPromptRematchWaitsForEverybodysResult(t *testing.T) {
	var outcome Outcome
	w := newWorld(t, "clean", SequencerConfig{Rules: padRules(2), OnEnd: func(o Outcome) { outcome = o }})
	host, slow := w.join(Attachment{Seats: Seats(0), Role: Host}, Config{}), w.seat(1, Config{})
	w.reach(30)
	slow.freeze(time.Second)
	require.NoError(t, host.End())
	w.until("the end", time.Second, func() bool { return host.status.Done })
	require.NoError(t, host.Rematch())
	w.until("the rematch", 5*time.Second, func() bool { return slow.status.Match == 2 })
	require.True(t, outcome.Results[0].Reported && outcome.Results[1].Reported)
}

func TestTheEndGivesTheServerEachSeatsResult(t *testing.T) {
	var outcomes []Outcome
	var frames []*Frame
	rules := padRules(2)
	rules.InputScale, rules.ChecksumInterval = 1, 1000
	w := newWorld(t, "loss20", SequencerConfig{
		Rules:   rules,
		OnEnd:   func(o Outcome) { outcomes = append(outcomes, o) },
		OnFrame: func(f *Frame) { frames = append(frames, f.Clone()) },
	})
	for seat := range 2 {
		w.seat(seat, Config{Result: func() []byte { return fmt.Append(nil, seat, " at ", int(w.players[seat].game.tick)) }})
	}
	w.reach(100)
	require.NoError(t, errors.Join(w.players[0].End(), w.players[1].End()))
	w.phase(Ended)
	w.Run(time.Second)
	w.agree()

	require.Len(t, outcomes, 1)
	end, replay := outcomes[0].Ticks, new(mixer)
	for i, f := range frames {
		require.True(t, sameFrame(f, w.players[0].at(Tick(i)).frame))
		replay.Step(f)
	}
	require.True(t, frames[end-1].Last)
	for seat, result := range outcomes[0].Results {
		require.Equal(t, Result{seat, true, Checksum(replay.Save(nil)), fmt.Append(nil, seat, " at ", int(end))}, result)
	}
}

func TestFramesOfTheLastMatchNeverEnterARematch(t *testing.T) {
	w := room(t, "loss5", padRules(2), Config{})
	a := w.players[0]
	var stale []envelopeOn
	a.conn.down.tamper = func(channel uint8, msg []byte) []byte {
		if channel != channelControl {
			stale = append(stale, envelopeOn{channel, append([]byte(nil), msg...)})
		}
		return msg
	}
	w.reach(100)
	first, _ := a.Setup()
	w.order(verbEnd)
	w.phase(Ended)
	a.conn.down.tamper = nil
	require.NoError(t, errors.Join(a.Rematch(), w.players[1].Rematch()))
	w.until("the rematch", 5*time.Second, func() bool { return a.status.Match == 2 && a.status.Confirmed > 0 })
	a.inbox = append(a.inbox, stale...)
	w.reach(200)
	w.agree()

	second, _ := a.Setup()
	require.NotEqual(t, first.Seed, second.Seed)
	require.Equal(t, second.Seed, a.at(0).frame.Seed)
	require.Empty(t, noticesOf[FramesLost](a))
}

func TestARoomThatEverybodyHasLeftEndsAndOpensAgain(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	w.reach(30)
	leavers := w.players
	w.players = nil
	watcher := w.spectate()
	w.reach(60, watcher)
	for _, p := range leavers {
		p.Leave()
	}
	w.phase(Ended)

	w.seat(0, Config{})
	w.seat(1, Config{})
	w.phase(Running)
	w.agree()
	require.EqualValues(t, 2, watcher.status.Match)
}

func TestMessagesAndValuesTravelOutsideTheSimulation(t *testing.T) {
	w := room(t, "delay=30ms,jitter=20ms,loss=20%,reorder=30%", padRules(3), Config{})
	a, b, c, watcher := w.players[0], w.players[1], w.players[2], w.spectate()
	w.phase(Running)
	require.NoError(t, errors.Join(a.Say(0, []byte("hello")), a.Say(Seats(2), []byte("psst"))))
	require.NoError(t, errors.Join(b.Publish(1, "team", "red"), b.Publish(1, "mood", "calm"), b.Publish(1, "mood", "")))
	w.Run(time.Second)
	hello, psst := Message{Data: []byte("hello")}, Message{Data: []byte("psst")}
	require.Equal(t, []Message{hello, psst}, noticesOf[Message](c))
	require.Equal(t, []Message{hello}, noticesOf[Message](watcher))
	require.Empty(t, noticesOf[Message](a))
	require.Equal(t, map[string]string{"team": "red"}, watcher.Players()[1].Values)

	require.ErrorIs(t, a.Say(0, make([]byte, maxMessage+1)), ErrTooLarge)
	require.ErrorIs(t, b.Publish(1, strings.Repeat("k", maxKey+1), "v"), ErrTooLarge)
	var tooMany, tooFast error
	for i := range 20 {
		tooMany, tooFast = b.Publish(1, fmt.Sprint(i), "v"), a.Say(0, make([]byte, maxMessage))
	}
	require.ErrorIs(t, tooMany, ErrTooLarge)
	require.ErrorIs(t, tooFast, ErrBacklog)
}

func TestAGameEndsItsMatchOnlyOnAConfirmedTick(t *testing.T) {
	// Seat 0 lets go at tick 100, so seat 1 wrongly guesses that it holds on.
	held := func(tick Tick, _ int, dst []byte) {
		if tick < 100 || tick >= 300 {
			dst[0] = 1
		}
	}
	for _, cfg := range []Config{{}, {SaveConfirmedOnly: true}, {ExtraRollback: 3}} {
		var outcomes []Outcome
		w := newWorld(t, "delay=50ms", SequencerConfig{Rules: padRules(2), OnEnd: func(o Outcome) { outcomes = append(outcomes, o) }})
		cfg.Input = held
		guessed := false
		for _, p := range []*player{w.seat(0, cfg), w.join(Attachment{Seats: Seats(1), Role: Host}, cfg), w.spectate()} {
			p.game.onStep = func(_ *mixer, f *Frame) {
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
	w := room(t, "loss5", padRules(2), Config{})
	for _, p := range w.players {
		p.game.onStep = func(_ *mixer, f *Frame) {
			if f.Tick == 50 {
				f.End()
			}
		}
	}
	for range 2 {
		w.phase(Running)
		w.phase(Ended)
		require.Greater(t, w.q.Status().Confirmed, Tick(50))
		for _, p := range w.players {
			require.NoError(t, p.Rematch())
		}
	}
}

func TestOtherChannelsAreSkipped(t *testing.T) {
	w := room(t, "clean", padRules(1), Config{})
	require.NoError(t, w.players[0].conn.down.Send(10, []byte("map")))
	w.agree()
}

func TestASessionFindsARoomWhoseGreetingItMissed(t *testing.T) {
	w := room(t, "clean", padRules(2), Config{})
	p := w.players[1]
	p.freeze(time.Second)
	w.Run(500 * ms)
	p.inbox = nil
	w.reach(60)

	var err error
	p.Session, err = NewSession(p, new(mixer), p.cfg)
	require.NoError(t, err)
	w.Run(3 * time.Second)
	w.agree()
	require.Zero(t, w.q.last.forced)
}

// loop runs a Session over a Loopback.
func (w *world) loop(a Attachment, game Stepper, cfg Config) (*Session, *Member) {
	link, member, err := w.q.Loopback(w.Now(), a)
	require.NoError(w.t, err)
	s, err := NewSession(link, game, cfg)
	require.NoError(w.t, err)
	w.Every(tick60, func() { _, _ = s.Update(w.Now()) }) // an error stays, for the test to read
	w.advance()
	return s, member
}

func TestAPlayerCanHostThroughALoopback(t *testing.T) {
	w := newWorld(t, "loss5", SequencerConfig{Rules: padRules(2)})
	host, member := w.loop(Attachment{Seats: Seats(0), Role: Host}, new(mixer), Config{Input: pad, StopAt: 200})
	guest := w.seat(1, Config{StopAt: 200})
	w.reach(200)
	require.True(t, host.Status().Done)
	require.Equal(t, guest.status.Checksum, host.Status().Checksum)
	require.Zero(t, w.q.Status().Forced)

	w.q.Detach(w.Now(), member)
	w.Run(time.Second)
	require.ErrorIs(t, host.err, io.ErrClosedPipe)
	require.Equal(t, Seats(1), w.q.Status().Occupied)
}
