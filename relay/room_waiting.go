package relay

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

// This file keeps players from waiting in vain in a room that quick match opened.

// waitingHold is how long a player who is cut off may keep others waiting for a quick
// match. One who comes back later is found another room.
const waitingHold = 5 * time.Second

// moveTime allows for the login, and the redirect, that take a player to another room.
const moveTime = 3 * time.Second

// dismissCutOff frees the seats of players who have been cut off for waitingHold,
// if somebody else is waiting.
func (p *publicRoom) dismissCutOff(now time.Time) {
	if !p.somebodyWaits() {
		return
	}
	for _, m := range slices.Clone(p.room.roster.Members()) {
		if m.Seats != 0 && p.overstayed(now, m) {
			p.dismiss(now, m, "this player was cut off while others were waiting")
		}
	}
}

// somebodyWaits reports whether a player who is being heard is waiting for a quick match.
func (p *publicRoom) somebodyWaits() bool {
	if !p.waiting() {
		return false
	}
	heard, _ := p.census()
	return heard > 0
}

// overstayed reports whether a player has had its time to come back.
func (p *publicRoom) overstayed(now time.Time, m *seating.Member) bool {
	c := p.room.connections.byMember[m]
	if c == nil {
		return m.AwayFor(now, waitingHold)
	}
	silence := c.peer.Stats().Silence
	if p.phase == lockstep.Loading {
		// A game need not update while it loads, and in a browser its connection stops with it.
		mayBeLoading := c.loadsInSilence && silence < now.Sub(p.phaseSince)
		return silence >= waitingHold && !mayBeLoading
	}
	stopped := !c.playedAt.IsZero() && now.Sub(c.playedAt) >= waitingHold
	return silence >= waitingHold || stopped
}

// merge sends players to ask again, as far as a better room has seats for them.
// Departures and failures leave players waiting apart who would not otherwise meet,
// unless newcomers happened to fill each of their rooms.
func (p *publicRoom) merge(now time.Time) {
	r, matcher := p.room, p.room.server.matcher
	if p.apart || p.offer.Free == 0 || p.offer.Settled || p.promises.Seats() > 0 {
		return
	}
	elsewhere, sent := matcher.leases.heldElsewhere(now, p.pool), 0
	for _, m := range slices.Clone(r.roster.Members()) {
		if elsewhere || matcher.offers.Outranked(p.pool, p.offer, sent+m.Seats.Len()) {
			sent += m.Seats.Len()
			p.dismiss(now, m, "quick match has found a fuller room")
		}
	}
}

// settled reports whether the room's members must stay in it: because they have played
// there, or one of them chose it or has a token that is too old to ask for another.
func (p *publicRoom) settled(now time.Time) bool {
	r := p.room
	return !p.waiting() || slices.ContainsFunc(r.roster.Members(), func(m *seating.Member) bool {
		c := r.connections.byMember[m]
		return c == nil || c.mode != proto.QuickMatch || !c.credit.Lasts(now.Add(moveTime))
	})
}

// dismiss ends a member's place, and has its client ask for another.
func (p *publicRoom) dismiss(now time.Time, m *seating.Member, reason string) {
	r := p.room
	if c := r.connections.byMember[m]; c != nil {
		c.peer.Disconnect(proto.ErrStartOver, reason)
		r.detach(now, c)
	}
	r.roster.Release(m, proto.ErrStartOver)
}
