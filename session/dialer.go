package session

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	minBackOff = 50 * time.Millisecond
	maxBackOff = time.Second
	// attemptTime limits one try to resume, on top of its round trips. A fresh SYN
	// finds the end of an outage sooner than one that is backing off.
	attemptTime  = 3 * time.Second
	attemptTrips = 6
)

// A dialer is a client's part of a connection: it logs in, and replaces the
// control channel whenever that is lost.
type dialer struct {
	url     URL
	timeout time.Duration
	loginBy time.Time // zero once the connection is ready
	welcome []byte
	udpPort uint16
	spares  spares
	nudgeAt time.Time // zero until a channel has opened

	dialed   time.Time
	redialAt time.Time
	backOff  time.Duration
	rtt      time.Duration
}

// dial opens a control channel, and says the first message on it.
func (p *Peer) dial(now time.Time, first []byte) {
	c := p.dialControl()
	c.pipe.Write(first)
	p.stream, p.dialer.dialed = &stream{control: c}, now
}

func (p *Peer) dialControl() *Control {
	c := &Control{e: p.e, peer: p}
	c.pipe = p.e.driver.Dial(p.dialer.url, c)
	return c
}

func (p *Peer) logIn(now time.Time, u URL, opts *DialOptions) {
	p.dialer = &dialer{url: u, timeout: opts.Timeout, loginBy: now.Add(opts.Timeout)}
	first := encode(msgHello, hello{
		MinVersion: minVersion, MaxVersion: maxVersion, Protocol: opts.Protocol, Path: string(p.want),
		Key: u.Key, Token: opts.Token, Data: opts.Hello, Terms: opts.terms(),
	})
	p.dial(now, first)
	p.dialer.spares = spares{hello: first, next: now.Add(spareInterval)}
	p.review()
}

// receiveAnswer handles the server's first message on a control channel.
func (p *Peer) receiveAnswer(now time.Time, typ messageType, body []byte) error {
	switch {
	case typ == msgRefuse:
		refusal, err := decode[RefusedError](body)
		if err == nil {
			p.refused(now, &refusal)
		}
		return err
	case typ == msgWelcome && p.stage == stageLogin:
		return p.welcomed(now, body)
	case typ == msgKey && p.stage != stageLogin:
		p.dialer.backOff = 0
		p.resumed(now)
		p.aimAt(now, p.stream.control.addrs, p.dialer.udpPort)
		return p.receiveKey(now, body)
	}
	return fmt.Errorf("control message of type %d in answer to a login", typ)
}

func (p *Peer) refused(now time.Time, refusal *RefusedError) {
	switch {
	case p.stage == stageLogin:
		p.abort(refusal)
	case refusal.Code == ErrLimit:
		p.loseStream(now, refusal)
	default:
		p.abort(&ClosedError{Code: refusal.Code, Reason: refusal.Reason, Remote: true})
	}
}

func (p *Peer) welcomed(now time.Time, body []byte) error {
	w, err := decode[welcome](body)
	if err = cmp.Or(err, w.Terms.check()); err != nil {
		return err
	}
	if w.Version < minVersion || w.Version > maxVersion {
		return fmt.Errorf("the server chose version %d, which was not offered", w.Version)
	}
	d := p.dialer
	d.spares.abort()
	p.id, p.identity, p.resumeSecret = w.ID, w.Identity, w.Resume
	d.welcome, d.udpPort = w.Data, w.UDPPort
	p.establish(now, w.Terms)
	p.stream.start(now)
	p.aimAt(now, p.stream.control.addrs, d.udpPort)

	p.e.mu.Lock()
	p.e.peers[p.id] = p
	p.e.mu.Unlock()
	if err := p.openCarrier(); err != nil {
		p.cause = err
		return err
	}
	return p.acceptKey(now, w.Key)
}

// tendLogin holds the first login to its deadline. On the UDP path, which has
// no other way, that includes a first answer by UDP.
func (p *Peer) tendLogin(a *agenda) {
	d := p.dialer
	switch {
	case d.loginBy.IsZero():
	case p.ready():
		d.loginBy = time.Time{}
	case !a.due(d.loginBy):
		p.dialSpare(a)
		p.nudge(a)
	case p.stage == stageLogin:
		p.abort(fmt.Errorf("%w at %s: no answer within %v: %w", ErrUnreachable, d.url.Host, d.timeout, ErrTimeout))
	default:
		p.cause = cmp.Or(p.cause, ErrNoUDP)
		p.fail(&ClosedError{Code: ErrTimeout, Reason: "UDP got no answer"})
	}
}

// ready reports whether the connection is fit for use. Its key comes last.
func (p *Peer) ready() bool {
	return !p.keys.expires.IsZero() && (p.dialer == nil || p.want != UDP || !p.prober.proof.IsZero())
}

func (p *Peer) dialFailed(now time.Time, cause error) {
	d := p.dialer
	if p.stage == stageLogin {
		p.abort(fmt.Errorf("%w at %s: %w", ErrUnreachable, d.url.Host, cause))
		return
	}
	// Jitter spreads out the clients that one failure cut off together.
	jitter := d.backOff / 2 * time.Duration(p.e.newSecret()[0]) / 256
	d.redialAt = now.Add(d.backOff - jitter)
	d.backOff = min(max(2*d.backOff, minBackOff), maxBackOff)
}

// hurry cuts the back-off short, because there is a sign that the network is back.
func (d *dialer) hurry(a *agenda) {
	if d.redialAt.After(a.now) {
		d.redialAt, d.backOff = a.now, 0
		a.add(a.now)
	}
}

func (p *Peer) tendRedial(a *agenda) {
	d := p.dialer
	if p.streamOpen() {
		d.rtt = p.stream.window.rtt
		return
	}
	limit := attemptTime + attemptTrips*min(d.rtt, time.Second)
	if p.stream != nil && a.due(d.dialed.Add(limit)) {
		d.backOff = 0 // it has waited enough
		p.loseStream(a.now, errors.New("no answer to a resume"))
	}
	if p.stream == nil && a.due(d.redialAt) {
		p.attempt++
		p.dial(a.now, encode(msgResume, resume{ID: p.id, Secret: p.resumeSecret, Attempt: p.attempt}))
		a.add(a.now.Add(limit))
	}
}
