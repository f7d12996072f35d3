package entity

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

func TestActionsRunOnceAndInOrderHoweverTheyArrive(t *testing.T) {
	h := newHost(t)
	var done []string
	c := h.join(ViewerConfig[thing]{Action: func(action []byte) error {
		if string(action) == "cheat" {
			return errors.New("not\x1b[2J allowed")
		}
		done = append(done, string(action))
		return nil
	}})
	for _, action := range []string{"select", "cheat", "attack"} {
		_, err := c.Request([]byte(action))
		require.NoError(t, err)
	}
	slices.Reverse(c.up.Messages)
	c.up.Messages = append(c.up.Messages, c.up.Messages...)
	h.run(1)

	assert.Equal(t, []string{"select", "attack"}, done)
	require.Equal(t, []Answer{{Request: 1}, {Request: 2, Err: &RefusedError{"not\x1b[2J allowed"}}, {Request: 3}}, c.answers)
	assert.NotContains(t, c.answers[1].Err.Error(), "\x1b")
}

func TestConfirmedSpawnIsTheSameEntityUnderTheHostsID(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Spawn: func(_ Template, e *thing) error { e.Health = min(e.Health, 10); return nil }})
	other := h.join(ViewerConfig[thing]{})
	provisional, err := c.Spawn(crab, thing{shared: shared{X: 4, Health: 200}})
	require.NoError(t, err)
	e := c.Get(provisional)
	require.True(t, provisional.Provisional())
	require.Equal(t, map[ID]shared{provisional: {X: 4, Health: 200}}, c.contents())

	h.run(1)
	id := makeID(0, 1)
	assert.Equal(t, []Answer{{Request: 1, Provisional: provisional, ID: id}}, c.answers)
	assert.Same(t, e, c.Get(id))
	assert.Nil(t, c.Get(provisional))
	assert.Equal(t, []string{"spawned provisional 1"}, c.events)
	assert.Equal(t, map[ID]shared{id: {X: 4, Health: 10}}, c.contents())
	assert.Equal(t, c.contents(), other.contents())
}

func TestChangeThatOvertakesAConfirmationMakesNoTwin(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Spawn: allowSpawns})
	_, err := c.Spawn(crab, thing{})
	require.NoError(t, err)
	require.NoError(t, c.up.Drain(c.viewer))
	confirmation := h.hold(c)
	h.Edit(makeID(0, 1)).Health = 5
	h.deliver(c, h.hold(c), confirmation)
	assert.Equal(t, []string{"spawned provisional 1"}, c.events)
	assert.Equal(t, map[ID]shared{makeID(0, 1): {Health: 5}}, c.contents())
	assert.Len(t, c.answers, 1)
}

func TestProvisionalEntityIsRemovedIfTheHostHasNoneToShow(t *testing.T) {
	refuse := func(Template, *thing) error { return errors.New(strings.Repeat("€", 100)) }
	for name, test := range map[string]struct {
		config  ViewerConfig[thing]
		destroy bool
		event   string
		err     error
	}{
		"refused":   {ViewerConfig[thing]{Spawn: refuse}, false, "rejected", &RefusedError{strings.Repeat("€", 85)}},
		"no hook":   {ViewerConfig[thing]{}, false, "rejected", &RefusedError{errNotAllowed.Error()}},
		"hidden":    {ViewerConfig[thing]{Spawn: allowSpawns, Filter: healthy}, false, "hidden", nil},
		"destroyed": {ViewerConfig[thing]{Spawn: allowSpawns}, true, "destroyed", nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			c := h.join(test.config)
			_, err := c.Spawn(crab, thing{})
			require.NoError(t, err)
			require.NoError(t, c.up.Drain(c.viewer))
			if test.destroy {
				h.Remove(makeID(0, 1))
			}
			h.run(1)
			assert.Equal(t, []string{"spawned provisional 1", test.event + " provisional 1"}, c.events)
			require.Len(t, c.answers, 1)
			assert.Equal(t, test.err, c.answers[0].Err)
			assert.Zero(t, c.Len())
		})
	}
}

func TestRequestThatCannotBeSentLeavesNoTrace(t *testing.T) {
	h := newHost(t)
	c := h.join(ViewerConfig[thing]{Action: func([]byte) error { return nil }})
	_, err := c.Request(make([]byte, maxRequestSize+1))
	require.ErrorIs(t, err, lockstep.ErrTooLarge)
	for range maxRequests {
		_, err = c.Request(nil)
		require.NoError(t, err)
	}
	_, err = c.Spawn(crab, thing{})
	require.ErrorIs(t, err, lockstep.ErrBacklog)
	assert.Empty(t, c.events)
	assert.Zero(t, c.Len())

	h.run(1)
	assert.Len(t, c.answers, maxRequests)
	next, err := c.Request(nil)
	require.NoError(t, err)
	assert.EqualValues(t, maxRequests+1, next)
}
