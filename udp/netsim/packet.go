package netsim

// A packet is a datagram or a stream's segment on its way. Packets are reused,
// so steady traffic allocates nothing.
type packet struct {
	Datagram
	segment segment // its kind is zero for a datagram

	net   *Network
	timer Timer
	dst   *Host
	links [2]*Link // still to be crossed, in order; either may be nil
}

func (n *Network) newPacket(d Datagram) *packet {
	var p *packet
	if last := len(n.spare) - 1; last >= 0 {
		p, n.spare = n.spare[last], n.spare[:last]
	} else {
		p = &packet{net: n}
		p.timer = Timer{clock: n.Clock, f: p.advance, index: -1}
	}
	p.Datagram = Datagram{From: unmap(d.From), To: unmap(d.To), Data: append(p.Data[:0], d.Data...)}
	p.segment, p.dst, p.links, p.timer.owner = segment{}, nil, [2]*Link{}, nil
	return p
}

func (p *packet) release() { p.net.spare = append(p.net.spare, p) }

func (p *packet) isDatagram() bool { return p.segment.kind == 0 }

func (p *packet) size() int {
	if p.isDatagram() {
		return ipHeader(p.To.Addr()) + udpHeader + len(p.Data)
	}
	return ipHeader(p.To.Addr()) + tcpHeader + len(p.Data)
}

func (p *packet) droppedBy(h *Host, dir Direction) bool {
	if p.isDatagram() {
		return h.faults.dropsDatagram(dir, p.Datagram)
	}
	return h.faults.dropsSegment(dir, p.To.Addr())
}

// transmit sends a packet from a host.
func (h *Host) transmit(p *packet) {
	h.stats.Up.add(p.size(), p.isDatagram())
	if !h.owns(p.From.Addr()) || p.droppedBy(h, Up) {
		p.release()
		return
	}
	h.net.route(h, p)
}

// route finds a packet's destination and links, and sets it going. src is nil
// for an injected packet.
func (n *Network) route(src *Host, p *packet) {
	if src != nil {
		p.dst = src.neighbour(p.To.Addr())
	}
	if p.dst == nil {
		if src != nil {
			p.links[0] = src.link.up
			if src.nat != nil {
				src.nat.outbound(src, p)
			}
		}
		p.dst = n.destination(p)
		if p.dst == nil {
			p.release()
			return
		}
		p.links[1] = p.dst.link.down
	}
	if l := n.pairs[[2]*Host{src, p.dst}]; l != nil {
		p.links = [2]*Link{l}
	}
	p.cross()
}

// destination returns the host that a packet on the public network is for.
func (n *Network) destination(p *packet) *Host {
	if nat := n.nats[p.To.Addr()]; nat != nil {
		return nat.holder(p)
	}
	return n.public.hosts[p.To.Addr()]
}

// cross sends the packet over its next link. It never delivers at once.
func (p *packet) cross() {
	l := p.nextLink()
	if l == nil {
		p.timer.Reset(0)
		return
	}
	fate := l.Send(p.net.now, p.size())
	if fate.Copies == 0 {
		p.release()
		return
	}
	p.timer.set(fate.At[0])
	if fate.Copies == 2 {
		twin := p.net.newPacket(p.Datagram)
		twin.segment, twin.dst, twin.links = p.segment, p.dst, p.links
		twin.timer.set(fate.At[1])
	}
}

// nextLink removes and returns the next link that can affect the packet.
func (p *packet) nextLink() *Link {
	for i, l := range p.links {
		p.links[i] = nil
		if l != nil && (l.profile != Profile{} || l.last > p.net.now) {
			return l
		}
	}
	return nil
}

// advance runs when the packet reaches the end of a link, or its frozen
// receiver thaws.
func (p *packet) advance() {
	h := p.dst
	switch waited := p.timer.owner != nil; {
	case p.links != [2]*Link{}:
		p.cross()
		return
	case !waited && !p.admit():
	case h.process.thaw > p.net.now:
		p.timer.owner = h.process
		p.timer.set(h.process.thaw)
		return
	case p.isDatagram():
		if s := h.sockets[p.To.Port()]; s != nil && s.receive != nil {
			s.receive(p.Datagram)
		}
	default:
		h.receiveSegment(p)
	}
	p.release()
}

// admit takes the packet through its receiver's NAT and faults.
func (p *packet) admit() bool {
	h := p.dst
	if h.nat != nil && p.To.Addr() == h.nat.addr && !h.nat.inbound(p) {
		return false
	}
	if !h.owns(p.To.Addr()) || p.droppedBy(h, Down) {
		return false
	}
	h.stats.Down.add(p.size(), p.isDatagram())
	p.net.record(p.Datagram)
	return true
}
