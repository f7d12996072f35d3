package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// These tests are of what a room keeps when it closes and a sleeper opens it again.

func TestAMatchStaysOverThroughAFailoverInTheNextLobby(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	s := &site{world: w, node: nodes[0]}
	ann, bob := s.hostedDuel()
	bob.host.Freeze(4 * time.Minute)
	s.Run(10 * time.Second)
	require.NoError(t, ann.session.End())
	s.Run(10 * time.Second)
	require.NoError(t, ann.session.Rematch())
	s.Run(160 * time.Second)
	require.EqualValues(t, 1, nodes[0].Stats().MatchesEnded)
	nodes[0].host.Crash()
	s.Run(10 * time.Second)
	require.True(t, ann.on(nodes[1]))
	ann.leave()
	require.Empty(t, nodes[1].Rooms())

	s.Run(time.Minute)
	require.NoError(t, bob.err)
	assert.Equal(t, lockstep.Lobby, bob.status.Phase)
	assert.EqualValues(t, 2, bob.status.Match)
	assert.Zero(t, nodes[1].Stats().MatchesStarted)
}

func TestASleeperFromTheNextLobbyIsNotTakenBackToAnEndedMatch(t *testing.T) {
	w := newWorld(t, 1)
	s := &site{world: w, node: w.relay(relay.Options{})}
	ann, bob := s.hostedDuel()
	require.NoError(t, ann.session.End())
	s.Run(2 * time.Second)
	bob.host.Freeze(3 * time.Minute)
	s.Run(5 * time.Second)
	require.NoError(t, ann.session.Rematch())
	s.Run(time.Second)
	require.EqualValues(t, 2, ann.status.Match)
	ann.host.Freeze(190 * time.Second)
	s.Run(170 * time.Second)
	require.Empty(t, s.Rooms())

	s.Run(30 * time.Second)
	require.NoError(t, ann.err)
	require.NoError(t, bob.err)
	assert.EqualValues(t, 2, ann.status.Match)
	assert.EqualValues(t, 2, bob.status.Match)
	s.playOn(5*time.Second, ann, bob)
}
