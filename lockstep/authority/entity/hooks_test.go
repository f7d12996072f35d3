package entity

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/pipe"
)

func mentions(messages []pipe.Message, text string) bool {
	return slices.ContainsFunc(messages, func(m pipe.Message) bool { return bytes.Contains(m.Data, []byte(text)) })
}

func TestAnEntityComesBackOnlyAfterItsRemovalHasArrived(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Filter: healthy})
	id := h.spawn(shared{Health: 1})
	h.run(1)
	h.Edit(id).Health = 0
	removal := h.hold(c)
	h.Edit(id).Health = 2
	h.run(5)
	h.deliver(c, removal)
	c.up.Take() // its receipt is lost
	h.run(2)
	assert.Equal(t, []string{"spawned 0.1", "hidden 0.1", "spawned 0.1"}, c.events)
	assert.EqualValues(t, 2, c.Get(id).Health)
}

func TestAnOversizedEntityNeverLeaksWhatWasHidden(t *testing.T) {
	for name, held := range map[string]bool{"a stranger": false, "one whose removal was held back": true} {
		h := newHost(t)
		c := h.join(ViewerConfig[thing]{Filter: healthy})
		id := h.spawn(shared{})
		if held {
			h.Edit(id).Health = 1
			h.run(1)
			c.down.Full = true
			h.spawn(shared{Health: 1})
			h.publish()
		}
		h.Edit(id).shared = shared{Name: "secret"}
		h.publish()
		c.down.Full = false
		h.Edit(id).shared = shared{Health: 1, Name: strings.Repeat("x", maxSize)}
		require.ErrorIs(t, h.Publish(h.tick), lockstep.ErrTooLarge)
		h.tick++
		late := h.join(ViewerConfig[thing]{Filter: healthy})
		for range 2 * restTicks {
			h.publish()
		}
		assert.False(t, mentions(c.down.Messages, "secret") || mentions(late.down.Messages, "secret"), name)

		h.Edit(id).Name = "fits"
		h.run(2)
		assert.Equal(t, h.Get(id).shared, c.Get(id).shared, name)
		assert.Equal(t, h.Get(id).shared, late.Get(id).shared, name)
	}
}

func secretNames(events *[]string) Schema[thing] {
	schema := thingSchema(events)
	schema.Components[1].OwnerOnly = true
	return schema
}

func TestOnlyItsOwnerSeesAComponent(t *testing.T) {
	h := newHostOf(t, secretNames)
	var owner int
	var clients [2]*client
	for i := range clients {
		clients[i] = h.join(ViewerConfig[thing]{Owns: func(ID, *thing) bool { return owner == i }})
	}
	stranger := h.join(ViewerConfig[thing]{})
	id := h.spawn(shared{Health: 3, Name: "ace"})
	names := func() []string {
		return []string{clients[0].Get(id).Name, clients[1].Get(id).Name, stranger.Get(id).Name}
	}
	h.run(2)
	assert.Equal(t, []string{"ace", "", ""}, names())

	h.Edit(id).Name = "king"
	assert.Empty(t, h.hold(stranger), "not even that it changed")
	h.Edit(id).Health = 2
	h.run(1)
	assert.Equal(t, []string{"king", "", ""}, names())
	assert.EqualValues(t, 2, stranger.Get(id).Health)

	owner = 1
	h.run(defaultReview)
	assert.Equal(t, []string{"", "king", ""}, names())

	owner = 0
	h.Edit(id).Name = "queen"
	assert.False(t, mentions(h.hold(clients[1]), "queen"))
}

func TestAComponentThatCannotBeBlankCannotBeOwnerOnly(t *testing.T) {
	schema := secretNames(nil)
	schema.Components[1].Decode = func(*thing, []byte) error { return errLength }
	_, err := NewWorld(schema)
	require.ErrorIs(t, err, lockstep.ErrInvalidConfig)
	require.ErrorContains(t, err, "Components[1] is OwnerOnly")
	schema = thingSchema(nil)
	schema.Motion.OwnerOnly = true
	_, err = NewWorld(schema)
	require.ErrorContains(t, err, "Motion cannot be OwnerOnly")
}

func TestOnChangeNamesOnlyTheComponentsThatChanged(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	var heard []string
	c.config.OnChange = func(_ ID, e *thing, component int) { heard = append(heard, fmt.Sprint(component, e.shared)) }
	id := h.spawn(shared{Health: 9, Name: "a"})
	h.deliver(c, h.hold(c))
	h.Edit(id).Health = 8 // the introduction is unacknowledged, so every part is sent again
	h.deliver(c, h.hold(c))
	h.Edit(id).X = 1
	h.run(1)
	h.Edit(id).Health = 7
	overtaken := h.hold(c)
	h.Edit(id).shared = shared{1, 6, "b"}
	h.deliver(c, h.hold(c), overtaken)
	assert.Equal(t, []string{"0 {0 8 a}", "0 {1 6 b}", "1 {1 6 b}"}, heard)
}

func TestSpawnAsKnowsTheNewIDAndARefusedOneIsNeverUsed(t *testing.T) {
	h := newHost(t)
	var offered []ID
	c := h.join(ViewerConfig[thing]{SpawnAs: func(id ID, _ Template, e *thing) error {
		offered = append(offered, id)
		assert.NotEqual(t, id, h.spawn(shared{}), "the hook may spawn others")
		if e.Health == 0 {
			return errors.New("dead")
		}
		e.Name = id.String()
		return nil
	}})
	for health := range uint8(2) {
		_, err := c.Spawn(crab, thing{shared: shared{Health: health}})
		require.NoError(t, err)
	}
	h.run(1)
	require.Error(t, c.answers[0].Err)
	assert.Equal(t, offered[1], c.answers[1].ID)
	assert.Equal(t, offered[1].String(), c.Get(offered[1]).Name)
	assert.NotEqual(t, offered[0], offered[1])
	assert.Nil(t, h.Get(offered[0]))
}

func TestCloseRemovesEverythingAndAnswersWhatIsPending(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	h.spawn(shared{})
	h.run(1)
	guess, err := c.Spawn(crab, thing{})
	require.NoError(t, err)
	_, err = c.Request(nil)
	require.NoError(t, err)
	c.Close()
	c.Close()
	h.spawn(shared{})
	h.run(1)
	assert.Equal(t, []string{"spawned 0.1", "spawned provisional 1", "closed 0.1", "closed provisional 1"}, c.events)
	assert.Equal(t, []Answer{{Request: 1, Err: ErrClosed, Provisional: guess}, {Request: 2, Err: ErrClosed}}, c.answers)
	assert.Zero(t, c.Len())
	_, err = c.Spawn(crab, thing{})
	assert.ErrorIs(t, err, ErrClosed)
}

func TestAHookMayCloseItsReplica(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{})
	c.config.OnMove = func(ID, *thing, lockstep.Tick) { c.Close() }
	h.spawn(shared{})
	h.spawn(shared{})
	h.run(1)
	assert.Equal(t, []string{"spawned 0.1", "spawned 1.1", "closed 0.1", "closed 1.1"}, c.events)
	assert.Empty(t, c.contents())
}
