package netsim

import "net/netip"

// A Datagram is a UDP payload and its addresses. Data that is passed to a
// callback is valid until the callback returns.
type Datagram struct {
	From, To netip.AddrPort
	Data     []byte
}

// Faults are switches that drop traffic silently, as a firewall or a dead link
// does. The zero Faults drop nothing.
type Faults struct {
	// BlockUDP and BlockTCP drop a protocol in the given directions.
	BlockUDP, BlockTCP Direction
	// BlockIPv4 and BlockIPv6 drop an address family in both directions.
	BlockIPv4, BlockIPv6 bool
	// MaxDatagram, unless zero, drops datagrams with a longer payload.
	MaxDatagram int
	// Drop, unless nil, sees each datagram of either direction that the other
	// switches let through, and drops those for which it returns true.
	Drop func(Datagram) bool
}

// Blackout returns the faults of a total outage.
func Blackout() Faults { return Faults{BlockUDP: Both, BlockTCP: Both} }

func (f *Faults) dropsDatagram(dir Direction, d Datagram) bool {
	return f.BlockUDP&dir != 0 || f.blocksFamily(d.To.Addr()) ||
		f.MaxDatagram > 0 && len(d.Data) > f.MaxDatagram ||
		f.Drop != nil && f.Drop(d)
}

func (f *Faults) dropsSegment(dir Direction, to netip.Addr) bool {
	return f.BlockTCP&dir != 0 || f.blocksFamily(to)
}

func (f *Faults) blocksFamily(a netip.Addr) bool {
	return f.BlockIPv4 && a.Is4() || f.BlockIPv6 && a.Is6()
}

// Traffic counts one direction of a link.
type Traffic struct {
	// Packets and Bytes count IP packets, headers included.
	Packets, Bytes uint64
	// Datagrams is how many of the packets were UDP.
	Datagrams uint64
}

// Stats counts a link's traffic where the player stands: Up is what was sent,
// lost or not, and Down is what arrived.
type Stats struct{ Up, Down Traffic }

func (t *Traffic) add(size int, isDatagram bool) {
	t.Packets++
	t.Bytes += uint64(size)
	if isDatagram {
		t.Datagrams++
	}
}

const (
	udpHeader = 8
	tcpHeader = 32 // with timestamps, as Linux sends it
)

func ipHeader(a netip.Addr) int {
	if a.Is4() {
		return 20
	}
	return 40
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
