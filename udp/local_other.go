//go:build !windows

package udp

import (
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// askForLocals has the system tell which address each packet reached. It returns a
// buffer for those control messages, or nil if the system refuses.
func askForLocals(conn *net.UDPConn, bound netip.Addr) []byte {
	switch {
	case bound.Is4() && ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true) == nil:
		return ipv4.NewControlMessage(ipv4.FlagDst)
	case bound.Is6() && ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true) == nil:
		return ipv6.NewControlMessage(ipv6.FlagDst) // covers mapped IPv4 too
	}
	return nil
}

// parseLocal returns the address that a packet reached, or the zero one.
func parseLocal(control []byte, bound netip.Addr) netip.Addr {
	var v4 ipv4.ControlMessage
	var v6 ipv6.ControlMessage
	var ip net.IP
	if bound.Is4() && v4.Parse(control) == nil {
		ip = v4.Dst
	} else if v6.Parse(control) == nil {
		ip = v6.Dst
	}
	a, _ := netip.AddrFromSlice(ip)
	return withZone(a.Unmap(), uint32(v6.IfIndex))
}

// marshalLocal returns the control message that makes a packet leave from local.
func marshalLocal(local netip.Addr) []byte {
	if local.Is4() {
		return (&ipv4.ControlMessage{Src: local.AsSlice()}).Marshal()
	}
	return (&ipv6.ControlMessage{Src: local.AsSlice(), IfIndex: int(zoneIndex(local))}).Marshal()
}
