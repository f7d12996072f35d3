// Package admission decides whether a relay has the memory and the time for one more
// login. A full relay refuses newcomers before it fails those who are playing, and the
// more a login has to lose, the longer it is admitted.
package admission

import (
	"github.com/stepwire/stepwire/relay/internal/budget"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// An Entry is what a login asks of the relay.
type Entry uint8

const (
	// NewRoom opens a room, whether by name, by code or by quick match.
	NewRoom Entry = iota
	// Latecomer is a spectator, or a player for a match that has begun without it.
	Latecomer
	// Player takes a seat in a lobby, which the relay has promised to serve.
	Player
	// Return takes back a place, or brings back a room that was playing.
	Return
)

// Conditions are what the relay is short of, as a login finds it.
type Conditions struct {
	// The parts of the memory budget that are in use: in all, by the login's
	// address, and by its room if it has one.
	Memory, ClientShare, RoomShare float64
	// Busy says that the relay is short of time.
	Busy bool
}

// Check returns the refusal of an entry, or nil.
func (c Conditions) Check(entry Entry) error {
	switch {
	case entry == Return && c.Memory >= budget.ReturnMark:
		// Clients of every version try again after this code.
		return proto.Refuse(session.ErrLimit, "this relay has no memory free just now")
	case entry == Return:
		return nil
	case c.Memory >= budget.PlayerMark:
		return proto.Refuse(proto.ErrLowMemory, "this relay is near its limit on memory, and admits only those who are returning")
	case c.Memory >= budget.RoomMark && entry != Player:
		return proto.Refuse(proto.ErrLowMemory, "this relay is near its limit on memory, and takes on no new rooms or latecomers")
	case c.ClientShare >= budget.ShareMark:
		return proto.Refuse(proto.ErrLowMemory, "the players at this address hold half of the relay's memory already")
	case c.RoomShare >= budget.ShareMark:
		return proto.Refuse(proto.ErrLowMemory, "this room holds half of the relay's memory already")
	case c.Busy && entry != Player:
		return proto.Refuse(proto.ErrBusy, "this relay is short of CPU time, and takes on no new rooms or latecomers")
	}
	return nil
}
