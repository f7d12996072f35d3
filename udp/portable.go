package udp

import (
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const (
	// The standard library has no write that fails in place of waiting, so a
	// deadline stands in. It only matters while the send buffer is full.
	writePatience = 50 * time.Millisecond
	// maxSources bounds the cache of control messages, one a local address.
	maxSources = 256
)

// portableIO moves one packet a call, with the standard library. A socket bound
// to all addresses learns and sets the local address through control messages,
// which x/net supports on Unix but not on Windows.
type portableIO struct {
	handle
	conn  *net.UDPConn
	bound netip.Addr

	// Read's: the last control message, so that only a change is parsed.
	control, lastControl []byte
	lastLocal            netip.Addr

	mu      sync.Mutex
	sources map[netip.Addr][]byte
}

func newPortableIO(conn *net.UDPConn, bound netip.Addr, _ Options) (batchIO, error) {
	p := &portableIO{handle: conn, conn: conn, bound: bound, sources: map[netip.Addr][]byte{}}
	switch {
	case !bound.IsUnspecified():
		p.lastLocal = bound
	case bound.Is4() && ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true) == nil:
		p.control = ipv4.NewControlMessage(ipv4.FlagDst)
	case bound.Is6() && ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true) == nil:
		p.control = ipv6.NewControlMessage(ipv6.FlagDst)
	}
	return p, nil
}

func (p *portableIO) read(batch []Packet) (int, error) {
	buf := batch[0].Data[:cap(batch[0].Data)]
	n, controlSize, _, from, err := p.conn.ReadMsgUDPAddrPort(buf, p.control)
	if err != nil {
		return 0, err
	}
	if control := p.control[:controlSize]; string(control) != string(p.lastControl) {
		p.lastControl, p.lastLocal = append(p.lastControl[:0], control...), p.destination(control)
	}
	batch[0] = Packet{Data: buf[:n], Remote: unmap(from), Local: p.lastLocal}
	return 1, nil
}

func (p *portableIO) destination(control []byte) netip.Addr {
	var v4 ipv4.ControlMessage
	var v6 ipv6.ControlMessage
	var ip net.IP
	if p.bound.Is4() && v4.Parse(control) == nil {
		ip = v4.Dst
	} else if v6.Parse(control) == nil {
		ip = v6.Dst
	}
	a, _ := netip.AddrFromSlice(ip)
	return withZone(a.Unmap(), uint32(v6.IfIndex))
}

func (p *portableIO) write(batch []Packet) int {
	packet := &batch[0]
	if !packet.Remote.IsValid() || p.conn.SetWriteDeadline(time.Now().Add(writePatience)) != nil {
		return 0
	}
	source := p.source(packet.Local)
	_, _, err := p.conn.WriteMsgUDPAddrPort(packet.Data, source, packet.Remote)
	if err != nil && source != nil {
		// Not every system can set an IPv4 source on a dual-stack socket.
		_, _, err = p.conn.WriteMsgUDPAddrPort(packet.Data, nil, packet.Remote)
	}
	if err != nil {
		return 0
	}
	return 1
}

// source returns the control message that makes a packet leave from local.
func (p *portableIO) source(local netip.Addr) []byte {
	if p.control == nil || !local.IsValid() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	control, ok := p.sources[local]
	if ok && local.Zone() == "" { // a zone's index changes when its interface is replaced
		return control
	}
	if local.Is4() {
		control = (&ipv4.ControlMessage{Src: local.AsSlice()}).Marshal()
	} else {
		control = (&ipv6.ControlMessage{Src: local.AsSlice(), IfIndex: int(zoneIndex(local))}).Marshal()
	}
	if len(p.sources) == maxSources {
		clear(p.sources)
	}
	p.sources[local] = control
	return control
}
