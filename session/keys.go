package session

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/auth"
)

// keys are a connection's packet keys: a keyring for each kind of packet, all
// derived from the newest secret.
type keys struct {
	rings   [kinds]*auth.Keyring
	numbers [kinds]uint64 // the next to send; package ack numbers the data

	generation auth.Generation
	secret     auth.Secret // a server keeps it, to tell a client that resumes
	expires    time.Time
}

func (k *keys) init(side auth.Side, path Path) {
	if path == WebSocket {
		return
	}
	label := string(UDP)
	if path.needsCarrier() {
		label = string(path)
	}
	for i := range k.rings {
		if kind(i) != kindTunnel || path.needsCarrier() {
			k.rings[i] = auth.NewKeyring(side, label+" "+kindNames[i])
		}
	}
}

func (k *keys) live(now time.Time) bool { return now.Before(k.expires) }

// phase returns the one to seal with. A packet of any kind shows a server that
// its client has the newest generation; the one before may never have reached it.
func (k *keys) phase(now time.Time) auth.Phase {
	newest := auth.Phase(k.generation % 2)
	for _, ring := range k.rings {
		if ring == nil {
			continue
		}
		if phase, _ := ring.Phase(now); phase == newest {
			return newest
		}
	}
	return 1 - newest
}

func (k *keys) grant(now time.Time) keyGrant {
	return keyGrant{Generation: k.generation, Secret: k.secret, LifetimeMS: k.expires.Sub(now).Milliseconds()}
}

func (p *Peer) installKey(gen auth.Generation, secret auth.Secret, expires time.Time) {
	p.keys.generation, p.keys.secret, p.keys.expires = gen, secret, expires
	for _, ring := range p.keys.rings {
		if ring != nil {
			ring.Install(gen, secret, expires)
		}
	}
	if p.tunneler != nil {
		p.tunneler.Rekey(gen, secret.Derive(string(p.want)+" carrier"), expires)
	}
	p.review()
}

func (p *Peer) receiveKey(now time.Time, body []byte) error {
	grant, err := decode[keyGrant](body)
	if err != nil {
		return err
	}
	return p.acceptKey(now, grant)
}

func (p *Peer) acceptKey(now time.Time, grant keyGrant) error {
	if grant.lifetime() <= 0 {
		return errors.New("a key without a lifetime")
	}
	// A resume repeats the newest secret, which must not lengthen its life.
	if grant.Generation > p.keys.generation || p.keys.expires.IsZero() {
		p.installKey(grant.Generation, grant.Secret, now.Add(grant.lifetime()))
	}
	return nil
}

// renewKey issues a fresh secret if the newest has used two thirds of its life,
// and reports whether it did.
func (p *Peer) renewKey(a *agenda) bool {
	lifetime := p.e.listener.opts.KeyLifetime
	if !a.due(p.keys.expires.Add(-lifetime / 3)) {
		return false
	}
	p.installKey(p.keys.generation+1, p.e.newSecret(), a.now.Add(lifetime))
	a.add(p.keys.expires.Add(-lifetime / 3))
	return true
}

func (p *Peer) tendKeys(a *agenda) {
	if p.dialer == nil && p.streamOpen() && p.renewKey(a) {
		p.writeControl(encode(msgKey, p.keys.grant(a.now)))
	}
	a.due(p.keys.expires) // the route changes then
}

func (e *Endpoint) newSecret() auth.Secret {
	secret, err := auth.NewSecret(e.opts.Network.Rand())
	if err != nil {
		panic(err) // as crypto/rand itself does: nothing is safe without randomness
	}
	return secret
}
