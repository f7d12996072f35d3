package lockstep

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// maxListedSpectators bounds what a Session remembers of a room's spectators.
const maxListedSpectators = 1 << 14

// SpectatorInfo is what a room shows of one spectator.
type SpectatorInfo struct {
	// ID is for KickSpectator. A spectator who connects again gets a new one.
	ID   uint64
	Name string
}

// Spectators returns who is watching, in order of arrival. The caller may keep it. A
// relay of the first release lists nobody.
func (s *Session) Spectators() []SpectatorInfo { return slices.Clone(s.company.spectators) }

// Kick drops whoever holds seat, connected or not. It is for a Host.
func (s *Session) Kick(seat int) error {
	if err := s.may(wire.VerbKick, "kick"); err != nil {
		return err
	}
	if seat < 0 || seat >= len(s.room.seats) {
		return fmt.Errorf("%w: the room has no seat %d", ErrNotAllowed, seat)
	}
	if !s.join.Welcomed() {
		return ErrBacklog
	}
	s.join.Send(wire.Request{Match: s.status.Match, Verb: wire.VerbKick, Seat: seat})
	return nil
}

// KickSpectator drops one of the Spectators. It is for a Host.
func (s *Session) KickSpectator(id uint64) error {
	const what = "kick a spectator"
	if _, listed := s.company.find(id); !listed {
		return cmp.Or(s.mayOrder(what), fmt.Errorf("%w: the room has no spectator %d", ErrNotAllowed, id))
	}
	return s.order(wire.KickSpectator{ID: id}, what)
}

// SetLocked closes the room's free seats to newcomers, or opens them. A seat's owner can
// still return, and spectators can still come. It is for a Host, and Status.Locked shows
// when it has taken effect.
func (s *Session) SetLocked(locked bool) error {
	return s.order(wire.SetLocked{Locked: locked}, "lock or unlock the room")
}

// order sends a host's order that is new in version 2.
func (s *Session) order(msg wire.Message, what string) error {
	if err := s.mayOrder(what); err != nil {
		return err
	}
	s.join.Send(msg)
	return nil
}

func (s *Session) mayOrder(what string) error {
	switch greeting := s.join.Greeting(); {
	case !s.join.Welcomed():
		return ErrBacklog
	case !greeting.Role.GivesOrders():
		return fmt.Errorf("%w: a %v may not %s", ErrNotAllowed, s.status.Role, what)
	case greeting.Version < wire.Version2:
		return fmt.Errorf("%w: the relay is too old to %s: upgrade it", ErrNotAllowed, what)
	}
	return nil
}

func (s *Session) receiveAccess(access wire.Access) {
	s.join.Greeting().Role = access.Role
	s.status.Role = Role(access.Role)
	s.status.Locked = access.Locked
}

// company is what one handshake has told a Session about the others.
type company struct {
	connections map[int]Connection // by seat
	spectators  []SpectatorInfo    // by id
}

func (c *company) noteConnection(news wire.ConnectionNews) {
	if c.connections == nil {
		c.connections = map[int]Connection{}
	}
	c.connections[news.Seat] = connectionOf(news.Connection)
}

func (c *company) noteSpectator(news wire.SpectatorNews) {
	i, listed := c.find(news.ID)
	switch {
	case listed && !news.Present:
		c.spectators = slices.Delete(c.spectators, i, i+1)
	case !listed && news.Present && len(c.spectators) < maxListedSpectators:
		c.spectators = slices.Insert(c.spectators, i, SpectatorInfo{ID: news.ID, Name: news.Name})
	}
}

func (c *company) find(id uint64) (int, bool) {
	return slices.BinarySearchFunc(c.spectators, id, func(s SpectatorInfo, id uint64) int { return cmp.Compare(s.ID, id) })
}
