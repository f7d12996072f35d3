package proto

import (
	"encoding/json"
	"net/netip"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// A Direct is a message on [DirectChannel], and has one of its fields. An offer
// or a directory states all that its sender has to say, and the one with the
// highest serial counts, so their order of arrival does not matter.
type Direct struct {
	Offer     *Offer     `json:"offer,omitempty"`
	Directory *Directory `json:"directory,omitempty"`
	Signal    *Signal    `json:"signal,omitempty"`
}

// An Offer is a player's consent to direct paths, and where to find it.
type Offer struct {
	Serial       uint64           `json:"serial"`
	Candidates   []netip.AddrPort `json:"candidates"`
	Carrier      string           `json:"carrier,omitempty"` // a path, perhaps one that this relay has never heard of
	NeedsCarrier bool             `json:"needs_carrier,omitempty"`
}

// A Signal is a session.MeshSignal. The relay replaces the receiver's id in it
// with the sender's.
type Signal struct {
	Other      session.MeshID   `json:"other"`
	Data       []byte           `json:"data"`
	Candidates []netip.AddrPort `json:"candidates"`
}

// A Directory tells a player of the others who have made an offer.
type Directory struct {
	Serial     uint64          `json:"serial"`
	Self       session.MeshID  `json:"self"`
	Generation auth.Generation `json:"generation"`
	LifetimeMS int64           `json:"lifetime_ms"`
	Contacts   []Contact       `json:"contacts"`
}

// A Contact is one other player, as one player may know it.
type Contact struct {
	ID         session.MeshID   `json:"id"`
	Seats      lockstep.SeatSet `json:"seats,string"`
	Secret     auth.Secret      `json:"secret"`
	Candidates []netip.AddrPort `json:"candidates"`
	Carrier    bool             `json:"carrier,omitempty"`
}

// Contact returns the player with the given id, if the directory lists it.
func (d Directory) Contact(id session.MeshID) (Contact, bool) {
	for _, c := range d.Contacts {
		if c.ID == id {
			return c, true
		}
	}
	return Contact{}, false
}

// Encode returns the message as it travels.
func (d Direct) Encode() []byte { return encode(d) }

// ParseRelayDirect reads a message from a relay.
func ParseRelayDirect(data []byte) (d Direct, ok bool) {
	ok = json.Unmarshal(data, &d) == nil
	return d, ok
}

// ParsePlayerDirect reads a message from a player. The result is an offer or a
// signal, within the limit on candidates.
func ParsePlayerDirect(data []byte) (Direct, bool) {
	var d Direct
	if len(data) > maxFromPlayer || json.Unmarshal(data, &d) != nil {
		return Direct{}, false
	}
	switch {
	case d.Offer != nil && len(d.Offer.Candidates) <= session.MaxMeshCandidates:
		return Direct{Offer: d.Offer}, true
	case d.Signal != nil && len(d.Signal.Candidates) <= session.MaxMeshCandidates:
		return Direct{Signal: d.Signal}, true
	}
	return Direct{}, false
}
