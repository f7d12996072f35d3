package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/udp/netsim"
)

// waysToPause are the ways in which a game stops for a while, and then carries on.
var waysToPause = map[string]func(p *player, d time.Duration){
	"its machine sleeps": func(p *player, d time.Duration) {
		p.host.Freeze(d)
		p.host.SetFaults(netsim.Blackout())
		p.w.AfterFunc(d, func() { p.host.SetFaults(netsim.Faults{}) })
	},
	"its process is suspended": func(p *player, d time.Duration) { p.host.Freeze(d) },
	"its tab is hidden":        func(p *player, d time.Duration) { p.loop.Reset(d) },
}

func TestAMatchDoesNotStartWithAPlayerWhoIsCutOff(t *testing.T) {
	for name, pause := range waysToPause {
		for _, ahead := range []time.Duration{time.Millisecond, 5 * time.Second} {
			if name == "its tab is hidden" && ahead < time.Second {
				continue // that looks like a game which is slow to load
			}
			t.Run(name+" "+ahead.String()+" before", func(t *testing.T) {
				w := newWorld(t, 1)
				n := w.relay(relay.Options{Limits: relay.Limits{LoadTimeout: 5 * time.Second}})
				ann := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: duel, Host: true})
				w.Run(time.Second)
				pause(ann, time.Minute)
				w.Run(ahead)
				bob := w.join(n.url(), relay.JoinOptions{Room: "friday"})
				w.Run(7 * time.Second)
				assert.Equal(t, lockstep.Lobby, bob.status.Phase)
				assert.False(t, bob.session.Players()[0].Connected())
				w.Run(45 * time.Second)
				assert.Zero(t, n.Stats().MatchesStarted)

				w.playOn(20*time.Second, ann, bob)
				assert.Contains(t, ann.sums, lockstep.Tick(0))
			})
		}
	}
}

func TestTheRelaySetsHowLongAMatchWaitsForLoading(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{Limits: relay.Limits{LoadTimeout: 90 * time.Second}})
	ann := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: duel})
	slow := w.connect(n.url(), relay.JoinOptions{Room: "friday"})
	var err error
	slow.session, err = lockstep.NewSession(slow.Client, nil, lockstep.Config{})
	require.NoError(t, err)
	w.Run(85 * time.Second)
	require.Equal(t, lockstep.Loading, ann.status.Phase)
	w.playOn(10*time.Second, ann)
}

func TestALoneHostSimplyComesBack(t *testing.T) {
	for name, pause := range waysToPause {
		t.Run(name, func(t *testing.T) {
			everyUpheaval(t, func(t *testing.T, s *site) {
				ann := s.join(s.url(), relay.JoinOptions{Mode: relay.Create, Rules: quad, Host: true, Policy: lockstep.Policy{NoSpectators: true}})
				s.Run(time.Second)
				code := ann.Room()
				pause(ann, 3*time.Minute)
				s.Run(165 * time.Second)
				s.upheaval()
				s.Run(15 * time.Second)
				require.NoError(t, ann.err)

				s.refused(s.url(), relay.JoinOptions{Room: code, Spectate: true}, relay.ErrNoSpectators, code)
				bob := s.join(s.url(), relay.JoinOptions{Mode: relay.JoinOnly, Room: code})
				s.Run(time.Second)
				require.NoError(t, ann.session.Start())
				s.playOn(5*time.Second, ann, bob)
			})
		})
	}
}

func TestAHostWhoseWelcomeWasNeverConfirmedComesBack(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		ann := w.connect(a.url(), relay.JoinOptions{Mode: relay.Create, Rules: quad, Host: true})
		ann.host.SetProfile(netsim.MustProfile("delay=50ms"))
		w.await(5*time.Second, "the welcome", ann.Joined)
		code := ann.Room()
		a.host.SetFaults(netsim.Blackout())
		ann.host.SetFaults(netsim.Blackout())
		w.Run(time.Second)
		a.host.SetFaults(netsim.Faults{})
		w.Run(12 * time.Second)
		require.Empty(t, a.Rooms())
		ann.host.SetFaults(netsim.Faults{})
		w.Run(10 * time.Second)
		require.NoError(t, ann.err)

		bob := w.join(b.url(), relay.JoinOptions{Mode: relay.JoinOnly, Room: code})
		w.Run(time.Second)
		require.NoError(t, ann.session.Start())
		w.playOn(5*time.Second, ann, bob)
	})
}

// hostedDuel starts a match between a host and a guest.
func (s *site) hostedDuel() (ann, bob *player) {
	ann = s.enter(relay.JoinOptions{Rules: duel, Host: true})
	bob = s.enter(relay.JoinOptions{})
	s.playOn(5*time.Second, ann, bob)
	return ann, bob
}

func TestALoneHostComesBackBetweenTwoMatches(t *testing.T) {
	for name, pause := range waysToPause {
		t.Run(name, func(t *testing.T) {
			everyUpheaval(t, func(t *testing.T, s *site) {
				ann, bob := s.hostedDuel()
				require.NoError(t, ann.session.End())
				s.Run(2 * time.Second)
				bob.leave()
				pause(ann, 3*time.Minute)
				s.Run(165 * time.Second)
				closed := len(s.Rooms()) == 0
				s.upheaval()
				before := s.Stats()
				s.Run(15 * time.Second)
				require.NoError(t, ann.err)
				assert.Equal(t, lockstep.Ended, ann.status.Phase)
				assert.False(t, ann.lostFrames())
				if closed && !s.forgetful {
					assert.Equal(t, before.MatchesStarted, s.Stats().MatchesStarted)
					assert.Equal(t, before.MatchesEnded, s.Stats().MatchesEnded, "the match is reported once")
				}

				require.NoError(t, ann.session.Rematch())
				cy := s.enter(relay.JoinOptions{Mode: relay.JoinOnly})
				clear(ann.sums)
				s.playOn(5*time.Second, ann, cy)
				assert.EqualValues(t, 2, ann.status.Match)
			})
		})
	}
}

func TestASleeperDoesNotPlayOnAMatchThatEndedWithoutIt(t *testing.T) {
	for _, rematch := range []bool{false, true} {
		w := newWorld(t, 1)
		s := &site{world: w, node: w.relay(relay.Options{})}
		ann, bob := s.hostedDuel()
		bob.host.Freeze(3 * time.Minute)
		s.Run(10 * time.Second)
		require.NoError(t, ann.session.End())
		s.Run(10 * time.Second)
		if rematch {
			require.NoError(t, ann.session.Rematch())
			s.Run(time.Second)
		}
		ann.leave()
		s.Run(150 * time.Second)
		require.Empty(t, s.Rooms())
		s.Run(20 * time.Second)
		require.NoError(t, bob.err)
		assert.Equal(t, lockstep.Lobby, bob.status.Phase)
		assert.EqualValues(t, 2, bob.status.Match)
		assert.EqualValues(t, 1, s.Stats().MatchesStarted)
	}
}

func TestASleeperIsRememberedFromOneEpochToTheNext(t *testing.T) {
	for name, guestSleeps := range map[string]time.Duration{"the guest stays": 0, "the guest opens the room again": 170 * time.Second} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			nodes := w.cluster(2, relay.Options{})
			s := &site{world: w, node: nodes[0]}
			ann, bob := s.enter(relay.JoinOptions{Rules: quad, Host: true}), s.enter(relay.JoinOptions{})
			ann.host.Freeze(4 * time.Minute)
			bob.host.Freeze(guestSleeps)
			s.Run(3 * time.Minute)
			nodes[0].host.Crash()
			s.Run(10 * time.Second)
			require.True(t, bob.on(nodes[1]))
			bob.leave()
			s.Run(time.Second)
			require.Empty(t, nodes[1].Rooms())
			s.Run(time.Minute)
			require.NoError(t, ann.err)
			assert.True(t, ann.Stats().Connected)
			assert.Equal(t, lockstep.Host, ann.status.Role)
		})
	}
}

func TestASleeperJoinsTheRoomThatHasTakenItsName(t *testing.T) {
	w := newWorld(t, 1)
	for _, nodes := range [][]*node{{w.relay(relay.Options{})}, w.cluster(2, relay.Options{})} {
		friday := relay.JoinOptions{Room: "friday", Rules: duel}
		ann := w.join(nodes[0].url(), friday)
		w.Run(time.Second)
		ann.host.Freeze(3 * time.Minute)
		w.Run(170 * time.Second)
		require.Empty(t, nodes[0].Rooms())
		bob := w.join(nodes[len(nodes)-1].url(), friday)
		w.playOn(20*time.Second, bob, ann)
		ann.leave()
		bob.leave()
	}
}

func TestOnlyAMatchWithoutOpponentsOutlastsTheSeatHold(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{Limits: shortHold})
	duellists := w.match(duel, n.url())
	solo := w.join(n.url(), relay.JoinOptions{Room: "solo", Rules: lockstep.Rules{Seats: 1, InputSize: 2}})
	w.playOn(5*time.Second, solo)
	for _, p := range append(duellists, solo) {
		p.host.Freeze(90 * time.Second)
	}
	w.Run(89 * time.Second)
	require.Empty(t, n.Rooms())
	w.playOn(10*time.Second, solo)
	assert.False(t, solo.lostFrames())
	duellists[0].fails(time.Second, relay.ErrRoomClosed)
	duellists[1].fails(time.Second, relay.ErrRoomClosed)
}

func TestASpectatorSimplyComesBack(t *testing.T) {
	for name, pause := range waysToPause {
		for _, d := range []time.Duration{45 * time.Second, 3 * time.Minute} {
			t.Run(name+" for "+d.String(), func(t *testing.T) {
				w := newWorld(t, 1)
				n := w.relay(relay.Options{})
				players := w.match(lockstep.Rules{Seats: 2, InputSize: 2, TickRate: 20}, n.url())
				watcher := w.join(n.url(), relay.JoinOptions{Room: "friday", Spectate: true})
				w.playOn(5*time.Second, watcher)
				pause(watcher, d)
				w.Run(d)
				w.playOn(10*time.Second, append(players, watcher)...)
			})
		}
	}
}
