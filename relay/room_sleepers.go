package relay

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// This file lets a client that was only cut off open its room again, if that has closed.

// sleepers are the places that a room has ended without their holders' knowledge.
type sleepers struct {
	proto.Reopening
	soloMatch uint64 // a match that is not over, since its only player may come back to it
}

func newSleepers(inherited proto.Reopening) sleepers {
	inherited.Sleepers = slices.Clone(inherited.Sleepers)
	return sleepers{Reopening: inherited}
}

// add remembers a player or a host. A spectator has nothing to open a room for.
func (s *sleepers) add(m *seating.Member) {
	if m.Seats != 0 || m.Role == lockstep.Host {
		s.Sleepers = append(s.Sleepers[max(0, len(s.Sleepers)+1-proto.MaxSleepers):], proto.Sleeper{ID: m.ID})
	}
}

// remove forgets a member whose place is on the roster again.
func (s *sleepers) remove(m *seating.Member) {
	s.Sleepers = slices.DeleteFunc(s.Sleepers, func(sleeper proto.Sleeper) bool { return sleeper.ID == m.ID })
}

// noteClosing records what a sleeper's client may not know. The latest match to start in
// this epoch, if any has, has been reported as over.
func (r *room) noteClosing() {
	s := &r.sleepers
	if latest := r.match.setup.Match; latest != s.soloMatch {
		s.Finished = max(s.Finished, latest)
	}
	if !r.public.waiting() { // or else it would take its next lobby for a rematch's
		s.Reached = r.sequencer.Status().Match
	}
	state, _ := r.roster.State()
	s.Bans = state.LatestBans()
}

// releaseAway ends the place of a member whose seat hold has run out. It becomes a sleeper,
// unless it was in the middle of a match with others.
func (r *room) releaseAway(m *seating.Member) {
	phase := r.sequencer.Status().Phase
	switch {
	case phase != lockstep.Running && phase != lockstep.Paused:
		r.sleepers.add(m)
	case r.match.setup.Seats&^m.Seats == 0 && len(r.roster.Members()) == 1:
		r.sleepers.add(m)
		r.sleepers.soloMatch = r.match.setup.Match
	}
	r.roster.Release(m, session.ErrTimeout)
}

// releaseUnconfirmed ends the place of a newcomer that was never heard from. It may have its
// ticket all the same, and so becomes a sleeper, unless any other room will do for it.
func (r *room) releaseUnconfirmed(c *connection) {
	if c.mode != proto.QuickMatch || !r.public.waiting() {
		r.sleepers.add(c.member)
	}
	r.roster.Release(c.member, seating.ErrNeverConfirmed)
}

// asNewcomerIfSlept returns the applicant as a newcomer, if its own room closed while it
// slept and this one has taken the name. A client never follows a lower epoch than its own.
func (r *room) asNewcomerIfSlept(a *seating.Applicant) *seating.Applicant {
	t := a.Ticket
	if t == nil || t.Room.ID == r.ID || !r.server.planner.Slept(a) || r.epoch.Compare(t.Epoch) < 0 {
		return a
	}
	newcomer := *a
	newcomer.Hello.Resuming = false
	newcomer.Ticket = nil
	return &newcomer
}
