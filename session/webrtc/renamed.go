package webrtc

import "net/netip"

// Carrier is the old spelling of New.
type Carrier struct {
	Public []netip.AddrPort
	carrier
}
