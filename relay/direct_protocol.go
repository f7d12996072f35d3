package relay

import (
	"net/netip"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// docs/direct-protocol.md specifies the messages in this file.
const (
	directChannel    = 5
	maxDirectMessage = 8 << 10 // bytes from a player
	// maxDirect is how many of a room's members can have direct paths. Each sends
	// to all the others, so beyond it the relay's coalescing serves them better.
	maxDirect = session.MaxMeshLinks + 1
)

// A directMessage has one of its fields. An offer or a directory states all that
// its sender has to say, and the one with the highest serial counts, so their
// order of arrival does not matter.
type directMessage struct {
	Offer     *offer     `json:"offer,omitempty"`
	Directory *directory `json:"directory,omitempty"`
	Signal    *signal    `json:"signal,omitempty"`
}

// An offer is a player's consent to direct paths, and where to find it.
type offer struct {
	Serial       uint64           `json:"serial"`
	Candidates   []netip.AddrPort `json:"candidates"`
	Carrier      string           `json:"carrier,omitempty"` // a path, perhaps one that this relay has never heard of
	NeedsCarrier bool             `json:"needs_carrier,omitempty"`
}

// sharesCarrier reports whether two players can use a carrier, and have reason to.
func (o *offer) sharesCarrier(other *offer) bool {
	return o.Carrier != "" && o.Carrier == other.Carrier && (o.NeedsCarrier || other.NeedsCarrier)
}

// A signal is a session.MeshSignal. The relay replaces the receiver's id in it
// with the sender's.
type signal struct {
	Other      session.MeshID   `json:"other"`
	Data       []byte           `json:"data"`
	Candidates []netip.AddrPort `json:"candidates"`
}

// A directory tells a player of the others who have made an offer.
type directory struct {
	Serial     uint64          `json:"serial"`
	Self       session.MeshID  `json:"self"`
	Generation auth.Generation `json:"generation"`
	LifetimeMS int64           `json:"lifetime_ms"`
	Contacts   []contact       `json:"contacts"`
}

// A contact is one other player, as one player may know it.
type contact struct {
	ID         session.MeshID   `json:"id"`
	Seats      lockstep.SeatSet `json:"seats,string"`
	Secret     auth.Secret      `json:"secret"`
	Candidates []netip.AddrPort `json:"candidates"`
	Carrier    bool             `json:"carrier,omitempty"`
}

// plausible reports whether to pass on a player's candidate, given the addresses
// from which the relay sees that player and the one who would probe it.
func plausible(candidate, owner, prober netip.Addr) bool {
	switch {
	case candidate.Zone() != "":
		return false
	case candidate.IsLoopback():
		return owner.IsLoopback() && prober.IsLoopback()
	case !candidate.IsGlobalUnicast():
		return false
	case !public(candidate):
		// A private address means something only on its own network.
		return owner == prober || !public(owner) && !public(prober)
	}
	// The relay cannot vouch for the IP version that the player did not use.
	return candidate == owner || candidate.Is4() != owner.Is4()
}

// carrierNAT is RFC 6598's range, which netip does not count as private.
var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

func public(a netip.Addr) bool {
	return a.IsGlobalUnicast() && !a.IsPrivate() && !carrierNAT.Contains(a)
}
