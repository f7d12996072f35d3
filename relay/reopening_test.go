package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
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

func TestAKickOutlastsTheRoomsClosing(t *testing.T) {
	keys := relay.Options{TokenKeys: []auth.TokenKey{tokenKey(t)}}
	w := newWorld(t, 1)
	for _, nodes := range [][]*node{{w.relay(keys)}, w.cluster(2, keys)} {
		s := &site{world: w, node: nodes[0]}
		ann := s.enter(relay.JoinOptions{Rules: quad, Host: true})
		sleeper, mal := s.enter(relay.JoinOptions{}), s.enter(relay.JoinOptions{Token: s.token(auth.Claims{Player: "mal"})})
		sleeper.host.Freeze(3 * time.Minute)
		s.Run(10 * time.Second)
		require.NoError(t, ann.session.Kick(2))
		mal.fails(time.Second, lockstep.ErrKicked)
		ann.leave()
		s.Run(155 * time.Second)
		require.Empty(t, s.Rooms())
		if len(nodes) > 1 {
			s.node.host.Crash()
			s.node = nodes[1]
		}
		s.Run(20 * time.Second)
		require.True(t, sleeper.on(s.node))

		s.turnsAway(relay.JoinOptions{Token: s.token(auth.Claims{Player: "mal"})}, lockstep.ErrKicked)
		s.turnsAway(relay.JoinOptions{Ticket: mal.saved}, lockstep.ErrKicked)
		sleeper.leave()
	}
}

func TestAKickedPlayersSleepingDeviceDoesNotOpenTheRoomAgain(t *testing.T) {
	w := newWorld(t, 1)
	s := &site{world: w, node: w.tokenRelay()}
	ann := w.hostRoom(s.node)
	phone := s.enter(relay.JoinOptions{Token: s.token(auth.Claims{Player: "mal"})})
	phone.host.Freeze(3 * time.Minute)
	s.Run(165 * time.Second)
	laptop := s.enter(relay.JoinOptions{Token: s.token(auth.Claims{Player: "mal"})})
	require.NoError(t, ann.session.Kick(1))
	laptop.fails(time.Second, lockstep.ErrKicked)
	ann.leave()
	require.Empty(t, s.Rooms())

	phone.fails(20*time.Second, relay.ErrRoomClosed)
	assert.Empty(t, s.Rooms())
}

func TestAReopenedQuickMatchThatNeverStartedIsStillWaiting(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	first := w.join(n.url(), quick(duel))
	w.slowLoader(n.url(), true, time.Hour)
	first.host.Freeze(3 * time.Minute)
	w.Run(175 * time.Second)
	require.Empty(t, n.Rooms())
	w.Run(45 * time.Second)
	require.True(t, first.Stats().Connected)

	w.slowLoader(n.url(), false, time.Hour)
	w.playOn(9*time.Second, first, w.join(n.url(), quick(duel)))
}
