package proto

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

// A Policy is a lockstep.Policy as it travels and is stored.
type Policy struct {
	LockAtStart      bool  `json:"lock_at_start,omitempty"`
	NoSpectators     bool  `json:"no_spectators,omitempty"`
	SpectatorDelayMS int32 `json:"spectator_delay_ms,omitempty"`
	HoldLimitMS      int32 `json:"hold_limit_ms,omitempty"`
}

// PolicyOf converts a valid policy. It rounds times up, since zero means none.
func PolicyOf(p lockstep.Policy) Policy {
	ms := func(d time.Duration) int32 { return int32((d + time.Millisecond - 1) / time.Millisecond) }
	return Policy{LockAtStart: p.LockAtStart, NoSpectators: p.NoSpectators, SpectatorDelayMS: ms(p.SpectatorDelay), HoldLimitMS: ms(p.HoldLimit)}
}

// RoomPolicy returns the policy of a room with these settings. Strangers who were matched
// with each other expect no more strangers, so quick match locks its rooms at the start.
func (s Settings) RoomPolicy() lockstep.Policy {
	p := s.Policy
	return lockstep.Policy{
		LockAtStart: p.LockAtStart || s.Quick, NoSpectators: p.NoSpectators,
		SpectatorDelay: time.Duration(p.SpectatorDelayMS) * time.Millisecond,
		HoldLimit:      time.Duration(p.HoldLimitMS) * time.Millisecond,
	}
}

// A State is what has been decided in a room since it opened, beside who has which place.
// It is in the room's record and in every member's ticket, so it survives whatever they do.
type State struct {
	// Revision says which of two states has the later Host, HostGone and Memo. It draws on
	// the clock, so that it rises through epochs that never hear of each other.
	Revision uint64 `json:"revision,omitempty,string"`
	// Host is the place that was last given the host's role, or 0 if none ever was.
	Host     uint64 `json:"host,omitempty,string"`
	HostGone bool   `json:"host_gone,omitempty"` // that place has ended
	Memo     []byte `json:"memo,omitempty"`      // the Sequencer's

	// FirstMatch is the number under which a room is waiting for a quick match, or last was,
	// if that is above 1. It only rises.
	FirstMatch uint64 `json:"first_match,omitempty"`

	// Bans are never lifted, so those of all states hold together. The oldest is first.
	Bans []Ban `json:"bans,omitempty"`
}

// A Ban keeps a kicked member out.
type Ban struct {
	Place uint64 `json:"place,string"`
	// Mark stands for the person, if anything is known of who it was.
	Mark uint64 `json:"mark,omitempty,string"`
	// Unclaimed is a seat whose holder the room had yet to hear from. The ban covers every
	// earlier place with that seat.
	Unclaimed lockstep.SeatSet `json:"unclaimed,omitempty,string"`
}

// Covers reports whether the ban ended the place.
func (b Ban) Covers(p Place) bool {
	return b.Place == p.ID || b.Place > p.ID && b.Unclaimed&p.Seats != 0
}

// maxTicketBans is how many of the latest bans a ticket holds, if it has the room.
const maxTicketBans = 24

// LatestBans returns a copy of as many bans as a ticket can hold.
func (s State) LatestBans() []Ban { return slices.Clone(s.withBans(maxTicketBans).Bans) }

// withBans returns the state with no more than the latest n of its bans.
func (s State) withBans(n int) State {
	s.Bans = s.Bans[max(0, len(s.Bans)-n):]
	return s
}
