package relay_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

func TestATicketFromAnEarlierVisitDoesNotUndoAKick(t *testing.T) {
	everyUpheaval(t, func(t *testing.T, s *site) {
		ann := s.enter(relay.JoinOptions{Player: "ann", Rules: quad, Host: true})
		bob := s.enter(relay.JoinOptions{Player: "bob"})
		bob.leave()
		require.NoError(t, s.again(bob, relay.JoinOptions{Player: "bob"}))
		require.NoError(t, ann.session.Kick(1))
		s.upheaval()
		require.ErrorIs(t, s.again(bob, relay.JoinOptions{Player: "bob", Ticket: bob.saved}), lockstep.ErrKicked)
	})
}
