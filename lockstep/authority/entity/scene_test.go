package entity

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
)

func picture(blends iter.Seq2[ID, authority.Blend[float64]]) map[ID]float64 {
	all := map[ID]float64{}
	for id, b := range blends {
		all[id] = b.Mix(*b.From, *b.To)
	}
	return all
}

// stir has each entity do something or nothing, by chance.
func (h *host) stir(dice *rand.Rand) {
	for id := range h.All() {
		switch dice.IntN(40) {
		case 0:
			h.Remove(id)
		case 1:
			h.Teleport(id).X += 1000
		case 2: // a knock-back
			h.Edit(id).X += 50
			h.Edit(id).Health++
		case 3, 4, 5:
			h.Edit(id).X += 7
		default:
			h.Edit(id).X += uint16(id.index() % 2)
		}
	}
	for h.Len() < 20 {
		h.spawn(shared{X: uint16(dice.IntN(9000))})
	}
}

func TestASceneShowsWhatTheHistoryHolds(t *testing.T) {
	for _, every := range []lockstep.Tick{1, 3} {
		h, dice := newHost(t), rand.New(rand.NewPCG(1, 2))
		c := h.join(ViewerConfig[thing]{})
		past, scene := NewHistory(h.World, position), NewScene(c.Replica, position)
		h.run(10)
		for range 1000 {
			h.stir(dice)
			h.tick += every - 1
			h.run(1)
			moment := authority.MomentOf(h.tick-8) + authority.Moment(dice.IntN(256))
			require.InDeltaMapValues(t, picture(past.Rewind(moment)), picture(scene.At(moment)), 1e-6, "every %d, tick %d", every, h.tick)
		}
		assert.Less(t, len(scene.ghosts), 200)
	}
}

func TestALostPublicationMisplacesNoRestOrTeleport(t *testing.T) {
	for lost := range 2 {
		for _, edit := range []func(*World[thing], ID) *thing{(*World[thing]).Edit, (*World[thing]).Teleport} {
			h := newHost(t)
			c := h.join(ViewerConfig[thing]{})
			past, scene := NewHistory(h.World, position), NewScene(c.Replica, position)
			id := h.spawn(shared{})
			h.run(100)
			edit(h.World, id).X = 500
			for range lost + 1 {
				h.hold(c)
			}
			h.run(3)
			for moment := authority.MomentOf(95); moment < authority.MomentOf(104); moment += 64 {
				require.Equal(t, picture(past.Rewind(moment)), picture(scene.At(moment)))
			}
		}
	}
}

func TestASceneThatIsMadeLateIsToldOfTeleports(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	id := h.spawn(shared{})
	h.run(5)
	scene := NewScene(c.Replica, position)
	for range 3 { // only motion flows
		h.Edit(id).X++
		h.run(1)
	}
	h.Teleport(id).X = 500
	h.run(1)
	assert.Equal(t, map[ID]float64{id: 3}, picture(scene.At(authority.MomentOf(8)-1)))
}

func TestHooksTellOfPausesAndVanishingInOrder(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	var heard []string
	note := func(what string) func(ID, *thing, lockstep.Tick) {
		return func(_ ID, e *thing, tick lockstep.Tick) { heard = append(heard, fmt.Sprint(tick, what, e.X)) }
	}
	c.config.OnMove, c.config.OnTeleport, c.config.OnVanish = note(" at "), note(" leaves "), note(" gone from ")
	id := h.spawn(shared{X: 1})
	h.run(5)
	h.Edit(id).X = 2
	h.run(1)
	h.Teleport(id).X = 90
	h.run(4)
	h.Remove(id)
	h.run(1)
	assert.Equal(t, []string{"0 at 1", "4 at 1", "5 at 2", "6 leaves 2", "6 at 90", "10 gone from 90"}, heard)
}

func TestAProvisionalEntityStaysInTheSceneWhenItIsConfirmed(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Spawn: allowSpawns})
	older := h.spawn(shared{X: 1})
	h.run(20)
	scene := NewScene(c.Replica, position)
	guess, err := c.Spawn(crab, thing{shared: shared{X: 5}})
	require.NoError(t, err)
	assert.Equal(t, map[ID]float64{older: 1, guess: 5}, picture(scene.At(authority.MomentOf(12))))
	h.run(1)
	assert.Equal(t, map[ID]float64{older: 1, c.answers[0].ID: 5}, picture(scene.At(authority.MomentOf(13))))
	c.Close()
	assert.Empty(t, picture(scene.At(authority.MomentOf(13))))
}

func TestAClientThatMadeNoOfferIsSentNothingOptional(t *testing.T) {
	h, dice := newHost(t), rand.New(rand.NewPCG(1, 2))
	c := h.join(ViewerConfig[thing]{})
	for range 200 {
		h.stir(dice)
		sent := h.hold(c)
		require.False(t, slices.ContainsFunc(sent, func(m pipe.Message) bool { return m.Data[0] >= 0x80 }))
		h.deliver(c, sent)
		require.NoError(t, c.up.Drain(c.viewer))
	}
	assert.Equal(t, h.Len(), c.Len())
}
