package session

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

func (p *Peer) sendProbe(now time.Time, probe wire.Probe, to route.Address) {
	if !p.keys.Live(now) {
		return
	}
	buffer := p.group.batch.buffer()
	n := probe.Put(buffer[wire.MaxHeader:])
	p.sendPacket(p.keys.SealNext(now, wire.KindProbe, buffer, n), to)
}

// receiveProbe answers a question, or gives an answer to the part that asked.
func (p *Peer) receiveProbe(now time.Time, payload []byte, from route.Address) error {
	probe, err := wire.ParseProbe(payload)
	if err != nil {
		return err
	}
	switch probe.Type {
	case wire.ProbePing, wire.ProbeSize:
		p.sendProbe(now, probe.Reply(), from)
	case wire.ProbeChallenge:
		p.preferAddress(now, from)
		p.sendProbe(now, probe.Reply(), from)
	case wire.ProbePong:
		p.preferAddress(now, from)
		p.prober.Ponged(now, probe.Token)
	case wire.ProbeSized:
		if p.sizer.Confirmed(now) {
			p.report(Resized, fmt.Sprintf("the path takes datagrams of %d bytes again", p.sizer.Full()))
		}
	case wire.ProbeResponse:
		p.verifyAddress(now, from, probe.Token)
	case wire.ProbeClose:
		p.receiveClose(now, probe.Close)
	}
	return nil
}

func (p *Peer) preferAddress(now time.Time, from route.Address) {
	old := p.addresses.Current()
	if p.addresses.Prefer(now, from.Remote, p.prober.Health()) {
		p.addressChosen(now, old)
	}
}

func (p *Peer) verifyAddress(now time.Time, from route.Address, token uint64) {
	old := p.addresses.Current()
	if !p.addresses.Verify(from, token) {
		return
	}
	p.addressChosen(now, old)
	// Challenges bypass a carrier, so their responses say nothing of it.
	if p.carrier == nil {
		p.prober.Answered(now)
	}
}

// addressChosen reports a move, if the current address replaces one that had worked.
func (p *Peer) addressChosen(now time.Time, old netip.AddrPort) {
	p.requestTimers()
	current := p.addresses.Current()
	if !old.IsValid() || old == current || p.prober.Health() == route.Untried {
		return
	}
	// If only the port is new, a NAT has changed it, and the path is the same.
	if old.Addr() != current.Addr() {
		p.ack.PathChanged(now)
	}
	p.report(Moved, "the other end moved from "+old.String()+" to "+current.String())
}

// advanceProbes has the datagrams judged, and sends the probes that are due.
func (p *Peer) advanceProbes(a *timing.Agenda) {
	if p.want == WebSocket {
		return
	}
	p.prober.Answered(p.ack.LastAck())
	recovered := p.prober.Judge(a, p.conditions(a.Now))
	if p.dialer != nil && recovered {
		p.dialer.redial.hurry(a)
	}
	if p.dialer != nil && p.addresses.Search(a, &p.prober) {
		p.reopenSocket(a.Now)
	}
	if !p.canSendPackets(a.Now) {
		return
	}
	if token, due := p.prober.Ping(a, p.conditions(a.Now)); due {
		p.sendProbe(a.Now, wire.Probe{Type: wire.ProbePing, Token: token}, route.Address{})
	}
	probe, shrank := p.sizer.Advance(a, &p.prober)
	if shrank {
		p.ack.PathChanged(a.Now)
		p.report(Resized, fmt.Sprintf("the path drops datagrams of %d bytes; using %d", p.sizer.Full(), p.sizer.Size()))
	}
	if probe {
		p.sendProbe(a.Now, wire.Probe{Type: wire.ProbeSize, PadTo: p.payloadLimit(p.sizer.Full())}, route.Address{})
	}
}

func (p *Peer) reopenSocket(now time.Time) {
	p.addresses.Reopened(now)
	p.e.driver.Reopen()
}
