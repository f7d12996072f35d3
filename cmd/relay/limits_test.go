package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

func TestALimitIsNamedInItsRefusalAndAnEmptyRoomIsFreed(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--max-rooms", "1")
	first, err := join(t, s.url(), relay.JoinOptions{Room: "first", Rules: duel})
	require.NoError(t, err)
	_, err = join(t, s.url(), relay.JoinOptions{Room: "second", Rules: duel})
	require.ErrorIs(t, err, relay.ErrTooManyRooms)
	assert.EqualValues(t, 1, s.metric(`stepwire_refusals_total{code="`+string(relay.ErrTooManyRooms)+`"}`))

	require.NoError(t, first.Close(t.Context()))
	cmdtest.Await(t, "the room to be freed", func() bool { return s.metric("stepwire_rooms") == 0 })
	_, err = join(t, s.url(), relay.JoinOptions{Room: "second", Rules: duel})
	assert.NoError(t, err)
}

func TestASecondLoginIsRefusedByALimitOfOne(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{"--max-connections": "connections", "--logins-per-minute": "logins"} {
		s := serve(t, t.TempDir(), flag, "1")
		_, err := join(t, s.url(), relay.JoinOptions{Room: "friday", Rules: duel})
		require.NoError(t, err)
		_, err = join(t, s.url(), relay.JoinOptions{Room: "friday", Rules: duel})
		require.ErrorIs(t, err, session.ErrLimit)
		assert.ErrorContains(t, err, want)
	}
}
