package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stepwire/stepwire/session/internal/limit"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

func refusef(code Code, format string, args ...any) error {
	return &RefusedError{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// receiveFirst handles a message on a server's control channel that belongs to
// no connection yet. A channel gets one try to log in or resume.
func (l *Listener) receiveFirst(now time.Time, c *Control, msg []byte) {
	typ, body, err := wire.Split(msg)
	if !c.pending.waiting() || err == nil && typ.Optional() {
		return
	}
	defer c.pending.finish()
	switch {
	case err == nil && typ == wire.TypeHello:
		err = l.logIn(c.pending.ctx, now, c, body)
	case err == nil && typ == wire.TypeResume:
		err = l.resume(now, c, body)
	default:
		err = refusef(ErrViolation, "the first message must be a login or a resume")
	}
	if err != nil {
		l.refuse(c, err)
	}
}

// refuse answers with err if that is meant for the client: if it is or wraps a
// refusal or a code. Any other error is only logged, since it may hold secrets.
func (l *Listener) refuse(c *Control, err error) {
	refusal := RefusedError{Code: ErrRefused, Reason: "the server did not accept the login"}
	if r, ok := errors.AsType[*RefusedError](err); ok {
		refusal = *r
	} else if code, ok := errors.AsType[Code](err); ok {
		refusal = RefusedError{Code: code, Reason: err.Error()}
	} else {
		l.opts.Logger.Warn("login failed", "addr", c.addrs[0], "error", err)
	}
	answer := wire.NewRefusal(string(refusal.Code), refusal.Reason, refusal.Detail)
	if len(answer.Detail) > MaxHello {
		l.opts.Logger.Error("a refusal's detail was over MaxHello, and was left out", "code", answer.Code)
		answer.Detail = nil
	}
	l.e.counters.refused(Code(answer.Code))
	c.pipe.Write(answer.Encode())
	c.pipe.Close()
}

func (l *Listener) logIn(ctx context.Context, now time.Time, c *Control, body []byte) error {
	h, err := wire.ParseHello(body)
	request := &Request{Key: h.Key, Token: h.Token, Hello: h.Data, RemoteAddr: c.addrs[0], Listener: l}
	if err := l.charge(now, request); err != nil {
		return err
	}
	if err != nil {
		return refusef(ErrViolation, "unreadable login: %v", err)
	}
	if err := l.negotiate(&h); err != nil {
		return err
	}
	admission, err := l.decide(ctx, request)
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
		err = l.admit(now, p, c, &h, admission)
		if err != nil {
			p.abort(err)
		}
	})
	return err
}

// charge refuses a login that is over its address's allowance. One that is returning
// draws on the allowance for returns first.
func (l *Listener) charge(now time.Time, r *Request) error {
	from := r.RemoteAddr.Addr()
	returning := l.opts.Returning != nil && len(r.Hello) <= MaxHello && l.opts.Returning(r)
	if returning && l.returns.Allow(now, from) || l.logins.Allow(now, from) {
		return nil
	}
	return refusef(ErrLimit, "over %d logins a minute from your address", l.opts.LoginsPerMinute)
}

// negotiate refuses a client with which this server cannot talk.
func (l *Listener) negotiate(h *wire.Hello) error {
	path := Path(h.Path)
	lacking := slices.DeleteFunc(slices.Clone(h.Requires), func(f string) bool { return slices.Contains(path.features(), f) })
	switch {
	case h.MinVersion > wire.MaxVersion || h.MaxVersion < wire.MinVersion:
		return refusef(ErrVersion, "the server speaks versions %d to %d and the client %d to %d; update the older one",
			wire.MinVersion, wire.MaxVersion, h.MinVersion, h.MaxVersion)
	case len(lacking) > 0:
		return refusef(ErrVersion, "the client requires the feature %.64q; update the server", lacking[0])
	case h.Protocol != l.opts.Protocol:
		return refusef(ErrWrongProtocol, "the server speaks %q and the client %.64q", l.opts.Protocol, h.Protocol)
	case path.needsCarrier() && l.opts.carrier(path) == nil:
		return refusef(ErrUnknownPath, "the server does not offer the path %.64q", path)
	case len(h.Data) > MaxHello || len(h.Token) > MaxHello:
		return refusef(ErrLimit, "a hello and a token may have %d bytes each", MaxHello)
	}
	if err := h.Terms.Check(); err != nil {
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
func (l *Listener) admit(now time.Time, p *Peer, c *Control, h *wire.Hello, admission Admission) error {
	g := p.group
	if err := l.e.register(p, l.opts.MaxConns); err != nil {
		return err
	}
	p.resumeSecret = l.e.newSecret()
	p.control.remote = c.addrs[0] // Join may ask for it
	p.traffic = limit.NewTraffic(l.opts.PacketsPerSecond, l.opts.BytesPerSecond)
	features := p.want.agree(slices.Concat(h.Features, h.Requires))
	p.establish(now, h.Terms, features)
	if err := p.openCarrier(); err != nil {
		return err
	}
	p.installKey(0, l.e.newSecret(), now.Add(l.opts.KeyLifetime))

	w := wire.Welcome{
		Version: min(h.MaxVersion, wire.MaxVersion), ID: p.id, Resume: p.resumeSecret, Key: p.keys.Newest(now),
		Identity: p.identity, Terms: l.opts.terms(), UDPPort: l.opts.UDPPort, Features: features,
	}
	if len(l.opts.UDPHosts) > 0 {
		w.UDPHosts = l.opts.UDPHosts
		w.UDPPort = cmp.Or(w.UDPPort, l.Addr().Port())
	}
	if admission.Join != nil {
		data, err := admission.Join(now, p)
		if err != nil {
			return err
		}
		w.Data = data
	}
	g.add(p)
	if p.stage != stageOpen { // Join closed it, before it was a member
		g.dismiss(p)
	}
	answer := w.Encode()
	if len(w.Data) > MaxHello || len(answer) > MaxControlMessage {
		return fmt.Errorf("a welcome of %d bytes, with an identity of %d: %w", len(w.Data), len(w.Identity), ErrTooLarge)
	}
	c.peer = p
	p.control.open(now, c)
	p.control.write(answer)
	l.e.counters.logins.Add(1)
	return nil
}

// resume moves a connection to a new control channel. Until the secret has
// passed, it leaves the connection alone.
func (l *Listener) resume(now time.Time, c *Control, body []byte) error {
	r, err := wire.ParseResume(body)
	if err != nil {
		return refusef(ErrViolation, "unreadable resume: %v", err)
	}
	gone := refusef(ErrNoSession, "the server no longer has this connection; log in again")
	p := l.e.shardOf(r.ID).lookup(r.ID)
	if p == nil {
		return gone
	}
	p.group.run(now, func(now time.Time) {
		if p.stage == stageEnded || !p.resumeSecret.Equal(r.Secret) || r.Attempt <= p.control.attempt {
			err = gone
			return
		}
		if p.control.state != controlDown {
			p.loseControl(now, errors.New("the client replaced the control channel"))
		}
		c.peer = p
		p.control.attempt = r.Attempt
		p.resumeOn(now, c)
		p.renewKey(&timing.Agenda{Now: now})
		p.control.write(p.keys.Newest(now).Encode())
		l.e.counters.resumes.Add(1)
	})
	return err
}
