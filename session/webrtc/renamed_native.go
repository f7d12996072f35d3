//go:build !js

package webrtc

import (
	"net/netip"

	"github.com/stepwire/stepwire/session/internal/seam"
	"github.com/stepwire/stepwire/udp"
)

func (c *Carrier) SharePort(addr netip.AddrPort, write func(udp.Packet)) (seam.PortGuest, error) {
	c.public = c.Public
	return c.carrier.SharePort(addr, write)
}
