package route

import (
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
)

const (
	quietAfter = 200 * time.Millisecond // without an answer for this long, ping
	failAfter  = 800 * time.Millisecond // without an answer for this long, fall back

	// The times between pings.
	urgentPing = 50 * time.Millisecond  // while healthy datagrams are quiet
	searchPing = 100 * time.Millisecond // while they are untried or have failed
	slowPing   = 500 * time.Millisecond // after searchFor, if the WebSocket works
	searchFor  = 10 * time.Second

	maxRoundTrip = 10 * time.Second // a pong that took longer is no sample

	// Datagrams must work for a trial period before they are used again. It
	// doubles each time that they fail within stableFor of a return.
	minTrial  = 500 * time.Millisecond
	maxTrial  = 16 * time.Second
	stableFor = 30 * time.Second
)

// Health is what a [Prober] thinks of datagrams.
type Health uint8

const (
	// Untried datagrams have never been answered. One answer makes them Healthy.
	Untried Health = iota
	// Healthy datagrams carry messages. They are pinged only when acks stop, and
	// become Failed if the silence lasts.
	Healthy
	// Failed datagrams are pinged all the time. They become Healthy when answers
	// keep coming for the trial period, or at once if nothing else works.
	Failed
)

// A Prober decides whether datagrams work. Only an answer is proof, since it
// has crossed both ways. Acks are answers too, so a busy connection never pings.
type Prober struct {
	health      Health
	changed     time.Time // when health last did
	trial       time.Duration
	failedSince time.Time

	answered time.Time // the last answer
	runBegan time.Time // the first answer since there was a gap in them

	began  time.Time // a ping's token is the time since then
	pinged time.Time
	misses int // pings since the last answer
	rtt    time.Duration
}

// NewProber returns a prober for a connection that opens now.
func NewProber(now time.Time) Prober { return Prober{began: now} }

// Health returns the verdict of the last Judge.
func (p *Prober) Health() Health { return p.health }

// RTT returns the smoothed round trip of pings, or zero.
func (p *Prober) RTT() time.Duration { return p.rtt }

// LastAnswer returns when datagrams were last answered, or the zero time.
func (p *Prober) LastAnswer() time.Time { return p.answered }

// FailedSince returns what SuspectAt was when datagrams last failed, or the zero time.
func (p *Prober) FailedSince() time.Time { return p.failedSince }

// SuspectAt returns when to ask whether the WebSocket does any better. That is
// after an idle connection's pong is due, and in time to know before datagrams fail.
func (p *Prober) SuspectAt() time.Time {
	return p.answered.Add(max(failAfter/2, quietAfter+p.rtt+urgentPing))
}

// failAt allows a long path more than failAfter, or an idle connection could
// never answer in time.
func (p *Prober) failAt() time.Time { return p.answered.Add(max(failAfter, p.rtt+failAfter/2)) }

func (p *Prober) silentSince() time.Time { return timing.Latest(p.answered, p.began) }

// Ponged takes the reply to a ping.
func (p *Prober) Ponged(now time.Time, token uint64) {
	sample := now.Sub(p.began) - time.Duration(token)
	if sample >= 0 && sample < maxRoundTrip {
		p.rtt = timing.Smooth(p.rtt, sample)
	}
	p.Answered(now)
}

// Answered takes any other proof that datagrams crossed both ways. It ignores old news.
func (p *Prober) Answered(at time.Time) {
	if !at.After(p.answered) {
		return
	}
	if at.Sub(p.answered) > minTrial+searchPing {
		p.runBegan = at
	}
	p.answered = at
	p.misses = 0
}

// Judge brings Health up to date, and reports whether datagrams became Healthy.
func (p *Prober) Judge(a *timing.Agenda, c Conditions) (recovered bool) {
	answering := c.CanSendDatagrams && !a.Await(p.failAt())
	if p.health == Healthy {
		if !answering {
			p.fail(a.Now)
		}
		return false
	}
	// With no fallback, as after a total outage, a trial would only waste time.
	passedTrial := p.answered.Sub(p.runBegan) >= p.trial || !c.fallbackWorks()
	if !answering || !passedTrial {
		return false
	}
	p.recover(a.Now)
	return true
}

func (p *Prober) fail(now time.Time) {
	if now.Sub(p.changed) > stableFor {
		p.trial = 0
	}
	p.trial = min(max(2*p.trial, minTrial), maxTrial)
	p.failedSince = p.SuspectAt()
	p.health = Failed
	p.changed = now
}

func (p *Prober) recover(now time.Time) {
	p.health = Healthy
	p.changed = now
}

// Ping returns the token of a ping, if one is due. The caller must send it.
func (p *Prober) Ping(a *timing.Agenda, c Conditions) (token uint64, due bool) {
	if !a.Await(p.nextPing(a.Now, c)) {
		return 0, false
	}
	p.pinged = a.Now
	p.misses++
	a.WakeAt(p.nextPing(a.Now, c))
	return uint64(a.Now.Sub(p.began)), true
}

func (p *Prober) nextPing(now time.Time, c Conditions) time.Time {
	switch {
	case p.health == Healthy && p.misses == 0:
		return p.answered.Add(quietAfter)
	case p.health == Healthy && p.misses == 1:
		return p.pinged.Add(min(p.rtt+urgentPing, quietAfter))
	case p.health == Healthy:
		return p.pinged.Add(urgentPing)
	case now.Sub(p.silentSince()) > searchFor && c.fallbackWorks():
		return p.pinged.Add(slowPing)
	}
	return p.pinged.Add(searchPing)
}
