package proto

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

const (
	// HeadVersion is the version that this relay writes, and the latest that it reads.
	HeadVersion = 1
	// HeadRefresh is the longest that an owner leaves a head unwritten.
	HeadRefresh = 10 * time.Second
)

// A Head is the first part of a room's record in the store. The other, its log,
// is the Sequencer's checkpoint.
type Head struct {
	Version  int            `json:"version"`
	RoomID   uint64         `json:"room_id,string"`
	Closed   bool           `json:"closed,omitempty"`
	Seen     time.Time      `json:"seen"` // when the owner wrote it
	Game     string         `json:"game,omitempty"`
	Rules    lockstep.Rules `json:"rules"`
	Settings Settings       `json:"settings,omitzero"`
	Roster
	Earlier []EarlierRoom `json:"earlier,omitempty"` // oldest first
	Reopening
}

// A Reopening is who may open a room again once it has closed, and where it then stands.
type Reopening struct {
	Sleepers []Sleeper `json:"sleepers,omitempty"`
	// Finished is the latest match that was over, and reported, when the room last closed.
	Finished uint64 `json:"finished,omitempty"`
	// Reached is the match that the room was at then, in whatever phase.
	Reached uint64 `json:"reached,omitempty"`
	// Bans are the latest that it had then. A sleeper's ticket may be older than they are.
	Bans []Ban `json:"bans,omitempty"`
}

// MaxSleepers bounds the sleepers that a room remembers. The oldest goes first.
const MaxSleepers = 64

// A Sleeper is a place that ended because its holder was cut off.
type Sleeper struct {
	ID uint64 `json:"id,string"`
}

// An EarlierRoom had this name before, and has ended. Its tickets are void.
type EarlierRoom struct {
	ID uint64 `json:"room_id,string"`
}

// A Roster is who has a place in a room, and who had one.
type Roster struct {
	Members    []Place     `json:"members,omitempty"`
	Departures []Departure `json:"departures,omitempty"`
	// Unclaimed seats are kept for ticket holders whom the room has yet to hear from.
	Unclaimed lockstep.SeatSet `json:"unclaimed,omitempty,string"`
	State     State            `json:"state,omitzero"`
}

// A Departure is a place that has ended, and why. Its tickets are void.
type Departure struct {
	Place
	Cause session.Code `json:"cause"`
	// Unclaimed marks the kick of a seat whose holder the room had yet to hear
	// from. It stands for every earlier place with that seat.
	Unclaimed bool `json:"unclaimed,omitempty"`
}

// Voids reports whether any of the departures stands for the place.
func Voids(departures []Departure, p Place) bool {
	return slices.ContainsFunc(departures, func(d Departure) bool {
		return d.ID == p.ID || d.Unclaimed && d.ID > p.ID && d.Seats&p.Seats != 0
	})
}

// Room returns the room that the head describes. The name is the record's key.
func (h *Head) Room(name string) Room {
	return Room{Name: name, ID: h.RoomID, Game: h.Game, Rules: h.Rules, Settings: h.Settings}
}

// Encode returns the head as it is stored.
func (h *Head) Encode() []byte { return encode(*h) }

// ParseHead returns nil for a head that is absent or damaged, since tickets can
// stand in for it. Rules that this relay cannot use count as damage, so a relay
// that stores new ones must raise the version. Only a later version is an error.
func ParseHead(data []byte) (*Head, error) {
	var format struct{ Version int }
	if json.Unmarshal(data, &format) == nil && format.Version > HeadVersion {
		return nil, fmt.Errorf("the room's record has version %d, and this relay reads %d: upgrade it", format.Version, HeadVersion)
	}
	var h Head
	readable := json.Unmarshal(data, &h) == nil
	if !readable || !h.valid() {
		return nil, nil
	}
	return &h, nil
}

func (h *Head) valid() bool {
	if h.Version != HeadVersion || h.Rules.Validate() != nil {
		return false
	}
	free := AllSeats(h.Rules)
	for _, p := range h.Members {
		if p.Seats&^free != 0 {
			return false
		}
		free &^= p.Seats
	}
	return true
}
