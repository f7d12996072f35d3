package relay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
)

// resume claims to be in mid-match with a ticket, as no Client would do with a
// void one. It returns how the login ended.
func (w *world) resume(n *node, ticket, token string) error {
	conn, err := session.Connect(n.url(), session.DialOptions{
		Options: session.Options{Protocol: proto.Name, Network: simnet.On(w.host("player"))},
		Token:   token, Hello: proto.Hello{Client: fmt.Sprint(w.hosts), Attempt: 1, Resuming: true, Ticket: ticket}.Encode(),
	})
	require.NoError(w.t, err)
	w.Run(time.Second)
	return conn.Err()
}

func (w *world) tokenCluster() []*node {
	return w.cluster(2, relay.Options{TokensOnly: true, TokenKeys: []auth.TokenKey{tokenKey(w.t)}})
}

func (w *world) hostRoom(n *node) *player {
	return w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "ann", Role: "host", Rules: quadJSON})})
}

// kickBob lets bob into seat 1, has the host kick him, and returns his ticket.
func (w *world) kickBob(n *node, host *player) string {
	bob := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob"})})
	w.Run(time.Second)
	require.NoError(w.t, host.session.Kick(1))
	bob.fails(time.Second, lockstep.ErrKicked)
	w.Run(time.Second)
	return bob.saved
}

// opensNothing requires that the ticket alone gets no room opened.
func (w *world) opensNothing(n *node, ticket string) {
	w.t.Helper()
	w.refused(n.url(), relay.JoinOptions{Ticket: ticket}, session.ErrBadKey, "token only")
	require.ErrorIs(w.t, w.resume(n, ticket, ""), relay.ErrRoomClosed)
	require.Empty(w.t, n.Rooms())
}

func TestAVoidTicketAddsNothingToAToken(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	w.hostRoom(n)
	bob := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob", Seats: []int{1, 2}})})
	w.Run(time.Second)
	bob.leave()
	require.NoError(t, w.resume(n, bob.saved, w.token(auth.Claims{Player: "bob", Seats: []int{3}})))
	assert.Equal(t, []string{"ann [0] host", "bob [3] player"}, roster(n))
}

func TestAClosedRoomStaysClosedForAsLongAsItsTicketsLast(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.tokenCluster()
	ann := w.hostRoom(nodes[0])
	ticket := w.kickBob(nodes[0], ann)
	ann.leave()
	nodes[0].host.Crash() // so it falls to the other relay alone
	for end := w.Elapsed() + proto.TicketLifetime - time.Minute; w.Elapsed() < end; w.Run(45 * time.Second) {
		w.opensNothing(nodes[1], ticket)
	}
}

func TestAClosedRoomStaysClosedWhenItsNameIsUsedAgain(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.tokenCluster()
	ann := w.hostRoom(nodes[0])
	ticket := w.kickBob(nodes[0], ann)
	ann.leave()
	for range 3 {
		next := w.hostRoom(nodes[1])
		require.ErrorIs(t, w.resume(nodes[1], ticket, ""), relay.ErrRoomClosed)
		require.Equal(t, []string{"ann [0] host"}, roster(nodes[1]), "it does not displace the new room")
		next.leave()
		w.opensNothing(nodes[1], ticket)
	}
}

func TestAKickOutlastsARoomThatLayAbandoned(t *testing.T) {
	for _, wait := range []time.Duration{5 * time.Minute, proto.TicketLifetime - time.Minute} {
		w := newWorld(t, 1)
		nodes := w.tokenCluster()
		ann := w.hostRoom(nodes[0])
		ticket := w.kickBob(nodes[0], ann)
		ann.host.Crash()
		nodes[0].host.Crash()
		w.Run(wait)
		w.opensNothing(nodes[1], ticket)

		w.join(nodes[1].url(), relay.JoinOptions{Ticket: ann.saved})
		require.ErrorIs(t, w.resume(nodes[1], ticket, ""), proto.ErrKicked)
		assert.Equal(t, []string{"ann [0] host"}, roster(nodes[1]))
	}
}

func TestATicketOfAnyAgeBringsBackARoomThatTheStoreLost(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.tokenCluster()
	ann := w.hostRoom(nodes[0])
	ann.host.Crash()
	nodes[0].host.Crash()
	w.wipeStore()
	w.Run(proto.TicketLifetime - time.Minute)
	require.NoError(t, w.resume(nodes[1], ann.saved, ""))
	assert.Equal(t, []string{"ann [0] host"}, roster(nodes[1]))
}

func TestARelayWithoutAStoreRemembersClosingARoomThatItRebuilt(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	ann := w.hostRoom(n)
	beforeRestart := ann.saved
	n.restart()
	w.await(5*time.Second, "ann to return", func() bool { return ann.Stats().Reconnects == 1 })
	w.Run(3 * time.Second)
	ann.leave()
	w.Run(time.Second)
	w.opensNothing(n, beforeRestart)
}

func TestALongMatchStillOutlivesItsRelayAndItsStoreTogether(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(lockstep.Rules{Seats: 2, InputSize: 2, TickRate: 10}, nodes[0].url())
	for _, p := range players {
		p.period = 100 * time.Millisecond
	}
	w.Run(proto.TicketRenewal - time.Minute)
	nodes[0].host.Crash()
	w.wipeStore()
	w.playOn(15*time.Second, players...)
}
