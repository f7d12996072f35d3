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

func TestALockKeepsASeatForItsLastHolder(t *testing.T) {
	for _, withToken := range []bool{false, true} {
		everyUpheaval(t, func(t *testing.T, s *site) {
			ann := s.enter(relay.JoinOptions{Rules: quad, Host: true, Policy: lockstep.Policy{LockAtStart: true}})
			var eves relay.JoinOptions
			if withToken {
				eves.Token = s.token(auth.Claims{Player: "eve"})
			}
			eve := s.enter(eves)
			eve.leave()
			bob := s.enter(relay.JoinOptions{})
			require.NoError(t, ann.session.Start())
			s.playOn(5*time.Second, ann, bob)
			bob.leave()
			s.upheaval()

			if !withToken {
				eves.Ticket = eve.saved
			}
			err := s.again(eve, eves)
			if s.forgetful && !withToken {
				require.NoError(t, err, "nothing shows that the seat has had a later holder, until he returns")
			} else {
				require.ErrorIs(t, err, relay.ErrRoomLocked)
			}
			assert.Equal(t, lockstep.Seats(1), s.enter(relay.JoinOptions{Ticket: bob.saved}).Seats())
		})
	}
}

func TestAHostWithoutASeatNeverBecomesAForbiddenSpectator(t *testing.T) {
	w := newWorld(t, 1)
	s := &site{world: w, node: w.relay(relay.Options{})}
	ann := s.enter(relay.JoinOptions{Player: "ann", Rules: quad, Host: true, Spectate: true, Policy: lockstep.Policy{NoSpectators: true}})
	s.enter(relay.JoinOptions{Player: "bob", Host: true})
	ann.host.Freeze(50 * time.Second)
	s.Run(time.Minute)
	require.NoError(t, ann.err)
	assert.Equal(t, []string{"bob [0] host", "ann [] host"}, roster(s.node))
}

func TestAHostsPauseKeepsItsLimitThroughARebuild(t *testing.T) {
	everyUpheaval(t, func(t *testing.T, s *site) {
		ann := s.enter(relay.JoinOptions{Rules: duel, Host: true, Policy: lockstep.Policy{HoldLimit: 20 * time.Second}})
		bob := s.enter(relay.JoinOptions{})
		s.playOn(5*time.Second, ann, bob)
		require.NoError(t, ann.session.Pause())
		s.upheaval()
		s.Run(5 * time.Second)
		require.Equal(t, lockstep.Paused, bob.status.Phase)
		s.playOn(12*time.Second, ann, bob)

		require.NoError(t, ann.session.Pause())
		require.NoError(t, bob.session.Pause())
		s.upheaval()
		assert.Equal(t, lockstep.Paused, bob.status.Phase, "a pause that everybody wants has no limit")
	})
}

func TestAHiddenTabDoesNotHoldALobbyForEver(t *testing.T) {
	open := func(t *testing.T, rules lockstep.Rules) (s *site, bob, cy *player) {
		w := newWorld(t, 1)
		s = &site{world: w, node: w.relay(relay.Options{})}
		s.enter(relay.JoinOptions{Rules: rules, Host: true}).loop.Reset(time.Hour)
		s.Run(4 * time.Second)
		bob, cy = s.enter(relay.JoinOptions{Host: true}), s.enter(relay.JoinOptions{})
		s.Run(25 * time.Second)
		require.Equal(t, lockstep.Lobby, bob.status.Phase)
		require.Equal(t, lockstep.Player, bob.status.Role)
		return s, bob, cy
	}
	t.Run("the host's role passes on", func(t *testing.T) {
		s, bob, cy := open(t, quad)
		s.await(5*time.Second, "a host", func() bool { return bob.status.Role == lockstep.Host })
		require.NoError(t, bob.session.Start())
		s.playOn(3*time.Second, bob, cy)
	})
	t.Run("enough players start without it", func(t *testing.T) {
		s, bob, cy := open(t, lockstep.Rules{Seats: 4, MinPlayers: 2, InputSize: 2})
		s.playOn(8*time.Second, bob, cy)
	})
}
