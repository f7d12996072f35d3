package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"time"
)

func refusef(code Code, format string, args ...any) error {
	return &RefusedError{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// greet handles the first message on a server's control channel.
func (l *Listener) greet(now time.Time, c *Control, msg []byte) {
	if !c.lobby.waiting() || len(msg) > 0 && messageType(msg[0]) >= msgOptional {
		return
	}
	defer c.lobby.leave()
	var err error
	switch {
	case len(msg) > 0 && messageType(msg[0]) == msgHello:
		err = l.logIn(c.lobby.ctx, now, c, msg[1:])
	case len(msg) > 0 && messageType(msg[0]) == msgResume:
		err = l.resume(now, c, msg[1:])
	default:
		err = refusef(ErrViolation, "the first message must be a login or a resume")
	}
	if err != nil {
		l.refuse(c, err)
	}
}

// refuse answers with err if that is meant for the client: if it is or wraps a
// refusal or a code. Any other error is the server's own business.
func (l *Listener) refuse(c *Control, err error) {
	refusal := RefusedError{Code: ErrRefused, Reason: "the server did not accept the login"}
	if r, ok := errors.AsType[*RefusedError](err); ok {
		refusal = *r
	} else if code, ok := errors.AsType[Code](err); ok {
		refusal = RefusedError{Code: code, Reason: err.Error()}
	} else {
		l.opts.Logger.Warn("login failed", "addr", c.addrs[0], "error", err)
	}
	refusal.Code, refusal.Reason = Code(clip(string(refusal.Code), maxCode)), clip(refusal.Reason, 4*maxReason)
	if len(refusal.Detail) > MaxHello {
		l.opts.Logger.Error("a refusal's detail was over MaxHello, and was left out", "code", refusal.Code)
		refusal.Detail = nil
	}
	l.e.counters.refused(refusal.Code)
	c.pipe.Write(encode(msgRefuse, refusal))
	c.pipe.Close()
}

func (l *Listener) logIn(ctx context.Context, now time.Time, c *Control, body []byte) error {
	if !l.lobby.allowLogin(now, c.addrs[0].Addr()) {
		return refusef(ErrLimit, "over %d logins a minute from your address", l.opts.LoginsPerMinute)
	}
	h, err := decode[hello](body)
	if err != nil {
		return refusef(ErrViolation, "unreadable login: %v", err)
	}
	if err := l.negotiate(&h); err != nil {
		return err
	}
	admission, err := l.decide(ctx, &Request{Key: h.Key, Token: h.Token, Hello: h.Data, RemoteAddr: c.addrs[0], Listener: l})
	if err != nil {
		return err
	}
	if ctx.Err() != nil && l.ctx.Err() == nil {
		return refusef(ErrTimeout, "the login took over %v", loginTime)
	}
	g := cmp.Or(admission.Group, l.group)
	if g == nil {
		g = newGroup(l.e, nil)
		admission.Join = l.queueConn(admission.Join)
	}
	if g.e != l.e {
		return errors.New("session: Admission.Group was made by another listener")
	}
	p := newPeer(g, Path(h.Path))
	p.identity = admission.Identity
	g.Do(func(now time.Time) {
		if g.sink == nil {
			g.sink = newInbox(p)
		}
		if err = l.admit(now, p, c, &h, admission); err != nil {
			p.abort(err)
		}
	})
	return err
}

// negotiate refuses a client with which this server cannot talk.
func (l *Listener) negotiate(h *hello) error {
	switch path := Path(h.Path); {
	case h.MinVersion > maxVersion || h.MaxVersion < minVersion:
		return refusef(ErrVersion, "the server speaks versions %d to %d and the client %d to %d; update the older one",
			minVersion, maxVersion, h.MinVersion, h.MaxVersion)
	case len(h.Requires) > 0:
		return refusef(ErrVersion, "the client requires the feature %.64q; update the server", h.Requires[0])
	case h.Protocol != l.opts.Protocol:
		return refusef(ErrWrongProtocol, "the server speaks %q and the client %.64q", l.opts.Protocol, h.Protocol)
	case path.needsCarrier() && l.opts.carrier(path) == nil:
		return refusef(ErrUnknownPath, "the server does not offer the path %.64q", path)
	case len(h.Data) > MaxHello || len(h.Token) > MaxHello:
		return refusef(ErrLimit, "a hello and a token may have %d bytes each", MaxHello)
	}
	if err := h.Terms.check(); err != nil {
		return refusef(ErrViolation, "%v", err)
	}
	return nil
}

// decide checks the access key, and then asks the login hook.
func (l *Listener) decide(ctx context.Context, r *Request) (Admission, error) {
	want, got := sha256.Sum256([]byte(l.opts.Key)), sha256.Sum256([]byte(r.Key))
	if l.opts.Key != "" && subtle.ConstantTimeCompare(want[:], got[:]) != 1 {
		return Admission{}, refusef(ErrBadKey, "the access key is wrong or missing; copy the server's URL again")
	}
	if l.opts.Login == nil {
		return Admission{}, nil
	}
	return l.opts.Login(ctx, r)
}

// admit makes p a member of its group, whose lock is held, and welcomes it.
func (l *Listener) admit(now time.Time, p *Peer, c *Control, h *hello, admission Admission) error {
	g := p.group
	if err := l.register(p); err != nil {
		return err
	}
	p.resumeSecret, p.addresses.control = l.e.newSecret(), c.addrs[0]
	p.limiter = newLimiter(l.opts.PacketsPerSecond, l.opts.BytesPerSecond)
	p.establish(now, h.Terms)
	if err := p.openCarrier(); err != nil {
		return err
	}
	p.installKey(0, l.e.newSecret(), now.Add(l.opts.KeyLifetime))

	w := welcome{
		Version: min(h.MaxVersion, maxVersion), ID: p.id, Resume: p.resumeSecret, Key: p.keys.grant(now),
		Identity: p.identity, Terms: l.opts.terms(), UDPPort: l.opts.UDPPort,
	}
	if admission.Join != nil {
		var err error
		if w.Data, err = admission.Join(now, p); err != nil {
			return err
		}
	}
	g.add(p)
	if p.stage != stageOpen { // Join closed it, before it was a member
		g.dismiss(p)
	}
	answer := encode(msgWelcome, w)
	if len(w.Data) > MaxHello || len(answer) > MaxControlMessage {
		return fmt.Errorf("a welcome of %d bytes, with an identity of %d: %w", len(w.Data), len(w.Identity), ErrTooLarge)
	}
	c.peer, p.stream = p, &stream{control: c}
	p.stream.start(now)
	p.writeControl(answer)
	l.e.counters.logins.Add(1)
	return nil
}

// register gives p an id, if there is room for it.
func (l *Listener) register(p *Peer) error {
	e := l.e
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.draining:
		return refusef(ErrShutdown, "the server is stopping")
	case len(e.peers) >= l.opts.MaxConns:
		return refusef(ErrLimit, "the server is at its limit of %d connections", l.opts.MaxConns)
	}
	for p.id == 0 || e.peers[p.id] != nil {
		random := e.newSecret()
		p.id = connID(binary.BigEndian.Uint32(random[:]))
	}
	e.peers[p.id] = p
	return nil
}

// resume moves a connection to a new control channel. Until the secret has
// passed, it leaves the connection alone.
func (l *Listener) resume(now time.Time, c *Control, body []byte) error {
	r, err := decode[resume](body)
	if err != nil {
		return refusef(ErrViolation, "unreadable resume: %v", err)
	}
	gone := refusef(ErrNoSession, "the server no longer has this connection; log in again")
	p := l.e.lookup(r.ID)
	if p == nil {
		return gone
	}
	p.group.run(now, func(now time.Time) {
		if p.stage == stageEnded || !p.resumeSecret.Equal(r.Secret) || r.Attempt <= p.attempt {
			err = gone
			return
		}
		if p.stream != nil {
			p.loseStream(now, errors.New("the client replaced the control channel"))
		}
		c.peer, p.stream = p, &stream{control: c}
		p.attempt, p.addresses.control = r.Attempt, c.addrs[0]
		p.resumed(now)
		p.renewKey(&agenda{now: now})
		p.writeControl(encode(msgKey, p.keys.grant(now)))
		l.e.counters.resumes.Add(1)
	})
	return err
}
