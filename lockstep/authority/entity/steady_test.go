package entity

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
)

// steadyTick returns a warmed-up tick on both sides, in which 100 entities move, one is
// wounded and one is replaced.
func steadyTick(tb testing.TB, entities int) func() {
	schema := thingSchema(nil)
	schema.MaxEntities, schema.OnRemove = entities, nil
	world, err := NewWorld(schema)
	require.NoError(tb, err)
	var down, up pipe.Pipe
	viewer, err := world.Join(&down, ViewerConfig[thing]{Priority: func(_ ID, e *thing) float64 { return float64(e.X) }})
	require.NoError(tb, err)
	replica, err := NewReplica(&up, schema, ReplicaConfig[thing]{})
	require.NoError(tb, err)

	ids := make([]ID, entities)
	for i := range ids {
		ids[i], err = world.Spawn(rock, thing{})
		require.NoError(tb, err)
	}
	var now lockstep.Tick
	tick := func() {
		for _, id := range ids[:100] {
			world.Edit(id).X++
		}
		world.Edit(ids[now%100]).Health++
		world.Remove(ids[100])
		ids[100], err = world.Spawn(rock, thing{})
		if err := cmp.Or(err, world.Publish(now), down.Drain(replica), up.Drain(viewer)); err != nil {
			tb.Fatal(err)
		}
		now++
	}
	for now < 200 || viewer.Stats().Waiting > 0 {
		tick()
	}
	return tick
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(100, steadyTick(t, 1000)))
}

func BenchmarkTick(b *testing.B) {
	for _, entities := range []int{1000, 50_000} {
		b.Run(fmt.Sprint("entities=", entities), func(b *testing.B) {
			tick := steadyTick(b, entities)
			b.ReportAllocs()
			for b.Loop() {
				tick()
			}
		})
	}
}
