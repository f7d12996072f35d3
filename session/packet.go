package session

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
)

// receivePacket authenticates a packet and acts on it. One that came out of a
// carrier has no address.
func (p *Peer) receivePacket(now time.Time, h header, packet []byte, from address) {
	ring := p.keys.rings[h.kind]
	if p.stage == stageEnded || ring == nil {
		p.e.counters.drop(dropUnknown)
		return
	}
	if h.kind == kindData {
		h.number = uint64(p.ack.ExpandNumber(h.number, h.numberSize))
	}
	payload, err := ring.Open(now, h.phase, h.number, packet, h.size())
	if err != nil {
		p.e.counters.drop(rejection(err))
		return
	}
	paidInTunnel := p.tunneler != nil && !from.remote.IsValid()
	if !paidInTunnel && !p.limiter.allow(now, len(packet)) {
		p.e.counters.drop(dropLimited)
		return
	}
	p.heard = now
	p.touch()
	if !p.prober.healthy {
		p.review()
	}
	if p.dialer == nil && from.remote.IsValid() {
		p.notice(now, from, len(packet))
	}
	switch h.kind {
	case kindData:
		err = p.ack.ReceivePacket(now, ack.PacketNumber(h.number), payload, (*receiver)(p))
	case kindProbe:
		err = p.receiveProbe(now, payload, from)
	case kindTunnel:
		if p.tunneler != nil {
			p.tunneler.Tunneled(payload)
		}
	}
	if err != nil {
		p.violate(err)
	}
}

func rejection(err error) dropReason {
	switch {
	case errors.Is(err, auth.ErrReplayed):
		return dropReplayed
	case errors.Is(err, auth.ErrNoLiveKey):
		return dropExpired
	}
	return dropForged
}

// canSendPackets reports whether there is a live key and somewhere to send to.
func (p *Peer) canSendPackets(now time.Time) bool {
	return p.want != WebSocket && p.keys.live(now) && (p.carrier != nil || p.addresses.current.remote.IsValid())
}

// packetLimit returns the size of the largest packet that fits in a datagram of
// the given size, together with what a carrier adds.
func (p *Peer) packetLimit(datagram int) int {
	if p.carrier != nil {
		datagram -= p.carrier.Overhead()
	}
	if p.tunneler != nil {
		datagram -= maxSeal
	}
	return datagram
}

// sendPackets sends the data packets that package ack has ready.
func (p *Peer) sendPackets(now time.Time) {
	if !p.canSendPackets(now) {
		return
	}
	limit := p.packetLimit(p.sizer.size()) - maxSeal
	for {
		buffer := p.group.turn.buffer()
		number, n := p.ack.NextPacket(now, buffer[maxHeader:][:limit])
		if n == 0 {
			return
		}
		if n > p.packetLimit(minDatagram)-maxSeal && !p.sizer.wanted {
			p.sizer.wanted = true
			p.review()
		}
		h := header{kind: kindData, number: uint64(number), numberSize: p.ack.NumberSize(number)}
		p.transmit(p.seal(now, h, buffer, n), address{})
	}
}

// seal makes a packet of the payload buffer[maxHeader:][:n], in place.
func (p *Peer) seal(now time.Time, h header, buffer []byte, n int) []byte {
	ring := p.keys.rings[h.kind]
	h.id, h.phase = p.id, p.keys.phase(now)
	packet := buffer[maxHeader-h.size() : maxHeader+n]
	h.put(packet)
	return ring.Seal(h.phase, h.number, packet, h.size())
}

// sealNext seals a packet of a kind that we number ourselves.
func (p *Peer) sealNext(now time.Time, k kind, buffer []byte, n int) []byte {
	number := p.keys.numbers[k]
	p.keys.numbers[k]++
	return p.seal(now, header{kind: k, number: number, numberSize: wholeSize(number)}, buffer, n)
}

// transmit sends a packet to an address or, without one, the way that data goes.
func (p *Peer) transmit(packet []byte, to address) {
	if p.carrier != nil && !to.remote.IsValid() {
		p.carrier.Send(packet)
	} else {
		p.sendTo(packet, to)
	}
}
