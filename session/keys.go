package session

import (
	"encoding/binary"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/keyset"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// newKeys returns the keys for the kinds of packet that a path sends.
func newKeys(side auth.Side, id wire.ConnID, path Path) keyset.Set {
	switch {
	case path == WebSocket:
		return keyset.New(side, id, string(path))
	case path.needsCarrier():
		return keyset.New(side, id, string(path), wire.KindData, wire.KindProbe, wire.KindTunnel)
	}
	return keyset.New(side, id, string(UDP), wire.KindData, wire.KindProbe)
}

func (p *Peer) installKey(gen auth.Generation, secret auth.Secret, expires time.Time) {
	p.keys.Install(gen, secret, expires)
	if p.tunneler != nil {
		p.tunneler.Rekey(gen, secret.Derive(string(p.want)+" carrier"), expires)
	}
	p.requestTimers()
}

// receiveKey handles a key message, on a client.
func (p *Peer) receiveKey(now time.Time, body []byte) error {
	key, err := wire.ParseKey(body)
	if err != nil {
		return err
	}
	return p.acceptKey(now, key)
}

func (p *Peer) acceptKey(now time.Time, key wire.Key) error {
	isNew, err := p.keys.IsNew(key)
	if isNew {
		p.installKey(key.Generation, key.Secret, now.Add(key.Lifetime()))
	}
	return err
}

// renewKey issues a fresh secret on a server if one is due, and reports whether it did.
func (p *Peer) renewKey(a *timing.Agenda) bool {
	lifetime := p.e.listener.keyLifetime()
	gen, due := p.keys.Renewal(a, lifetime)
	if due {
		p.installKey(gen, p.e.newSecret(), a.Now.Add(lifetime))
	}
	return due
}

func (p *Peer) advanceKeys(a *timing.Agenda) {
	if p.dialer == nil && p.control.state == controlOpen && p.renewKey(a) {
		p.control.write(p.keys.Newest(a.Now).Encode())
	}
	a.Await(p.keys.Expires()) // the route changes then
}

func (e *Endpoint) newSecret() auth.Secret {
	secret, err := auth.NewSecret(e.opts.Network.Rand())
	if err != nil {
		panic(err) // as crypto/rand itself does: nothing is safe without randomness
	}
	return secret
}

// newToken returns a number that nobody can guess.
func (e *Endpoint) newToken() uint64 {
	random := e.newSecret()
	return binary.BigEndian.Uint64(random[:])
}
