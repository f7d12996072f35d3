// Package duel shares rollback between two players.
//
// Inputs are sent so as to reach the relay when they are due, so a far player plays
// ahead of a near one, and does all the rolling back. If the near player leads by a
// tick, it rolls back a tick more and its rival a tick less, on any path. So each
// measures how late the other's inputs come, they swap those figures, and the one
// who is better off leads by half the difference.
//
// Numbers are in ticks, and times are durations since the Session began.
package duel

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// maxBurden is the most rollback that a player takes on for its rival, at 60 Hz.
	maxBurden = 4
	// tolerance is how far the lead may be from the fair one. With the pacer's own
	// slack it leaves a gap of just under a tick between the players' rollbacks, which
	// is the least that two screens at the tick rate can always reach.
	tolerance = 0.2

	// drift allows for screens that slide against the tick rate between corrections.
	drift = 0.05

	// Lateness is averaged over settleTime. One sample counts for at most
	// maxSampleTime of that, and as no more than maxSurprise from the average. At
	// first the round trip stands for it, with the weight of firstTime.
	settleTime    = 3 * time.Second
	firstTime     = 500 * time.Millisecond
	maxSampleTime = 500 * time.Millisecond
	maxSurprise   = 3

	// rivalTime is how long a rival's standing counts.
	rivalTime = 3 * time.Second
)

// A Share is one player's side of the bargain. It is not safe for concurrent use.
type Share struct {
	base   wire.Timebase
	burden float64
	slack  float64

	lateness   float64       // as it would be if neither led
	measured   time.Duration // how long the samples stand for, up to settleTime
	measuredAt time.Duration

	rivalLateness, rivalLead float64
	rivalUntil               time.Duration

	lead float64
}

// NewShare returns a Share that has no rival yet.
func NewShare(rules *wire.Rules) Share {
	base := rules.Timebase()
	return Share{base: base, slack: base.Ticks(pace.Slack), burden: maxBurden * float64(rules.TickRate) / 60}
}

// Hear takes in the rival's standing.
func (s *Share) Hear(now time.Duration, rival wire.Standing) {
	s.rivalUntil = 0
	if rival.Shares {
		s.rivalUntil = now + rivalTime
		s.rivalLateness = s.base.Ticks(rival.Lateness)
		s.rivalLead = max(-s.burden, min(s.base.Ticks(rival.Lead), 2*s.burden))
	}
}

// HasRival reports whether another player is sharing.
func (s *Share) HasRival(now time.Duration) bool { return now < s.rivalUntil }

// Expect gives the round trip, which stands for the lateness until that is measured.
func (s *Share) Expect(trip float64) {
	if s.measured == 0 {
		s.lateness = trip
	}
}

// Measure takes in how late a change in the rival's input came, while the player
// itself was leading by lead.
func (s *Share) Measure(now time.Duration, lateness, lead float64) {
	span := min(now-s.measuredAt, maxSampleTime)
	s.measured = min(s.measured+span, settleTime)
	weight := float64(span) / float64(min(firstTime+s.measured, settleTime))
	surprise := lateness - lead + s.rivalLead - s.lateness
	s.lateness += weight * max(-maxSurprise, min(surprise, maxSurprise))
	s.measuredAt = now
}

// Lateness returns the figure for the player's own standing.
func (s *Share) Lateness() float64 { return s.lateness }

// Lead returns how far the player should lead, up to limit. An input delay hides
// that much lateness, so a lead within it is no burden.
func (s *Share) Lead(now time.Duration, delay, limit float64) float64 {
	if !s.HasRival(now) {
		s.lead = 0
		return 0
	}
	// This undoes what the rival's claim of a lead has added to the lateness.
	free := max(delay-max(s.lateness-s.rivalLead, 0), 0)
	// A rival gives up any lead that is unfair, all but what lies within its slack.
	fair := (s.rivalLateness-s.lateness)/2 + max(-s.slack, min(s.rivalLead, s.slack))
	fair = min(fair, s.burden+free-tolerance-s.slack-drift)
	ahead := s.lead - s.rivalLead
	if rollsBack := max(s.lateness+ahead, s.rivalLateness-ahead) > delay; rollsBack {
		s.follow(fair)
	}
	s.lead = max(min(s.lead, limit), 0)
	return s.lead
}

// follow moves the lead as little as brings it within the tolerance. A first lead
// goes all the way, since it is usually taken before the match shows.
func (s *Share) follow(fair float64) {
	if s.lead == 0 && s.measured == 0 && fair > tolerance {
		s.lead = fair
	}
	s.lead = max(fair-tolerance, min(s.lead, fair+tolerance))
}
