package relay_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// A tape records a match by playing it.
type tape struct {
	game   tally
	ticks  lockstep.Tick
	limit  lockstep.Tick // it fails after this many, if not zero
	closes int
}

func (r *tape) WriteFrame(f *lockstep.Frame) error {
	r.game.Step(f)
	r.ticks++
	if r.ticks == r.limit {
		return errors.New("disk full")
	}
	return nil
}

func (r *tape) Close() error {
	r.closes++
	return nil
}

func TestEachMatchIsRecordedAndReported(t *testing.T) {
	w := newWorld(t, 1)
	var n *node
	var tapes []*tape
	var results []relay.Outcome
	n = w.relay(relay.Options{
		Record: func(string, lockstep.Setup) relay.Recorder {
			tapes = append(tapes, &tape{})
			return tapes[len(tapes)-1]
		},
		OnEnd: func(r relay.Outcome) {
			assert.EqualValues(t, len(results)+1, n.Stats().MatchesEnded, "a hook may use the server")
			results = append(results, r)
		},
	})
	players := w.match(duel, n.url())
	for match := range 2 {
		for _, p := range players {
			require.NoError(t, p.session.End())
		}
		w.await(3*time.Second, "the result", func() bool { return len(results) > match })
		result := results[match]
		assert.Equal(t, "friday", result.Room)
		assert.Equal(t, []string{"p0", "p1"}, result.Players)
		assert.Equal(t, "p1", string(result.Results[1].Data))
		assert.Equal(t, lockstep.Checksum(tapes[match].game.Save(nil)), result.Results[1].Checksum)
		assert.Equal(t, result.Ticks, tapes[match].ticks)
		assert.Equal(t, 1, tapes[match].closes)

		for _, p := range players {
			require.NoError(t, p.session.Rematch())
		}
		w.Run(2 * time.Second)
	}
	require.NoError(t, n.Close())
	assert.Equal(t, 1, tapes[2].closes)
}

func TestMatchThatEverybodyAbandonsIsReportedOnce(t *testing.T) {
	for name, quit := range map[string]func(*player){
		"leave": (*player).leave,
		"close": func(p *player) { _ = p.Close(expired()) },
		"crash": func(p *player) { p.host.Crash() },
	} {
		w := newWorld(t, 1)
		var results []relay.Outcome
		n := w.relay(relay.Options{OnEnd: func(r relay.Outcome) { results = append(results, r) }})
		players := w.match(duel, n.url())
		for _, p := range players {
			quit(p)
		}
		w.Run(3 * time.Minute)
		require.Len(t, results, 1, name)
		assert.GreaterOrEqual(t, results[0].Ticks, players[1].status.Confirmed, name)
		assert.Equal(t, []lockstep.Result{{Seat: 0}, {Seat: 1}}, results[0].Results, name)
		assert.Empty(t, n.Rooms(), name)
	}
}

func TestFailingHooksDoNotEndTheMatch(t *testing.T) {
	w := newWorld(t, 1)
	full := &tape{limit: 10}
	for _, opts := range []relay.Options{
		{Record: func(string, lockstep.Setup) relay.Recorder { return full }},
		{Record: func(string, lockstep.Setup) relay.Recorder { return nil }},
		{Record: func(string, lockstep.Setup) relay.Recorder { panic("oops") }},
		{NewGame: func(string, lockstep.Setup) (lockstep.Stepper, error) { return nil, errors.New("no such map") }},
		{NewGame: func(string, lockstep.Setup) (lockstep.Stepper, error) { panic("oops") }},
	} {
		w.match(duel, w.relay(opts).url())
	}
	assert.Equal(t, full.limit, full.ticks)
	assert.Equal(t, 1, full.closes)
}

func TestServersGameSettlesADuelsDesync(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{NewGame: func(string, lockstep.Setup) (lockstep.Stepper, error) { return &tally{}, nil }})
	rules := duel
	rules.Desync = lockstep.Repair
	players := w.match(rules, n.url())
	for _, restart := range []bool{false, true} {
		if restart {
			n.restart()
			w.playOn(5*time.Second, players...)
		}
		players[0].notices, players[0].game.bugAt = nil, players[0].status.Tick+30
		w.Run(700 * time.Millisecond)
		players[0].game.bugAt = 0
		w.Run(3 * time.Second)
		require.NotEmpty(t, players[0].notices)
		assert.Equal(t, lockstep.Seats(0), players[0].notices[0].(lockstep.Desync).Culprits)
		clear(players[0].sums)
		w.playOn(time.Second, players...)
	}
}
