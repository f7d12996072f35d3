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
