package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/udp/netsim"
)

// duelOn starts a duel whose players both have the given link, and lets it settle.
func duelOn(t *testing.T, seed uint64, profile string) (*world, []*player) {
	w := newWorld(t, seed)
	players := w.match(duel, w.relay(relay.Options{}).url())
	setLinks(players, profile)
	w.Run(10 * time.Second)
	return w, players
}

func setLinks(players []*player, profile string) {
	for _, p := range players {
		p.host.SetProfile(netsim.MustProfile(profile))
	}
}

// hiccups are the stalled ticks and forced inputs of some players, summed.
type hiccups struct{ stalled, forced int }

func (w *world) hiccupsIn(d time.Duration, players []*player) (h hiccups) {
	for _, p := range players {
		h.stalled -= p.status.StalledTicks
		h.forced -= p.status.Forced
	}
	w.Run(d)
	for _, p := range players {
		assert.NoError(w.t, p.err)
		h.stalled += p.status.StalledTicks
		h.forced += p.status.Forced
	}
	return h
}

func TestADuelDoesNotStallWhereDelayWandersAndClocksDrift(t *testing.T) {
	for seed, profile := range []string{"wander", "wander,loss=3%", "delay=30ms,wander=25ms,loss=20%", "loss20"} {
		w, players := duelOn(t, uint64(seed), profile)
		players[0].host.SetDrift(0.01)
		players[1].host.SetDrift(0.0005)
		assert.Zero(t, w.hiccupsIn(time.Minute, players).stalled, profile)
	}
}

func TestADuelRidesOutALinkThatGetsLongerAndLossy(t *testing.T) {
	const runs = 8
	var atFirst, later int
	for seed := range uint64(runs) {
		w, players := duelOn(t, seed, "clean")
		setLinks(players, "loss20")
		atFirst += w.hiccupsIn(3*time.Second, players).stalled
		later += w.hiccupsIn(10*time.Second, players).stalled
	}
	assert.LessOrEqual(t, atFirst, runs*2*180/100)
	assert.Zero(t, later)
}

func TestADuelLosesFewInputsWhenUDPDies(t *testing.T) {
	// A player who still hears the relay learns of the silence a round trip later.
	for direction, most := range map[netsim.Direction]int{netsim.Both: 12, netsim.Down: 12, netsim.Up: 16} {
		for seed := range uint64(3) {
			w, players := duelOn(t, seed, "delay=25ms")
			players[0].host.SetFaults(netsim.Faults{BlockUDP: direction})
			assert.LessOrEqual(t, w.hiccupsIn(5*time.Second, players).forced, most, "direction %d", direction)
		}
	}
}
