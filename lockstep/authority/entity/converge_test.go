package entity

import (
	"errors"
	"flag"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
)

// chaos plays a host and its clients over links that do their worst.
type chaos struct {
	*host
	sight map[*client]*uint8 // a client sees entities with at least this health
	gone  map[*client]map[ID]bool
}

var drawShared = rapid.Custom(func(t *rapid.T) shared {
	return shared{
		X:      rapid.Uint16().Draw(t, "x"),
		Health: rapid.Uint8Range(0, 3).Draw(t, "health"),
		Name:   strings.Repeat("n", rapid.SampledFrom([]int{0, 3, 600}).Draw(t, "name")),
	}
})

func (c *chaos) joinOne(t *rapid.T) {
	if len(c.clients) == 3 {
		t.Skip("enough clients")
	}
	sight := new(uint8)
	cl := c.join(ViewerConfig[thing]{
		Budget:   rapid.SampledFrom([]int{0, 40}).Draw(t, "budget"),
		Window:   rapid.SampledFrom([]int{0, 100}).Draw(t, "window"),
		Review:   2,
		Filter:   func(_ ID, e *thing) bool { return e.Health >= *sight },
		Priority: func(_ ID, e *thing) float64 { return float64(e.Health) },
		Spawn: func(_ Template, e *thing) error {
			if e.Health == 3 {
				return errors.New("too strong")
			}
			return nil
		},
	})
	if rapid.Bool().Draw(t, "marks") {
		NewScene(cl.Replica, position)
	}
	c.sight[cl], c.gone[cl] = sight, map[ID]bool{}
	log := cl.coder.schema.OnRemove
	cl.coder.schema.OnRemove = func(id ID, e *thing, why Reason) {
		log(id, e, why)
		c.gone[cl][id] = why != Hidden
		require.False(t, why == Destroyed && c.Get(id) != nil, "%v is alive", id)
	}
}

func (c *chaos) anyClient(t *rapid.T) *client { return rapid.SampledFrom(c.clients).Draw(t, "client") }

func (c *chaos) anyEntity(t *rapid.T) ID {
	if c.Len() == 0 {
		t.Skip("no entities")
	}
	return rapid.SampledFrom(slices.Sorted(maps.Keys(maps.Collect(c.All())))).Draw(t, "entity")
}

// shuffle delivers a few messages in any order. It loses and repeats unreliable ones.
func shuffle(t *rapid.T, p *pipe.Pipe, to pipe.Receiver) {
	for range min(len(p.Messages), rapid.IntRange(0, 4).Draw(t, "count")) {
		i := len(p.Messages) - 1 - rapid.IntRange(0, len(p.Messages)-1).Draw(t, "age")
		m := p.Messages[i]
		if m.Reliable || rapid.Bool().Draw(t, "arrives") {
			require.NoError(t, m.To(to))
		}
		if m.Reliable || rapid.Bool().Draw(t, "once") {
			p.Messages = slices.Delete(p.Messages, i, i+1)
		}
	}
}

// ticking ends half of the actions with a publication, so that many are in flight.
func (c *chaos) ticking(action func(*rapid.T)) func(*rapid.T) {
	return func(t *rapid.T) {
		if action(t); rapid.Bool().Draw(t, "publish") {
			c.publish()
		}
	}
}

func (c *chaos) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"":       c.checkSafety,
		"join":   c.joinOne,
		"spawn":  c.ticking(func(t *rapid.T) { c.spawn(drawShared.Draw(t, "entity")) }),
		"remove": c.ticking(func(t *rapid.T) { c.Remove(c.anyEntity(t)) }),
		"move":   c.ticking(func(t *rapid.T) { c.Edit(c.anyEntity(t)).X++ }),
		"jump":   c.ticking(func(t *rapid.T) { c.Teleport(c.anyEntity(t)).X += 100 }),
		"wound":  c.ticking(func(t *rapid.T) { c.Edit(c.anyEntity(t)).Health = rapid.Uint8Range(0, 3).Draw(t, "health") }),
		"change": c.ticking(func(t *rapid.T) { c.Edit(c.anyEntity(t)).shared = drawShared.Draw(t, "entity") }),
		"look":   c.ticking(func(t *rapid.T) { *c.sight[c.anyClient(t)] = rapid.Uint8Range(0, 2).Draw(t, "sight") }),
		"clog":   func(t *rapid.T) { c.anyClient(t).down.Full = rapid.IntRange(0, 3).Draw(t, "full") == 3 },
		"spill":  func(t *rapid.T) { c.anyClient(t).viewer.spill(rapid.IntRange(0, 1).Draw(t, "keep")) },
		"wait": func(t *rapid.T) {
			for range rapid.IntRange(1, restTicks+1).Draw(t, "ticks") {
				c.publish()
			}
		},
		"propose": func(t *rapid.T) {
			_, err := c.anyClient(t).Spawn(crab, thing{shared: drawShared.Draw(t, "entity")})
			require.NoError(t, err)
		},
		"deliver": func(t *rapid.T) {
			for _, cl := range c.clients {
				shuffle(t, &cl.down, cl)
				shuffle(t, &cl.up, cl.viewer)
			}
		},
	}
}

func (c *chaos) checkSafety(t *rapid.T) {
	for _, cl := range c.clients {
		for id, e := range cl.All() {
			require.False(t, c.gone[cl][id], "%v came back to life", id)
			require.Equal(t, 1, e.dressed, "template runs for %v", id)
		}
		spawned := 0
		for _, event := range cl.events {
			if strings.HasPrefix(event, "spawned") {
				spawned++
			}
		}
		require.Equal(t, cl.Len(), spawned-(len(cl.events)-spawned), "spawns less removals")
	}
}

// heal delivers what is reliable, backwards, loses the rest, and then lets the links work.
func (c *chaos) heal() {
	for _, cl := range c.clients {
		cl.down.Full = false
		for _, p := range []*pipe.Pipe{&cl.down, &cl.up} {
			p.Messages = slices.DeleteFunc(p.Messages, func(m pipe.Message) bool { return !m.Reliable })
			slices.Reverse(p.Messages)
		}
	}
	c.run(2 * restTicks)
	busy := func(cl *client) bool { return cl.viewer.Stats().Waiting > 0 }
	for patience := 5000; patience > 0 && slices.ContainsFunc(c.clients, busy); patience-- {
		c.run(1)
	}
	c.run(1)
}

func TestReplicasConvergeWhateverTheLinksDo(t *testing.T) {
	setSeeds(t)
	rapid.Check(t, func(t *rapid.T) {
		c := &chaos{host: newHost(t), sight: map[*client]*uint8{}, gone: map[*client]map[ID]bool{}}
		c.joinOne(t)
		for range 3 {
			t.Repeat(c.actions())
		}
		c.heal()
		c.checkSafety(t)
		for _, cl := range c.clients {
			want := map[ID]shared{}
			for id, e := range c.All() {
				if e.Health >= *c.sight[cl] {
					want[id] = e.shared
				}
			}
			require.Equal(t, want, cl.contents())
			require.True(t, cl.CaughtUp())
			require.Len(t, cl.answers, int(cl.requests))
		}
	})
}

// setSeeds gives rapid a fixed first seed, and its number of runs from STEPWIRE_SEEDS.
func setSeeds(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.FormatUint(seeds.Count(t, 300), 10)} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			require.NoError(t, f.Value.Set(value))
		}
	}
}
