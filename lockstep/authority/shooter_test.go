package authority_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/authority"
	"github.com/stepwire/stepwire/lockstep/authority/entity"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A hunt plays the example's shooter on a simulated network, with bots that aim perfectly.
type hunt struct {
	*netsim.Network
	t           *testing.T
	listener    *session.Listener
	server      *server
	bots        map[*guest]*bot
	frozenUntil time.Duration // the server's loop
}

type bot struct {
	*player
	phone *netsim.Host
	guest *guest
	steps int
	// aimed holds the shots that have not hit their target.
	aimed  map[authority.InputNumber]shot
	firing bool
	fired  int
}

type shot struct {
	target entity.ID
	seen   authority.Moment
}

func newHunt(t *testing.T, seed uint64) *hunt {
	h := &hunt{Network: netsim.New(seed), t: t, bots: map[*guest]*bot{}}
	h.listener = must(session.Listen(":7777", session.ListenOptions{Options: session.Options{Network: simnet.On(h.NewHost("server"))}}))
	h.server = newServer(seed, h.hit)
	h.Every(period, func() {
		if h.Elapsed() >= h.frozenUntil {
			h.server.frame(h.Now())
		}
	})
	return h
}

func (h *hunt) hit(g *guest, victim entity.ID) {
	b, input := h.bots[g], g.seat.LastInput()
	// A newborn nearby keeps the bots from clearing their ground.
	must(h.server.world.Spawn(0, creature{at: g.at + xy(h.Rand().Float64()-0.5, h.Rand().Float64()-0.5)*sight*2/3}))
	if b.aimed[input].target != victim {
		return
	}
	for _, then := range h.server.past.Rewind(b.aimed[input].seen) {
		if !then.Clamped {
			delete(b.aimed, input)
		}
		break
	}
}

func (h *hunt) join(link string, drift float64) *bot {
	b := &bot{phone: h.NewHost(fmt.Sprint("phone", len(h.bots))), aimed: map[authority.InputNumber]shot{}}
	b.phone.SetProfile(netsim.MustProfile(link))
	b.phone.SetDrift(drift)
	conn := must(session.Connect(h.listener.URL().String(), session.DialOptions{Options: session.Options{Network: simnet.On(b.phone)}}))
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	var accepted *session.Conn
	require.True(h.t, h.RunUntil(time.Minute, func() bool {
		accepted, _ = h.listener.Accept(ended)
		return accepted != nil
	}))
	h.server.admit(accepted)
	b.guest = h.server.guests[len(h.server.guests)-1]
	b.guest.at = xy(float64(len(h.bots)-2)*sight, 0)
	b.player = newPlayer(conn, b.phone.Now)
	h.bots[b.guest] = b
	h.Every(time.Second/144, func() { b.frame(b.phone.Now(), b.control) })
	return b
}

// control runs in a circle, and now and then fires at a creature nearby, just as it is drawn.
func (b *bot) control(seen authority.Moment) controls {
	b.steps++
	sin, cos := math.Sincos(float64(b.steps) / 200)
	c := controls{Move: [2]int8{int8(5 * sin), int8(5 * cos)}}
	if !b.firing || b.steps%3 != 0 {
		return c
	}
	nearby := 0
	for id, blend := range b.scene.At(seen) {
		if at := mix(blend); at.distance(b.at) < sight/2 {
			nearby++
			if b.phone.Network().Rand().IntN(nearby) == 0 {
				c.Fire, c.Aim, c.Seen = true, at, seen
				b.aimed[b.client.NextInput()] = shot{id, seen}
			}
		}
	}
	if c.Fire {
		b.fired++
	}
	return c
}

// volley has every bot fire for a while, and waits until the shots have been judged.
func (h *hunt) volley(d time.Duration) {
	for _, b := range h.bots {
		b.firing = true
		b.fired = 0
		clear(b.aimed)
	}
	h.Run(d)
	for _, b := range h.bots {
		b.firing = false
	}
	h.Run(time.Second)
}

// missed returns the share of the last volley that missed, or was too old to be judged as seen.
func (b *bot) missed(t *testing.T) float64 {
	require.Greater(t, b.fired, 100)
	return float64(len(b.aimed)) / float64(b.fired)
}

func TestAimedShotsHitOverEveryKindOfLink(t *testing.T) {
	links := []struct {
		profile       string
		drift, misses float64
	}{
		{"clean", 0, 0.005},
		{"loss5", 0, 0.005},
		{"loss5,delay=150ms", 0.01, 0.005},
		{"wander", -0.01, 0.005},
		{"loss5,rate=256kbit", 0, 0.02},
	}
	for seed := range seeds.Count(t, 1) {
		h := newHunt(t, seed)
		var bots []*bot
		for _, link := range links { // each joins a match that is under way
			bots = append(bots, h.join(link.profile, link.drift))
			h.Run(time.Second)
		}
		h.Run(3 * time.Second)
		h.AfterFunc(15*time.Second, func() { h.frozenUntil = h.Elapsed() + 200*time.Millisecond })
		h.volley(40 * time.Second)
		for i, link := range links {
			b := bots[i]
			t.Logf("seed %d, %s: %d of %d missed; %+v %+v", seed, link.profile, len(b.aimed), b.fired, b.client.Stats(), b.guest.viewer.Stats())
			assert.Less(t, b.missed(t), link.misses, "seed %d, %s", seed, link.profile)
		}
	}
}

// The transport does not always find so low a rate at once, so this goes by the median match.
func TestAimedShotsUsuallyHitOverALinkThatMotionWouldFlood(t *testing.T) {
	var missed []float64
	for seed := range seeds.Count(t, 5) {
		h := newHunt(t, seed)
		b := h.join("delay=30ms,rate=128kbit", 0)
		h.Run(5 * time.Second)
		h.volley(8 * time.Second)
		missed = append(missed, b.missed(t))
	}
	slices.Sort(missed)
	t.Logf("missed %.3f", missed)
	assert.Less(t, missed[len(missed)/2], 0.05)
}

var _, _ entity.RatedLink = (*session.Conn)(nil), (*session.Peer)(nil)

func TestAThinLinkCarriesThePlayersOwnStatesFirst(t *testing.T) {
	for _, link := range []string{"loss5,rate=256kbit", "wander,rate=256kbit"} {
		h := newHunt(t, 1)
		b := h.join(link, 0)
		for range 200 {
			must(h.server.world.Spawn(0, creature{at: b.guest.at + xy(h.Rand().Float64(), h.Rand().Float64())*sight/2}))
		}
		h.Run(8 * time.Second)
		before, pending := b.client.Stats().States, 0
		const seconds = 20
		for range seconds * 10 {
			h.Run(time.Second / 10)
			pending = max(pending, b.client.Stats().Pending)
		}
		t.Logf("%s: %d states, at most %d pending, %+v", link, b.client.Stats().States-before, pending, b.guest.viewer.Stats())
		assert.Greater(t, float64(b.client.Stats().States-before), 0.85*seconds*20, link)
		assert.Less(t, pending, 40, "%s: never as far behind as a history rewinds", link)
		assert.Less(t, b.guest.viewer.Stats().Budget, 1000, link)
	}
}
