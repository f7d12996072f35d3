package duel

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

var rules = wire.Rules{TickRate: 60}

// settle plays a duel with a delay of 2, in which the players' inputs come that late if
// neither leads, and returns their leads.
func settle(lateness [2]float64, limit float64) (leads [2]float64) {
	base, shares := rules.Timebase(), [2]Share{NewShare(&rules), NewShare(&rules)}
	for now := time.Duration(0); now < time.Minute; now += 100 * time.Millisecond {
		for i := range shares {
			s, rival := &shares[i], 1-i
			s.Hear(now, wire.Standing{Shares: true, Lateness: base.Span(shares[rival].Lateness()), Lead: base.Span(leads[rival])})
			s.Measure(now, lateness[i]+leads[i]-leads[rival], leads[i])
			leads[i] = s.Lead(now, 2, limit)
		}
	}
	return leads
}

func TestThePlayerWhoIsBetterOffLeadsByHalfTheDifferenceWithinLimits(t *testing.T) {
	for name, c := range map[string]struct {
		lateness    [2]float64
		limit, want float64
	}{
		"even":                       {[2]float64{6, 6}, 10, 0},
		"uneven":                     {[2]float64{3, 9}, 10, 3},
		"a direct path":              {[2]float64{-3, 7}, 10, 5},
		"nobody rolls back":          {[2]float64{0, 2}, 10, 0},
		"the burden is bounded":      {[2]float64{3, 30}, 10, 3.5},
		"the delay hides some of it": {[2]float64{0, 30}, 10, 5.5},
		"the window is short":        {[2]float64{3, 9}, 1, 1},
	} {
		leads := settle(c.lateness, c.limit)
		require.InDelta(t, c.want, leads[0], tolerance+0.01, name)
		require.Zero(t, leads[1], name)
	}
}

func TestALeadEndsWhenTheRivalStopsSharingOrFallsSilent(t *testing.T) {
	s := NewShare(&rules)
	far := wire.Standing{Shares: true, Lateness: 100 * time.Millisecond}
	s.Hear(0, far)
	require.InDelta(t, 3, s.Lead(0, 2, 10), 0.01, "the round trips give the first lead")
	require.Zero(t, s.Lead(rivalTime, 2, 10))
	s.Hear(rivalTime, far)
	s.Hear(rivalTime, wire.Standing{})
	require.Zero(t, s.Lead(rivalTime, 2, 10))
}
