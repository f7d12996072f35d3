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
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A site is a room's relay, and something that is to befall it.
type site struct {
	*world
	*node
	upheaval  func()
	forgetful bool // the upheaval loses all that is not in the tickets
}

// everyUpheaval runs a test on a relay that lives, one that restarts with no store, and one
// that dies beside another. After the upheaval, the site's node is the one that has the room.
func everyUpheaval(t *testing.T, test func(t *testing.T, s *site)) {
	for _, fate := range []string{"lives", "restarts", "fails over"} {
		t.Run("the relay "+fate, func(t *testing.T) {
			w := newWorld(t, 1)
			s, opts := &site{world: w, forgetful: fate == "restarts"}, relay.Options{TokenKeys: []auth.TokenKey{tokenKey(t)}}
			var spares []*node
			if fate == "fails over" {
				spares = w.cluster(2, opts)
				s.node = spares[0]
			} else {
				s.node = w.relay(opts)
			}
			s.upheaval = func() {
				w.Run(2 * time.Second)
				switch fate {
				case "restarts":
					s.restart()
				case "fails over":
					s.node.host.Crash()
					s.node = spares[1]
				}
				w.Run(8 * time.Second)
			}
			test(t, s)
		})
	}
}

func (s *site) enter(opts relay.JoinOptions) *player {
	s.t.Helper()
	opts.Room = "friday"
	p := s.join(s.url(), opts)
	s.Run(300 * time.Millisecond)
	return p
}

func (s *site) turnsAway(opts relay.JoinOptions, want error) {
	s.t.Helper()
	opts.Room = "friday"
	require.ErrorIs(s.t, s.try(s.url(), opts).err, want)
}

// again returns how a new login from the player's machine ends.
func (s *site) again(p *player, opts relay.JoinOptions) error {
	next := &player{w: s.world, host: p.host}
	opts.Room = "friday"
	next.dial(s.url(), opts)
	s.await(15*time.Second, "the login", func() bool {
		next.err = next.Poll(func(uint8, []byte) {})
		return next.err != nil || next.Joined()
	})
	return next.err
}

func TestALockedRoomGivesASeatOnlyToItsOwner(t *testing.T) {
	for name, lock := range map[string]struct {
		policy lockstep.Policy
		byHost bool
	}{"by its host": {byHost: true}, "from its start": {policy: lockstep.Policy{LockAtStart: true}}} {
		t.Run(name, func(t *testing.T) {
			everyUpheaval(t, func(t *testing.T, s *site) {
				ann := s.enter(relay.JoinOptions{Rules: quad, Host: true, Policy: lock.policy})
				bob, cy := s.enter(relay.JoinOptions{}), s.enter(relay.JoinOptions{})
				require.NoError(t, ann.session.Start())
				s.playOn(5*time.Second, ann, bob, cy)
				if lock.byHost {
					require.NoError(t, ann.session.SetLocked(true))
				}
				cy.leave()
				s.upheaval()

				assert.True(t, bob.status.Locked)
				s.turnsAway(relay.JoinOptions{}, relay.ErrRoomLocked)
				s.turnsAway(relay.JoinOptions{Token: s.token(auth.Claims{Player: "eve"})}, relay.ErrRoomLocked)
				s.turnsAway(relay.JoinOptions{Ticket: cy.saved, Seats: []int{3}}, relay.ErrRoomLocked)
				cy = s.enter(relay.JoinOptions{Ticket: cy.saved})
				assert.Equal(t, lockstep.Seats(2), cy.Seats())
				s.playOn(10*time.Second, ann, bob, cy, s.enter(relay.JoinOptions{Spectate: true}))

				require.NoError(t, ann.session.SetLocked(false))
				s.Run(time.Second)
				s.playOn(10*time.Second, ann, s.enter(relay.JoinOptions{}))
			})
		})
	}
}

func TestATokenOpensALockOnlyForItsSubjectsOwnSeats(t *testing.T) {
	w := newWorld(t, 1)
	s := &site{world: w, node: w.tokenRelay()}
	ann := w.hostRoom(s.node)
	bobs := relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob"})}
	first, bob := s.enter(relay.JoinOptions{Token: w.token(auth.Claims{Player: "cy"})}), s.enter(bobs)
	require.NoError(t, ann.session.SetLocked(true))
	first.leave()
	bob.leave()
	assert.Equal(t, lockstep.Seats(2), s.enter(bobs).Seats())
	assert.Equal(t, lockstep.Seats(3), s.enter(relay.JoinOptions{Token: w.token(auth.Claims{Player: "di", Seats: []int{3}})}).Seats())
}

func TestAQuickMatchLocksWhenItStarts(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	quick := relay.JoinOptions{Mode: relay.QuickMatch, Rules: duel}
	ann, bob := w.join(n.url(), quick), w.join(n.url(), quick)
	w.playOn(5*time.Second, ann, bob)
	bob.leave()
	w.refused(n.url(), relay.JoinOptions{Room: ann.Room()}, relay.ErrRoomLocked, "locked")
}

func TestTheHostsRolePassesToTheLongestSeatedWhoAsked(t *testing.T) {
	for name, depart := range waysToGo {
		t.Run(name, func(t *testing.T) {
			everyUpheaval(t, func(t *testing.T, s *site) {
				ann := s.enter(relay.JoinOptions{Player: "ann", Rules: lockstep.Rules{Seats: 8, InputSize: 2}, Host: true})
				bob := s.enter(relay.JoinOptions{Player: "bob"})
				s.enter(relay.JoinOptions{Player: "eve", Spectate: true, Host: true})
				s.enter(relay.JoinOptions{Token: s.token(auth.Claims{Player: "mal"}), Host: true})
				cy := s.enter(relay.JoinOptions{Player: "cy", Seats: []int{7}, Host: true})
				s.enter(relay.JoinOptions{Player: "di", Host: true})
				depart(ann)
				s.upheaval()
				s.await(35*time.Second, "a host", func() bool { return cy.status.Role == lockstep.Host })

				s.enter(relay.JoinOptions{Player: "ann", Ticket: ann.saved, Host: true})
				s.Run(time.Second)
				assert.Equal(t, []string{"ann [0] player", "bob [1] player", "mal [2] player", "di [3] player", "cy [7] host", "eve [] spectator"}, roster(s.node))
				require.NoError(t, cy.session.Start())
				s.playOn(5*time.Second, cy, bob)
			})
		})
	}
}

func TestAHostKeepsItsRoleThroughAShortAbsenceOrWithoutAnHeir(t *testing.T) {
	everyUpheaval(t, func(t *testing.T, s *site) {
		ann := s.enter(relay.JoinOptions{Player: "ann", Rules: quad, Host: true})
		bob := s.enter(relay.JoinOptions{Player: "bob", Host: true})
		s.enter(relay.JoinOptions{Player: "cy"})
		ann.host.Freeze(20 * time.Second)
		s.upheaval()
		s.Run(time.Minute)
		assert.Equal(t, []string{"ann [0] host", "bob [1] player", "cy [2] player"}, roster(s.node))

		bob.leave()
		ann.leave()
		back := s.enter(relay.JoinOptions{Host: true})
		s.Run(time.Second)
		assert.Equal(t, lockstep.Host, back.status.Role)
	})
}

func TestAnHeirWhoIsCutOffIsAwaitedAsLongAsAHost(t *testing.T) {
	for absence, want := range map[time.Duration][]string{
		10 * time.Second: {"bob [1] host", "cy [2] player"},
		40 * time.Second: {"bob [1] player", "cy [2] host"},
	} {
		w := newWorld(t, 1)
		s := &site{world: w, node: w.relay(relay.Options{})}
		ann := s.enter(relay.JoinOptions{Player: "ann", Rules: quad, Host: true})
		bob := s.enter(relay.JoinOptions{Player: "bob", Host: true})
		s.enter(relay.JoinOptions{Player: "cy", Host: true})
		bob.host.Freeze(absence)
		s.Run(5 * time.Second)
		ann.leave()
		s.Run(time.Minute)
		assert.Equal(t, want, roster(s.node), "after %v", absence)
	}
}

func TestARoomThatNeverHadAHostGetsNone(t *testing.T) {
	everyUpheaval(t, func(t *testing.T, s *site) {
		ann := s.enter(relay.JoinOptions{Rules: quad})
		s.enter(relay.JoinOptions{Player: "bob", Host: true})
		ann.leave()
		s.upheaval()
		s.Run(time.Minute)
		assert.Equal(t, []string{"bob [1] player"}, roster(s.node))
	})
}

func TestAKickKeepsOutWhoeverCanBeRecognised(t *testing.T) {
	for _, spectate := range []bool{false, true} {
		t.Run(fmt.Sprint("spectators ", spectate), func(t *testing.T) {
			everyUpheaval(t, func(t *testing.T, s *site) {
				ann := s.enter(relay.JoinOptions{Player: "ann", Rules: quad, Host: true})
				token := s.token(auth.Claims{Player: "mal"})
				bob, mal := s.enter(relay.JoinOptions{Player: "bob", Spectate: spectate}), s.enter(relay.JoinOptions{Token: token, Spectate: spectate})
				for _, watcher := range ann.session.Spectators() {
					require.NoError(t, ann.session.KickSpectator(watcher.ID))
				}
				if !spectate {
					require.NoError(t, ann.session.Kick(1))
					require.NoError(t, ann.session.Kick(2))
				}
				bob.fails(time.Second, lockstep.ErrKicked)
				mal.fails(time.Second, lockstep.ErrKicked)
				s.upheaval()

				s.turnsAway(relay.JoinOptions{Token: token}, lockstep.ErrKicked)
				s.turnsAway(relay.JoinOptions{Token: token, Spectate: true}, lockstep.ErrKicked)
				s.turnsAway(relay.JoinOptions{Player: "rob", Ticket: bob.saved, Spectate: spectate}, lockstep.ErrKicked)
				require.ErrorIs(t, s.again(bob, relay.JoinOptions{Player: "bob "}), lockstep.ErrKicked)
				require.NoError(t, s.again(bob, relay.JoinOptions{Player: "bob's sister"}))
				s.enter(relay.JoinOptions{Player: "bob"}) // another, at another address
			})
		})
	}
}

func TestAKickedPlayerWhoRebuildsTheRoomIsRemovedAgain(t *testing.T) {
	w := newWorld(t, 1)
	s := &site{world: w, node: w.relay(relay.Options{})}
	ann, bob := s.enter(relay.JoinOptions{Player: "ann", Rules: quad, Host: true}), s.enter(relay.JoinOptions{})
	require.NoError(t, ann.session.Kick(1))
	w.Run(2 * time.Second)
	ann.host.Freeze(5 * time.Second)
	s.restart()
	s.enter(relay.JoinOptions{Ticket: bob.saved}).fails(10*time.Second, lockstep.ErrKicked)
	assert.Equal(t, []string{"ann [0] host"}, roster(s.node))
}

func TestAPolicyOutlastsItsRelay(t *testing.T) {
	everyUpheaval(t, func(t *testing.T, s *site) {
		ann := s.enter(relay.JoinOptions{Rules: duel, Host: true, Policy: lockstep.Policy{NoSpectators: true, HoldLimit: 5 * time.Second}})
		bob := s.enter(relay.JoinOptions{})
		s.playOn(5*time.Second, ann, bob)
		require.NoError(t, ann.session.Pause())
		s.Run(2 * time.Second)
		require.Equal(t, lockstep.Paused, bob.status.Phase)
		s.playOn(4*time.Second, ann, bob)
		s.upheaval()

		s.turnsAway(relay.JoinOptions{Spectate: true}, relay.ErrNoSpectators)
		require.NoError(t, ann.session.Pause())
		s.Run(500 * time.Millisecond)
		assert.Equal(t, lockstep.Running, bob.status.Phase, "the host has used its time")
	})
}

func TestAPolicyOutOfRangeIsRefusedAtOnce(t *testing.T) {
	w := newWorld(t, 1)
	w.refused(w.relay(relay.Options{}).url(), relay.JoinOptions{Room: "friday", Rules: duel, Policy: lockstep.Policy{SpectatorDelay: 1000 * time.Hour}},
		relay.ErrBadRequest, "SpectatorDelay is 1000h")
}

func TestEachSeatShowsItsConnection(t *testing.T) {
	everyUpheaval(t, func(t *testing.T, s *site) {
		ann := s.enter(relay.JoinOptions{Rules: duel, Dial: session.DialOptions{Path: session.WebSocket}})
		bob := s.enter(relay.JoinOptions{})
		bob.host.SetProfile(netsim.MustProfile("delay=50ms,loss=10%"))
		s.upheaval()
		s.Run(5 * time.Second)
		seats := ann.session.Players()
		assert.True(t, seats[0].Connected() && seats[1].Connected())
		assert.Equal(t, []string{"websocket", "udp"}, []string{seats[0].Path, seats[1].Path})
		assert.InDelta(t, 100*time.Millisecond, seats[1].RTT, float64(25*time.Millisecond))
		assert.InDelta(t, 0.11, seats[1].Loss, 0.06)

		bob.host.SetFaults(netsim.Blackout())
		s.await(2*time.Second, "bob to be cut off", func() bool { return !ann.session.Players()[1].Connected() })
		s.Run(time.Minute)
		assert.True(t, ann.session.Players()[1].CutOff, "his seat is held")
		bob.host.SetFaults(netsim.Faults{})
		s.await(10*time.Second, "bob to be back", func() bool { return ann.session.Players()[1].Connected() })
	})
}

func TestQuickMatchPassesOverALockedLobby(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	ann := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: trio, Listed: true, Host: true})
	w.Run(time.Second)
	require.NoError(t, ann.session.SetLocked(true))
	w.Run(time.Second)
	bob := w.join(n.url(), relay.JoinOptions{Mode: relay.QuickMatch, Rules: trio})
	assert.NotEqual(t, "friday", bob.Room())

	require.NoError(t, ann.session.SetLocked(false))
	w.await(5*time.Second, "bob to be moved to the older room", func() bool { return bob.Room() == "friday" })
}
