package session

import (
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// receivePacket authenticates a packet and acts on it. One that came out of a
// carrier has no address.
func (p *Peer) receivePacket(now time.Time, h wire.Header, packet []byte, from route.Address) {
	if p.stage == stageEnded || !p.keys.Has(h.Kind) {
		p.e.counters.drop(dropUnknown)
		return
	}
	if h.Kind == wire.KindData {
		h.Number = uint64(p.ack.ExpandNumber(h.Number, h.NumberSize))
	}
	payload, err := p.keys.Open(now, h, packet)
	if err != nil {
		p.e.counters.drop(reasonFor(err))
		return
	}
	// A packet that came through the tunnel was charged for as the tunnel's.
	charged := p.tunneler != nil && !from.IsValid()
	if !charged && !p.traffic.Allow(now, len(packet)) {
		p.e.counters.drop(dropLimited)
		return
	}
	p.heard = now
	p.requestUpdate()
	if p.prober.Health() != route.Healthy {
		p.requestTimers()
	}
	if p.dialer == nil && from.IsValid() {
		if token, due := p.addresses.Seen(now, from, len(packet), p.e.newToken); due {
			p.sendProbe(now, wire.Probe{Type: wire.ProbeChallenge, Token: token}, from)
		}
	}
	switch h.Kind {
	case wire.KindData:
		err = p.ack.ReceivePacket(now, ack.PacketNumber(h.Number), payload, (*receiver)(p))
	case wire.KindProbe:
		err = p.receiveProbe(now, payload, from)
	case wire.KindTunnel:
		if p.tunneler != nil {
			p.tunneler.Tunneled(payload)
		}
	}
	if err != nil {
		p.failViolation(err)
	}
}

// canSendPackets reports whether there is a live key and somewhere to send to.
func (p *Peer) canSendPackets(now time.Time) bool {
	return p.want != WebSocket && p.keys.Live(now) && (p.carrier != nil || p.addresses.Current().IsValid())
}

// payloadLimit returns the largest payload that fits in a datagram of the given
// size, together with its packet's overhead and what a carrier adds.
func (p *Peer) payloadLimit(datagram int) int {
	room := datagram - wire.MaxOverhead
	if p.carrier != nil {
		room -= p.carrier.Overhead()
	}
	if p.tunneler != nil {
		room -= wire.MaxOverhead
	}
	return room
}

// sendPackets sends the data packets that package ack has ready.
func (p *Peer) sendPackets(now time.Time) {
	if !p.canSendPackets(now) {
		return
	}
	room := p.payloadLimit(p.sizer.Size())
	for {
		buffer := p.group.batch.buffer()
		number, n := p.ack.NextPacket(now, buffer[wire.MaxHeader:][:room])
		if n == 0 {
			return
		}
		if n > p.payloadLimit(wire.MinDatagram) && p.sizer.SentLarge() {
			p.requestTimers()
		}
		h := wire.Header{Kind: wire.KindData, Number: uint64(number), NumberSize: p.ack.NumberSize(number)}
		p.sendPacket(p.keys.Seal(now, h, buffer, n), route.Address{})
	}
}

// sendPacket sends a packet to an address or, without one, the way that data goes.
func (p *Peer) sendPacket(packet []byte, to route.Address) {
	if p.carrier != nil && !to.IsValid() {
		p.carrier.Send(packet)
	} else {
		p.sendDatagram(packet, to)
	}
}

// sendDatagram sends from the endpoint's own socket, by default to the best address known.
func (p *Peer) sendDatagram(datagram []byte, to route.Address) {
	if destination, ok := p.addresses.Destination(to, len(datagram)); ok {
		p.group.batch.send(datagram, destination)
	}
}
