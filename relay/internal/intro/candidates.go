package intro

import (
	"net/netip"
	"slices"
)

// plausibleCandidates returns those of the owner's candidates that the prober may
// be told of. Without the check, a player could aim the others at any address.
func plausibleCandidates(candidates []netip.AddrPort, owner, prober Peer) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(candidates), func(c netip.AddrPort) bool {
		return !plausible(c.Addr().Unmap(), owner.RemoteAddr().Addr().Unmap(), prober.RemoteAddr().Addr().Unmap())
	})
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
