package entity

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

func TestTemplateRunsOnceAfterSharedFieldsAreSet(t *testing.T) {
	h := newHost(t)
	early := h.join(ViewerConfig[thing]{})
	want := shared{X: 7, Health: 3, Name: "Zoë"}
	id := h.spawn(want)
	h.run(1)
	late := h.join(ViewerConfig[thing]{})
	h.run(1)
	h.Edit(id).Health = 2
	h.run(1)

	for side, e := range map[string]*thing{"host": h.Get(id), "diff": early.Get(id), "catch-up": late.Get(id)} {
		assert.Equal(t, thing{shared{7, 2, "Zoë"}, 1, want}, *e, side)
	}
}

func TestEntityCannotBeSeenUntilItsTemplateHasRun(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Spawn: allowSpawns})
	var seen []*thing
	h.coder.schema.Templates[crab] = func(id ID, _ *thing) { seen = append(seen, h.Get(id)) }
	c.coder.schema.Templates[crab] = func(id ID, _ *thing) { seen = append(seen, c.Get(id)) }
	h.spawn(shared{})
	_, err := c.Spawn(crab, thing{})
	require.NoError(t, err)
	h.run(1)
	assert.Equal(t, make([]*thing, 4), seen)
}

func TestReusedSlotIsNeverConfusedWithItsLastOccupant(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	old := h.spawn(shared{X: 1})
	h.run(1)
	h.Edit(old).X = 2
	oldMotion := h.hold(c)
	h.Remove(old)
	young := h.spawn(shared{X: 10})
	require.Equal(t, old.index(), young.index())
	birth := h.hold(c)
	h.Edit(young).X = 11
	youngMotion := h.hold(c)

	h.deliver(c, youngMotion)
	assert.Equal(t, map[ID]shared{old: {X: 1}}, c.contents())
	h.deliver(c, birth, oldMotion)
	assert.Equal(t, map[ID]shared{young: {X: 10}}, c.contents())
	assert.Equal(t, []string{"spawned 0.1", "destroyed 0.1", "spawned 0.2"}, c.events)
	assert.Nil(t, h.Get(old))
	assert.False(t, h.Remove(old))
}

func TestSlotIsRetiredBeforeAnIDWouldRepeat(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	h.Remove(h.spawn(shared{}))
	h.slots[0].id = makeID(0, maxGeneration-1)
	last := h.spawn(shared{})
	h.run(1)
	assert.NotNil(t, c.Get(last))
	h.Remove(last)
	assert.Equal(t, makeID(1, 1), h.spawn(shared{}))
}

func TestLateSpawnDoesNotReviveARemovedEntity(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	id := h.spawn(shared{})
	birth := h.hold(c)
	h.Edit(id).X = 5
	motion := h.hold(c)
	h.Remove(id)
	h.deliver(c, h.hold(c), birth, motion)
	assert.Empty(t, c.events)
	assert.Zero(t, c.Len())
}

func TestMissingDiffDelaysNoOther(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	id := h.spawn(shared{Health: 9})
	h.run(1)
	*h.Edit(id) = thing{shared: shared{Health: 8, Name: "first"}}
	first := h.hold(c)
	h.Edit(id).Health = 7

	h.deliver(c, h.hold(c))
	assert.Equal(t, shared{Health: 7}, c.Get(id).shared)
	h.deliver(c, first)
	assert.Equal(t, shared{Health: 7, Name: "first"}, c.Get(id).shared)
}

func TestRestingEntityEndsUpRightThoughItsMotionWasLost(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	id := h.spawn(shared{})
	h.run(1)
	h.Edit(id).X = 99
	lost := h.hold(c)
	require.Len(t, lost, 1)
	require.False(t, lost[0].Reliable)

	h.run(restTicks)
	assert.EqualValues(t, 99, c.Get(id).X)
	before := c.viewer.Stats()
	h.run(10 * restTicks)
	assert.Equal(t, before, c.viewer.Stats(), "a world at rest costs nothing")
}

func TestOnMoveFollowsTheTemplateAndCarriesTheHostsTick(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	trail := map[lockstep.Tick]uint16{}
	c.config.OnMove = func(_ ID, e *thing, tick lockstep.Tick) {
		assert.Equal(t, 1, e.dressed)
		trail[tick] = e.X
	}
	id := h.spawn(shared{X: 5})
	h.run(2)
	h.Edit(id).X = 6
	h.run(1)
	h.Edit(id).Health = 1
	h.run(1)
	assert.Equal(t, map[lockstep.Tick]uint16{0: 5, 1: 5, 2: 6}, trail, "it rested until tick 1")
}

func TestBytesFollowWhatChangedNotWhatExists(t *testing.T) {
	cost := func(exist, change int) uint64 {
		h := newHost(t)
		c := h.join(ViewerConfig[thing]{Budget: 1 << 20, Window: 1 << 20})
		for range exist {
			h.spawn(shared{Name: "a name that does not change"})
		}
		h.run(1)
		before := c.viewer.Stats().DiffBytes
		for id := range h.All() {
			if e := h.Edit(id); int(id.index()) < change {
				e.Health++
			}
		}
		h.run(1)
		return c.viewer.Stats().DiffBytes - before
	}
	assert.EqualValues(t, 3+10*6, cost(100, 10))
	assert.EqualValues(t, 4+10*6, cost(4000, 10), "only the diff's number is longer")
	assert.EqualValues(t, 4+100*6, cost(4000, 100))
}

func TestFilterKeepsHiddenEntitiesOffTheWire(t *testing.T) {
	h := newHost(t)
	spy := h.spawn(shared{Name: "secret"})
	c := h.join(ViewerConfig[thing]{Filter: healthy})
	h.run(1)
	before := c.viewer.Stats()
	h.Edit(spy).X++
	h.spawn(shared{Name: "secret"})
	h.run(2 * restTicks)
	assert.Equal(t, before, c.viewer.Stats())
	assert.Empty(t, c.events)

	h.Edit(spy).Health = 1
	h.run(1)
	*h.Edit(spy) = thing{shared: shared{X: 77}}
	h.run(1)
	assert.Equal(t, []string{"spawned 0.1", "hidden 0.1"}, c.events)
	assert.Equal(t, before.MotionBytes, c.viewer.Stats().MotionBytes)
}

func TestFilterIsAskedAgainAboutEntitiesThatDidNotChange(t *testing.T) {
	h := newHost(t)
	var sight uint16
	c := h.join(ViewerConfig[thing]{Review: 4, Filter: func(_ ID, e *thing) bool { return e.X < sight }})
	for x := range uint16(50) {
		h.spawn(shared{X: x})
	}
	for _, sight = range []uint16{10, 45, 3} {
		h.run(4)
		assert.EqualValues(t, sight, c.Len())
	}
}

func TestBudgetSendsTheMostImportantFirstAndStarvesNone(t *testing.T) {
	const budget, ticks = 60, 300
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Budget: budget, Priority: func(_ ID, e *thing) float64 { return float64(e.Health) }})
	for range 100 {
		h.spawn(shared{Health: 1})
	}
	boss := h.spawn(shared{Health: 100})
	h.run(1)
	assert.NotNil(t, c.Get(boss))
	assert.Less(t, c.Len(), 10)

	for range ticks - 1 {
		for id := range h.All() {
			h.Edit(id).X++
		}
		h.run(1)
		require.Equal(t, h.Get(boss).X, c.Get(boss).X)
	}
	for id, e := range h.All() {
		assert.InDelta(t, e.X, c.Get(id).X, 15)
	}
	stats := c.viewer.Stats()
	assert.InDelta(t, budget*ticks, stats.DiffBytes+stats.MotionBytes, 20)
}

func TestLateJoinerCatchesUpInStagesWhilePlayGoesOn(t *testing.T) {
	h := newHost(t)
	hero := h.spawn(shared{})
	for range 2000 {
		h.spawn(shared{})
	}
	c := h.join(ViewerConfig[thing]{Budget: 500})
	firstDiff := h.hold(c)
	h.Edit(hero).Health = 1
	for range 60 {
		before := c.Len()
		h.Edit(hero).X++
		newborn := h.spawn(shared{})
		h.run(1)
		require.NotNil(t, c.Get(newborn))
		require.Equal(t, h.Get(hero).X, c.Get(hero).X)
		require.Less(t, c.Len()-before, 60)
	}
	assert.Zero(t, c.viewer.Stats().Waiting)
	assert.False(t, c.CaughtUp())
	h.deliver(c, firstDiff)
	assert.True(t, c.CaughtUp())
	assert.Equal(t, h.Len(), c.Len())
}

func TestSilentClientIsSentOneWindowOfDiffsAndThenOnlyMotion(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Window: 2000})
	id := h.spawn(shared{})
	for range 1000 {
		e := h.Edit(id)
		e.X++
		e.Health++
		h.deliver(c, h.hold(c))
		c.up.Take()
	}
	assert.InDelta(t, 2000, c.viewer.Stats().DiffBytes, 20)
	assert.Equal(t, h.Get(id).X, c.Get(id).X)
	h.run(2)
	assert.Equal(t, h.Get(id).shared, c.Get(id).shared)
}

func TestClientThatLeftIsSentNothing(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Spawn: allowSpawns})
	c.viewer.Leave()
	_, err := c.Spawn(crab, thing{})
	require.NoError(t, err)
	require.NoError(t, c.up.Drain(c.viewer))
	h.spawn(shared{})
	assert.Empty(t, h.hold(c))
	assert.Equal(t, 1, h.Len())
}

func TestOversizedEntityIsReportedAndSpoilsNoOther(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	huge := strings.Repeat("x", maxSize)
	_, err := h.Spawn(crab, thing{shared: shared{Name: huge}})
	require.ErrorIs(t, err, lockstep.ErrTooLarge)

	big, small := h.spawn(shared{Name: huge[100:]}), h.spawn(shared{})
	h.run(20)
	h.Edit(big).Name, h.Edit(small).Health = huge, 1
	err = h.Publish(h.tick)
	require.ErrorIs(t, err, lockstep.ErrTooLarge)
	require.ErrorContains(t, err, "entity 0.1: too large: Components[1]")
	require.NoError(t, c.down.Drain(c))
	assert.Equal(t, map[ID]shared{big: {Name: huge[100:]}, small: {Health: 1}}, c.contents())
}

func TestMisuseIsNamed(t *testing.T) {
	_, err := NewWorld(Schema[thing]{})
	require.ErrorContains(t, err, "Templates is empty")
	schema := thingSchema(nil)
	schema.Components[1].Decode = nil
	_, err = NewReplica(nil, schema, ReplicaConfig[thing]{})
	require.ErrorContains(t, err, "Components[1] needs both Append and Decode")
	schema = thingSchema(nil)
	schema.Motion.Size = 3
	w, err := NewWorld(schema)
	require.NoError(t, err)
	_, err = w.Spawn(rock, thing{})
	require.ErrorContains(t, err, "Motion appended 2 bytes, but its Size is 3")

	w, err = NewWorld(Schema[thing]{Templates: map[Template]func(ID, *thing){rock: nil}, MaxEntities: 1})
	require.NoError(t, err)
	_, err = w.Spawn(crab, thing{})
	require.ErrorIs(t, err, lockstep.ErrInvalidConfig)
	_, err = w.Spawn(rock, thing{})
	require.NoError(t, err)
	_, err = w.Spawn(rock, thing{})
	require.ErrorIs(t, err, ErrFull)
	require.NoError(t, w.Publish(5))
	require.ErrorIs(t, w.Publish(5), lockstep.ErrInvalidConfig)
}
