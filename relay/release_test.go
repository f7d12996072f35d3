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

var shortHold = relay.Limits{SeatHold: 20 * time.Second}

// waysToGo are the ways in which a player gives up its place, given a minute.
var waysToGo = map[string]func(p *player){
	"Leave": func(p *player) { p.session.Leave() },
	"Close": func(p *player) {
		p.loop.Stop()
		_ = p.Close(expired()) // it cannot wait on virtual time
	},
	"crash": func(p *player) { p.host.Crash() },
}

func TestTheNextHolderOfASeatInheritsNothing(t *testing.T) {
	for name, depart := range waysToGo {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			n := w.relay(relay.Options{Limits: shortHold})
			ann := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: trio})
			bob := w.join(n.url(), relay.JoinOptions{Room: "friday"})
			require.NoError(t, bob.session.Choose(1, []byte("wizard")))
			require.NoError(t, bob.session.Publish(1, "team", "red"))
			w.Run(time.Second)
			require.NotEmpty(t, ann.session.Players()[1].Values)
			depart(bob)
			w.Run(time.Minute)
			assert.Empty(t, ann.session.Players()[1].Values)

			w.playOn(5*time.Second, ann, w.join(n.url(), relay.JoinOptions{Room: "friday"}), w.join(n.url(), relay.JoinOptions{Room: "friday"}))
			setup, _ := ann.session.Setup()
			assert.Empty(t, setup.Choices[1])
		})
	}
}

func TestAPlayerWhoChangesSeatLeavesNothingInTheOldOne(t *testing.T) {
	w := newWorld(t, 1)
	n := w.tokenRelay()
	ann := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "ann", Rules: quadJSON})})
	bob := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob", Seats: []int{1}})})
	require.NoError(t, bob.session.Choose(1, []byte("wizard")))
	w.Run(time.Second)
	require.NotEmpty(t, ann.session.Players()[1].Choice)
	w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "bob", Seats: []int{2}})})
	w.Run(time.Second)
	assert.Empty(t, ann.session.Players()[1].Choice)
}

func TestAMatchEndsWhenOnlyASpectatorHasAPlace(t *testing.T) {
	for name, depart := range waysToGo {
		for _, relayFate := range []string{"lives", "restarts", "restarts with a store"} {
			t.Run(name+", the relay "+relayFate, func(t *testing.T) {
				w, ends := newWorld(t, 1), 0
				opts := relay.Options{Limits: shortHold, OnEnd: func(relay.Outcome) { ends++ }}
				n := w.relay(opts)
				if relayFate == "restarts with a store" {
					n = w.cluster(1, opts)[0]
				}
				players := w.match(duel, n.url())
				watcher := w.join(n.url(), relay.JoinOptions{Room: "friday", Spectate: true})
				w.Run(time.Second)
				for _, p := range players {
					depart(p)
				}
				if relayFate != "lives" {
					n.restart()
				}
				w.await(time.Minute, "the end", func() bool { return ends > 0 && watcher.status.Done })
				assert.Equal(t, 1, ends)
			})
		}
	}
}

func TestAMatchWaitsForAnAbsentHolderThroughARestart(t *testing.T) {
	w := newWorld(t, 1)
	n := w.cluster(1, relay.Options{})[0]
	players := w.match(duel, n.url())
	players[1].host.Crash()
	w.Run(45 * time.Second)
	n.restart()
	w.playOn(10*time.Second, players[0])
	players[0].leave()

	back := w.join(n.url(), relay.JoinOptions{Ticket: players[1].saved})
	w.playOn(10*time.Second, back)
	assert.EqualValues(t, 1, back.status.Match)
}

func TestAKickHoldsForAPlayerWhoIsAway(t *testing.T) {
	for name, away := range map[string]func(w *world, n *node){
		"its connection has ended": func(w *world, _ *node) { w.Run(45 * time.Second) },
		"the relay has forgotten it": func(w *world, n *node) {
			n.restart()
			w.Run(10 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			n := w.tokenRelay()
			bobsToken := w.token(auth.Claims{Player: "bob", Seats: []int{1, 2, 3}})
			ann := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "ann", Role: "host", Rules: quadJSON})})
			bob := w.join(n.url(), relay.JoinOptions{Token: bobsToken})
			w.playOn(5*time.Second, ann, bob)
			bob.host.Crash()
			away(w, n)
			require.NoError(t, ann.session.Kick(2))
			w.Run(time.Second)

			assert.Equal(t, []string{"ann [0] host"}, roster(n))
			require.Error(t, w.try(n.url(), relay.JoinOptions{Ticket: bob.saved}).err)
			w.refused(n.url(), relay.JoinOptions{Token: bobsToken}, lockstep.ErrKicked, "removed")
			cy := w.join(n.url(), relay.JoinOptions{Token: w.token(auth.Claims{Player: "cy"})})
			assert.Equal(t, lockstep.Seats(1), cy.Seats())
			w.playOn(10*time.Second, ann, cy)
		})
	}
}
