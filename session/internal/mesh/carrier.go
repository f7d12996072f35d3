package mesh

import (
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/session/internal/wire"
)

// A Carrier takes one link's packets by another way than the host's socket.
type Carrier interface {
	Send(datagram []byte)
	Signal(data []byte, candidates []netip.AddrPort)
	Close()
}

// A Signal is what one client's carrier has to tell another's.
type Signal struct {
	Other      ID
	Data       []byte
	Candidates []netip.AddrPort
}

// viaCarrier stands for the carrier where a link needs an address. Its port of
// zero keeps it from being a real candidate.
var viaCarrier = netip.AddrPortFrom(netip.IPv6Unspecified(), 0)

// carried is the part of a link that has a carrier.
type carried struct {
	carrier   Carrier
	candidate candidate
	unsent    *Signal
}

func (l *Link) openCarrier() {
	if carrier := l.mesh.host.OpenCarrier(l); carrier != nil {
		l.carried = &carried{carrier: carrier, candidate: l.newCandidate(viaCarrier)}
	}
}

func (l *Link) closeCarrier() {
	if l.carried != nil {
		l.carried.carrier.Close()
		l.carried = nil
	}
}

// QueueSignal keeps a signal from the link's carrier, in place of any that has not been taken.
func (l *Link) QueueSignal(data []byte, candidates []netip.AddrPort) {
	if l.carried != nil {
		l.carried.unsent = &Signal{Other: l.other, Data: data, Candidates: candidates[:min(len(candidates), MaxCandidates)]}
	}
}

// ReceiveCarried is [Mesh.Receive] for a datagram that came out of the link's carrier.
func (l *Link) ReceiveCarried(now time.Time, datagram []byte) error {
	h, ok := wire.ParseMeshHeader(datagram)
	if !ok || l.carried == nil {
		return nil
	}
	return l.receive(now, h, datagram, viaCarrier)
}

// TakeSignals returns the signals that the carriers have queued.
func (m *Mesh) TakeSignals() (signals []Signal) {
	for _, l := range m.links {
		if l.carried != nil && l.carried.unsent != nil {
			signals = append(signals, *l.carried.unsent)
			l.carried.unsent = nil
		}
	}
	return signals
}

// Signal hands a signal from another client to that link's carrier.
func (m *Mesh) Signal(s Signal) {
	l := m.Link(s.Other)
	if l != nil && l.carried != nil && len(s.Candidates) <= MaxCandidates {
		l.carried.carrier.Signal(s.Data, s.Candidates)
	}
}
