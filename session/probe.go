package session

import (
	"encoding/binary"
	"errors"
	"time"
)

// A probeType is the first byte of a probe packet. A token of 8 bytes follows,
// and any padding; a reply has the next type up, and the same token.
type probeType byte

const (
	probePing probeType = iota // do datagrams work both ways? The token is the time
	probePong
	probeSize // do large ones? See sizer
	probeSized
	probeChallenge // are you at this address? See addresses
	probeResponse
	probeClose // followed by a farewell, not a token
)

const (
	probeLength = 9

	quietAfter  = 200 * time.Millisecond // without an ack for this long, ping
	deadAfter   = 800 * time.Millisecond // without an answer for this long, fall back
	urgentPing  = 50 * time.Millisecond  // between the two
	hopefulPing = 100 * time.Millisecond // after that
	idlePing    = 500 * time.Millisecond // once hope has faded, if the WebSocket works
	hopeFor     = 10 * time.Second

	// Datagrams must work for a trial period before they are used again. It
	// doubles each time that they fail soon after a return.
	minTrial  = 500 * time.Millisecond
	maxTrial  = 16 * time.Second
	stableFor = 30 * time.Second
)

// A prober decides whether datagrams work. Only an answer is proof, since it
// has crossed both ways. Acks are answers too, so a busy connection never pings.
type prober struct {
	healthy bool
	changed time.Time // when healthy last did; zero until datagrams first work
	proof   time.Time // the last answer
	since   time.Time // the first of the present run of answers, while unhealthy
	trial   time.Duration
	doubted time.Time // doubtAt, when they last failed

	began  time.Time // what tokens count from
	pinged time.Time
	misses int // pings since the last answer
	rtt    time.Duration
}

func (p *Peer) sendProbe(now time.Time, typ probeType, token uint64, length int, to address) {
	if !p.keys.live(now) {
		return
	}
	buffer := p.group.turn.buffer()
	payload := buffer[maxHeader:][:length]
	clear(payload)
	payload[0] = byte(typ)
	binary.BigEndian.PutUint64(payload[1:], token)
	p.transmit(p.sealNext(now, kindProbe, buffer, length), to)
}

func (p *Peer) receiveProbe(now time.Time, payload []byte, from address) error {
	if len(payload) > 0 && probeType(payload[0]) == probeClose {
		return p.receiveFarewell(now, payload[1:])
	}
	if len(payload) < probeLength {
		return errors.New("truncated probe")
	}
	token := binary.BigEndian.Uint64(payload[1:])
	switch typ := probeType(payload[0]); typ {
	case probePing, probeSize:
		p.sendProbe(now, typ+1, token, probeLength, from)
	case probeChallenge:
		p.prefer(now, from)
		p.sendProbe(now, typ+1, token, probeLength, from)
	case probePong:
		p.prefer(now, from)
		p.prober.ponged(now, token)
	case probeSized:
		p.sizeConfirmed(now)
	case probeResponse:
		p.verify(now, from, token)
	}
	return nil
}

func (r *prober) ponged(now time.Time, token uint64) {
	if sample := now.Sub(r.began) - time.Duration(token); sample >= 0 && sample < hopeFor {
		r.rtt = smooth(r.rtt, sample)
	}
	r.answered(now)
}

func (r *prober) answered(at time.Time) {
	if !at.After(r.proof) {
		return
	}
	if at.Sub(r.proof) > minTrial+hopefulPing {
		r.since = at
	}
	r.proof, r.misses = at, 0
}

// silence is how long datagrams may go unanswered. On a long path it is more
// than deadAfter, or an idle connection could never answer in time.
func (r *prober) silence() time.Duration { return max(deadAfter, r.rtt+deadAfter/2) }

// doubtAt is when to ask whether the WebSocket does any better: early enough to
// know by the end of silence, and later than an idle connection's pong.
func (r *prober) doubtAt() time.Time {
	return r.proof.Add(max(deadAfter/2, quietAfter+r.rtt+urgentPing))
}

// tendDatagrams judges the datagram path, and probes it as needed.
func (p *Peer) tendDatagrams(a *agenda) {
	if p.want == WebSocket {
		return
	}
	r := &p.prober
	if r.began.IsZero() {
		r.began = a.now
	}
	r.answered(p.ack.LastAck())
	p.judge(a)
	if p.dialer != nil {
		p.tendAddresses(a)
	}
	if !p.canSendPackets(a.now) {
		return
	}
	if a.due(p.nextPing(a.now)) {
		p.sendProbe(a.now, probePing, uint64(a.now.Sub(r.began)), probeLength, address{})
		r.pinged = a.now
		r.misses++
		a.add(p.nextPing(a.now))
	}
	p.tendSize(a)
}

func (p *Peer) judge(a *agenda) {
	r := &p.prober
	answering := p.canSendPackets(a.now) && !a.due(r.proof.Add(r.silence()))
	switch {
	case r.healthy && !answering:
		if a.now.Sub(r.changed) > stableFor {
			r.trial = 0
		}
		r.doubted = r.doubtAt()
		r.healthy, r.changed, r.trial = false, a.now, min(max(2*r.trial, minTrial), maxTrial)
	case !r.healthy && answering && (r.proof.Sub(r.since) >= r.trial || !p.streamCarries(a.now)):
		r.healthy, r.changed = true, a.now
		if p.dialer != nil {
			p.dialer.hurry(a)
		}
	}
}

// streamCarries reports whether the WebSocket has taken over from the datagrams.
// If not, as after a total outage, a trial of them would only waste time.
func (p *Peer) streamCarries(now time.Time) bool {
	return p.want != UDP && p.streamWorks(now) && p.stream.window.progress.After(p.prober.doubted)
}

func (p *Peer) nextPing(now time.Time) time.Time {
	r := &p.prober
	switch {
	case r.healthy && r.misses == 0:
		return r.proof.Add(quietAfter)
	case r.healthy && r.misses == 1:
		return r.pinged.Add(min(r.rtt+urgentPing, quietAfter))
	case r.healthy:
		return r.pinged.Add(urgentPing)
	case now.Sub(latest(r.proof, r.began)) > hopeFor && p.streamCarries(now):
		return r.pinged.Add(idlePing)
	}
	return r.pinged.Add(hopefulPing)
}
