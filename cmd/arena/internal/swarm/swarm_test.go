package swarm

import (
	"context"
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// simulated starts a match whose clock is the returned network's.
func simulated(t *testing.T, link string, seats int, config Config) (*Match, *netsim.Network) {
	sim := netsim.New(1)
	listener, err := session.Listen(":7777", session.ListenOptions{Options: session.Options{Network: simnet.On(sim.NewHost("host"))}})
	require.NoError(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for seat := range seats {
		phone := sim.NewHost(string(rune('a' + seat)))
		phone.SetProfile(netsim.MustProfile(link))
		conn, err := session.Connect(listener.URL().String(), session.DialOptions{Options: session.Options{Network: simnet.On(phone)}})
		require.NoError(t, err)
		sim.Run(20 * time.Second)
		accepted, err := listener.Accept(ended)
		require.NoError(t, err)
		config.Hosts, config.Players = append(config.Hosts, accepted), append(config.Players, conn)
	}
	m, err := NewMatch(config)
	require.NoError(t, err)
	var timer *netsim.Timer
	timer = sim.AfterFunc(0, func() {
		next, err := m.Advance(sim.Now())
		require.NoError(t, err)
		timer.ResetAt(next)
	})
	return m, sim
}

func TestOnlyTheWindCausesCorrections(t *testing.T) {
	m, sim := simulated(t, "clean", 2, Config{})
	sim.Run(3 * time.Second)
	assert.Zero(t, m.Standing().Seats[0].Corrections)
	sim.Run(2500 * time.Millisecond)
	gust := m.Standing().Seats[0].Corrections
	assert.InDelta(t, gustTicks/publishEvery, gust, 1)
	sim.Run(2 * time.Second)
	assert.Equal(t, gust, m.Standing().Seats[0].Corrections)
}

func TestPlayersEndUpAgreeingWithTheHost(t *testing.T) {
	m, sim := simulated(t, "loss20", 3, Config{Ticks: 600})
	sim.Run(15 * time.Second)
	s := m.Standing()
	require.True(t, s.Agreed)
	assert.Greater(t, s.Score[game.Blue], uint32(10))
	assert.Less(t, s.Seats[0].Entities, m.host.beings.Len(), "some are out of sight")

	for _, b := range m.players[2].beings.All() {
		b.position.X += grain
	}
	assert.False(t, m.inAgreement())
}

func TestZapHitsWhatThePlayerSaw(t *testing.T) {
	m, _ := simulated(t, "clean", 1, Config{})
	h := m.host
	id, err := h.beings.Spawn(creature, being{position: h.world.Crafts[0].Position})
	require.NoError(t, err)
	for range 10 {
		require.NoError(t, h.publish())
		h.beings.Edit(id).position.X += fixed.One
	}
	h.zap(0, authority.MomentOf(9))
	require.NotNil(t, h.beings.Get(id))
	h.zap(0, authority.MomentOf(2))
	assert.Nil(t, h.beings.Get(id))
}

func TestKeysDropLuresRespawnAndSwitchPrediction(t *testing.T) {
	pad := game.Pad{Move: game.Stick{X: game.FullTilt}}
	m, sim := simulated(t, "clean", 1, Config{Person: func(time.Time) game.Pad { return pad }})
	glyphs := func() (all string) {
		for _, s := range m.Scene().Sprites {
			all += s.Glyph
		}
		return all
	}
	sim.Run(time.Second)
	m.Press('l')
	m.Press('l')
	assert.Contains(t, glyphs(), "??")
	sim.Run(200 * time.Millisecond)
	assert.Contains(t, glyphs(), "@")
	assert.NotContains(t, glyphs(), "?")
	assert.Equal(t, "refused: one lure at a time", m.Scene().Notice)

	lead := func() fixed.Num { return m.Scene().World.Crafts[0].Position.X - m.host.world.Crafts[0].Position.X }
	assert.Positive(t, lead())
	m.Press('p')
	sim.Run(200 * time.Millisecond)
	assert.Negative(t, lead())

	pad = game.Pad{}
	m.Press('h')
	sim.Run(500 * time.Millisecond)
	assert.Equal(t, m.host.homes[0].Position, m.Scene().World.Crafts[0].Position)
}

func FuzzAStateLoadsWholeOrNotAtAll(f *testing.F) {
	f.Add(appendState(nil, game.New(2, 1)))
	f.Fuzz(func(t *testing.T, state []byte) {
		p := prediction{seat: 1, truth: game.New(2, 0)}
		before := appendState(nil, p.truth)
		if p.Load(state) != nil {
			assert.Equal(t, before, appendState(nil, p.truth))
			return
		}
		assert.Len(t, appendState(nil, p.truth), len(state))
		p.Step([]byte{0xff, 0xff, 80, 80, 0, 0}, false)
	})
}

func FuzzABeingSurvivesTheWire(f *testing.F) {
	f.Add(uint32(0x8000_7fff), uint8(63), true)
	f.Fuzz(func(t *testing.T, motion uint32, seat uint8, grown bool) {
		position := binary.BigEndian.AppendUint32(nil, motion)
		var b being
		require.NoError(t, decodePosition(&b, position))
		require.NoError(t, decodeLooks(&b, appendLooks(nil, &being{seat: seat, grown: grown})))
		assert.Equal(t, position, appendPosition(nil, &b))
		assert.True(t, b.seat == seat && b.grown == grown)
	})
}
