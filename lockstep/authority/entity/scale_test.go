package entity

import (
	"cmp"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

// A crowd is a world and its clients over perfect links, without hooks that cost anything.
type crowd struct {
	*World[thing]
	tb      testing.TB
	ids     []ID
	clients []*client
	tick    lockstep.Tick
	weighed int // calls to Priority
}

func crowdSchema() Schema[thing] {
	schema := thingSchema(nil)
	schema.MaxEntities, schema.OnRemove = 1<<17, nil
	return schema
}

func newCrowd(tb testing.TB) *crowd {
	world, err := NewWorld(crowdSchema())
	require.NoError(tb, err)
	return &crowd{World: world, tb: tb}
}

func (c *crowd) check(err error) {
	if err != nil {
		c.tb.Fatal(err)
	}
}

func (c *crowd) spawn(entities int) {
	for i := range entities {
		id, err := c.Spawn(rock, thing{shared: shared{X: uint16(i * 7919)}})
		c.check(err)
		c.ids = append(c.ids, id)
	}
}

func (c *crowd) join() *client {
	cl := new(client)
	var err error
	cl.viewer, err = c.Join(&cl.down, ViewerConfig[thing]{Priority: func(_ ID, e *thing) float64 {
		c.weighed++
		return float64(e.X)
	}})
	c.check(err)
	cl.Replica, err = NewReplica(&cl.up, crowdSchema(), ReplicaConfig[thing]{})
	c.check(err)
	c.clients = append(c.clients, cl)
	return cl
}

func (c *crowd) publish() {
	c.check(c.Publish(c.tick))
	c.tick++
	for _, cl := range c.clients {
		c.check(cmp.Or(cl.down.Drain(cl), cl.up.Drain(cl.viewer)))
	}
}

// settle publishes until the last client to join lacks nothing.
func (c *crowd) settle() {
	for c.publish(); c.clients[len(c.clients)-1].viewer.Stats().Waiting > 0; {
		c.publish()
	}
}

// arrivals are the two ways in which a client comes to lack a great many entities.
var arrivals = []struct {
	name string
	play func(c *crowd, entities int)
}{
	{"join", func(c *crowd, entities int) { c.spawn(entities); c.join(); c.settle() }},
	{"burst", func(c *crowd, entities int) { c.join(); c.publish(); c.spawn(entities); c.settle() }},
}

// busyTick returns a warmed-up tick on all sides, in which 100 entities move, one is
// wounded and one is replaced.
func busyTick(tb testing.TB, entities, clients int) func() {
	c := newCrowd(tb)
	c.spawn(entities)
	for range clients {
		c.join()
	}
	c.settle()
	tick := func() {
		for _, id := range c.ids[:100] {
			c.Edit(id).X++
		}
		c.Edit(c.ids[c.tick%100]).Health++
		c.Remove(c.ids[100])
		var err error
		c.ids[100], err = c.Spawn(rock, thing{})
		c.check(err)
		c.publish()
	}
	for range 200 {
		tick()
	}
	return tick
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(100, busyTick(t, 1000, 2)))
}

func TestAWaitingEntityIsNotWeighedAtEveryPublication(t *testing.T) {
	const entities = 30_000
	for _, arrival := range arrivals {
		c := newCrowd(t)
		arrival.play(c, entities)
		require.Greater(t, int(c.tick), 100, arrival.name)
		assert.Less(t, c.weighed, 12*entities, arrival.name)
		assert.Equal(t, entities, c.clients[0].Len(), arrival.name)
		assert.True(t, c.clients[0].CaughtUp(), arrival.name)
	}
}

func TestPlayGoesOnAheadOfABurst(t *testing.T) {
	c := newCrowd(t)
	cl := c.join()
	c.spawn(1)
	c.settle()
	c.spawn(30_000)
	for range 40 {
		c.publish()
	}
	require.Less(t, cl.Len(), 15_000)
	hero, doomed := c.ids[0], c.ids[len(c.ids)-1]
	c.Edit(hero).X = 60_000
	c.Remove(doomed)
	newborn, err := c.Spawn(rock, thing{shared: shared{X: 60_000}})
	require.NoError(t, err)
	for range 10 {
		c.publish()
	}
	assert.Equal(t, c.Get(hero), cl.Get(hero))
	assert.NotNil(t, cl.Get(newborn), "it need not wait for the turn of its slot's last occupant")
	c.settle()
	assert.Equal(t, c.Len(), cl.Len())
}

func heapInUse() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// BenchmarkScaleEntities spawns a world and sends all of it to one client. The memory is
// what the host and that client hold afterwards.
func BenchmarkScaleEntities(b *testing.B) {
	for _, arrival := range arrivals {
		for _, entities := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/entities=%d", arrival.name, entities), func(b *testing.B) {
				var c *crowd
				before := heapInUse()
				for b.Loop() {
					c = newCrowd(b)
					arrival.play(c, entities)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*entities), "ns/entity")
				b.ReportMetric((heapInUse()-before)/float64(entities), "held-B/entity")
				runtime.KeepAlive(c)
			})
		}
	}
}

// BenchmarkScaleTick is the same busy tick in a larger world, and for more clients.
func BenchmarkScaleTick(b *testing.B) {
	for _, size := range []struct{ entities, clients int }{{10_000, 6}, {100_000, 6}, {10_000, 60}} {
		b.Run(fmt.Sprintf("entities=%d/clients=%d", size.entities, size.clients), func(b *testing.B) {
			before := heapInUse()
			tick := busyTick(b, size.entities, size.clients)
			b.ReportAllocs()
			for b.Loop() {
				tick()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*size.clients), "ns/client")
			b.ReportMetric((heapInUse()-before)/float64(size.entities*size.clients), "held-B/copy")
			runtime.KeepAlive(tick)
		})
	}
}
