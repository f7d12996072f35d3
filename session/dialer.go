package session

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// A dialer is a client's part of a connection: it logs in, and replaces the
// control channel whenever that is lost.
type dialer struct {
	url     URL
	timeout time.Duration
	login   firstLogin
	redial  redialer

	// From the server's welcome.
	welcome  []byte
	udpPort  uint16
	udpAddrs []netip.AddrPort // in place of those that the control channel found
}

// aim points datagrams at the server that a control channel has reached.
func (p *Peer) aim(now time.Time, c *Control) {
	addrs := c.addrs
	if len(p.dialer.udpAddrs) > 0 {
		addrs = p.dialer.udpAddrs
	}
	p.addresses.Aim(now, addrs, p.dialer.udpPort, p.prober.Health())
}

// dial starts to open a control channel.
func (p *Peer) dial() *Control {
	c := &Control{e: p.e, peer: p}
	c.pipe = p.e.driver.Dial(p.dialer.url, c)
	return c
}

// ask makes c the control channel, and sends the hello or resume on it.
func (p *Peer) ask(c *Control, first []byte) {
	c.pipe.Write(first)
	p.control.ask(c)
}

func (p *Peer) logIn(now time.Time, u URL, opts *DialOptions) {
	hello := wire.Hello{
		MinVersion: wire.MinVersion, MaxVersion: wire.MaxVersion, Protocol: opts.Protocol, Path: string(p.want),
		Key: u.Key, Token: opts.Token, Data: opts.Hello, Terms: opts.terms(), Features: p.want.features(),
	}.Encode()
	p.dialer = &dialer{url: u, timeout: opts.Timeout}
	first := p.dial()
	p.dialer.login = newFirstLogin(now, opts.Timeout, first, hello)
	p.ask(first, hello)
	p.requestTimers()
}

// connected hears that a channel has opened, which may decide the login's race.
func (p *Peer) connected(now time.Time, c *Control) {
	if p.dialer.login.opened(now, c) {
		p.control.ask(c)
		p.requestTimers()
	}
}

// receiveAnswer handles the server's first message on a control channel.
func (p *Peer) receiveAnswer(now time.Time, typ wire.Type, body []byte) error {
	switch {
	case typ == wire.TypeRefusal:
		return p.receiveRefusal(now, body)
	case typ == wire.TypeWelcome && p.stage == stageLogin:
		return p.receiveWelcome(now, body)
	case typ == wire.TypeKey && p.stage != stageLogin:
		c := p.control.current
		p.dialer.redial.resetBackOff()
		p.resumeOn(now, c)
		p.aim(now, c)
		return p.receiveKey(now, body)
	}
	return fmt.Errorf("control message of type %d in answer to a login", typ)
}

func (p *Peer) receiveRefusal(now time.Time, body []byte) error {
	r, err := wire.ParseRefusal(body)
	if err != nil {
		return err
	}
	refusal := &RefusedError{Code: Code(r.Code), Reason: r.Reason, Detail: r.Detail}
	switch {
	case p.stage == stageLogin:
		p.abort(refusal)
	case refusal.Code == ErrLimit: // the server may have room for the next attempt
		p.loseControl(now, refusal)
	default:
		p.abort(&ClosedError{Code: refusal.Code, Reason: refusal.Reason, Remote: true})
	}
	return nil
}

func (p *Peer) receiveWelcome(now time.Time, body []byte) error {
	w, err := wire.ParseWelcome(body)
	if err != nil {
		return err
	}
	d, c := p.dialer, p.control.current
	d.login.welcomed()
	d.welcome = w.Data
	d.udpPort = w.UDPPort
	d.udpAddrs = route.Reachable(w.UDPHosts, w.UDPPort)
	p.id = w.ID
	p.identity = w.Identity
	p.resumeSecret = w.Resume
	p.establish(now, w.Terms, p.want.agree(w.Features))
	p.control.open(now, c)
	p.aim(now, c)
	p.e.remember(p)
	if err := p.openCarrier(); err != nil {
		p.cause = err // the application gets this error, and the server a violation
		return err
	}
	return p.acceptKey(now, w.Key)
}

// ready reports whether the connection is fit for use. Its key comes last in a
// login. A client on the UDP path has no other way, so it also needs an answer.
func (p *Peer) ready() bool {
	needsAnswer := p.dialer != nil && p.want == UDP
	return p.keys.Installed() && (!needsAnswer || !p.prober.LastAnswer().IsZero())
}

// advanceLogin helps the first login along, and holds it to its deadline.
func (p *Peer) advanceLogin(a *timing.Agenda) {
	d := p.dialer
	if p.ready() {
		d.login.finish()
	}
	if timedOut := d.login.advance(a, p.dial); !timedOut {
		return
	}
	if p.stage == stageLogin {
		p.abort(fmt.Errorf("%w at %s: no answer within %v: %w", ErrUnreachable, d.url.Host, d.timeout, ErrTimeout))
		return
	}
	p.cause = cmp.Or(p.cause, ErrNoUDP)
	p.fail(&ClosedError{Code: ErrTimeout, Reason: "UDP got no answer"})
}

func (p *Peer) dialFailed(now time.Time, cause error) {
	if p.stage == stageLogin {
		p.abort(fmt.Errorf("%w at %s: %w", ErrUnreachable, p.dialer.url.Host, cause))
		return
	}
	p.dialer.redial.failed(now, p.e.newSecret()[0])
}

// advanceRedial replaces a control channel that is down, or that gets no answer.
func (p *Peer) advanceRedial(a *timing.Agenda) {
	r := &p.dialer.redial
	if p.control.state == controlOpen {
		r.rtt = p.control.lane.RTT()
		return
	}
	if p.control.state == controlAsking && r.giveUp(a) {
		p.loseControl(a.Now, errors.New("no answer to a resume"))
	}
	if p.control.state == controlDown && r.begin(a) {
		p.control.attempt++
		p.ask(p.dial(), wire.Resume{ID: p.id, Secret: p.resumeSecret, Attempt: p.control.attempt}.Encode())
	}
}

// networkChanged replaces a client's socket and its control channel.
func (p *Peer) networkChanged(now time.Time) {
	if p.dialer == nil || p.stage != stageOpen {
		return
	}
	p.reopenSocket(now)
	p.ack.PathChanged(now)
	if p.control.state != controlDown {
		p.dialer.redial.resetBackOff()
		p.loseControl(now, errors.New("the local network changed"))
	}
}
