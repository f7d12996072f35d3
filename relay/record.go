package relay

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/store"
)

const (
	headVersion = 1
	headRefresh = 10 * time.Second // how stale a head's Seen may be
)

// A roomHead is the head of a room's record in the store. The record's log is
// the Sequencer's checkpoint.
type roomHead struct {
	Version    int              `json:"version"` // zero if there is no record
	RoomID     uint64           `json:"room_id,string"`
	Closed     bool             `json:"closed,omitempty"`
	Seen       time.Time        `json:"seen"` // when the owner wrote it
	Game       string           `json:"game,omitempty"`
	Rules      lockstep.Rules   `json:"rules"`
	Members    []place          `json:"members,omitempty"`
	Departures []departure      `json:"departures,omitempty"`
	Unclaimed  lockstep.SeatSet `json:"unclaimed,omitempty,string"`
}

func parseHead(data []byte) (roomHead, error) {
	var format struct{ Version int }
	if json.Unmarshal(data, &format) == nil && format.Version > headVersion {
		return roomHead{}, fmt.Errorf("the room's record has version %d, and this relay reads %d: upgrade it", format.Version, headVersion)
	}
	// A damaged head counts as none, since tickets can stand in for it. So do rules
	// that we cannot use: a relay that stores new ones must raise the version.
	var h roomHead
	if readable := json.Unmarshal(data, &h) == nil; !readable || !h.valid() {
		return roomHead{}, nil
	}
	return h, nil
}

func (h *roomHead) valid() bool {
	if h.Version != headVersion || h.Rules.Validate() != nil {
		return false
	}
	free := allSeats(h.Rules)
	for _, p := range h.Members {
		if p.Seats&^free != 0 {
			return false
		}
		free &^= p.Seats
	}
	return true
}

// alive reports whether the room's members may still be looking for it.
func (h *roomHead) alive(now time.Time, limits Limits) bool {
	return h.Version != 0 && !h.Closed && now.Sub(h.Seen) < limits.SeatHold+headRefresh
}

func (h *roomHead) identity(name string) identity {
	return identity{name: name, id: h.RoomID, game: h.Game, rules: h.Rules}
}

// storedState is how far the store has followed a room.
type storedState struct {
	whole  bool // it has every update so far
	serial uint64
	headAt time.Time
}

// nextUpdate returns what the store has yet to hear. For a closed room that is
// a record which says so, and voids its tickets on every relay.
func (r *room) nextUpdate(now time.Time) store.Update {
	r.stored.serial++
	u := store.Update{Room: r.name, Lease: store.Lease{Epoch: r.epoch}, Serial: r.stored.serial}
	head := roomHead{Version: headVersion, RoomID: r.id, Closed: r.closed, Seen: now.UTC(), Game: r.game, Rules: r.rules}
	if r.closed {
		u.Reset, u.Head = true, encode(head)
		return u
	}

	u.Owner, u.TTL = r.server.name, leaseTTL
	checkpoint, replace := r.sequencer.Checkpoint(!r.stored.whole)
	if u.Reset = replace || !r.stored.whole; len(checkpoint) > 0 {
		u.Entries = [][]byte{checkpoint}
	}
	if u.Reset || r.roster.changed || now.Sub(r.stored.headAt) >= headRefresh {
		for _, m := range r.roster.members {
			if m.arrived { // or its seat would be held for a ticket that nobody may have
				head.Members = append(head.Members, m.place)
			}
		}
		head.Departures, head.Unclaimed = slices.Clone(r.roster.departures), r.roster.unclaimed
		u.Head, r.roster.changed, r.stored.headAt = encode(head), false, now
	}
	return u
}
